// The gridworld: its controls, and what is drawn round it.
import { Address, changed, spell } from "./address.js";
import { amounts, DRAGGED, dropJump, hintFor, paint } from "./brush.js";
import { drawErrors } from "./charts.js";
import { drawLegend } from "./colours.js";
import {
  choice,
  choices,
  choose,
  enable,
  onChange,
  onClick,
  onNumber,
  onSlider,
  showNumber,
  showSlider,
} from "./controls.js";
import { byId, canvas, details, download, fill, html, input, select, tell } from "./dom.js";
import { bound, count, number, sentence } from "./format.js";
import { drawGrid, locate } from "./grid_canvas.js";
import * as runs from "./runs_panel.js";
import { Sweeps } from "./sweeps.js";
import { drawTree } from "./tree.js";
import {
  cellAt,
  DIRECTIONS,
  hasChoice,
  isBroad,
  lineOfCells,
  modelFile,
  nameOf,
  placeOf,
  PRESETS,
  readWorld,
  resized,
  spellWorld,
} from "./world.js";

const DIGITS = 4;
const KEYS = ["ArrowUp", "ArrowRight", "ArrowDown", "ArrowLeft"];
/** The milliseconds between steps, at each speed of play. @type {Record<string, number>} */
const PAUSES = { cells: 200, slow: 300, fast: 0 };
const board = canvas("board");

/** @type {import("./world.js").World} */
let world;
/** @type {Sweeps} */
let sweeps;
let selected = 0;
let pointed = -1;
let lastBackup = "";
let playing = 0;

/** @param {(at: number) => number} firstValue of each cell; by default the one that it has */
function rebuild(firstValue = (at) => sweeps.values[sweeps.states[at]] ?? 0) {
  const old = sweeps;
  sweeps = new Sweeps(world, choice("policy"), firstValue);
  old?.model.free();
  runs.useSweeps(sweeps);
  lastBackup = "";
}

/** @param {Address} given */
export function load(given) {
  const address = given.text("size") ? given : given.over(PRESETS["5x5"]);
  const read = readWorld(address);
  const policy = address.word("policy", choices("policy"));
  const show = address.word("show", choices("show"));
  selected = address.number("at", 0, 0, read.cells.length - 1, true);
  world = read;
  pointed = -1;
  choose("policy", policy);
  choose("show", show);
  dropJump();
  rebuild(() => 0);
}

export const save = () => {
  return { ...spellWorld(world), policy: choice("policy"), show: choice("show"), at: selected };
};

function drawControls() {
  const tool = choice("tool");
  const spelt = spell(spellWorld(world));
  const isThis = (/** @type {string} */ preset) =>
    spell(spellWorld(readWorld(new Address(preset)))) === spelt;
  select("preset").value = Object.entries(PRESETS).find(([, text]) => isThis(text))?.[0] ?? "";
  showSlider("grid-gamma", world.gamma);
  showSlider("slip", world.slip);
  for (const name of /** @type {const} */ (["step", "bump", "width", "height"])) {
    showNumber(input(`grid-${name}`), world[name]);
  }
  byId("amount-field").hidden = !(tool in amounts);
  showNumber(input("amount"), amounts[tool]);
  tell("tool-hint", hintFor(tool));
  board.classList.toggle("painting", DRAGGED.includes(tool));
  const byHand = sweeps.policy === "hand";
  byId("adopt").hidden = !byHand;
  const solid = "Arrows: the best moves by these values, with every tie.";
  tell("arrows-key", byHand ? "Solid arrows: your policy. Hollow: other best moves." : solid);
  enable("show-truth", sweeps.truth.result !== null);
  drawLegend(byId("legend"), sweeps.scale);
}

/** The tree stays in sight, whether it is beside the grid or under it. */
function mostHeight() {
  return Math.max(innerHeight - (isBroad(world) ? 600 : 330), 18 * world.height, 320);
}

function drawBoard() {
  const show = choice("show") === "q" ? "q" : "values";
  const picture = { sweeps, values: sweeps.values, selected, pointed, path: runs.path() };
  drawGrid(board, { ...picture, show }, mostHeight());
  const at = pointed < 0 ? selected : pointed;
  if (sweeps.states[at] >= 0) drawTree(byId("grid-tree"), sweeps, sweeps.states[at], DIGITS);
  else tell("grid-tree", `${nameOf(world, at)} is a ${world.cells[at].kind}: nobody stands there.`);
  runs.select(sweeps.states[selected]);
}

/** @param {number} state */
function bestMoves(state) {
  const best = sweeps.model.pairsOf(state).filter((pair) => sweeps.ahead.best[pair]);
  return best.map((pair) => sweeps.model.actions[pair]).join(", ");
}

function drawTable() {
  const { model, values, ahead, truth } = sweeps;
  const rows = model.states.map((name, state) => {
    const numbers = [values, ahead.lookahead, truth.result?.values].map((column) =>
      html("td", {}, number(column?.[state] ?? Number.NaN))
    );
    const best = html("td", {}, bestMoves(state));
    return html("tr", {}, html("th", { scope: "row" }, name), ...numbers, best);
  });
  fill(byId("grid-table"), ...rows);
}

/** All that a backup changes. */
function drawValues() {
  const { history, ahead, backups, cells, truth } = sweeps;
  drawErrors(byId("errors"), history);
  drawBoard();
  const done = count(Math.floor(backups / cells.length), "sweep");
  const part = backups % cells.length;
  tell("progress", part ? `${done} and ${count(part, "cell")}` : done);
  tell("bound", bound(ahead.bound));
  tell("error", number(history[history.length - 1].error, 3));
  tell("grid-problem", sentence(truth.refusal || ahead.whyUnbounded));
  tell("last-backup", lastBackup);
  if (details("grid-numbers").open) drawTable();
}

export function draw() {
  byId("grid-view").classList.toggle("broad", isBroad(world));
  drawControls();
  drawValues();
  runs.draw();
}

/** Says where the keyboard is, for those who cannot see it. */
function announce() {
  const state = sweeps.states[selected];
  const { kind } = world.cells[selected];
  const about = state < 0
    ? ""
    : `, ${number(sweeps.values[state], DIGITS)}, best: ${bestMoves(state)}`;
  tell("announcement", `${nameOf(world, selected)}, ${kind}${about}`);
}

/** @param {() => unknown} change to the world or the policy */
function edit(change) {
  change();
  rebuild();
  draw();
  changed();
}

/** @param {number} at */
function chooseCell(at) {
  selected = at;
  runs.hidePath();
  drawBoard();
  runs.draw();
  announce();
  changed();
}

/** Backs up the chosen cell, or the first after it that has a value, and moves on. */
function backUp() {
  const after = (/** @type {number} */ at) => sweeps.cells.find((c) => c >= at) ?? sweeps.cells[0];
  const at = after(selected);
  const state = sweeps.states[at];
  const before = number(sweeps.values[state], DIGITS);
  sweeps.backUp(state);
  lastBackup = `${nameOf(world, at)}: ${before} → ${number(sweeps.values[state], DIGITS)}`;
  selected = after(at + 1);
  drawValues();
  runs.draw();
}

function sweep() {
  sweeps.sweep();
  lastBackup = "";
  drawValues();
}

export function pause() {
  cancelAnimationFrame(playing);
  playing = 0;
  tell("play", "Play");
}

function togglePlay() {
  if (playing) return pause();
  let last = Number.NEGATIVE_INFINITY;
  const tick = (/** @type {number} */ now) => {
    const speed = select("speed").value;
    playing = requestAnimationFrame(tick);
    if (now - last < PAUSES[speed]) return;
    last = now;
    if (speed === "cells") backUp();
    else sweep();
    if (sweeps.settled) pause();
  };
  playing = requestAnimationFrame(tick);
  tell("play", "Pause");
}

/** @param {Float64Array | undefined} values */
function restartFrom(values) {
  pause();
  if (values) sweeps.restartFrom(values);
  lastBackup = "";
  drawValues();
}

/** @param {string} tool @param {number[]} cells */
function use(tool, cells, direction = -1) {
  if (tool === "arrow") choose("policy", "hand");
  edit(() => {
    for (selected of cells) paint(world, tool, selected, direction);
  });
  announce();
}

/** @param {number} width @param {number} height */
function resize(width, height) {
  // Typing 12 passes through 1, so the cells are taken from before the field was entered.
  unresized ??= world;
  world = resized(unresized, width, height);
  selected = world.start;
  pointed = -1;
  dropJump();
  rebuild(() => 0);
  draw();
  changed();
}
/** @type {import("./world.js").World | null} */
let unresized = null;

board.addEventListener("pointerdown", (event) => {
  const { at, direction } = locate(board, world, event);
  if (at < 0 || event.button !== 0) return;
  board.setPointerCapture(event.pointerId);
  pointed = -1;
  if (choice("tool") === "point") chooseCell(at);
  else use(choice("tool"), [at], direction);
});
board.addEventListener("pointermove", (event) => {
  const { at } = locate(board, world, event);
  const drags = board.hasPointerCapture(event.pointerId) && DRAGGED.includes(choice("tool"));
  if (drags && at >= 0 && at !== selected) use(choice("tool"), lineOfCells(world, selected, at));
  if (drags || at === pointed) return;
  pointed = at;
  drawBoard();
});
board.addEventListener("pointerleave", () => {
  pointed = -1;
  drawBoard();
});
board.addEventListener("focus", announce);
board.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const direction = KEYS.indexOf(event.key);
  const tool = choice("tool");
  const useTool = () => (tool === "point" ? backUp() : use(tool, [selected]));
  /** @type {Record<string, (() => void) | undefined>} */
  const keys = { enter: useTool, " ": useTool, b: backUp, s: sweep, p: togglePlay };
  const act = keys[event.key.toLowerCase()];
  if (direction < 0 && !act) return;
  event.preventDefault();
  pointed = -1;
  if (act) return act();
  if (event.shiftKey) return use("arrow", [selected], direction);
  const { x, y } = placeOf(world, selected);
  const at = cellAt(world, x + DIRECTIONS[direction].x, y + DIRECTIONS[direction].y);
  if (at >= 0) chooseCell(at);
});

onChange("preset", () => {
  pause();
  load(new Address(PRESETS[/** @type {keyof PRESETS} */ (select("preset").value)]));
  draw();
  changed();
});
onChange("policy", () => {
  if (choice("policy") === "hand") choose("tool", "arrow");
  else if (choice("tool") === "arrow") choose("tool", "point");
  dropJump();
  edit(() => {});
});
onChange("show", () => {
  drawBoard();
  changed();
});
onChange("tool", () => {
  dropJump();
  drawControls();
});
onClick("back-up", backUp);
onClick("sweep", sweep);
onClick("play", togglePlay);
onClick("show-truth", () => restartFrom(sweeps.truth.result?.values));
onClick("zero", () => restartFrom(new Float64Array(sweeps.cells.length)));
onClick("adopt", () =>
  edit(() => {
    for (const [state, at] of sweeps.cells.entries()) {
      if (hasChoice(world.cells[at])) world.cells[at].arrows = sweeps.bestArrows(state);
    }
  }));
onClick("download-world", () => download("world.csv", modelFile(world)));
onSlider("grid-gamma", (value) => edit(() => (world.gamma = value)));
onSlider("slip", (value) => edit(() => (world.slip = value)));
onNumber(input("grid-step"), (value) => edit(() => (world.step = value)));
onNumber(input("grid-bump"), (value) => edit(() => (world.bump = value)));
onNumber(input("grid-width"), (width) => resize(width, world.height));
onNumber(input("grid-height"), (height) => resize(world.width, height));
onNumber(input("amount"), (value) => (amounts[choice("tool")] = value));
byId("size").addEventListener("focusout", () => (unresized = null));
details("grid-numbers").addEventListener("toggle", drawTable);
runs.connect(drawBoard);
