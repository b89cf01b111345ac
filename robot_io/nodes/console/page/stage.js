// The live 3D view and the cameras. One is large, and a press on a small one swaps them.

import { CameraTile } from "./camera.js";
import { byId, fixed, make, request, write } from "./dom.js";
import { drawStation } from "./drawing.js";
import { Handles } from "./handles.js";
import { Scene } from "./scene.js";
import { Viewport } from "./viewport.js";

const SLOW_PREVIEW = 5; // images a second
const OLD_IMAGE = 1000; // ms, besides two of the camera's periods

// What the 3D view depends on, without the sensors' noise.
function fingerprint({ devices, objects, held_back }, isEnabled) {
  const coarse = (values, step) => values?.map((value) => Math.round(value / step));
  const readings = Object.values(devices).map((device) => [
    [device.position, device.asked, device.sent, device.pose, device.orientation].map((v) =>
      coarse(v, 0.002),
    ),
    coarse(device.wrench?.slice(0, 3), 1),
    device.planned,
  ]);
  return JSON.stringify([
    readings,
    Object.values(objects).map((pose) => coarse(pose, 0.001)),
    held_back,
    isEnabled,
  ]);
}

export class Stage {
  #cameras = new Map();
  #state = null;
  #shown = "";
  #run = "";

  constructor(jog) {
    this.viewport = new Viewport(byId("scene"), (scene) => this.#items(scene));
    this.handles = new Handles(this.viewport, jog);
    this.viewport.tool = this.handles;
    this.#addSwap(byId("scene"), "the 3D view");
  }

  async setUp(hello) {
    this.#enlarge(byId("scene"));
    this.#cameras.clear();
    for (const device of hello.devices.filter(({ kind }) => kind === "camera")) {
      const tile = new CameraTile(device);
      this.#addSwap(tile.element, device.name);
      this.#cameras.set(device.name, { tile, drawnAt: [] });
    }
    byId("insets").replaceChildren(...[...this.#cameras.values()].map(({ tile }) => tile.element));
    if (hello.run === this.#run && this.viewport.scene) return; // it has only reconnected
    this.#run = hello.run;
    try {
      this.viewport.show(new Scene(await (await request("scene")).arrayBuffer()));
    } catch (error) {
      this.viewport.fail(`The 3D view could not be loaded. ${error.message}`);
    }
  }

  update(state, mayDrive) {
    this.#state = state;
    this.handles.isEnabled = mayDrive;
    byId("drag-hint").hidden = !mayDrive || !this.handles.jog.arm || state.held_back.length > 0;
    write(byId("held-back"), state.held_back.map(({ text }) => `Held back: ${text}.`).join(" "));
    for (const [name, { tile, drawnAt }] of this.#cameras) {
      const { problem, rate = 0 } = state.devices[name];
      while (drawnAt.length > 2 && drawnAt[0] < performance.now() - 2000) drawnAt.shift();
      const shown = ((drawnAt.length - 1) * 1000) / (performance.now() - drawnAt[0]);
      const isBehind = performance.now() - drawnAt.at(-1) > OLD_IMAGE + 2000 / rate;
      const skips = shown < Math.min(SLOW_PREVIEW, rate / 2) ? `, ${fixed(shown, 0)} shown` : "";
      if (problem) tile.describe("not live", true);
      else if (isBehind) tile.describe("images are behind", true);
      else tile.describe(`${fixed(rate, 0)} fps${skips}`, false);
    }
    const shown = fingerprint(state, mayDrive);
    if (shown !== this.#shown) this.viewport.redraw();
    this.#shown = shown;
  }

  async drawImage(name, blob) {
    const { tile, drawnAt } = this.#cameras.get(name);
    await tile.draw(blob);
    drawnAt.push(performance.now());
  }

  #items(scene) {
    if (!this.#state) return [];
    const { items, tools } = drawStation(scene, this.#state);
    this.handles.tools = tools;
    return byId("scene").parentNode === byId("large") ? [...items, ...this.handles.items()] : items;
  }

  #addSwap(tile, name) {
    const button = make("button", "swap");
    button.setAttribute("aria-label", `Enlarge ${name}`);
    button.onclick = () => this.#enlarge(tile);
    tile.append(button);
  }

  #enlarge(tile) {
    const large = byId("large").firstElementChild;
    if (large === tile) return;
    tile.replaceWith(large);
    byId("large").append(tile);
  }
}
