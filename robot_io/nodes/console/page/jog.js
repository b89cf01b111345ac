// Jogging lasts while a key or a button is held, and is sent again and again: the station stops
// by itself when it hears no more.

import { byId, make, write } from "./dom.js";

const REPEAT = 80; // ms

export class Jog {
  held = new Map(); // by key or pointer: {button, axis, sign}, and for a joint its device
  last = null;
  space = "world";

  constructor(link) {
    this.link = link;
    setInterval(() => this.held.size && this.send(), REPEAT);
    addEventListener("blur", () => this.stop());
    document.addEventListener("visibilitychange", () => this.stop());
    for (const type of ["contextmenu", "dragstart"]) { // these swallow a key's release
      addEventListener(type, (event) => event.defaultPrevented || this.stop());
    }
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, ({ pointerId }) => this.release(pointerId));
    }
    for (const button of document.querySelectorAll("[data-key]")) {
      button.append(make("kbd", "", button.dataset.key.toUpperCase()));
      this.bind(button, () => this.moveOf(button.dataset.key));
    }
    byId("speed").oninput = () => this.changeSpeed(0);
    this.changeSpeed(0);
  }

  setUp(hello) {
    this.moves = hello.keys.moves;
    this.arms = hello.teleop ? hello.devices.filter((d) => d.kind === "arm").map((d) => d.name) : [];
    if (!this.arms.includes(this.arm)) this.arm = this.arms[0];
    byId("jog").hidden = !this.arm;
    this.showChoices();
  }

  showChoices() {
    const offer = (id, property, names) => {
      byId(id).hidden = names.length < 2;
      byId(id).replaceChildren(...names.map((name) => {
        const button = make("button", "", name);
        button.setAttribute("aria-pressed", name === this[property]);
        button.onclick = () => this.choose(property, name);
        return button;
      }));
    };
    offer("arms", "arm", this.arms);
    offer("spaces", "space", ["world", "tool"]);
  }

  choose(property, name) {
    this.stop();
    this[property] = name;
    this.showChoices();
  }

  changeSpeed(steps) {
    byId("speed").stepUp(steps);
    write(byId("speed-value"), `${byId("speed").value} %`);
  }

  moveOf(key) {
    const [axis, sign] = this.moves[key];
    return { axis, sign, button: document.querySelector(`[data-key="${key}"]`) };
  }

  bind(button, move) {
    button.classList.add("hold");
    button.oncontextmenu = (event) => event.preventDefault();
    button.onpointerdown = (event) => {
      if (event.button) return;
      button.setPointerCapture(event.pointerId);
      this.press(event.pointerId, { button, ...move() });
    };
  }

  keyDown(key, code) {
    if (!this.arm) return;
    if (Object.hasOwn(this.moves, key)) this.press(code, this.moveOf(key));
    else if (key === "g") this.choose("space", this.space === "world" ? "tool" : "world");
    else if (key === "n") this.choose("arm", this.arms[(this.arms.indexOf(this.arm) + 1) % this.arms.length]);
    else if (["+", "=", "-"].includes(key)) this.changeSpeed(key === "-" ? -2 : 2);
  }

  press(holder, move) {
    this.held.set(holder, move);
    move.button.classList.add("down");
    this.send();
  }

  release(holder) {
    const move = this.held.get(holder);
    if (!move) return;
    this.held.delete(holder);
    move.button.classList.remove("down");
    this.send();
  }

  stop() {
    for (const move of this.held.values()) move.button.classList.remove("down");
    this.held.clear();
    this.send();
  }

  send() {
    const moves = [...this.held.values()], device = moves.at(-1)?.device;
    if (moves.length) {
      const axes = Array(device ? device.joints.length : 7).fill(0);
      for (const move of moves.filter((other) => other.device === device)) {
        const isGripper = !device && move.axis === 6;
        axes[move.axis] = move.sign * (isGripper ? 1 : byId("speed").value / 100);
      }
      this.last = { do: "jog", device: device?.name ?? this.arm, space: device ? "joints" : this.space, axes };
      this.link.send(this.last);
    } else if (this.last) {
      this.link.send({ ...this.last, axes: this.last.axes.map(() => 0) });
      this.last = null;
    }
  }
}
