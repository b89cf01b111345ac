// The lines that tell the operator how things stand, on the page and in the headset.

import { clock } from "./dom.js";

const CLUTCH = {
  engaged: "following you",
  released: "hold the clutch to move",
  silent: "no poses arrive in time",
  untracked: "not tracked",
  interrupted: "tracking was interrupted",
  leapt: "release the clutch and press it anew",
  blocked: "it may not move now; release the clutch",
};
const STATES = {
  active: "Active",
  idle: "Idle",
  fallback: "Fallback",
  estopped: "E-stopped",
  unknown: "Unknown",
};

function episodeLine({ phase, seconds, good, target }) {
  const count = `${good}${target ? ` of ${target}` : ""} good`;
  if (phase === "recording")
    return { text: `● Recording ${clock(seconds)} · ${count}`, tone: "poor" };
  return {
    text:
      phase === "resetting" ? `Next in ${clock(seconds)} · ${count}` : `Not recording · ${count}`,
  };
}

function inputLine({ name, drives, clutch }, state) {
  const isElsewhere = !state.own_inputs.includes(name) && ["engaged", "released"].includes(clutch);
  const text = isElsewhere ? "another page has it" : CLUTCH[clutch];
  return {
    text: `${drives.join(" and ")}: ${text}`,
    tone: { engaged: "good", released: "" }[clutch] ?? "fair",
  };
}

// Each has a `text`, and may have a `tone`. `state` is null while the connection is lost.
export function statusLines(state, isInSession, notice) {
  if (!state) return [{ text: notice || "The connection to the robot is lost.", tone: "poor" }];
  const isActive = state.state === "active";
  const lines = [
    {
      text: `${STATES[state.state]}. ${isActive ? "" : state.reason}`,
      tone: isActive ? "good" : "poor",
    },
  ];
  if (state.session) lines.push(episodeLine(state.session));
  if (!isInSession) return lines;
  if (state.synchronized) lines.push(...state.xr.map((input) => inputLine(input, state)));
  else lines.push({ text: "Timing the network. If this lasts, it is too slow.", tone: "fair" });
  const note = state.held_back[0]
    ? `Held back: ${state.held_back[0].text}.`
    : notice || state.warnings[0];
  return note ? [...lines, { text: note, tone: "fair" }] : lines;
}

export function helpLines(inputs) {
  const lines = inputs.map(({ side, drives, fingers, pedal }) => {
    const own = fingers ? "pinch with the other hand" : "squeeze";
    return `Your ${side} hand moves ${drives.join(" and ")} while you ${pedal ? "hold the pedal" : own}.`;
  });
  if (inputs.every(({ fingers }) => fingers)) return lines;
  return [
    ...lines,
    "The trigger closes the gripper. B or Y is the e-stop. Forward is where you face.",
  ];
}
