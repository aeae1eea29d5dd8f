// One state's look-ahead, as a tree of actions and outcomes with every sum written out.
import { chip } from "./colours.js";
import { fill, html } from "./dom.js";
import { factor, number } from "./format.js";

const MOST_ACTIONS = 12;
const MOST_ROWS = 8;

/**
 * @typedef {object} Scene
 * @property {import("./library.js").Model} model
 * @property {import("./library.js").Task} task
 * @property {Float64Array} values
 * @property {import("./library.js").LookAhead} ahead
 * @property {number} scale of the colours
 */

/** @param {Scene} scene @param {number} pair @param {number} digits */
function outcomes({ model, task, values, scale }, pair, digits) {
  const { rows, more } = model.rowsOf(pair, MOST_ROWS, task.gamma, values);
  const leaves = rows.map(({ next, probability, reward, ends, term }) => {
    const value = ends ? 0 : values[next];
    return html(
      "li",
      {},
      html("bdi", { class: "label" }, ends ? html("i", {}, "end") : model.states[next]),
      html(
        "span",
        {},
        `${number(probability, 3)} × (${number(reward, digits)} + ${number(task.gamma)} × `,
        chip(value, scale, number(value, digits)),
        `) =\u00a0${number(term, digits)}`,
      ),
    );
  });
  return html("ul", {}, ...leaves, more > 0 && html("li", {}, `and ${more} more`));
}

/** How the actions' values become the state's. @param {Scene} scene @param {number[]} pairs */
function spellChoice({ task, ahead }, pairs, digits = 6) {
  if (pairs.length < 2) return "";
  const rest = pairs.length > MOST_ACTIONS ? ["…"] : [];
  const q = pairs.slice(0, MOST_ACTIONS).map((pair) => ahead.q[pair]);
  if (task.policy) {
    return `(${[...q.map((x) => factor(x, digits)), ...rest].join(" + ")}) / ${pairs.length} = `;
  }
  const list = [...q.map((x) => number(x, digits)), ...rest].join(", ");
  return `${task.minimize ? "min" : "max"}(${list}) = `;
}

/** @param {HTMLElement} figure @param {Scene} scene @param {number} state @param {number} digits */
export function drawTree(figure, scene, state, digits) {
  const { model, task, values, ahead, scale } = scene;
  const pairs = model.pairsOf(state);
  const counts = (/** @type {number} */ pair) => (task.policy ?? ahead.best)[pair];
  const branches = pairs.slice(0, MOST_ACTIONS).map((pair) => {
    const action = html(
      "div",
      { class: "action" },
      html("bdi", { class: "label" }, model.actions[pair] || "next"),
      chip(ahead.q[pair], scale, number(ahead.q[pair], digits)),
    );
    return html(
      "li",
      { class: counts(pair) ? "counts" : "" },
      action,
      outcomes(scene, pair, digits),
    );
  });
  const more = pairs.length - branches.length;
  const root = html(
    "div",
    { class: "root" },
    html("bdi", { class: "label" }, model.states[state]),
    chip(values[state], scale, number(values[state], digits)),
  );
  const last = more > 0 && html("li", {}, `and ${more} more`);
  fill(
    figure,
    html("div", { class: "tree" }, root, html("ul", {}, ...branches, last)),
    html(
      "p",
      { class: "sum" },
      pairs.length ? "look-ahead = " : "It has no rows, so its look-ahead is ",
      spellChoice(scene, task.policy ? pairs.filter(counts) : pairs, digits),
      html("b", {}, number(ahead.lookahead[state], digits)),
    ),
  );
}
