// A world's values on their way to the truth.
import { scaleOf } from "./colours.js";
import { attempt, distance, readModel } from "./library.js";
import { hasChoice, isState, modelFile } from "./world.js";

const SETTLED = 1e-6;
const MOST_POINTS = 400;

/** @typedef {{sweeps: number, bound: number, error: number}} Point */

export class Sweeps {
  /**
   * @param {import("./world.js").World} world
   * @param {string} policy random, hand or greedy
   * @param {(at: number) => number} firstValue of each cell
   */
  constructor(world, policy, firstValue) {
    this.world = world;
    this.policy = policy;
    const read = readModel("the world", new TextEncoder().encode(modelFile(world)));
    if (!read.model) throw new Error(read.messages);
    const model = read.model;
    this.model = model;
    /** The cell of each state. */
    this.cells = world.cells.flatMap((cell, at) => (isState(cell) ? at : []));
    /** The state of each cell, or -1. */
    this.states = new Int32Array(world.cells.length).fill(-1);
    for (const [state, at] of this.cells.entries()) this.states[at] = state;

    const chosen = this.cells.flatMap((at) => {
      const cell = world.cells[at];
      if (!hasChoice(cell)) return 1;
      return [0, 1, 2, 3].map((direction) =>
        policy === "hand" ? (cell.arrows >> direction) & 1 : 1
      );
    });
    const best = { gamma: world.gamma, policy: null, minimize: false };
    /** @type {import("./library.js").Task} */
    this.task = policy === "greedy" ? best : { ...best, policy: Uint8Array.from(chosen) };
    this.optimum = attempt(() => model.trueValues(best));
    this.truth = policy === "greedy" ? this.optimum : attempt(() => model.trueValues(this.task));
    const known = [this.truth, this.optimum].flatMap(({ result }) => result?.values ?? []);
    const rewards = Float64Array.of(world.step, ...world.cells.map((cell) => cell.reward));
    this.scale = known.length ? scaleOf(...known) : 10 * scaleOf(rewards);

    this.values = Float64Array.from(this.cells, firstValue);
    this.backups = 0;
    /** @type {Point[]} */
    this.history = [];
    this.ahead = this.look();
  }

  look() {
    const ahead = this.model.lookAhead(this.task, this.values);
    const truth = this.truth.result;
    const error = truth ? distance(this.values, truth.values) : Number.NaN;
    const sweeps = this.backups / this.cells.length;
    // Old points thin out evenly, and the latest is always there.
    const { history } = this;
    if (history.length > 2 && sweeps - history[history.length - 2].sweeps < sweeps / MOST_POINTS) {
      history.pop();
    }
    history.push({ sweeps, bound: ahead.bound, error });
    return ahead;
  }

  /** @param {number} state */
  backUp(state) {
    this.values[state] = this.ahead.lookahead[state];
    this.backups++;
    this.ahead = this.look();
  }

  /** Every state at once, from the old values. */
  sweep() {
    this.values = this.ahead.lookahead;
    this.backups += this.cells.length;
    this.ahead = this.look();
  }

  /** @param {Float64Array} values */
  restartFrom(values) {
    this.values = values.slice();
    this.backups = 0;
    this.history = [];
    this.ahead = this.look();
  }

  get settled() {
    return this.ahead.bound <= SETTLED || this.ahead.gaps.every((gap) => gap === 0);
  }

  /** The directions that are best by the present values, as bits. @param {number} state */
  bestArrows(state) {
    const first = this.model.firstPairs[state];
    const { best } = this.ahead;
    return best[first] | (best[first + 1] << 1) | (best[first + 2] << 2) | (best[first + 3] << 3);
  }
}
