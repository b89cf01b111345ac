// Jogging lasts while a key, a button or a handle is held, and is sent again and again: the
// station stops by itself when it receives no more.

import { byId, make, setPressed, write } from "./dom.js";

const REPEAT = 80; // ms
const TOOL_AXES = 7; // three shifts, three turns, and the gripper
const GRIPPER = 6;

export class Jog {
  arms = [];
  arm = null;
  space = "world";
  // By key or pointer: {button, axis, sign}, with a `device` for a joint; or a drag's {target}.
  #held = new Map();
  #last = null;

  constructor(link) {
    this.link = link;
    setInterval(() => this.#held.size && this.#send(), REPEAT);
    addEventListener("blur", () => this.stop());
    document.addEventListener("visibilitychange", () => this.stop());
    for (const type of ["contextmenu", "dragstart"]) {
      // These swallow a key's release.
      addEventListener(type, (event) => event.defaultPrevented || this.stop());
    }
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, ({ pointerId }) => this.release(pointerId));
    }
    for (const button of document.querySelectorAll("[data-key]")) {
      button.append(make("kbd", "", button.dataset.key.toUpperCase()));
      this.bind(button, () => this.#moveOf(button.dataset.key));
    }
    byId("speed").oninput = () => this.#changeSpeed(0);
    this.#changeSpeed(0);
  }

  setUp(hello) {
    this.moves = hello.keys.moves;
    const arms = hello.devices.filter((device) => hello.teleop && device.kind === "arm");
    this.arms = arms.map((device) => device.name);
    if (!this.arms.includes(this.arm)) this.arm = this.arms[0];
    byId("jog").hidden = !this.arm;
    this.#showChoices();
  }

  bind(button, move) {
    button.classList.add("hold");
    button.oncontextmenu = (event) => event.preventDefault();
    button.onpointerdown = (event) => {
      if (event.button !== 0) return;
      button.setPointerCapture(event.pointerId);
      this.#press(event.pointerId, { button, ...move() });
    };
    button.onkeydown = ({ key, code, repeat }) => {
      if (key === "Enter" && !repeat) this.#press(code, { button, ...move() });
    };
  }

  keyDown(key, code) {
    if (!this.arm) return;
    if (Object.hasOwn(this.moves, key)) {
      this.#press(code, this.#moveOf(key));
    } else if (key === "g") {
      this.#choose("space", this.space === "world" ? "tool" : "world");
    } else if (key === "n") {
      this.#choose("arm", this.arms[(this.arms.indexOf(this.arm) + 1) % this.arms.length]);
    } else if (["+", "=", "-"].includes(key)) {
      this.#changeSpeed(key === "-" ? -2 : 2);
    }
  }

  drag(pointer, arm, target) {
    if (arm !== this.arm) this.#choose("arm", arm);
    this.#press(pointer, { target });
  }

  moveTarget(pointer, target) {
    this.#held.get(pointer).target = target;
  }

  isHeld(holder) {
    return this.#held.has(holder);
  }

  release(holder) {
    if (!this.#held.has(holder)) return;
    this.#held.get(holder).button?.classList.remove("down");
    this.#held.delete(holder);
    this.#send();
  }

  stop() {
    for (const move of this.#held.values()) move.button?.classList.remove("down");
    this.#held.clear();
    this.#send();
  }

  #press(holder, move) {
    this.#held.set(holder, move);
    move.button?.classList.add("down");
    this.#send();
  }

  #moveOf(key) {
    const [axis, sign] = this.moves[key];
    return { axis, sign, button: document.querySelector(`[data-key="${key}"]`) };
  }

  #choose(property, name) {
    this.stop();
    this[property] = name;
    this.#showChoices();
  }

  #showChoices() {
    const offer = (id, property, names) => {
      const buttons = names.map((name) => {
        const button = make("button", "", name);
        setPressed(button, name === this[property]);
        button.onclick = () => this.#choose(property, name);
        return button;
      });
      byId(id).replaceChildren(...buttons);
      byId(id).hidden = names.length < 2;
    };
    offer("arms", "arm", this.arms);
    offer("spaces", "space", ["world", "tool"]);
  }

  #changeSpeed(steps) {
    byId("speed").stepUp(steps);
    write(byId("speed-value"), `${byId("speed").value} %`);
  }

  #send() {
    if (this.#held.size) {
      this.#last = this.#order([...this.#held.values()]);
      this.link.send(this.#last);
    } else if (this.#last) {
      this.link.send({ ...this.#last, axes: this.#last.axes.map(() => 0), target: null });
      this.#last = null;
    }
  }

  #order(moves) {
    const { device } = moves.at(-1);
    const speed = byId("speed").value / 100;
    const axes = Array(device ? device.joints.length : TOOL_AXES).fill(0);
    for (const { axis, sign } of moves.filter((move) => move.button && move.device === device)) {
      axes[axis] = !device && axis === GRIPPER ? sign : sign * speed;
    }
    if (device) return { do: "jog", device: device.name, space: "joints", axes };
    const target = moves.find((move) => move.target)?.target;
    if (target)
      return { do: "jog", device: this.arm, space: "world", axes: axes.with(0, speed), target };
    return { do: "jog", device: this.arm, space: this.space, axes };
  }
}
