// What each tool does to a world.
import { ALL_ARROWS, hasChoice, isState, mend } from "./world.js";

/** @type {Record<string, string>} */
export const HINTS = {
  point: "Point at a cell to see its look-ahead, and click to choose it.",
  wall: "A wall stops a move, as the edge does.",
  reward: "Every step out of this cell pays the amount, in place of the step's reward.",
  end: "The step out of this cell pays the amount, and ends the run.",
  cliff: "A step onto a cliff pays the amount, and sends you back to the start.",
  jump: "Choose a cell, then where it leads. The jump pays the amount.",
  start: "Cliffs send you back here.",
  arrow: "Click a side of a cell to set the policy there, and again to allow all four moves.",
  open: "Makes a cell plain again.",
};

/** The amount that each tool starts with. @type {Record<string, number>} */
export const amounts = { reward: 1, end: 1, cliff: -100, jump: 10 };

/** Tools that paint every cell that the pointer is dragged over. */
export const DRAGGED = ["wall", "reward", "end", "cliff", "open"];

/** The jump that still needs its target. @type {import("./world.js").Cell | null} */
let jumping = null;

export function dropJump() {
  jumping = null;
}

/** @param {string} tool */
export const hintFor = (tool) => (jumping ? "Now choose where the jump leads." : HINTS[tool]);

/**
 * @param {import("./world.js").World} world @param {string} tool @param {number} at
 * @param {number} direction for an arrow; -1 for the next one
 */
export function paint(world, tool, at, direction) {
  const cell = world.cells[at];
  if (tool === "start") {
    if (isState(cell)) world.start = at;
  } else if (tool === "arrow") {
    const next = [1, 2, 4, 8, ALL_ARROWS].find((arrows) => arrows > cell.arrows) ?? 1;
    const pointed = cell.arrows === 1 << direction ? ALL_ARROWS : 1 << direction;
    if (hasChoice(cell)) cell.arrows = direction < 0 ? next : pointed;
  } else if (jumping) {
    jumping.target = at;
    jumping = null;
  } else {
    Object.assign(cell, { kind: tool, reward: amounts[tool] ?? 0, target: world.start });
    if (tool === "jump") jumping = cell;
  }
  mend(world);
}
