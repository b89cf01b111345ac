// The scrubber with its marks and its trim, and the plots that share its time axis.

import { byId, clock, make } from "./dom.js";
import { MARGIN, PALETTE, drawPlot, extent, roundUp } from "./plot.js";

const MARKS = { stop: "Stop", drop: "Drop", take_over: "Take-over" };
const GAP = 0.5; // seconds of silence that break a line
const DEGREES = 180 / Math.PI;

function jointsPlot({ name, joints, slides }, series) {
  const allSlide = slides.length > 0 && slides.every(Boolean);
  const lines = joints.flatMap((_, index) => {
    const line = {
      column: 1 + index,
      colour: PALETTE[index % PALETTE.length],
      factor: slides[index] ? 1000 : DEGREES,
    };
    return [
      { ...line, rows: series[`/${name}/command`] ?? [], dashed: true },
      { ...line, rows: series[`/${name}/joint_states`] ?? [] },
    ];
  });
  const [lowest, highest] = extent(lines);
  const step = roundUp(Math.max(highest - lowest, 20) / 8) * 2;
  const range = {
    lowest: Math.floor(lowest / step) * step,
    highest: (Math.floor(highest / step) + 1) * step,
  };
  return { title: name, names: joints, lines, unit: allSlide ? " mm" : "°", ...range };
}

function forcePlot({ name }, series) {
  const rows = series[`/${name}/wrench`] ?? [];
  const lines = [0, 1, 2].map((axis) => ({ rows, column: 1 + axis, colour: PALETTE[axis] }));
  const top = roundUp(Math.max(2, ...extent(lines).map(Math.abs)));
  return { title: name, names: ["x", "y", "z"], lines, unit: " N", lowest: -top, highest: top };
}

function legend({ title, names }) {
  const keys = names.map((name, index) => {
    const key = make("span", "key", name);
    key.style.setProperty("--colour", PALETTE[index % PALETTE.length]);
    return key;
  });
  return make("div", "legend", make("b", "", title), ...(names.length > 1 ? keys : []));
}

export class Timeline {
  #plots = [];
  #duration = 1;

  constructor(seek) {
    this.seek = seek;
    const plots = byId("plots");
    const scrub = ({ clientX }) => {
      const { left, width } = plots.getBoundingClientRect();
      seek(((clientX - left - MARGIN) / (width - MARGIN)) * this.#duration);
    };
    byId("scrubber").oninput = ({ target }) => seek(target.valueAsNumber);
    plots.onpointerdown = (event) => {
      plots.setPointerCapture(event.pointerId);
      scrub(event);
    };
    plots.onpointermove = (event) => plots.hasPointerCapture(event.pointerId) && scrub(event);
    new ResizeObserver(() => this.#draw()).observe(plots);
  }

  show({ duration, devices, series, marks }) {
    this.#duration = duration || 1;
    byId("scrubber").max = duration;
    byId("marks").replaceChildren(...marks.map((mark) => this.#makeMark(mark)));
    const listed = marks.map(({ kind, time, text }) => {
      const button = make(
        "button",
        `event ${kind}`,
        make("b", "", `${MARKS[kind]} ${clock(time)}`),
        ` ${text}`,
      );
      button.onclick = () => this.seek(time);
      return make("li", "", button);
    });
    byId("events").replaceChildren(...listed);
    const plots = [
      ...devices
        .filter(({ name, kind }) => kind !== "leader" && series[`/${name}/joint_states`])
        .map((device) => jointsPlot(device, series)),
      ...devices
        .filter(({ kind }) => kind === "force_torque")
        .map((device) => forcePlot(device, series)),
    ];
    this.#plots = plots.map((plot) => ({ ...plot, canvas: make("canvas", "plot") }));
    byId("curves").replaceChildren(
      ...this.#plots.map((plot) => make("div", "curve", legend(plot), plot.canvas)),
    );
    this.#draw();
  }

  moveTo(time) {
    byId("scrubber").value = time;
    byId("scrubber").setAttribute("aria-valuetext", `${time.toFixed(1)} seconds`);
    byId("timeline").style.setProperty("--now", time / this.#duration);
  }

  showTrim(from, to) {
    byId("timeline").style.setProperty("--from", from / this.#duration);
    byId("timeline").style.setProperty("--to", to / this.#duration);
  }

  #makeMark({ kind, time, text }) {
    const mark = make("i", `mark ${kind}`);
    mark.title = text;
    mark.style.left = `${(100 * time) / this.#duration}%`;
    return mark;
  }

  #draw() {
    for (const { canvas, lines, ...scales } of this.#plots) {
      drawPlot(canvas, lines, { ...scales, from: 0, to: this.#duration, gap: GAP });
    }
  }
}
