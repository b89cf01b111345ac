// The connection to the console. A silent one counts as lost, long before the network says so.

import { request } from "./dom.js";

// All in ms.
const SILENCE = { live: 700, review: 5000 };
const OPENING = 4000;
const RETRY = 500;
const CHECK = 50;
const UNCONFIRMED = 300; // after this, the page says that an order has not arrived
const STOP_REPEAT = 250;
const FORBIDDEN = 403;

export const LOST = "The connection was lost, so that may not have been done.";

export class Link {
  #on;
  #socket = null;
  #time = 0;
  #silence = SILENCE.live;
  #deadline = Infinity;
  #checkedAt = performance.now();
  #lastId = 0;
  #orders = new Map();
  #stop = null;

  // `on` has hello, state, image, lost(isTokenStale) and unconfirmed("stop", "order" or "").
  constructor(on) {
    this.#on = on;
    this.#open();
    setInterval(() => this.#check(), CHECK);
  }

  // Returns whether it was sent. Nothing is kept for later.
  send(message) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify({ ...message, time: this.#time }));
    return true;
  }

  // Resolves to why it was not done, or to "" if it was.
  order(message) {
    const id = ++this.#lastId;
    if (!this.send({ ...message, id })) return Promise.resolve(LOST);
    return new Promise((resolve) => this.#orders.set(id, { resolve, sentAt: performance.now() }));
  }

  // A stop is sent again and again, also over a new connection, until the console has acted on it.
  stop() {
    if (!this.#stop) {
      this.#stop = { pressedAt: performance.now() };
      this.#stop.done = new Promise((resolve) => (this.#stop.resolve = resolve));
    }
    this.#sendStop(this.#stop);
    return this.#stop.done;
  }

  async #sendStop(stop) {
    stop.sentAt = performance.now();
    const error = await this.order({ do: "estop" });
    if (error === LOST) return;
    if (this.#stop === stop) this.#stop = null;
    stop.resolve(error);
  }

  #open() {
    const scheme = location.protocol === "https:" ? "wss" : "ws";
    this.#socket = new WebSocket(`${scheme}://${location.host}/socket${location.search}`);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.#stop && this.#sendStop(this.#stop);
    this.#socket.onmessage = ({ data }) => {
      if (typeof data === "string") this.#receive(JSON.parse(data));
      else this.#receiveImage(new Uint8Array(data));
    };
    this.#socket.onclose = () => {
      this.#drop();
      // A refused WebSocket tells a page nothing, but a refused request does.
      request("ping").catch(({ status }) => status === FORBIDDEN && this.#on.lost(true));
    };
    this.#deadline = performance.now() + OPENING;
  }

  #drop() {
    Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#socket = null;
    for (const { resolve } of this.#orders.values()) resolve(LOST);
    this.#orders.clear();
    this.#on.lost(false);
    setTimeout(() => this.#open(), RETRY);
  }

  #check() {
    const now = performance.now();
    // If the page itself was held up, what has arrived meanwhile is still to be read.
    const wasBusy = now - this.#checkedAt > 4 * CHECK && !document.hidden;
    this.#checkedAt = now;
    if (this.#socket && now > this.#deadline && !wasBusy) this.#drop();
    if (this.#stop && now - this.#stop.sentAt > STOP_REPEAT) this.#sendStop(this.#stop);
    const isLate = ({ sentAt, isReceived }) => !isReceived && now - sentAt > UNCONFIRMED;
    if (this.#stop && (!this.#socket || now - this.#stop.pressedAt > UNCONFIRMED))
      this.#on.unconfirmed("stop");
    else this.#on.unconfirmed([...this.#orders.values()].some(isLate) ? "order" : "");
  }

  #receive(message) {
    const order = this.#orders.get(message.id);
    if (message.type === "hello") {
      this.#silence = message.live ? SILENCE.live : SILENCE.review;
      this.#on.hello(message);
    } else if (message.type === "state") {
      this.#on.state(message);
      this.#time = message.time;
      this.#deadline = performance.now() + this.#silence;
      this.send({ do: "seen" });
    } else if (order && message.type === "received") {
      order.isReceived = true;
    } else if (order) {
      this.#orders.delete(message.id);
      order.resolve(message.error);
    }
  }

  // A camera's name, a line break, and a JPEG.
  async #receiveImage(bytes) {
    const end = bytes.indexOf(10);
    const device = new TextDecoder().decode(bytes.subarray(0, end));
    try {
      await this.#on.image(device, new Blob([bytes.subarray(end + 1)], { type: "image/jpeg" }));
    } finally {
      this.send({ do: "shown", device });
    }
  }
}
