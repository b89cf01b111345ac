// The folder's episodes as the page knows them, and the labels that are on their way to the disk.

import { make, toast, write } from "./dom.js";
import { LOST } from "./link.js";

const TYPING_PAUSE = 400; // ms before a text is saved, or before saving is tried again

export function titleOf(name) {
  return name.replace(
    /(^|\/)episode_0*(\d+)$/,
    (_, folder, number) => `${folder && " "}#${number}`,
  );
}

// Whether someone should look at it before it is trained on.
export function needsLook({ discarded, unfinished, odd }) {
  return !discarded && (unfinished || odd.length > 0);
}

// It fires "change" whenever a row, the order or the count has changed.
export class Episodes extends EventTarget {
  names = [];
  good = 0;
  #rows = new Map();
  #unsaved = new Map();
  #isSaving = false;
  #timer = 0;

  constructor(link) {
    super();
    this.link = link;
    addEventListener("beforeunload", (event) => this.#unsaved.size && event.preventDefault());
  }

  get isSaved() {
    return this.#unsaved.size === 0;
  }

  // With the changes that are still to be saved. An episode that is being recorded has only those.
  get(name) {
    return { name, ...this.#rows.get(name), ...this.#unsaved.get(name) };
  }

  setUp({ folder }) {
    if (folder === this.folder) return;
    this.folder = folder;
    this.#rows.clear();
    this.#unsaved.clear(); // they were meant for another folder's episodes
  }

  update({ rows, names = this.names, good }) {
    for (const row of rows) this.#rows.set(row.name, row);
    if (names !== this.names) this.#saveAfter(0);
    this.names = names;
    this.good = good;
    this.#changed();
  }

  label(name, changes, delay = 0) {
    this.#unsaved.set(name, { ...this.#unsaved.get(name), ...changes });
    this.#saveAfter(delay);
    this.#changed();
  }

  discard(name) {
    this.label(name, { discarded: true });
    this.offerUndo(name);
  }

  offerUndo(name) {
    toast(`${titleOf(name)} is discarded.`, {
      label: "Undo",
      run: () => this.label(name, { discarded: false }),
    });
  }

  #saveAfter(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#save(), delay);
  }

  async #save() {
    if (this.#isSaving) return;
    this.#isSaving = true;
    for (let next = this.#nextToSave(); next; next = this.#nextToSave()) {
      const [name, labels] = next;
      const error = await this.link.order({ do: "label", episode: name, labels });
      if (error === LOST) {
        this.#saveAfter(TYPING_PAUSE);
        break;
      }
      if (error) toast(error);
      else this.#rows.set(name, { ...this.#rows.get(name), ...labels });
      if (this.#unsaved.get(name) === labels) this.#unsaved.delete(name);
      this.#changed();
    }
    this.#isSaving = false;
  }

  // An episode can be restored only once its bag is closed, which is when it is listed.
  #nextToSave() {
    return [...this.#unsaved].find(
      ([name, labels]) => !("discarded" in labels) || this.names.includes(name),
    );
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

// A text box for one of an episode's labels. While it has the focus, it stays with its episode.
export class LabelBox {
  name = "";

  constructor(input, field, episodes) {
    Object.assign(this, { input, field, episodes });
    input.oninput = () => episodes.label(this.name, { [field]: input.value }, TYPING_PAUSE);
  }

  show(name) {
    if (document.activeElement === this.input) return;
    this.name = name;
    this.input.disabled = !name;
    const text = this.episodes.get(name)[this.field] ?? "";
    if (this.input.value !== text) this.input.value = text;
  }
}

export function verdictOf({ verdict, discarded, unfinished }) {
  if (discarded) return { tone: "discarded", word: "Discarded" };
  if (verdict === "judging" || verdict === "discarded")
    return { tone: "judging", word: "Checking" };
  return {
    tone: verdict,
    word: unfinished ? "Unfinished" : verdict[0].toUpperCase() + verdict.slice(1),
  };
}

// A list of episodes. Only the rows that have changed are made anew.
export class EpisodeList {
  #items = new Map();

  constructor(element, open) {
    this.element = element;
    this.open = open;
  }

  show(rows, selected = "") {
    const items = new Map();
    for (const row of rows) {
      const text = JSON.stringify(row);
      const known = this.#items.get(row.name);
      const item = known ?? { element: this.#makeItem(row.name) };
      if (item.text !== text) this.#fill(item.element.firstChild, row);
      item.text = text;
      item.element.firstChild.setAttribute("aria-current", row.name === selected);
      items.set(row.name, item);
    }
    const elements = [...items.values()].map(({ element }) => element);
    const shown = this.element.children;
    if (
      shown.length !== elements.length ||
      elements.some((element, index) => element !== shown[index])
    ) {
      this.element.replaceChildren(...elements);
    }
    this.#items = items;
  }

  reveal(name) {
    this.#items.get(name)?.element.scrollIntoView({ block: "nearest" });
  }

  #makeItem(name) {
    const button = make("button");
    button.dataset.episode = name;
    button.onclick = () => this.open(name);
    return make("li", "", button);
  }

  #fill(button, row) {
    const { tone, word } = verdictOf(row);
    const details = [
      row.outcome !== "unknown" && row.outcome,
      row.duration && `${row.duration.toFixed(1)} s`,
    ];
    const summary = make("span", "dim");
    write(summary, details.filter(Boolean).join(" · "));
    const head = make(
      "span",
      "head",
      make("b", "", titleOf(row.name)),
      summary,
      make("span", "verdict", word),
    );
    const lines = [
      ["task", row.task],
      ["dim", row.notes],
      ["why", row.reasons[0]],
      ["odd", row.odd.join(" · ")],
    ];
    button.className = `episode ${tone}`;
    const shown = row.discarded ? [] : lines.filter(([, text]) => text);
    button.replaceChildren(
      head,
      ...shown.map(([style, text]) => make("span", `line ${style}`, text)),
    );
  }
}
