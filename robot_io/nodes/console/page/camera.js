// One camera's tile, live or recorded.

import { make, write } from "./dom.js";

export class CameraTile {
  constructor({ name, size }) {
    this.canvas = make("canvas");
    [this.canvas.width, this.canvas.height] = size;
    this.canvas.dataset.camera = name;
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", `The camera ${name}`);
    this.status = make("span");
    this.element = make(
      "figure",
      "tile",
      this.canvas,
      make("figcaption", "", make("b", "", name), this.status),
    );
  }

  async draw(blob) {
    const image = await createImageBitmap(blob);
    const { width, height } = image;
    if (this.canvas.width !== width) Object.assign(this.canvas, { width, height });
    this.canvas.getContext("2d").drawImage(image, 0, 0);
    image.close();
  }

  describe(text, isStale) {
    write(this.status, text);
    this.element.classList.toggle("stale", isStale);
  }
}
