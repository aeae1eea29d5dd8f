// A model as a graph. A small one has a node for each action; a larger one only has states.
import { colourOf } from "./colours.js";
import { fill, roomIn, svg } from "./dom.js";
import { number, signed } from "./format.js";

const MOST_ACTIONS = 32;
const MOST_ROWS = 32;
const SMALL = { states: 3, actions: 6, rows: 12 };
const RADIUS = 34;

/** @typedef {{x: number, y: number}} Spot */
/** @typedef {import("./tree.js").Scene} Scene */

/** @param {Spot} from @param {Spot} to @param {number} ahead @param {number} aside in pixels */
function toward(from, to, ahead, aside = 0) {
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return { x: from.x + ahead * cos + aside * sin, y: from.y + ahead * sin - aside * cos };
}

const apart = (/** @type {Spot} */ a, /** @type {Spot} */ b) => Math.hypot(a.x - b.x, a.y - b.y);

/** @param {string} label @param {number} most */
function shortened(label, most) {
  const letters = [...label];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : label;
}

/** @param {Scene} scene @param {number} state */
function actionsOf({ model, task, values }, state) {
  const pairs = model.pairsOf(state).slice(0, MOST_ACTIONS);
  return pairs.map((pair) => ({
    state,
    pair,
    ...model.rowsOf(pair, MOST_ROWS, task.gamma, values),
  }));
}

/** All the states if they fit, or else those that are fewest steps from the chosen one. */
function statesNear(/** @type {Scene} */ scene, selected = 0, most = 0) {
  if (scene.model.states.length <= most) return [...scene.model.states.keys()];
  const near = new Set([selected]);
  for (const state of near) {
    for (const { next } of actionsOf(scene, state).flatMap((action) => action.rows)) {
      if (near.size < most) near.add(next);
    }
  }
  return [...near].sort((a, b) => a - b);
}

/** Pushes each dot clear of the states and of the other dots. @param {Spot[]} dots @param {Spot[]} states */
function spread(dots, states, width = 0, height = 0) {
  for (let round = 0; round < 60; round++) {
    for (const dot of dots) {
      for (const other of [...dots, ...states]) {
        const lack = (states.includes(other) ? RADIUS + 52 : 64) - apart(dot, other);
        if (other !== dot && lack > 0) Object.assign(dot, toward(dot, other, -lack / 2, 0.5));
      }
      dot.x = Math.min(Math.max(dot.x, 36), width - 36);
      dot.y = Math.min(Math.max(dot.y, 26), height - 26);
    }
  }
}

/** A bent arrow to the rim of a state. @param {Spot} from @param {Spot} to */
function arrow(from, to, label = "", bend = 0, ends = false) {
  const length = apart(from, to);
  const bent = toward(from, to, length / 2, bend * length);
  const [tip, base] = [RADIUS + 2, RADIUS + 11].map((back) => toward(to, bent, back));
  const corners = [tip, toward(base, tip, 0, 4), toward(base, tip, 0, -4)];
  const middle = { x: (from.x + 2 * bent.x + base.x) / 4, y: (from.y + 2 * bent.y + base.y) / 4 };
  return [
    svg("path", {
      class: ends && "ends",
      d: `M${from.x} ${from.y}Q${bent.x} ${bent.y} ${base.x} ${base.y}`,
    }),
    svg("polygon", { points: corners.map(({ x, y }) => `${x},${y}`).join(" ") }),
    svg("text", middle, label),
  ];
}

/** @typedef {ReturnType<typeof actionsOf>[number]} Action */

/** @param {Scene} scene @param {Action} action @param {Spot} dot @param {Spot[]} spots */
function drawAction({ model, task, ahead }, { state, pair, rows }, dot, spots) {
  const from = spots[state];
  const oneReward = rows.every((row) => row.reward === rows[0].reward);
  const outcomes = rows.flatMap(({ next, probability, reward, ends }, at) => {
    const label = number(probability, 3) + (oneReward ? "" : ` (${signed(reward, 3)})`);
    const repeats = rows.slice(0, at).filter((row) => row.next === next).length;
    const bend = (next === state ? -0.4 : 0.1) * (repeats % 2 ? -1 : 1) + (repeats ? -0.2 : 0);
    return arrow(dot, spots[next], label, bend, ends);
  });
  const reward = oneReward ? signed(rows[0].reward, 4) : "";
  const caption = [shortened(model.actions[pair], 10), reward].filter(Boolean).join(": ");
  const width = 7.5 * caption.length + 14;
  return svg(
    "g",
    { class: (task.policy ?? ahead.best)[pair] ? "move counts" : "move" },
    svg("path", { d: `M${from.x} ${from.y}L${dot.x} ${dot.y}` }),
    ...outcomes,
    svg("rect", { class: "dot", x: dot.x - width / 2, y: dot.y - 11, width, height: 22, rx: 11 }),
    svg("text", { class: "name", ...dot }, caption),
  );
}

/** The first other state that it can lead to. @param {Action} action */
const headingOf = ({ state, rows }) => rows.find(({ next }) => next !== state)?.next;

/**
 * Actions that go the same way get a lane each. Those with more arrows need the room of the outer.
 * @param {Action} action @param {Action[]} actions
 */
function laneOf(action, actions) {
  const alike = actions
    .filter((other) => other.state === action.state && headingOf(other) === headingOf(action))
    .sort((a, b) => a.rows.length - b.rows.length);
  return { lane: alike.indexOf(action), lanes: alike.length };
}

/** @param {Scene} scene @param {Action[]} actions @param {Spot[]} spots @param {Spot} centre */
function drawActions(scene, actions, spots, centre) {
  const dots = actions.map((action) => {
    const from = spots[action.state];
    const heading = headingOf(action);
    const { lane, lanes } = laneOf(action, actions);
    if (heading === undefined) {
      return toward(from, centre, -RADIUS - 68, 100 * (lane - (lanes - 1) / 2));
    }
    const aside = lanes > 1 ? 25 + 80 * lane : spots.length < 3 ? 70 : 35;
    return toward(from, spots[heading], apart(from, spots[heading]) / 2, aside);
  });
  spread(dots, spots, 2 * centre.x, 2 * centre.y);
  return actions.map((action, at) => drawAction(scene, action, dots[at], spots));
}

/**
 * An arrow for each step that can happen, darker if the policy takes it, and darkest from the
 * chosen state.
 * @param {Scene} scene @param {Action[]} actions @param {Spot[]} spots @param {Spot} centre
 */
function drawSteps({ task, ahead }, actions, spots, centre, selected = 0) {
  /** @type {Map<string, {state: number, next: number, ends: boolean, rank: number}>} */
  const steps = new Map();
  for (const { state, pair, rows } of actions) {
    const rank = (task.policy ?? ahead.best)[pair] * (state === selected ? 2 : 1);
    for (const { next, ends } of rows.filter((row) => row.next in spots)) {
      const key = `${state} ${next}`;
      if (rank >= (steps.get(key)?.rank ?? 0)) steps.set(key, { state, next, ends, rank });
    }
  }
  const ranked = [...steps.values()].sort((a, b) => a.rank - b.rank);
  return ranked.map(({ state, next, ends, rank }) => {
    const from = spots[state];
    const outside = toward(from, centre, -RADIUS - 2);
    const loop = `M${outside.x - 11} ${outside.y}a11 11 0 1 0 22 0a11 11 0 1 0 -22 0`;
    // Bent inwards, clear of the states between, and the way back by a different amount.
    const inwards = apart(toward(from, spots[next], 0, 1), centre) < apart(from, centre) ? 1 : -1;
    const bend = inwards * (state < next ? 0.3 : 0.12);
    const parts = next === state
      ? [svg("path", { class: ends && "ends", d: loop })]
      : arrow(from, spots[next], "", bend, ends);
    return svg("g", { class: ["move unused", "move", "move counts"][rank] }, ...parts);
  });
}

/** @param {Scene} scene @param {number} state @param {Spot} spot @param {boolean} selected */
function drawState({ model, values, scale }, state, { x, y }, selected) {
  const fill = colourOf(values[state], scale);
  return svg(
    "g",
    { class: selected ? "state selected" : "state", "data-state": state },
    svg("title", {}, model.states[state]),
    svg("circle", { cx: x, cy: y, r: RADIUS, fill }),
    svg("text", { x, y: y - 9, class: "name" }, shortened(model.states[state], 8)),
    svg("text", { x, y: y + 10 }, number(values[state], 4)),
  );
}

/** Returns a caption. @param {HTMLElement} figure @param {Scene} scene */
export function drawGraph(figure, scene, selected = 0) {
  const width = roomIn(figure);
  const narrow = width < 480;
  const total = scene.model.states.length;
  const states = statesNear(scene, selected, narrow ? 8 : 16);
  const actions = states.flatMap((state) => actionsOf(scene, state));
  const rows = actions.flatMap((action) => action.rows);
  const small = total <= SMALL.states && actions.length <= SMALL.actions &&
    rows.length <= SMALL.rows;
  const height = narrow ? 480 : total <= 2 ? 290 : states.length > 10 ? Math.min(width, 580) : 480;
  const centre = { x: width / 2, y: height / 2 };
  const margin = !small ? RADIUS + 16 : total <= 2 ? 145 : narrow ? 55 : 110;
  const first = narrow || total > 2 ? -Math.PI / 2 : Math.PI;
  /** By state, with holes. @type {Spot[]} */
  const spots = [];
  states.forEach((state, at) => {
    const angle = first + (2 * Math.PI * at) / states.length;
    const [x, y] = [Math.cos(angle) * (centre.x - margin), Math.sin(angle) * (centre.y - margin)];
    spots[state] = { x: centre.x + x, y: centre.y + y };
  });
  const label = "The model as a graph. The table and the tree hold the same numbers.";
  fill(
    figure,
    svg(
      "svg",
      { class: "graph", width, height, role: "img", "aria-label": label },
      ...(small
        ? drawActions(scene, actions, spots, centre)
        : drawSteps(scene, actions, spots, centre, selected)),
      ...states.map((state) => drawState(scene, state, spots[state], state === selected)),
    ),
  );
  const cut = actions.some(
    ({ more, state }) => more || scene.model.pairsOf(state).length > MOST_ACTIONS,
  );
  const remarks = [
    small
      ? "An action shows its reward, and its arrows their chances."
      : "Darker arrows are steps of the policy. Choose a state to see its sums.",
    rows.some((row) => row.ends) && "Dashed arrows end the run.",
    states.length < total && `Of ${total} states, these are the nearest to the chosen one.`,
    cut && `Only ${MOST_ACTIONS} actions of a state, and ${MOST_ROWS} rows of each, are drawn.`,
  ];
  return remarks.filter(Boolean).join(" ");
}
