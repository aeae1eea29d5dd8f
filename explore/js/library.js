// Calls into the C library, whose side of each is in ../c.
import { byId } from "./dom.js";

/** @typedef {Float64Array | Int32Array | Uint8Array} Numbers */

/** The library's refusal, in the command's words. */
export class Refusal extends Error {}

/** A file that is not UTF-8 has most likely come from a spreadsheet on Windows. */
function decode(/** @type {Uint8Array} */ bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

/** What the latest call gave to take_text. @type {string[]} */
let texts = [];
/** What it wrote to standard error. @type {number[]} */
let written = [];

const system = {
  /** @param {number} _file @param {number} pieces @param {number} count @param {number} result */
  fd_write(_file, pieces, count, result) {
    const words = new Uint32Array(memory.buffer, pieces, 2 * count);
    const before = written.length;
    for (let at = 0; at < words.length; at += 2) {
      written.push(...new Uint8Array(memory.buffer, words[at], words[at + 1]));
    }
    new Uint32Array(memory.buffer, result, 1)[0] = written.length - before;
    return 0;
  },
  /** @param {number} count @param {number} size */
  environ_sizes_get(count, size) {
    for (const result of [count, size]) new Uint32Array(memory.buffer, result, 1)[0] = 0;
    return 0;
  },
  environ_get: () => 0,
  fd_close: () => 0,
  fd_seek: () => 0,
  proc_exit() {
    throw new Error("the library has stopped");
  },
};

const page = {
  milliseconds: () => performance.now(),
  /** @param {number} text @param {number} size */
  take_text(text, size) {
    texts.push(decode(new Uint8Array(memory.buffer, text, size)));
  },
};

const code = Uint8Array.from(atob(byId("library").textContent), (letter) => letter.charCodeAt(0));
const { instance } = await WebAssembly.instantiate(code, { wasi_snapshot_preview1: system, page });
const memory = /** @type {WebAssembly.Memory} */ (instance.exports.memory);
const c = /** @type {Record<string, (...numbers: number[]) => number>} */ (instance.exports);
c._initialize();

const bytesOf = (/** @type {Numbers} */ array) =>
  new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

/**
 * Lends the function a copy of each array, and then copies it back.
 * @param {string} name @param {(Numbers | number | boolean | null)[]} given
 */
function call(name, ...given) {
  texts = [];
  written = [];
  const passed = given.map((each) => {
    if (!ArrayBuffer.isView(each)) return Number(each);
    const pointer = c.allocate(each.byteLength);
    if (!pointer) throw new Refusal("out of memory");
    new Uint8Array(memory.buffer).set(bytesOf(each), pointer);
    return pointer;
  });
  const result = c[name](...passed);
  given.forEach((each, at) => {
    if (!ArrayBuffer.isView(each)) return;
    bytesOf(each).set(new Uint8Array(memory.buffer, passed[at], each.byteLength));
    c.release(passed[at]);
  });
  return result;
}

const messages = () =>
  decode(new Uint8Array(written))
    .replace(/^backsweep: /gm, "")
    .trimEnd();

/** @param {unknown} succeeded */
function insist(succeeded) {
  if (!succeeded) throw new Refusal(messages().replace(/^error: /, ""));
}

/**
 * The result of some work, or the reason that the library refused it.
 * @template T @param {() => T} work @returns {{result: T | null, refusal: string}}
 */
export function attempt(work) {
  try {
    return { result: work(), refusal: "" };
  } catch (error) {
    if (error instanceof Refusal) return { result: null, refusal: error.message };
    throw error;
  }
}

/** @typedef {{reward: number, end: string, after: number}} Step `after` counts if it is cut off */

/** @param {Step[]} steps @param {number} gamma */
export function backwardLoop(steps, gamma) {
  const rewards = Float64Array.from(steps, (step) => step.reward);
  const after = Float64Array.from(steps, (step) => step.after);
  const terminated = Uint8Array.from(steps, (step) => Number(step.end === "terminated"));
  const truncated = Uint8Array.from(steps, (step) => Number(step.end === "truncated"));
  const returns = new Float64Array(steps.length);
  insist(
    call("backward_loop", steps.length, rewards, terminated, truncated, after, gamma, returns),
  );
  return returns;
}

/** @param {number[]} rewards @param {number} gamma */
export function forwardLoop(rewards, gamma) {
  const results = new Float64Array(rewards.length);
  insist(call("forward_loop", rewards.length, Float64Array.from(rewards), gamma, results));
  return results;
}

/** @param {number[]} rewards @param {number} gamma */
export function directSum(rewards, gamma) {
  const weights = new Float64Array(rewards.length);
  const terms = new Float64Array(rewards.length);
  const sum = call("direct_sum", rewards.length, Float64Array.from(rewards), gamma, weights, terms);
  return { weights, terms, sum };
}

/** @param {Float64Array} values @param {Float64Array} others */
export const distance = (values, others) => call("distance", values.length, values, others);

/** The reader keeps a larger text in a temporary file, and UTF-16 can grow by half. */
export const MOST_BYTES = 2 << 20;

/** `text` is null unless the bytes are text. @param {string} name @param {Uint8Array} bytes */
export function readModel(name, bytes) {
  const pointer = call("read_model", new TextEncoder().encode(`${name}\0`), bytes, bytes.length);
  const read = { text: texts.at(0) ?? null, messages: messages() };
  return { ...read, model: pointer ? new Model(pointer) : null };
}

/**
 * @typedef {object} Task
 * @property {number} gamma
 * @property {Uint8Array | null} policy the pairs that share each state's chances; null for the best
 * @property {boolean} minimize
 */
/** @typedef {ReturnType<Model["lookAhead"]>} LookAhead */
/** @typedef {NonNullable<ReturnType<Model["sendRuns"]>>} Runs */

/** States and pairs, each a state with one of its actions, are numbered from 0. */
export class Model {
  /** @param {number} pointer */
  constructor(pointer) {
    this.pointer = pointer;
    const states = c.count_states(pointer);
    this.firstPairs = new Int32Array(states + 1);
    call("describe_model", pointer, this.firstPairs);
    this.states = texts.slice(0, states);
    /** The label of each pair's action. */
    this.actions = texts.slice(states);
    this.hasCosts = Boolean(c.has_costs(pointer));
  }

  free() {
    c.free_model(this.pointer);
  }

  /** @param {number} state */
  pairsOf(state) {
    const first = this.firstPairs[state];
    return Array.from({ length: this.firstPairs[state + 1] - first }, (_, at) => first + at);
  }

  /**
   * A pair's first rows, and how many more it has.
   * @param {number} pair @param {number} most @param {number} gamma @param {Float64Array} values
   */
  rowsOf(pair, most, gamma, values) {
    const total = c.count_rows(this.pointer, pair);
    const count = Math.min(total, most);
    const next = new Int32Array(count);
    const [chances, rewards, terms] = [0, 1, 2].map(() => new Float64Array(count));
    const terminated = new Uint8Array(count);
    const columns = [next, chances, rewards, terminated, terms];
    insist(call("list_rows", this.pointer, pair, count, gamma, values, ...columns));
    const rows = Array.from(next, (state, at) => {
      const row = { next: state, probability: chances[at], reward: rewards[at] };
      return { ...row, ends: Boolean(terminated[at]), term: terms[at] };
    });
    return { rows, more: total - count };
  }

  /** @param {Task} task @param {Float64Array} values */
  lookAhead({ gamma, policy, minimize }, values) {
    const [lookahead, gaps] = [0, 1].map(() => new Float64Array(values.length));
    const q = new Float64Array(this.actions.length);
    const best = new Uint8Array(q.length);
    const results = [lookahead, gaps, q, best];
    const bound = call("look_ahead", this.pointer, gamma, policy, minimize, values, ...results);
    insist(!Number.isNaN(bound));
    return { lookahead, gaps, q, best, bound, whyUnbounded: texts.at(0) ?? "" };
  }

  /** @param {Task} task */
  trueValues({ gamma, policy, minimize }) {
    const values = new Float64Array(this.states.length);
    const followed = new Uint8Array(this.actions.length);
    insist(call("true_values", this.pointer, gamma, policy, minimize, values, followed));
    return { values, followed };
  }

  /**
   * Null if the runs would take more than `mostSteps`. The first runs of a seed are always the same.
   * @param {{gamma: number, policy: Uint8Array, start: number, seed: number, mostSteps: number}} how
   * @param {number} count
   */
  sendRuns({ gamma, policy, start, seed, mostSteps }, count) {
    const returns = new Float64Array(count);
    const summary = new Float64Array(5);
    const given = [gamma, policy, start, count, seed, mostSteps];
    const steps = call("send_runs", this.pointer, ...given, returns, summary);
    insist(steps);
    if (steps < 0) return null;
    const [mean, standardError, cutRuns, cutOff, bias] = summary;
    const states = new Int32Array(400);
    const lastPath = states.subarray(0, call("last_path", states, states.length));
    const learn = (/** @type {number} a bsw_method */ method) =>
      attempt(() => {
        const values = new Float64Array(this.states.length);
        insist(call("learn", this.pointer, gamma, method, values));
        return values;
      });
    const learned = { monteCarlo: learn(1), td: learn(3), qLearning: learn(4) };
    return { returns, mean, standardError, cutRuns, cutOff, bias, steps, lastPath, learned };
  }
}
