// Draws lines over time on a canvas.

export const PALETTE = [
  "#ff8a94",
  "#56dba2",
  "#7cb2ff",
  "#f7c65c",
  "#c9a4ff",
  "#5fdde0",
  "#ff9f68",
  "#c3cbd9",
];
export const MARGIN = 56; // pixels on the left, for the scale; the style sheet has it as --scale
const INSET = 8;
const GRID = "#262e3c";
const LABELS = "#a3aec2";

export function roundUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * [1, 2, 5, 10].find((step) => step * decade >= value * 0.999);
}

// A line is {rows, column, colour}, and may be `dashed` or have a `factor`. Each row begins with
// its time. Rows more than `gap` seconds apart are not joined.
export function drawPlot(canvas, lines, { from, to, lowest, highest, unit, gap }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  if (!width) return;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  const x = (time) => MARGIN + ((time - from) / (to - from)) * (width - MARGIN);
  const y = (value) => INSET + ((highest - value) / (highest - lowest)) * (height - 2 * INSET);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  Object.assign(pen, { textAlign: "right", textBaseline: "middle", lineJoin: "round" });
  for (const level of [lowest, (lowest + highest) / 2, highest]) {
    pen.fillStyle = GRID;
    pen.fillRect(MARGIN, Math.round(y(level)), width, 1);
    pen.fillStyle = LABELS;
    const label = level ? `${Number(level.toPrecision(3))}${unit}` : "0";
    pen.fillText(label.replace("-", "−"), MARGIN - 8, y(level));
  }
  pen.beginPath();
  pen.rect(MARGIN, 0, width, height);
  pen.clip();
  for (const { rows, column, colour, dashed, factor = 1 } of lines) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: dashed ? 1.1 : 1.6 });
    pen.setLineDash(dashed ? [3, 3] : []);
    pen.beginPath();
    rows.forEach((row, index) => {
      const isJoined = index > 0 && row[0] - rows[index - 1][0] < gap;
      if (isJoined) pen.lineTo(x(row[0]), y(row[column] * factor));
      else pen.moveTo(x(row[0]), y(row[column] * factor));
    });
    pen.stroke();
  }
}

// The least and the greatest value of these lines.
export function extent(lines) {
  let lowest = Infinity;
  let highest = -Infinity;
  for (const { rows, column, factor = 1 } of lines) {
    for (const row of rows) {
      lowest = Math.min(lowest, row[column] * factor);
      highest = Math.max(highest, row[column] * factor);
    }
  }
  return lowest > highest ? [0, 0] : [lowest, highest];
}
