// A phone's on-screen controls, which stand in for a controller's.

import { byId, make, setPressed } from "./dom.js";

const SQUEEZE = 1;

export class Phone {
  #input = null;
  #fingers = new Set();

  constructor() {
    const clutch = byId("clutch");
    clutch.onpointerdown = ({ pointerId }) => this.#touch(() => this.#fingers.add(pointerId));
    for (const name of ["pointerup", "pointercancel", "pointerleave"]) {
      clutch.addEventListener(name, ({ pointerId }) =>
        this.#touch(() => this.#fingers.delete(pointerId)),
      );
    }
    clutch.oncontextmenu = (event) => event.preventDefault();
    addEventListener("blur", () => this.letGo());
  }

  get side() {
    return this.#input?.side;
  }

  // `inputs` are the station's, of which it drives one.
  offer(inputs) {
    const buttons = inputs.map((input) => make("button", "", input.drives.join(" and ")));
    const choose = (index) => {
      this.letGo();
      this.#input = inputs[index];
      buttons.forEach((button, other) => setPressed(button, other === index));
    };
    buttons.forEach((button, index) => (button.onclick = () => choose(index)));
    byId("sides").replaceChildren(...buttons);
    choose(inputs.length - 1);
  }

  letGo() {
    this.#touch(() => this.#fingers.clear());
  }

  // The frame's message, with the phone itself as the hand.
  complete({ left, right, ...message }) {
    const buttons = [];
    buttons[this.#input.buttons.deadman ?? SQUEEZE] = this.#fingers.size > 0;
    const source = {
      pose: message.head,
      trigger: byId("grip").valueAsNumber,
      buttons: Array.from(buttons, Boolean),
    };
    return { ...message, [this.side]: source };
  }

  #touch(change) {
    change();
    byId("clutch").classList.toggle("down", this.#fingers.size > 0);
  }
}
