// The Review page: the folder's episodes, a player, and the labels of the one that is open.

import { byId, clock, make, request, setPressed, toast, write } from "./dom.js";
import { EpisodeList, LabelBox, needsLook, titleOf, verdictOf } from "./episodes.js";
import { Player } from "./player.js";

const FILTERS = {
  all: () => true,
  odd: needsLook,
  poor: (row) => verdictOf(row).tone === "poor",
  discarded: (row) => row.discarded,
};
const OUTCOME_KEYS = { s: "success", x: "failure", u: "unknown" };
const FRAME = 1 / 30; // seconds

export class Review {
  name = "";
  #filter = "all";
  #isShown = false;
  #listed = [];

  constructor(episodes) {
    this.episodes = episodes;
    this.list = new EpisodeList(byId("all-episodes"), (name) => this.open(name));
    this.player = new Player(() => this.#show());
    this.boxes = ["task", "notes"].map(
      (field) => new LabelBox(byId(`label-${field}`), field, episodes),
    );
    episodes.addEventListener("change", () => this.#show());
    for (const button of document.querySelectorAll("[data-filter]")) {
      button.onclick = () => {
        this.#filter = button.dataset.filter;
        this.#show();
      };
    }
    for (const button of document.querySelectorAll("[data-outcome]")) {
      button.onclick = () => this.#label({ outcome: button.dataset.outcome });
    }
    byId("trim-start").onclick = () => this.#trim(0);
    byId("trim-end").onclick = () => this.#trim(1);
    byId("trim-clear").onclick = () => this.#label({ trim: null });
    byId("label-discard").onclick = ({ detail }) => detail < 2 && this.#toggleDiscarded();
    byId("previous").onclick = () => this.#step(-1);
    byId("next").onclick = () => this.#step(1);
  }

  setShown(isShown) {
    this.#isShown = isShown;
    if (isShown)
      request("review").catch(() => {}); // only so that the first episode opens sooner
    else this.player.setPlaying(false);
    this.#show();
  }

  open(name) {
    if (document.activeElement.matches("input[type=text], textarea")) document.activeElement.blur();
    if (name !== this.name || !this.player.recording) this.player.open(name);
    this.name = name;
    this.#show();
    this.list.reveal(name);
  }

  keyDown(key, event) {
    const { player } = this;
    const stride = event.shiftKey ? 1 : FRAME;
    const moves = {
      j: () => this.#step(1),
      k: () => this.#step(-1),
      ArrowDown: () => this.#step(1),
      ArrowUp: () => this.#step(-1),
      ArrowRight: () => player.seek(player.time + stride),
      ArrowLeft: () => player.seek(player.time - stride),
      Home: () => player.seek(0),
      End: () => player.seek(Infinity),
      n: () => this.#step(1, needsLook),
    };
    const acts = {
      p: () => player.toggle(),
      " ": () => player.toggle(), // it gets here only if there is no station for it to stop
      i: () => this.#trim(0),
      o: () => this.#trim(1),
      d: () => this.#toggleDiscarded(),
    };
    if (Object.hasOwn(OUTCOME_KEYS, key))
      acts[key] = () => this.#label({ outcome: OUTCOME_KEYS[key] });
    const action = moves[key] ?? (event.repeat ? null : acts[key]);
    if (!action || !this.name) return;
    event.preventDefault();
    action();
  }

  #label(changes) {
    this.episodes.label(this.name, changes);
  }

  #toggleDiscarded() {
    if (this.episodes.get(this.name).discarded) this.#label({ discarded: false });
    else this.episodes.discard(this.name);
  }

  // Cuts the start (0) or the end (1) off at the time that is shown.
  #trim(end) {
    if (!this.player.recording) return;
    const trim = (this.episodes.get(this.name).trim ?? [0, null]).with(
      end,
      Number(this.player.time.toFixed(3)),
    );
    if (trim[0] < (trim[1] ?? this.player.recording.duration)) this.#label({ trim });
    else toast("The start must come before the end.");
  }

  // The open episode may no longer pass the filter, so the step is taken among all of them.
  #step(direction, wanted = FILTERS[this.#filter]) {
    const names = direction > 0 ? this.episodes.names : this.episodes.names.toReversed();
    const next = names
      .slice(names.indexOf(this.name) + 1)
      .find((name) => wanted(this.episodes.get(name)));
    if (next) this.open(next);
  }

  #show() {
    const rows = this.episodes.names.map((name) => this.episodes.get(name));
    write(byId("review-count"), `${rows.filter(needsLook).length || ""}`);
    if (!this.#isShown) return;
    this.#listed = rows.filter(FILTERS[this.#filter]);
    if (!this.episodes.names.includes(this.name)) {
      this.name = "";
      if (this.#listed.length) return this.open(this.#listed[0].name);
    }
    this.list.show(this.#listed, this.name);
    for (const button of document.querySelectorAll("[data-filter]")) {
      setPressed(button, button.dataset.filter === this.#filter);
      write(button.lastChild, `${rows.filter(FILTERS[button.dataset.filter]).length}`);
    }
    const checking = rows.filter(
      (row) => verdictOf(row).tone === "judging" || row.verdict === "judging",
    ).length;
    write(byId("review-good"), `${this.episodes.good}`);
    write(byId("review-total"), `good of ${rows.length}`);
    write(byId("review-checking"), checking ? `Checking ${checking}…` : "");
    byId("none-listed").hidden = this.#listed.length > 0;
    byId("player").hidden = !this.name;
    byId("labels").hidden = !this.name;
    if (this.name) this.#showLabels(this.episodes.get(this.name));
  }

  #showLabels(row) {
    const { tone, word } = verdictOf(row);
    byId("labels").className = `card ${tone}`;
    write(byId("label-title"), titleOf(row.name));
    write(byId("label-verdict"), word);
    write(byId("saved"), this.episodes.isSaved ? "Saved" : "Saving…");
    const findings = [
      ...row.reasons.map((text) => make("li", "why", text)),
      ...row.odd.map((text) => make("li", "odd", text)),
    ];
    byId("findings").replaceChildren(...findings);
    this.boxes.forEach((box) => box.show(row.name));
    for (const button of document.querySelectorAll("[data-outcome]")) {
      setPressed(button, button.dataset.outcome === (row.outcome || "unknown"));
    }
    const [from, to] = row.trim ?? [];
    write(
      byId("trim"),
      row.trim ? `${clock(from)} to ${to === null ? "the end" : clock(to)}` : "All is kept",
    );
    byId("trim-clear").disabled = !row.trim;
    write(byId("label-discard").firstChild, row.discarded ? "Restore" : "Discard");
    this.player.setTrim(row.trim);
  }
}
