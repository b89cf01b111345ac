// The connection to the station. A silent one counts as lost, long before the network says so.

const SILENCE = 700, RETRY = 1000, OPENING = 4000; // ms

export class Link {
  time = 0;

  constructor(on) {
    this.on = on;
    this.open();
    setInterval(() => this.socket && performance.now() > this.deadline && this.drop(), 100);
  }

  open() {
    const scheme = location.protocol === "https:" ? "wss" : "ws";
    const socket = new WebSocket(`${scheme}://${location.host}/socket${location.search}`);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => this.receive(data);
    socket.onclose = () => this.drop();
    this.socket = socket;
    this.deadline = performance.now() + OPENING;
  }

  drop() {
    this.socket.onmessage = this.socket.onclose = null;
    this.socket.close();
    this.socket = null;
    this.on.lost();
    setTimeout(() => this.open(), RETRY);
  }

  // Returns whether it was sent. Nothing is kept for later.
  send(order) {
    if (this.socket?.readyState !== WebSocket.OPEN) return false;
    this.socket.send(JSON.stringify({ ...order, time: this.time }));
    return true;
  }

  async receive(data) {
    if (typeof data !== "string") {
      const bytes = new Uint8Array(data), end = bytes.indexOf(10);
      const device = new TextDecoder().decode(bytes.subarray(0, end));
      try {
        await this.on.image(device, new Blob([bytes.subarray(end + 1)], { type: "image/jpeg" }));
      } finally {
        this.send({ do: "shown", device });
      }
      return;
    }
    const message = JSON.parse(data);
    this.on[message.type](message);
    if (message.type === "state") {
      this.time = message.time;
      this.deadline = performance.now() + SILENCE;
      this.send({ do: "seen" });
    }
  }
}
