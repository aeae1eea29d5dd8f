// A gridworld: its cells, its place in the address, and the model file that it stands for.
import { BadAddress, readNumber } from "./address.js";
import { LARGEST } from "./controls.js";

export const MOST_CELLS_A_SIDE = 30;
/** Clockwise. Bit d of a cell's arrows is direction d. */
export const DIRECTIONS = [
  { name: "up", x: 0, y: -1 },
  { name: "right", x: 1, y: 0 },
  { name: "down", x: 0, y: 1 },
  { name: "left", x: -1, y: 0 },
];
export const ALL_ARROWS = 15;

/**
 * @typedef {object} Cell
 * @property {string} kind open, or one of KINDS
 * @property {number} reward for the step out of it, or over a cliff, in place of the step's
 * @property {number} target the cell that a jump lands on
 * @property {number} arrows the hand-set policy
 */
/**
 * @typedef {object} World
 * @property {number} width
 * @property {number} height
 * @property {Cell[]} cells row by row
 * @property {number} start where a cliff sends you back to
 * @property {number} gamma
 * @property {number} slip the chance of going sideways, half to each side
 * @property {number} step the reward of a step
 * @property {number} bump is added to it when a wall or the edge is in the way
 */

/** How many of its reward and its target each kind of cell has. */
const KINDS = { wall: 0, reward: 1, end: 1, cliff: 1, jump: 2 };

export const PRESETS = {
  "5x5": "size=5x5&gamma=0.9&bump=-1&jump=1:10:21,3:5:13&policy=random&at=12",
  "4x4": "size=4x4&gamma=1&step=-1&end=0:0,15:0&policy=random&at=6",
  cliff: "size=12x4&gamma=1&step=-1&end=47:0&start=36&policy=greedy&at=36&cliff=" +
    Array.from({ length: 10 }, (_, at) => `${37 + at}:-100`).join(),
  "4x3": "size=4x3&gamma=1&step=-0.04&slip=0.2&wall=5&end=3:1,7:-1&start=8&policy=greedy&at=8",
  "30x30": "size=30x30&gamma=0.95&slip=0.1&end=899:1&policy=greedy&at=0",
};

/** @returns {Cell} */
const openCell = () => ({ kind: "open", reward: 0, target: 0, arrows: ALL_ARROWS });

/** Whether one can stand there. @param {Cell} cell */
export const isState = (cell) => cell.kind !== "wall" && cell.kind !== "cliff";

/** Whether its actions are the four directions. @param {Cell} cell */
export const hasChoice = (cell) => cell.kind === "open" || cell.kind === "reward";

/** Whether it is drawn across the page. @param {World} world */
export const isBroad = ({ width, height }) => width >= 9 && width >= 2 * height;

/** @param {World} world @param {number} at */
export const placeOf = ({ width }, at) => ({ x: at % width, y: Math.floor(at / width) });

/** -1 outside the grid. @param {World} world @param {number} x @param {number} y */
export const cellAt = ({ width, height }, x, y) =>
  x >= 0 && x < width && y >= 0 && y < height ? y * width + x : -1;

/** @param {World} world @param {number} at */
export const nameOf = (world, at) => `r${placeOf(world, at).y}c${placeOf(world, at).x}`;

/** The cells on a straight line after `from`, up to `to`. @param {World} world */
export function lineOfCells(world, from = 0, to = 0) {
  const [a, b] = [placeOf(world, from), placeOf(world, to)];
  const length = Math.max(Math.abs(b.x - a.x), Math.abs(b.y - a.y));
  return Array.from({ length }, (_, at) => {
    const share = (at + 1) / length;
    return cellAt(
      world,
      Math.round(a.x + share * (b.x - a.x)),
      Math.round(a.y + share * (b.y - a.y)),
    );
  });
}

/** Moves the start, and the targets of jumps, off cells where one cannot stand. @param {World} world */
export function mend(world) {
  const { cells } = world;
  const stands = (/** @type {number} */ at) => at >= 0 && isState(cells[at]);
  if (!cells.some(isState)) cells[Math.max(world.start, 0)].kind = "open";
  if (!stands(world.start)) world.start = cells.findIndex(isState);
  for (const cell of cells) if (!stands(cell.target)) cell.target = world.start;
  return world;
}

/** @param {World} world @param {number} width @param {number} height */
export function resized(world, width, height) {
  const other = { ...world, width, height };
  const moved = (/** @type {number} */ at) =>
    cellAt(other, placeOf(world, at).x, placeOf(world, at).y);
  other.cells = Array.from({ length: width * height }, openCell);
  world.cells.forEach((cell, at) => {
    if (moved(at) >= 0) other.cells[moved(at)] = { ...cell, target: moved(cell.target) };
  });
  return mend({ ...other, start: moved(world.start) });
}

/** @param {import("./address.js").Address} address @returns {World} */
export function readWorld(address) {
  const size = address.text("size").split("x");
  const [width, height] = [0, 1].map((at) =>
    readNumber("each side in size", size[at], 1, MOST_CELLS_A_SIDE, true)
  );
  const cells = Array.from({ length: width * height }, openCell);
  const last = cells.length - 1;
  for (const [kind, numbers] of Object.entries(KINDS)) {
    for (const [at, reward, target] of address.list(kind).map((item) => item.split(":"))) {
      const cell = cells[readNumber(`the cell of a ${kind}`, at, 0, last, true)];
      cell.kind = kind;
      if (numbers > 0) cell.reward = readNumber("a reward", reward, -LARGEST, LARGEST);
      if (numbers > 1) cell.target = readNumber("a jump's target", target, 0, last, true);
    }
  }
  const arrows = address.text("arrows", "f".repeat(cells.length));
  if (arrows.length !== cells.length || /[^1-9a-f]/.test(arrows)) {
    throw new BadAddress("arrows must have a digit from 1 to f for each cell");
  }
  for (const [at, cell] of cells.entries()) cell.arrows = Number.parseInt(arrows[at], 16);
  return mend({
    width,
    height,
    cells,
    start: address.number("start", 0, 0, last, true),
    gamma: address.number("gamma", 0.9, 0, 1),
    slip: address.number("slip", 0, 0, 1),
    step: address.number("step", 0, -LARGEST, LARGEST),
    bump: address.number("bump", 0, -LARGEST, LARGEST),
  });
}

/** @param {World} world @returns {import("./address.js").Fields} */
export function spellWorld({ width, height, cells, start, gamma, slip, step, bump }) {
  const lists = Object.entries(KINDS).map(([kind, numbers]) => {
    const items = cells.flatMap((cell, at) =>
      cell.kind === kind ? [at, cell.reward, cell.target].slice(0, 1 + numbers).join(":") : []
    );
    return [kind, items.join()];
  });
  const arrows = cells.map((cell) => cell.arrows.toString(16)).join("");
  const settings = { size: `${width}x${height}`, gamma, slip, step, bump, start };
  return { ...settings, ...Object.fromEntries(lists), arrows: arrows.replace(/^f+$/, "") };
}

/** Without the noise that adding two decimals leaves. @param {number} value */
const decimal = (value) => Number(value.toPrecision(15));

/** Where a move in a direction ends, and its reward. @param {World} world @param {number} from */
function move(world, from, direction = 0) {
  const { cells } = world;
  const { x, y } = placeOf(world, from);
  const to = cellAt(world, x + DIRECTIONS[direction].x, y + DIRECTIONS[direction].y);
  const reward = cells[from].kind === "reward" ? cells[from].reward : world.step;
  if (to < 0 || cells[to].kind === "wall") return { to: from, reward: reward + world.bump };
  return cells[to].kind === "cliff"
    ? { to: world.start, reward: cells[to].reward }
    : { to, reward };
}

/** States come in the order of the cells, and actions in that of DIRECTIONS. @param {World} world */
export function modelFile(world) {
  const names = world.cells.map((_, at) => nameOf(world, at));
  const chances = [1 - world.slip, world.slip / 2, 0, world.slip / 2].map(decimal);
  const lines = ["state,action,next_state,probability,reward,terminated"];
  world.cells.forEach((cell, at) => {
    const name = names[at];
    if (cell.kind === "end") lines.push(`${name},exit,${name},1,${cell.reward},1`);
    if (cell.kind === "jump") lines.push(`${name},jump,${names[cell.target]},1,${cell.reward},0`);
    if (!hasChoice(cell)) return;
    const moves = DIRECTIONS.map((_, direction) => move(world, at, direction));
    DIRECTIONS.forEach(({ name: action }, direction) => {
      chances.forEach((chance, turn) => {
        const { to, reward } = moves[(direction + turn) % 4];
        if (chance) lines.push(`${name},${action},${names[to]},${chance},${decimal(reward)},0`);
      });
    });
  });
  return `${lines.join("\n")}\n`;
}
