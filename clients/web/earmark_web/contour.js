// Draws the pitch of a Japanese recording, phrase by phrase, with the suspect ones marked.

import { runs, shape } from "./chart.js";

const WIDTH = 900;
const PLOT_HEIGHT = 120;
const ROW_SECONDS = 6;

function rowsOf(phrases) {
  const rows = [];
  for (const phrase of phrases) {
    if (rows.length && phrase.end - rows.at(-1)[0].start <= ROW_SECONDS) rows.at(-1).push(phrase);
    else rows.push([phrase]);
  }
  return rows;
}

/** One SVG for each row of phrases. */
export function drawContours({ phrases, pitch_hz: pitch, frame_seconds: frameSeconds }) {
  const sorted = pitch.filter(Boolean).sort((a, b) => a - b);
  const [low, high] = [0.01, 0.99].map((share) => Math.log(sorted[Math.floor(share * sorted.length)]));
  const height = (hertz) => Math.min(1, Math.max(0, (Math.log(hertz) - low) / Math.max(high - low, 0.3)));
  const y = (hertz) => 10 + (1 - height(hertz)) * (PLOT_HEIGHT - 20);

  return rowsOf(phrases).map((row) => {
    const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${PLOT_HEIGHT + 52}`, role: "img", "aria-label": "Pitch contour" });
    const seconds = Math.max(ROW_SECONDS / 2, row.at(-1).end - row[0].start);
    const x = (time) => ((time - row[0].start) / seconds) * WIDTH;
    for (const { text, moras, accent, start, end, suspect, error_probability: chance } of row) {
      const group = shape("g", { class: suspect ? "phrase suspect" : "phrase" });
      const middle = x((start + end) / 2);
      const expected = moras.map((mora, index) => (index + 1 === accent ? `${mora}'` : mora)).join("");
      group.append(
        shape("title", {}, text),
        shape("rect", { x: x(start) + 1, width: Math.max(1, x(end) - x(start) - 2), height: PLOT_HEIGHT, rx: 6 }),
        shape("text", { class: "tick", x: middle, y: PLOT_HEIGHT + 18 }, expected),
        shape("text", { class: "tick", x: middle, y: PLOT_HEIGHT + 35 }, `${Math.round(100 * chance)}%`),
      );
      const first = Math.round(start / frameSeconds);
      const frames = pitch.slice(first, Math.round(end / frameSeconds)).map((hertz, n) => ({ hertz, at: first + n + 0.5 }));
      for (const run of runs(frames, ({ hertz }) => hertz)) {
        const points = run.map(({ hertz, at }) => `${x(at * frameSeconds).toFixed(1)},${y(hertz).toFixed(1)}`);
        group.append(shape("polyline", { points: points.join(" ") }));
      }
      svg.append(group);
    }
    return svg;
  });
}
