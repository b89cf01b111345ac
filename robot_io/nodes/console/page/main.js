// Joins the connection, the two pages and the keyboard.

import { byId, toast, write } from "./dom.js";
import { Episodes } from "./episodes.js";
import { Link } from "./link.js";
import { Operate } from "./operate.js";
import { Review } from "./review.js";

const ALERTS = {
  stop: "STOP has not been confirmed. Use the robot's own stop now. This page keeps sending it.",
  stale:
    "This page's token is stale: the console has been restarted. Open the address that it printed.",
  lost: "Connection lost. Jogging has stopped, and this page can't stop the robot: use its own stop, or the terminal. Reconnecting…",
  closed: "The connection to robot-io review is lost. Unsaved changes are kept here. Reconnecting…",
  order: "Your last order has not arrived yet: the network is stalling.",
};

let isLive = true;
let connection = "connecting"; // or up, lost or stale
let unconfirmed = "";

const link = new Link({
  hello: setUp,
  state: update,
  image: (name, blob) => operate.stage.drawImage(name, blob),
  lost(isTokenStale) {
    if (connection !== "stale") setConnection(isTokenStale ? "stale" : "lost");
    operate.lose();
  },
  unconfirmed(what) {
    unconfirmed = what;
    showAlert();
  },
});
const episodes = new Episodes(link);
const review = new Review(episodes);
const operate = new Operate(link, episodes, (name) => {
  showPage("review");
  review.open(name);
});

function setUp(hello) {
  isLive = hello.live;
  document.title = `${hello.station} · robot_io`;
  write(byId("station"), hello.station);
  for (const element of document.querySelectorAll(".station-only")) element.hidden = !isLive;
  byId("tabs").hidden = !isLive || !hello.folder;
  episodes.setUp(hello);
  if (isLive) operate.setUp(hello);
  else write(byId("backend"), "Review");
  if (byId("tabs").hidden || !document.body.dataset.page) showPage(isLive ? "operate" : "review");
}

function update(state) {
  setConnection("up");
  state.refusals.forEach((refusal) => toast(refusal));
  if (state.episodes) episodes.update(state.episodes);
  if (isLive) operate.update(state);
}

function setConnection(value) {
  if (connection === value) return;
  connection = value;
  document.body.dataset.link = value;
  for (const element of document.querySelectorAll(".live")) element.inert = value !== "up";
  showAlert();
}

function showAlert() {
  const alerts = [
    unconfirmed === "stop" && ALERTS.stop,
    connection === "stale" && ALERTS.stale,
    connection === "lost" && (isLive ? ALERTS.lost : ALERTS.closed),
    unconfirmed === "order" && ALERTS.order,
  ].filter(Boolean);
  write(byId("alert"), alerts.join(" "));
  byId("alert").hidden = !alerts.length;
}

function showPage(page) {
  operate.jog.stop();
  document.body.dataset.page = page;
  for (const name of ["operate", "review"]) {
    byId(name).hidden = name !== page;
    byId(`${name}-tab`).setAttribute("aria-current", name === page);
  }
  review.setShown(page === "review");
}

function keyDown(event) {
  const { key, target } = event;
  const isTyping = target.matches("textarea, input[type=text]");
  if (isLive && (key === "Escape" || (key === " " && !isTyping))) {
    event.preventDefault();
    operate.estop();
  } else if (isTyping) {
    if (key === "Escape") target.blur();
  } else if (event.ctrlKey || event.metaKey || event.altKey) {
    operate.jog.stop(); // the release of a held key may never be reported
  } else if (!(target.matches("button") && (key === "Enter" || key === " "))) {
    const name = key.length === 1 ? key.toLowerCase() : key;
    if (document.body.dataset.page === "review") review.keyDown(name, event);
    else if (connection === "up") operate.keyDown(name, event);
  }
}

byId("operate-tab").onclick = () => showPage("operate");
byId("review-tab").onclick = () => showPage("review");
addEventListener("keydown", keyDown);
addEventListener("keyup", ({ code }) => operate.jog.release(code));
// Not every browser takes the focus from a text box when a button is pressed.
addEventListener(
  "pointerdown",
  ({ target }) => target.closest("button, canvas") && document.activeElement.blur(),
);
// A clicked control gives the focus up, so that Enter goes on meaning the episode.
addEventListener("click", ({ target, detail }) => {
  if (detail) target.closest("button, input:not([type=text])")?.blur();
});
