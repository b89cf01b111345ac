// The cameras, the joints and the streams. Each function builds its part, and returns its update.

import { byId, fixed, make, write } from "./dom.js";

const NEAR_LIMIT = 0.03; // of the range

export function cameras(hello) {
  const views = new Map();
  for (const { name, size } of hello.devices.filter((device) => device.kind === "camera")) {
    const canvas = make("canvas"), rate = make("span");
    [canvas.width, canvas.height] = size;
    canvas.dataset.camera = name;
    const caption = make("figcaption", "", make("b", "", name), rate);
    views.set(name, { canvas, rate, figure: make("figure", "", canvas, caption) });
  }
  byId("cameras").replaceChildren(...[...views.values()].map((view) => view.figure));
  byId("cameras").hidden = !views.size;
  return {
    update(state) {
      for (const [name, { figure, rate }] of views) {
        const device = state.devices[name];
        figure.classList.toggle("stale", Boolean(device.problem));
        write(rate, device.problem ? "not live" : `${fixed(device.rate ?? 0, 0)} fps`);
      }
    },
    async draw(name, blob) {
      const image = await createImageBitmap(blob), { canvas } = views.get(name);
      if (canvas.width !== image.width) [canvas.width, canvas.height] = [image.width, image.height];
      canvas.getContext("2d").drawImage(image, 0, 0);
      image.close();
    },
  };
}

function jointRow(device, index, jog) {
  const joint = device.joints[index], slides = device.slides[index];
  const lower = device.lower[index] ?? -Math.PI, upper = device.upper[index] ?? Math.PI;
  const show = (value) => slides ? `${fixed(value * 1000, 1)} mm` : `${fixed(value * 180 / Math.PI, 1)}°`;
  const share = (value) => Math.min(Math.max((value - lower) / (upper - lower), 0), 1);
  const knob = make("i", "knob"), sent = make("i", "sent"), value = make("span", "number");
  const track = make("div", "track", sent, knob);
  track.title = `${show(lower)} to ${show(upper)}`;
  const button = (sign) => {
    const element = make("button", "small", sign < 0 ? "−" : "+");
    element.setAttribute("aria-label", `${joint} ${sign < 0 ? "down" : "up"}`);
    element.hidden = !jog;
    jog?.bind(element, () => ({ device, axis: index, sign }));
    return element;
  };
  const label = make("span", "name", joint.replace(`${device.name}_`, ""));
  const row = make("div", "joint", label, make("div", "row", button(-1), track, button(1)), value);
  const update = (now) => {
    if (!now.position) return;
    const place = share(now.position[index]), limited = device.lower[index] !== null;
    knob.style.left = `${100 * place}%`;
    sent.style.left = `${100 * share((now.sent ?? now.position)[index])}%`;
    const atLimit = limited && Math.min(place, 1 - place) < NEAR_LIMIT;
    row.classList.toggle("limit", atLimit && device.kind !== "gripper");
    write(value, show(now.position[index]));
  };
  return { row, update };
}

export function joints(hello, jog) {
  const groups = hello.devices.filter((device) => device.joints.length).map((device) => {
    const jogs = hello.teleop && device.kind !== "legs" ? jog : null, tool = make("span", "tool");
    const rows = device.joints.map((_, index) => jointRow(device, index, jogs));
    const heading = make("h3", "", device.name, tool);
    heading.hidden = rows.length === 1;
    return { device, rows, tool, element: make("div", "group", heading, ...rows.map(({ row }) => row)) };
  });
  byId("joints").replaceChildren(...groups.map((group) => group.element));
  byId("joints-card").hidden = !groups.length;
  return (state) => {
    for (const { device, rows, tool, element } of groups) {
      const now = state.devices[device.name];
      element.classList.toggle("stale", Boolean(now.problem));
      rows.forEach((row) => row.update(now));
      if (now.tool) write(tool, `tool ${now.tool.map((v, i) => `${"xyz"[i]} ${fixed(v * 1000, 0)}`).join("  ")} mm`);
    }
  };
}

export function streams(hello) {
  const rows = hello.devices.map((device) => {
    const [owner, rate, age] = [make("td"), make("td", "number"), make("td", "number")];
    const kind = make("td", "dim", device.kind.replace("force_torque", "force/torque"));
    return { device, owner, rate, age, row: make("tr", "", make("td", "dot", device.name), kind, owner, rate, age) };
  });
  byId("streams").replaceChildren(...rows.map(({ row }) => row));
  let shown = -Infinity;
  return (state) => {
    if (state.time - shown < 0.25) return; // any faster, and the figures can't be read
    shown = state.time;
    for (const { device, row, owner, rate, age } of rows) {
      const now = state.devices[device.name], measured = now.rate ?? 0;
      row.className = now.problem ? "poor" : measured < 0.9 * device.rate ? "fair" : "good";
      write(owner, now.owner ?? "");
      write(rate, `${fixed(measured, 1)} Hz`);
      write(age, now.age === null ? "no data" : now.age < 1 ? `${fixed(now.age * 1000, 0)} ms` : `${fixed(now.age, 1)} s`);
    }
  };
}
