// The episode controls, the list of verdicts, and the sounds that let the operator look elsewhere.

import { byId, make, toast, write } from "./dom.js";

const TUNES = { // Hz
  start: [660, 880], stop: [660], tick: [440], good: [880, 1175], poor: [311, 233, 175],
  discard: [392, 262], done: [523, 659, 784, 1047], refused: [175, 175],
};
const OFFERED = { ready: ["start", "redo", "discard"], recording: ["success", "failure", "redo", "discard"], resetting: ["start", "wait", "discard"] };

const clock = (seconds) => `${Math.floor(seconds / 60)}:${(Math.floor((seconds % 60) * 10) / 10).toFixed(1).padStart(4, "0")}`;

function row({ name, verdict, duration, task, outcome, notes, reasons = [] }) {
  const details = [outcome !== "unknown" && outcome, duration && `${duration.toFixed(1)} s`].filter(Boolean);
  const title = make("div", "head", make("b", "", `#${Number(name.slice(8))}`), make("span", "dim", details.join(" · ")), make("span", "verdict", verdict));
  const lines = [["", task], ["dim", notes], ["why", reasons.join(" ")]].filter(([, text]) => text);
  return make("li", verdict, title, ...lines.map(([style, text]) => make("p", style, text)));
}

export class Episodes {
  heard = null;

  constructor(link) {
    this.link = link;
    for (const button of document.querySelectorAll("[data-act]")) button.onclick = () => this.act(button.dataset.act);
    byId("task").oninput = () => (this.edited = true);
    byId("task").onchange = () => this.act("label");
    byId("sound").onclick = () => {
      this.muted = !this.muted;
      byId("sound").setAttribute("aria-pressed", !this.muted);
      write(byId("sound"), this.muted ? "Sound off" : "Sound on");
    };
    for (const type of ["pointerdown", "keydown"]) { // a browser plays nothing before one of these
      addEventListener(type, () => (this.audio ??= new AudioContext()).resume());
    }
  }

  setUp(hello) {
    this.heard = null;
    byId("collect").hidden = !hello.folder;
    write(byId("folder"), hello.folder.split("/").slice(-2).join("/"));
    byId("folder").title = hello.folder;
  }

  act(act) {
    const ends = this.phase === "recording" && !["label", "start", "wait"].includes(act);
    this.link.send({ do: "episode", act, task: byId("task").value, notes: ends ? byId("notes").value : "" });
    if (ends) byId("notes").value = "";
  }

  update({ session, news, episodes, state }) {
    for (const { cue, text, number } of this.heard === null ? [] : news) {
      if (number <= this.heard) continue;
      this.play(TUNES[cue] ?? []);
      if (cue === "refused" || cue === "done") toast(text);
    }
    this.heard = news.at(-1)?.number ?? 0;
    if (!session) return;
    const { phase, name, seconds, good, target, task } = session;
    byId("session").dataset.phase = this.phase = phase;
    write(byId("clock"), phase === "ready" ? clock(0) : clock(seconds));
    write(byId("phase"), { ready: "Ready", recording: `Recording #${Number(name.slice(8))}`, resetting: "Reset the scene" }[phase]);
    write(byId("good"), `${good}`);
    write(byId("target"), target ? ` / ${target}` : "");
    Object.assign(byId("progress"), { hidden: !target, max: target || 1, value: good });
    this.edited &&= byId("task").value !== task;
    if (!this.edited && byId("task").value !== task) byId("task").value = task;
    for (const button of document.querySelectorAll("[data-act]")) {
      button.hidden = !OFFERED[phase].includes(button.dataset.act);
      button.disabled = button.dataset.act === "start" && state !== "active";
    }
    if (episodes) {
      byId("episodes").replaceChildren(...episodes.map(row));
      byId("empty").hidden = episodes.length > 0;
    }
  }

  play(tune) {
    if (this.muted || !this.audio) return;
    tune.forEach((frequency) => {
      const start = Math.max(this.audio.currentTime, this.quietAt ?? 0);
      const tone = new OscillatorNode(this.audio, { frequency, type: "triangle" }), volume = new GainNode(this.audio);
      volume.gain.setValueAtTime(0.3, start);
      volume.gain.exponentialRampToValueAtTime(0.001, start + 0.2);
      tone.connect(volume).connect(this.audio.destination);
      tone.start(start);
      tone.stop(start + 0.2);
      this.quietAt = start + 0.12;
    });
  }
}
