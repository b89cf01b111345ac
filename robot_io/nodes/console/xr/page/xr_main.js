// The page for headsets and phones: it enters WebXR, sends the poses, and shows the station.

import { byId, make, request, toast, write } from "./dom.js";
import { Link } from "./link.js";
import { Scene } from "./scene.js";
import { Phone } from "./xr_phone.js";
import { helpLines, statusLines } from "./xr_status.js";
import { Tracking } from "./xr_tracking.js";
import { View } from "./xr_view.js";

// Each is a strength, and a duration in ms.
const PULSES = { contact: [1, 60], held_back: [0.35, 30] };
const NOTICE_TIME = 5000; // ms
const STALE_TOKEN = "The station has been launched again. Open the new address that it printed.";

const phone = new Phone();
let mode = null;
let hello = null;
let state = null;
let scene = null;
let lastNews = null;
let notice = { text: "", until: 0 };
let entered = null; // {session, tracking, view}; a phone has no view

const link = new Link({
  async hello(message) {
    hello = message;
    write(byId("station"), hello.station);
    try {
      scene ??= new Scene(await (await request("scene")).arrayBuffer());
    } catch (error) {
      tell(`The 3D view could not be loaded. ${error.message}`);
    }
  },
  state(message) {
    link.send({ do: "clock", sent: message.time, at: performance.now() / 1000 });
    if (lastNews === null)
      byId("help").replaceChildren(...helpLines(message.xr).map((line) => make("li", "", line)));
    state = message;
    for (const { number, text } of state.news)
      if (text && number > (lastNews ?? Infinity)) tell(text);
    lastNews = state.news.at(-1)?.number ?? 0;
    state.refusals.forEach(tell);
    state.xr.filter(({ name, pulse }) => pulse && state.own_inputs.includes(name)).forEach(vibrate);
    show();
  },
  async image(name, blob) {
    if (!entered?.view) return;
    const image = await createImageBitmap(blob);
    entered?.view?.showImage(name, image);
    image.close();
  },
  lost(isTokenStale) {
    state = null;
    if (notice.until < Infinity)
      notice = isTokenStale ? { text: STALE_TOKEN, until: Infinity } : { text: "", until: 0 };
    show();
  },
  unconfirmed(what) {
    if (what === "stop") tell("The stop has not reached the robot yet.");
  },
});

function tell(text) {
  notice = { text, until: performance.now() + NOTICE_TIME };
  if (!entered) toast(text);
  show();
}

function show() {
  const lines = statusLines(
    state,
    Boolean(entered),
    performance.now() < notice.until ? notice.text : "",
  );
  const shown = byId("status").children;
  lines.forEach(({ text }, index) =>
    write(shown[index] ?? byId("status").appendChild(make("li")), text),
  );
  while (shown.length > lines.length) shown[lines.length].remove();
  byId("enter").disabled = !state;
  entered?.view?.update(state, lines);
}

function vibrate({ side, pulse }) {
  const [strength, duration] = PULSES[pulse];
  if (entered?.view) entered.tracking.pulse(side, strength, duration);
  else if (entered) navigator.vibrate?.(duration);
}

async function order(message) {
  const error = await link.order(message);
  if (error) tell(error);
}

async function stop() {
  const error = await link.stop();
  if (error) tell(error);
}

async function enter() {
  const inputs = state.xr;
  const optionalFeatures = [
    "dom-overlay",
    ...(inputs.some(({ fingers }) => fingers) ? ["hand-tracking"] : []),
  ];
  const session = await navigator.xr.requestSession(mode, {
    optionalFeatures,
    domOverlay: { root: byId("overlay") },
  });
  session.addEventListener("end", () => setEntered(null));
  try {
    await run(session, inputs);
  } catch (error) {
    await session.end();
    throw error;
  }
}

async function run(session, inputs) {
  const gl = document.createElement("canvas").getContext("webgl2", { xrCompatible: true });
  const layer = new XRWebGLLayer(session, gl); // without one there are no frames, on a phone either
  session.updateRenderState({ baseLayer: layer, depthNear: 0.05, depthFar: 20 });
  const space = await session.requestReferenceSpace("local");
  const tracking = new Tracking(session, space);
  const isPhone = session.interactionMode === "screen-space";
  const view = isPhone ? null : new View(gl, hello, session.environmentBlendMode !== "opaque");
  space.addEventListener("reset", () => view?.recentre());
  phone.offer(inputs);
  setEntered({ session, tracking, view });
  session.requestAnimationFrame(function onFrame(time, frame) {
    session.requestAnimationFrame(onFrame);
    if (tracking.stopWasPressed()) stop();
    const viewer = frame.getViewerPose(space);
    const message = tracking.read(time, frame, viewer);
    link.send(isPhone ? phone.complete(message) : message);
    if (viewer) view?.draw(layer, viewer, scene);
  });
}

function setEntered(value) {
  entered = value;
  phone.letGo();
  byId("lobby").hidden = Boolean(entered);
  byId("phone").hidden = !entered || Boolean(entered.view);
  show();
}

async function findMode() {
  for (const candidate of ["immersive-ar", "immersive-vr"]) {
    if (await navigator.xr?.isSessionSupported(candidate).catch(() => false)) return candidate;
  }
  return null;
}

byId("stop").onpointerdown = stop;
byId("stop").onclick = ({ detail }) => detail === 0 && stop(); // from a keyboard
byId("enter").onclick = () =>
  enter().catch((error) => tell(`WebXR did not start: ${error.message}`));
byId("leave").onclick = () => entered.session.end();
byId("jog-pad").onclick = () => location.assign(`/${location.search}`);
byId("overlay").addEventListener("beforexrselect", (event) => event.preventDefault());
for (const button of document.querySelectorAll("[data-order]")) {
  button.onclick = () => order({ do: button.dataset.order });
}
for (const button of document.querySelectorAll("[data-act]")) {
  button.onclick = () => order({ do: "episode", act: button.dataset.act });
}

mode = await findMode();
byId("unsupported").hidden = Boolean(mode);
byId("enter").hidden = !mode;
byId("help").hidden = !mode;
byId("jog-pad").classList.toggle("primary", !mode);
