// A rolling plot for each F/T sensor.

import { byId, fixed, make, write } from "./dom.js";

const SPAN = 10, GAP = 1; // seconds shown, and the silence that breaks a line
const COLOURS = ["#ff7a85", "#4fd69c", "#6aa5ff"];
const QUANTITIES = [{ name: "force", unit: "N", least: 2, digits: 1 }, { name: "torque", unit: "N m", least: 0.1, digits: 2 }];

function roundUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * [1, 2, 5, 10].find((step) => step * decade >= value * 0.999);
}

function draw(canvas, history, now, first, { unit, least }) {
  const { clientWidth: width, clientHeight: height } = canvas, ratio = devicePixelRatio;
  [canvas.width, canvas.height] = [width * ratio, height * ratio];
  const pen = canvas.getContext("2d"), left = 52;
  const top = roundUp(Math.max(least, ...history.flatMap(([, w]) => w.slice(first, first + 3).map(Math.abs))));
  const y = (value) => height / 2 - (value / top) * (height / 2 - 7);
  pen.scale(ratio, ratio);
  Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "right", textBaseline: "middle", lineJoin: "round" });
  for (const level of [top, 0, -top]) {
    pen.fillStyle = "#262e3c";
    pen.fillRect(left, Math.round(y(level)), width, 1);
    pen.fillStyle = "#8f9bb0";
    pen.fillText(level ? `${+level.toPrecision(1)} ${unit}`.replace("-", "−") : "0", left - 6, y(level));
  }
  COLOURS.forEach((colour, axis) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth: 1.6 }).beginPath();
    history.forEach(([time, wrench], index) => {
      const joined = index && time - history[index - 1][0] < GAP;
      pen[joined ? "lineTo" : "moveTo"](width - ((now - time) / SPAN) * (width - left), y(wrench[first + axis]));
    });
    pen.stroke();
  });
}

function plot(device, link) {
  const history = [], canvas = make("canvas", "plot"), tare = make("button", "small", "Tare");
  const values = COLOURS.map((colour) => make("span", "value"));
  values.forEach((value, axis) => value.style.setProperty("--colour", COLOURS[axis]));
  let shown = 0;
  const choices = QUANTITIES.map(({ name }, index) => {
    const button = make("button", "", name);
    button.onclick = () => (shown = index);
    return button;
  });
  tare.onclick = () => link.send({ do: "tare", device: device.name });
  const tools = make("div", "row", make("div", "choice", ...choices), tare);
  const head = make("div", "head", make("h2", "", device.name), make("div", "legend", ...values), tools);
  const update = (state) => {
    const { wrench, problem } = state.devices[device.name], quantity = QUANTITIES[shown];
    if (wrench && !problem) history.push([state.time, wrench]);
    while (history.length && history[0][0] < state.time - SPAN) history.shift();
    choices.forEach((button, index) => button.setAttribute("aria-pressed", index === shown));
    values.forEach((value, axis) => {
      write(value, `${"xyz"[axis]} ${wrench && !problem ? fixed(wrench[3 * shown + axis], quantity.digits) : "–"}`);
    });
    draw(canvas, history, state.time, 3 * shown, quantity);
  };
  return { update, card: make("section", "card", head, canvas) };
}

export function forces(hello, link) {
  const plots = hello.devices.filter((device) => device.kind === "force_torque").map((device) => plot(device, link));
  byId("forces").replaceChildren(...plots.map(({ card }) => card));
  byId("forces").hidden = !plots.length;
  return (state) => plots.forEach(({ update }) => update(state));
}
