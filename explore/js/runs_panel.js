// Runs from one cell: the histogram of their returns, and what three methods learn from them.
import { drawHistogram } from "./charts.js";
import { enable, onClick } from "./controls.js";
import { byId, canvas, tell } from "./dom.js";
import { bound, count, number, sentence } from "./format.js";
import { drawGrid } from "./grid_canvas.js";
import { attempt, distance } from "./library.js";
import { isBroad } from "./world.js";

const MOST_RUNS = 10000;
const MOST_STEPS = 500000;
const BATCHES = [1, 100, 1000];
const METHODS = /** @type {const} */ (["monteCarlo", "td", "qLearning"]);

/** @type {import("./sweeps.js").Sweeps} */
let sweeps;
/** The state that the next runs would start from, or -1. */
let selected = -1;
let start = -1;
let seed = 1;
let wanted = 0;
let frame = 0;
let problem = "";
/** @type {import("./library.js").Runs | null} */
let runs = null;
let showsPath = false;
let redrawGrid = () => {};

/** The run to draw on the grid, if it was sent alone. */
export const path = () => (showsPath ? runs?.lastPath : undefined);

export function hidePath() {
  showsPath = false;
}

function clear() {
  cancelAnimationFrame(frame);
  runs = null;
  wanted = 0;
  problem = "";
  byId("runs").ariaBusy = "false";
}

/** Runs belong to one world and policy. @param {import("./sweeps.js").Sweeps} others */
export function useSweeps(others) {
  sweeps = others;
  clear();
}

/** @param {number} state */
export function select(state) {
  selected = state;
  if (!runs && !problem) start = state;
  tell("runs-from", state < 0 ? "Choose a cell" : `Runs from ${sweeps.model.states[state]}:`);
  for (const batch of BATCHES) enable(`send-${batch}`, state >= 0 && sweeps.truth.result !== null);
}

/** Each frame has a third more runs than the last, and makes them all afresh. */
function grow() {
  const policy = sweeps.truth.result?.followed;
  if (!policy) return;
  const how = { gamma: sweeps.task.gamma, policy, start, seed, mostSteps: MOST_STEPS };
  const sent = runs?.returns.length ?? 0;
  const next = Math.min(Math.ceil(1.3 * sent + 1), wanted);
  const { result, refusal } = attempt(() => sweeps.model.sendRuns(how, next));
  runs = result ?? runs;
  if (!result) {
    wanted = sent;
    problem = sentence(refusal) || `The page keeps at most ${count(MOST_STEPS, "step")}.`;
  }
  byId("runs").ariaBusy = String(next < wanted);
  if (next < wanted) frame = requestAnimationFrame(grow);
  else redrawGrid();
  draw();
}

/** @param {number} batch */
function send(batch) {
  if (selected !== start) clear();
  cancelAnimationFrame(frame);
  start = selected;
  showsPath = batch === 1;
  problem = wanted + batch > MOST_RUNS ? `The page keeps at most ${count(MOST_RUNS, "run")}.` : "";
  wanted = Math.min(wanted + batch, MOST_RUNS);
  grow();
}

/** @param {import("./library.js").Runs} sent @param {number} value */
function summarise({ returns, mean, standardError, cutRuns, cutOff, bias }, value) {
  const spread = returns.length > 1 ? ` ± ${number(standardError, 2)}` : "";
  const cut = ` Runs are cut off after ${count(cutOff, "step")}, which costs at most ${
    bound(bias)
  }.`;
  return (
    `${count(returns.length, "run")} from ${sweeps.model.states[start]}, seed ${seed}: the mean ` +
    `return is ${number(mean, 4)}${spread}, and the value is ${number(value, 4)}.${
      cutRuns ? cut : ""
    }`
  );
}

/** @param {typeof METHODS[number]} method */
function drawEstimates(method) {
  const { result, refusal } = runs?.learned[method] ?? { result: null, refusal: "" };
  const values = result ?? new Float64Array(sweeps.cells.length).fill(Number.NaN);
  const aim = (method === "qLearning" ? sweeps.optimum : sweeps.truth).result?.values;
  const picture = { sweeps, values, selected: runs ? sweeps.cells[start] : -1, path: path() };
  drawGrid(canvas(`${method}-map`), { ...picture, show: "colours" }, 200);
  tell(`${method}-estimate`, result ? number(result[start], 4) : "");
  const errors = result && aim && distance(result, aim);
  const against = aim && errors !== null && `against ${number(aim[start], 4)}`;
  // Below this, the difference may be the true values' own error.
  const largest = (errors ?? 0) < 1e-6 ? "under 1e−6" : number(errors ?? 0, 2);
  const furthest = `largest error ${largest}`;
  tell(`${method}-error`, against ? `${against}\n${furthest}` : sentence(refusal));
}

export function draw() {
  const value = sweeps.truth.result?.values[start] ?? Number.NaN;
  const figure = byId("histogram");
  figure.hidden = Number.isNaN(value);
  if (!figure.hidden) {
    drawHistogram(figure, runs?.returns ?? new Float64Array(), runs?.mean ?? Number.NaN, value);
  }
  const policy = sweeps.task.policy ? "the policy" : "a best policy";
  const idle = sweeps.truth.result
    ? `No runs yet. They will follow ${policy}.`
    : "Runs need finite values.";
  tell("runs-summary", `${runs ? summarise(runs, value) : idle} ${problem}`.trim());
  const maps = byId("learners");
  maps.classList.toggle("stacked", maps.clientWidth < 480 || isBroad(sweeps.world));
  METHODS.forEach(drawEstimates);
  enable("clear-runs", runs !== null);
}

/** @param {() => void} redraw draws the grid, where a run's path shows */
export function connect(redraw) {
  redrawGrid = redraw;
  for (const batch of BATCHES) onClick(`send-${batch}`, () => send(batch));
  onClick("clear-runs", () => {
    clear();
    seed++;
    redraw();
    draw();
  });
}
