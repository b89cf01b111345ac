// The card that starts and ends episodes, and the list of the latest ones.

import { byId, clock, toast, write } from "./dom.js";
import { EpisodeList, LabelBox, titleOf } from "./episodes.js";
import { Sounds } from "./sounds.js";

const OFFERED = {
  ready: ["start", "redo", "discard"],
  recording: ["success", "failure", "redo", "discard"],
  resetting: ["start", "wait", "discard"],
};
const STEPS = { home: "Going home", arrive: "Going home", reset: "Resetting the scene" };
const DOUBLE_CLICK = 400; // ms; the first click puts another button under the second
const LATEST = 30;

export class Session {
  #sounds = new Sounds();
  #lastNews = null;
  #actedAt = -Infinity;
  #isTaskEdited = false;
  #hasTyped = false;
  #session = null;

  constructor(order, episodes, openEpisode) {
    this.order = order;
    this.episodes = episodes;
    this.notes = new LabelBox(byId("notes"), "notes", episodes);
    this.list = new EpisodeList(byId("episodes"), openEpisode);
    episodes.addEventListener("change", () => this.#showList());
    for (const button of document.querySelectorAll("[data-act]")) {
      button.onclick = ({ detail }) => detail < 2 && this.#act(button.dataset.act);
    }
    for (const box of document.querySelectorAll("[data-between]")) {
      box.onclick = (event) => {
        const ticked = [...document.querySelectorAll("[data-between]:checked")];
        this.order({ do: "between", between: ticked.map(({ dataset }) => dataset.between) });
        event.preventDefault(); // the tick follows the station
      };
    }
    byId("session").oninput = () => (this.#hasTyped = true);
    addEventListener("pointerdown", ({ target }) => {
      if (!target.matches("input[type=text]")) this.#hasTyped = false;
    });
    byId("task").oninput = () => (this.#isTaskEdited = true);
    byId("task").onchange = () => this.order({ do: "episode", act: "describe", task: this.#task });
    byId("task").onkeydown = ({ key }) => key === "Enter" && byId("task").blur();
  }

  setUp(hello) {
    this.#lastNews = null;
    this.keys = hello.keys.episodes;
    byId("session").hidden = !hello.folder;
    byId("recorded").hidden = !hello.folder;
    byId("then-home").hidden = !hello.teleop;
    byId("then-reset").hidden = !hello.simulated;
    byId("between").hidden = !hello.teleop && !hello.simulated;
    write(byId("folder"), hello.folder.split("/").slice(-2).join("/"));
    byId("folder").title = hello.folder;
  }

  // Returns whether it has dealt with the key. Someone who has just left a text box may believe
  // that they are still typing, so their letters must neither end an episode nor move the robot.
  keyDown(key) {
    const act = this.#session && Object.hasOwn(this.keys, key) ? this.keys[key] : "";
    if (act === "next") this.#hasTyped = false;
    if (this.#hasTyped && (act || key.length === 1)) {
      toast("That key is off since you typed. Click the page to turn it on.");
      return true;
    }
    if (act) this.#act(act);
    return Boolean(act);
  }

  update({ session, news, state }) {
    this.#tell(news);
    this.#session = session;
    if (!session) return;
    const { phase, step, name, last, seconds, good, target, task, between } = session;
    byId("session").dataset.phase = phase;
    byId("operate-tab").classList.toggle("recording", phase === "recording");
    const phases = {
      ready: "Ready",
      recording: `Recording ${titleOf(name)}`,
      resetting: STEPS[step] ?? "Reset the scene",
    };
    write(byId("clock"), clock(seconds));
    write(byId("phase"), phases[phase]);
    write(byId("good"), `${good}`);
    write(byId("target"), target ? ` / ${target}` : "");
    Object.assign(byId("progress"), { hidden: !target, max: target || 1, value: good });
    if (this.#task === task) this.#isTaskEdited = false;
    if (!this.#isTaskEdited && this.#task !== task) byId("task").value = task;
    const needsTask = !this.#task && (phase === "recording" || !byId("task-needed").hidden);
    byId("task-needed").hidden = !needsTask;
    byId("task").setAttribute("aria-invalid", needsTask);
    this.notes.show(last);
    write(byId("notes-for"), titleOf(this.notes.name));
    for (const button of document.querySelectorAll("[data-act]")) {
      button.hidden = !OFFERED[phase].includes(button.dataset.act);
      if (button.dataset.act === "start") button.disabled = state !== "active";
      else
        button.disabled =
          !last || (phase !== "recording" && this.#isGone(last, button.dataset.act));
    }
    for (const box of document.querySelectorAll("[data-between]")) {
      box.checked = between.includes(box.dataset.between);
    }
  }

  get #task() {
    return byId("task").value.trim();
  }

  #isGone(name, act) {
    return act !== "wait" && Boolean(this.episodes.get(name).discarded);
  }

  #act(given) {
    if (performance.now() - this.#actedAt < DOUBLE_CLICK) return;
    // The page says what it means, so that an order which is late or repeated can't do the opposite.
    const next = this.#session.phase === "recording" ? "success" : "start";
    const act = given === "next" ? next : given;
    if (act === "start" && !this.#task) {
      byId("task-needed").hidden = false;
      byId("task").focus();
      return;
    }
    this.#actedAt = performance.now();
    document.activeElement.blur(); // the notes then follow the episode
    this.order({ do: "episode", act, task: this.#task, episode: this.#session.last });
  }

  #tell(news) {
    const fresh = news.filter(({ number }) => this.#lastNews !== null && number > this.#lastNews);
    this.#lastNews = news.at(-1)?.number ?? 0;
    for (const { cue, text, episode } of fresh) {
      this.#sounds.play(cue);
      if (cue === "refused" || cue === "done") toast(text);
      if (cue === "discard") this.episodes.offerUndo(episode);
    }
  }

  #showList() {
    const latest = this.episodes.names.slice(-LATEST).reverse();
    this.list.show(latest.map((name) => this.episodes.get(name)));
    byId("empty").hidden = latest.length > 0;
  }
}
