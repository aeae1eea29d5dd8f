// The falling error, and the histogram of returns.
import { fill, roomIn, svg } from "./dom.js";
import { number } from "./format.js";

const MARGIN = { left: 48, right: 22, top: 10, bottom: 36 };

/** The least of 1, 2, 5, 10, 20... or of their tenths that is at least this. @param {number} size */
function roundStep(size) {
  const unit = 10 ** Math.floor(Math.log10(size));
  return unit * ([1, 2, 5].find((multiple) => multiple * unit >= size) ?? 10);
}

/** @param {number} low @param {number} high @param {number} step */
function ticks(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, at) => (first + at) * step,
  );
}

/** @typedef {{low: number, high: number, step: number, label: (tick: number) => string}} Axis */

/** @param {HTMLElement} figure @param {Axis} across @param {Axis} up @param {string} title */
function newChart(figure, across, up, title, height = 190) {
  const width = roomIn(figure);
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const x = (/** @type {number} */ value) =>
    left + ((value - across.low) / (across.high - across.low)) * (right - left);
  const y = (/** @type {number} */ value) =>
    bottom - ((Math.max(value, up.low) - up.low) / (up.high - up.low)) * (bottom - top);
  const chart = svg(
    "svg",
    { class: "chart", width, height, "aria-hidden": "true" },
    ...ticks(up.low, up.high, up.step).flatMap((tick) => [
      svg("path", { class: "rule", d: `M${left} ${y(tick)}H${right}` }),
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, up.label(tick)),
    ]),
    ...ticks(across.low, across.high, across.step).map((tick) =>
      svg("text", { x: x(tick), y: bottom + 16, "text-anchor": "middle" }, across.label(tick))
    ),
    svg("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, title),
  );
  fill(figure, chart);
  return { chart, x, y, top, bottom };
}

/** On a scale of powers of ten. @param {HTMLElement} figure @param {import("./sweeps.js").Point[]} history */
export function drawErrors(figure, history) {
  const sizes = history.flatMap(({ bound, error }) => [bound, error]).filter(Number.isFinite);
  const high = Math.ceil(Math.log10(Math.max(...sizes, 1)) - 0.01);
  const least = Math.floor(Math.log10(Math.min(...sizes)));
  const low = Math.max(Math.min(least, high - 3), -7);
  const last = roundStep(Math.max(history[history.length - 1].sweeps, 10));
  const { chart, x, y } = newChart(
    figure,
    { low: 0, high: last, step: roundStep(last / 5), label: number },
    { low, high, step: Math.ceil((high - low) / 5), label: (power) => number(10 ** power, 1) },
    "sweeps",
  );
  for (const line of /** @type {const} */ (["bound", "error"])) {
    const points = history
      .filter((point) => Number.isFinite(point[line]))
      .map((point) => [x(point.sweeps), y(Math.log10(point[line]))]);
    const [cx, cy] = points.at(-1) ?? [];
    if (!points.length) continue;
    chart.append(
      svg("polyline", { class: line, points: points.join(" ") }),
      svg("circle", { class: line, cx, cy, r: line === "bound" ? 5 : 2 }),
    );
  }
}

/** @param {HTMLElement} figure @param {Float64Array} returns @param {number} mean @param {number} value */
export function drawHistogram(figure, returns, mean, value) {
  const least = Math.min(value, ...returns);
  const most = Math.max(value, ...returns);
  // Returns that differ by no more than a cut-off does share a bar.
  const spread = most - least > 1e-5 ? most - least : Math.abs(value) || 1;
  const bin = roundStep(spread / 50);
  const spare = most - least > 1e-5 ? 2 : 12;
  const [low, high] = [Math.round(least / bin) - spare, Math.round(most / bin) + spare];
  const counts = new Int32Array(high - low + 1);
  for (const each of returns) counts[Math.round(each / bin) - low]++;
  const tallest = Math.max(...counts, 4);
  const step = roundStep(((high - low) * bin * 70) / roomIn(figure));
  const { chart, x, y, top, bottom } = newChart(
    figure,
    { low: low * bin, high: high * bin, step: Math.max(step, bin), label: number },
    { low: 0, high: 1.25 * tallest, step: roundStep(tallest / 4), label: number },
    "return of a run",
    230,
  );
  counts.forEach((count, at) => {
    const [left, right] = [-0.45, 0.45].map((edge) => x((low + at + edge) * bin));
    const bar = { x: left, width: right - left, y: y(count), height: bottom - y(count) };
    if (count) chart.append(svg("rect", { class: "bar", ...bar }));
  });
  const marks = { value, mean };
  Object.entries(marks).forEach(([name, at], row) => {
    if (Number.isNaN(at)) return;
    const leftward = x(at) > roomIn(figure) / 2;
    const place = { x: x(at) + (leftward ? -6 : 6), y: top + 10 + 16 * row };
    const anchor = { class: name, "text-anchor": leftward ? "end" : "start" };
    chart.append(svg("path", { class: name, d: `M${x(at)} ${top + 16 * row}V${bottom}` }));
    chart.append(svg("text", { ...place, ...anchor }, `${name} ${number(at, 4)}`));
  });
}
