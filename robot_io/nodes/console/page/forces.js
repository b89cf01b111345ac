// A rolling plot for each force/torque sensor.

import { byId, fixed, make, setPressed, write } from "./dom.js";
import { PALETTE, drawPlot, extent, roundUp } from "./plot.js";

const SPAN = 10; // seconds shown
const GAP = 1; // seconds of silence that break a line
const QUANTITIES = [
  { name: "force", unit: " N", first: 0, least: 2, digits: 1 },
  { name: "torque", unit: " N m", first: 3, least: 0.1, digits: 2 },
];

function sensorCard(device, order) {
  const rows = [];
  const canvas = make("canvas", "plot");
  const values = [0, 1, 2].map((axis) => {
    const value = make("span", "value");
    value.style.setProperty("--colour", PALETTE[axis]);
    return value;
  });
  let shown = QUANTITIES[0];
  const choices = QUANTITIES.map((quantity) => {
    const button = make("button", "", quantity.name);
    button.onclick = () => (shown = quantity);
    return button;
  });
  const tare = make("button", "small", "Tare");
  tare.onclick = () => order({ do: "tare", device: device.name });
  const tools = make("div", "row", make("div", "choice", ...choices), tare);
  const head = make(
    "div",
    "head",
    make("h2", "", device.name),
    make("div", "legend", ...values),
    tools,
  );

  function update(state) {
    const { wrench, problem } = state.devices[device.name];
    const isLive = wrench && !problem;
    if (isLive) rows.push([state.time, ...wrench]);
    while (rows.length && rows[0][0] < state.time - SPAN) rows.shift();
    choices.forEach((button, index) => setPressed(button, QUANTITIES[index] === shown));
    values.forEach((value, axis) => {
      write(
        value,
        `${"xyz"[axis]} ${isLive ? fixed(wrench[shown.first + axis], shown.digits) : "–"}`,
      );
    });
    const lines = [0, 1, 2].map((axis) => ({
      rows,
      column: 1 + shown.first + axis,
      colour: PALETTE[axis],
    }));
    const top = roundUp(Math.max(shown.least, ...extent(lines).map(Math.abs)));
    const scales = { from: state.time - SPAN, to: state.time, lowest: -top, highest: top };
    drawPlot(canvas, lines, { ...scales, unit: shown.unit, gap: GAP });
  }

  return { update, card: make("section", "card", head, canvas) };
}

export function forces(hello, order) {
  const sensors = hello.devices.filter((device) => device.kind === "force_torque");
  const plots = sensors.map((device) => sensorCard(device, order));
  byId("forces").replaceChildren(...plots.map(({ card }) => card));
  byId("forces").hidden = !plots.length;
  return (state) => plots.forEach(({ update }) => update(state));
}
