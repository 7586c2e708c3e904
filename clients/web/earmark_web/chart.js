// Draws one channel's moments: the chunk, the forecast with its interval, and a lane per issue.

const WIDTH = 900;
const PLOT = { left: 96, right: 888, top: 12, bottom: 232 };
const LANE = 20;
const TICK_SECONDS = [1, 2, 5, 10, 30, 60, 300, 900, 3600];

export const issueName = (issue) => issue.replaceAll("_", " ");

export function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

export function shape(name, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.textContent = text;
  return node;
}

/** The stretches of moments for which `has` holds. */
export function runs(moments, has) {
  const found = [[]];
  for (const moment of moments) {
    if (has(moment)) found.at(-1).push(moment);
    else if (found.at(-1).length) found.push([]);
  }
  return found.filter((run) => run.length);
}

export function drawChart(svg, moments, leastSeconds) {
  const from = moments[0]?.start ?? 0;
  const to = Math.max(from + leastSeconds, moments.at(-1)?.end ?? 0);
  const x = (seconds) => PLOT.left + ((seconds - from) / (to - from)) * (PLOT.right - PLOT.left);
  const y = (mos) => PLOT.bottom - ((mos - 1) / 4) * (PLOT.bottom - PLOT.top);
  const points = (run, value) => run.map((m) => `${x(m.end).toFixed(1)},${y(value(m)).toFixed(1)}`);
  const parts = [];

  ["bad", "poor", "fair", "good", "excellent"].forEach((word, index) => {
    const level = y(index + 1);
    parts.push(shape("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: level, y2: level }));
    parts.push(shape("text", { class: "label", x: PLOT.left - 10, y: level + 4 }, `${word} ${index + 1}`));
  });
  const step = TICK_SECONDS.find((seconds) => (to - from) / seconds <= 12) ?? 7200;
  for (let tick = Math.ceil(from / step) * step; tick <= to; tick += step) {
    parts.push(shape("text", { class: "tick", x: x(tick), y: PLOT.bottom + 18 }, clock(tick)));
  }

  const issues = [...new Set(moments.flatMap((moment) => moment.issues))];
  issues.forEach((issue, index) => {
    const top = PLOT.bottom + 30 + index * LANE;
    parts.push(shape("text", { class: "label", x: PLOT.left - 10, y: top + 10 }, issueName(issue)));
    for (const run of runs(moments, (moment) => moment.issues.includes(issue))) {
      const span = { x: x(run[0].start), width: x(run.at(-1).end) - x(run[0].start) };
      parts.push(shape("rect", { class: "shade", ...span, y: PLOT.top, height: PLOT.bottom - PLOT.top }));
      parts.push(shape("rect", { class: "issue", ...span, y: top, height: 12, rx: 4 }));
    }
  });

  for (const run of runs(moments, (moment) => moment.utterance)) {
    const [low, high] = [0, 1].map((bound) => points(run, (m) => m.mos_interval.utterance[bound]));
    parts.push(shape("polygon", { class: "band", points: [...low, ...high.reverse()].join(" ") }));
    parts.push(shape("polyline", { class: "utterance", points: points(run, (m) => m.utterance.mos).join(" ") }));
  }
  for (const run of runs(moments, (moment) => moment.chunk)) {
    parts.push(shape("polyline", { class: "chunk", points: points(run, (m) => m.chunk.mos).join(" ") }));
  }
  svg.setAttribute("viewBox", `0 0 ${WIDTH} ${PLOT.bottom + 34 + Math.max(2, issues.length) * LANE}`);
  svg.replaceChildren(...parts);
}
