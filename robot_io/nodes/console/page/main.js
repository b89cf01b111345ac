import { byId, make, toast, write } from "./dom.js";
import { Episodes } from "./episodes.js";
import { forces } from "./forces.js";
import { Jog } from "./jog.js";
import { Link } from "./link.js";
import { cameras, joints, streams } from "./panels.js";

const STATES = { idle: "Idle", active: "Active", fallback: "Fallback", estopped: "E-stopped", unknown: "Unknown" };
const BACKENDS = { sim: "Simulation", emulated: "Emulated", hardware: "Hardware" };
let hello, video, updates = [], passing = "";

const link = new Link({ hello: setUp, state: show, image: (name, blob) => video.draw(name, blob), lost });
const jog = new Jog(link), episodes = new Episodes(link);

function setUp(message) {
  hello = message;
  document.title = `${hello.station} · robot_io`;
  write(byId("station"), hello.station);
  write(byId("backend"), [...new Set(hello.devices.map((device) => BACKENDS[device.backend]))].join(" + "));
  jog.setUp(hello);
  episodes.setUp(hello);
  const hasRoom = hello.devices.flatMap((device) => device.joints).length <= 8;
  byId(hasRoom ? "drive" : "watch").append(byId("streams-card"));
  video = cameras(hello);
  updates = [video.update, joints(hello, jog), forces(hello, link), streams(hello)];
}

function show(state) {
  const active = state.state === "active";
  if (!active) jog.stop();
  Object.assign(document.body.dataset, { link: "up", state: state.state });
  byId("lost").hidden = true;
  setInert(false);
  write(byId("state"), STATES[state.state]);
  write(byId("reason"), state.reason);
  byId("reason").title = state.reason;
  Object.assign(byId("enable"), { hidden: active, disabled: state.state === "estopped" });
  byId("disable").hidden = !active;
  byId("reset").disabled = active;
  if (byId("warnings").textContent !== state.warnings.join("")) {
    byId("warnings").replaceChildren(...state.warnings.map((text) => make("li", "", text)));
  }
  showControl(state, active);
  state.refusals.forEach(toast);
  episodes.update(state);
  updates.forEach((update) => update(state));
}

function showControl(state, active) {
  const hasLeaders = hello.teleop && hello.devices.some((device) => device.kind === "leader");
  const policyDrives = Object.values(state.devices).some(({ owner }) => owner?.startsWith("policy"));
  const policy = policyDrives ? "The policy" : "Nobody";
  const [who, label, order] =
    !hello.teleop ? (policyDrives ? [policy, "Stop the policy", "stop_policy"] : [policy, "Start the policy", "start_policy"])
    : state.control === "operator" ? [hello.policy ? "You" : "The leaders", hello.policy ? "Hand back" : "Pause", "hand_back"]
    : hello.policy ? [policy, "Take over", "take_over"]
    : ["Leaders paused", "Resume", "take_over"];
  byId("control").hidden = !(hello.policy || hasLeaders);
  byId("pass").disabled = !active && (hello.policy || order === "take_over");
  document.body.classList.toggle("led", hasLeaders);
  write(byId("driver"), active ? who : "Nobody");
  write(byId("pass"), label);
  passing = byId("control").hidden ? "" : order;
}

function lost() {
  jog.stop();
  Object.assign(document.body.dataset, { link: "lost", state: "unknown" });
  byId("lost").hidden = false;
  setInert(true);
  write(byId("state"), "Offline");
  write(byId("reason"), "");
  byId("warnings").replaceChildren();
}

function setInert(inert) {
  for (const element of document.querySelectorAll(".live")) element.inert = inert;
}

function estop() {
  if (!link.send({ do: "estop" })) toast("The stop was NOT sent: there is no connection.");
  jog.stop();
}

const pass = () => passing && link.send({ do: passing });
byId("pass").onclick = pass;
// On the press, not the release. A click is for those who have no pointer.
byId("stop").onpointerdown = estop;
byId("stop").onclick = ({ detail }) => detail || estop();
for (const button of document.querySelectorAll("[data-do]")) button.onclick = () => link.send({ do: button.dataset.do });
// A clicked button gives the focus up, so that Enter goes on meaning the episode.
addEventListener("click", ({ target, detail }) => detail && target.closest("button, [type=range]")?.blur());

addEventListener("keydown", (event) => {
  const { key, target } = event, typing = target.matches("input:not([type=range])");
  if (key === "Escape" || (key === " " && !typing)) {
    event.preventDefault();
    return estop();
  }
  if (typing) return key === "Enter" ? target.blur() : undefined;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (modified) return jog.stop(); // the key's release may never be told
  if (event.repeat || document.body.dataset.link !== "up" || (key === "Enter" && target.matches("button"))) return;
  const name = key.length === 1 ? key.toLowerCase() : key;
  if (Object.hasOwn(hello.keys.episodes, name)) episodes.act(hello.keys.episodes[name]);
  else if (name === "t") pass();
  else jog.keyDown(name, event.code);
});
addEventListener("keyup", ({ code }) => jog.release(code));
