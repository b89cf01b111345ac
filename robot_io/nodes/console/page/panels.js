// The joints and the streams. Each function builds its panel, and returns its update.

import { byId, fixed, make, write } from "./dom.js";
import { clamp } from "./geometry.js";

const NEAR_LIMIT = 0.03; // of the range
const STREAMS_PERIOD = 0.25; // seconds; any faster, and the figures can't be read

function jointRow(device, index, jog) {
  const joint = device.joints[index];
  const lower = device.lower[index] ?? -Math.PI;
  const upper = device.upper[index] ?? Math.PI;
  const show = (value) =>
    device.slides[index] ? `${fixed(value * 1000, 1)} mm` : `${fixed((value * 180) / Math.PI, 1)}°`;
  const share = (value) => clamp((value - lower) / (upper - lower), 0, 1);
  const knob = make("i", "knob");
  const sent = make("i", "sent");
  const value = make("span", "number");
  const track = make("div", "track", sent, knob);
  track.title = `${show(lower)} to ${show(upper)}`;

  function button(sign) {
    const element = make("button", "small", sign < 0 ? "−" : "+");
    element.setAttribute("aria-label", `${joint} ${sign < 0 ? "down" : "up"}`);
    element.hidden = !jog;
    jog?.bind(element, () => ({ device, axis: index, sign }));
    return element;
  }

  const label = make("span", "name", joint.replace(`${device.name}_`, ""));
  label.title = joint;
  const row = make("div", "joint", label, make("div", "row", button(-1), track, button(1)), value);

  function update(now) {
    if (!now.position) return;
    const place = share(now.position[index]);
    knob.style.left = `${100 * place}%`;
    sent.style.left = `${100 * share((now.sent ?? now.position)[index])}%`;
    const isAtLimit = device.lower[index] !== null && Math.min(place, 1 - place) < NEAR_LIMIT;
    row.classList.toggle("limit", isAtLimit && device.kind !== "gripper");
    write(value, show(now.position[index]));
  }

  return { row, update };
}

export function joints(hello, jog) {
  const groups = hello.devices
    .filter((device) => device.joints.length)
    .map((device) => {
      const canJog = hello.teleop && device.kind !== "legs";
      const tool = make("span", "tool");
      const rows = device.joints.map((_, index) => jointRow(device, index, canJog ? jog : null));
      const heading = make("h3", "", device.name, tool);
      heading.hidden = rows.length === 1;
      return {
        device,
        rows,
        tool,
        element: make("div", "group", heading, ...rows.map(({ row }) => row)),
      };
    });
  byId("joints").replaceChildren(...groups.map((group) => group.element));
  byId("joints-card").hidden = !groups.length;
  return (state) => {
    for (const { device, rows, tool, element } of groups) {
      const now = state.devices[device.name];
      element.classList.toggle("stale", Boolean(now.problem));
      rows.forEach((row) => row.update(now));
      const place = now.tool?.map((metres, axis) => `${"xyz"[axis]} ${fixed(metres * 1000, 0)}`);
      if (place) write(tool, `tool ${place.join("  ")} mm`);
    }
  };
}

function age(seconds) {
  if (seconds === null) return "no data";
  return seconds < 1 ? `${fixed(seconds * 1000, 0)} ms` : `${fixed(seconds, 1)} s`;
}

function health(device, { problem, rate = 0 }) {
  if (problem) return "poor";
  return rate < 0.9 * device.rate ? "fair" : "good";
}

export function streams(hello) {
  const rows = hello.devices.map((device) => {
    const cells = {
      owner: make("td", "dim"),
      rate: make("td", "number"),
      age: make("td", "number"),
    };
    const name = make("td", "dot", device.name);
    name.title = device.kind;
    return { device, cells, row: make("tr", "", name, ...Object.values(cells)) };
  });
  byId("streams").replaceChildren(...rows.map(({ row }) => row));
  let shownAt = -Infinity;
  return (state) => {
    if (state.time - shownAt < STREAMS_PERIOD) return;
    shownAt = state.time;
    for (const { device, row, cells } of rows) {
      const now = state.devices[device.name];
      row.className = health(device, now);
      write(cells.owner, now.owner ?? "");
      write(cells.rate, `${fixed(now.rate ?? 0, 1)} Hz`);
      write(cells.age, age(now.age));
    }
  };
}
