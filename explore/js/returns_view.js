// A chain of rewards: the loop, one step at a time, beside the direct sum.
import { BadAddress, changed, readNumber } from "./address.js";
import {
  choice,
  choices,
  choose,
  enable,
  LARGEST,
  onChange,
  onClick,
  onNumber,
  onSlider,
  showNumber,
  showSlider,
} from "./controls.js";
import { byId, fill, html, tell } from "./dom.js";
import { factor, number } from "./format.js";
import { backwardLoop, directSum, forwardLoop } from "./library.js";

/** @typedef {import("./library.js").Step} Step */

const MOST_STEPS = 12;
const ENDS = { terminated: "terminated", truncated: "cut off" };

/** @type {Step[]} */
let steps = [];
let gamma = 0.9;
/** How many steps the loop has taken. */
let done = 0;
/** @type {ReturnType<typeof newCard>[]} */
let cards = [];

const forwards = () => choice("direction") === "forwards";

/** @param {import("./address.js").Address} address */
export function load(address) {
  const rewards = address.list("rewards", "10,0,2,10");
  if (rewards.length < 1 || rewards.length > MOST_STEPS) {
    throw new BadAddress(`rewards must be a list of 1 to ${MOST_STEPS} numbers`);
  }
  const read = rewards.map((text) => {
    return { reward: readNumber("a reward", text, -LARGEST, LARGEST), end: "", after: 5 };
  });
  for (const end of ["terminated", "truncated"]) {
    for (const [t, after] of address.list(end).map((item) => item.split(":"))) {
      const step = read[readNumber(`a ${end} step`, t, 0, read.length - 1, true)];
      step.end = end;
      if (end === "truncated") step.after = readNumber("its value", after, -LARGEST, LARGEST);
    }
  }
  const direction = address.word("loop", choices("direction"));
  [gamma, done, steps] = [
    address.number("gamma", 0.9, 0, 1),
    address.number("done", 0, 0, read.length, true),
    read,
  ];
  choose("direction", direction);
  buildChain();
}

export function save() {
  return {
    rewards: steps.map((step) => step.reward).join(),
    gamma,
    terminated: steps.flatMap(({ end }, t) => (end === "terminated" ? t : [])).join(),
    truncated: steps.flatMap((s, t) => (s.end === "truncated" ? `${t}:${s.after}` : [])).join(),
    loop: choice("direction"),
    done,
  };
}

/** The first and last steps of the episode that holds step t. @param {number} t */
function episodeOf(t) {
  const first = steps.findLastIndex((step, at) => at < t && step.end) + 1;
  const last = steps.findIndex((step, at) => at >= t && (step.end || at === steps.length - 1));
  return { first, last };
}

/** @param {number} first @param {number} last */
const rewardsOf = (first, last) => steps.slice(first, last + 1).map((step) => step.reward);

/** What follows step t in its episode, with the value after a cut-off. @param {number} t */
function futureOf(t) {
  const { last } = episodeOf(t);
  return rewardsOf(t, last).concat(steps[last].end === "truncated" ? steps[last].after : []);
}

/** What the loop finds at each step, and what it takes over from the step before. */
function runLoop() {
  const returns = backwardLoop(steps, gamma);
  return steps.map((step, t) => {
    const { first, last } = episodeOf(t);
    if (forwards()) {
      const results = forwardLoop(rewardsOf(first, t), gamma);
      return { result: results[t - first], carried: results.at(-2) ?? 0, linked: t > first };
    }
    const carried = t < last ? returns[t + 1] : step.end === "truncated" ? step.after : 0;
    return { result: returns[t], carried, linked: t < last };
  });
}

/** The share of each reward, and of a value after it, in the result at step t. @param {number} t */
function sharesIn(t) {
  const { first, last } = episodeOf(t);
  const sum = directSum(forwards() ? rewardsOf(first, t).reverse() : futureOf(t), gamma);
  const share = (delay = 0) => ({ weight: sum.weights[delay], term: sum.terms[delay] });
  return steps.map((step, at) => {
    const counts = forwards() ? at >= first && at <= t : at >= t && at <= last;
    const goesOn = counts && !forwards() && step.end === "truncated";
    return {
      reward: counts ? share(Math.abs(at - t)) : null,
      after: goesOn ? share(at - t + 1) : null,
    };
  });
}

/** @param {{weight: number, term: number} | null} share @param {number} amount */
const spellShare = (share, amount) =>
  share && `${number(share.weight, 4)} × ${factor(amount)} = ${number(share.term, 4)}`;

/** @param {number[]} rewards */
function spellSum(rewards) {
  const { weights, sum } = directSum(rewards, gamma);
  const terms = rewards.map((r, k) => (k ? `${number(weights[k], 4)} × ${factor(r)}` : number(r)));
  return { terms: terms.join(" + "), sum: number(sum) };
}

/** @param {string} label @param {number} value @param {(value: number) => void} take */
function newField(label, value, take) {
  const limits = { min: -LARGEST, max: LARGEST };
  const field = html("input", { type: "number", step: "any", "aria-label": label, ...limits });
  showNumber(field, value);
  return onNumber(field, (typed) => edit(() => take(typed)));
}

/** @param {Step} step @param {number} t */
function newCard(step, t) {
  const reward = newField(`reward of step ${t}`, step.reward, (value) => (step.reward = value));
  const value = newField(`value after step ${t}`, step.after, (value) => (step.after = value));
  const ends = { "": t < steps.length - 1 ? "goes on" : "the last", ...ENDS };
  const options = Object.entries(ends).map(([value, text]) => html("option", { value }, text));
  const end = html("select", { "aria-label": `end of step ${t}` }, ...options);
  end.value = step.end;
  end.addEventListener("change", () => edit(() => (step.end = end.value)));
  const parts = {
    after: html("label", { class: "after" }, "value after", value),
    result: html("div", { class: "result", "data-step": t }),
    link: html("div", { class: "link" }),
    share: html("div", { class: "share" }),
    afterShare: html("div", { class: "after-share" }),
  };
  const card = html(
    "li",
    {},
    html("label", { class: "reward" }, html("span", {}, `reward ${t}`), reward),
    html("div", { class: "plus", "aria-hidden": "true" }),
    parts.result,
    parts.link,
    parts.share,
    html("div", { class: "end" }, end, parts.after, parts.afterShare),
  );
  return { card, ...parts };
}

function buildChain() {
  cards = steps.map(newCard);
  fill(byId("chain"), ...cards.map(({ card }) => card));
}

/** @param {ReturnType<typeof runLoop>} loop @param {number[]} order */
function drawChain(loop, order) {
  const latest = done ? order[done - 1] : forwards() ? steps.length - 1 : 0;
  const shares = sharesIn(latest);
  const largest = Math.max(...steps.map((step) => Math.abs(step.reward))) || 1;
  byId("chain").className = choice("direction");
  cards.forEach(({ card, after, result, link, share, afterShare }, t) => {
    const known = order.indexOf(t) < done;
    card.className = known ? (t === latest ? "known latest" : "known") : "";
    card.classList.toggle("ended", Boolean(steps[t].end) && t < steps.length - 1);
    after.hidden = steps[t].end !== "truncated";
    const shown = known ? number(loop[t].result) : "?";
    fill(result, html("span", {}, `G[${t}]`), html("b", {}, shown));
    fill(link, loop[t].linked && html("span", {}, `× ${number(gamma)}`));
    const part = shares[t].reward;
    const [whole, kept] = [html("i"), html("i")];
    whole.style.width = `${(100 * Math.abs(steps[t].reward)) / largest}%`;
    kept.style.width = `${100 * (part?.weight ?? 0)}%`;
    whole.append(kept);
    fill(share, whole, spellShare(part, steps[t].reward) ?? "nothing");
    fill(afterShare, spellShare(shares[t].after, steps[t].after));
  });
  tell("shares", `The bars show how much of each reward reaches G[${latest}].`);
}

/** @param {ReturnType<typeof runLoop>} loop @param {number[]} order */
function drawSums(loop, order) {
  const rows = order.map((t, turn) => {
    const { result, carried } = loop[t];
    const direct = spellSum(futureOf(t));
    const known = turn < done;
    const agrees = !forwards() || number(result) === direct.sum;
    const step = `${number(steps[t].reward)} + ${number(gamma)} × ${
      known ? factor(carried) : "G′"
    }`;
    return html(
      "tr",
      { class: turn === done - 1 ? "latest" : known ? "" : "waiting" },
      html("th", { scope: "row" }, `G[${t}]`),
      html("td", {}, `${step} = `, html("b", {}, known ? number(result) : "?")),
      html("td", { class: agrees ? "agrees" : "differs" }, known && (agrees ? "=" : "≠")),
      html("td", {}, `${direct.terms} = `, html("b", {}, direct.sum)),
    );
  });
  fill(byId("sums"), ...rows);
}

/** @param {ReturnType<typeof runLoop>} loop @param {number[]} order */
function comment(loop, order) {
  if (done === 0) {
    return forwards()
      ? "The same line of code, run from the first step to the last. Press Step."
      : "Only the last return is known at the start, so the loop begins there. Press Step.";
  }
  const t = order[done - 1];
  const { first, last } = episodeOf(t);
  const result = number(loop[t].result);
  if (forwards()) {
    if (t < last) return `G[${t}] = ${result} adds up the past, but a return is about the future.`;
    const right = spellSum(futureOf(first)).sum;
    const verdict = right === result
      ? "which happens to be the return"
      : `but the return is ${right}`;
    const { terms } = spellSum(rewardsOf(first, t).reverse());
    return `The loop ends on ${result}, ${verdict}. It discounts the earliest reward most: ${terms}.`;
  }
  if (t < last) return `G[${t}] = ${result} is its own reward, plus gamma times G[${t + 1}].`;
  if (steps[t].end !== "truncated") return `Nothing follows step ${t}, so G[${t}] = ${result}.`;
  return `Step ${t} was cut off, but the task goes on. The value after it stands in for the rest.`;
}

export function draw() {
  const loop = runLoop();
  const order = steps.map((_, t) => (forwards() ? t : steps.length - 1 - t));
  showSlider("returns-gamma", gamma);
  drawChain(loop, order);
  drawSums(loop, order);
  tell("returns-comment", comment(loop, order));
  for (const id of ["step", "finish"]) enable(id, done < steps.length);
  for (const id of ["unstep", "restart"]) enable(id, done > 0);
  enable("add-step", steps.length < MOST_STEPS);
  enable("remove-step", steps.length > 1);
}

/** @param {() => unknown} change */
function edit(change) {
  change();
  draw();
  changed();
}

/** A loop that was finished stays so. @param {Step[]} others */
function replaceSteps(others) {
  done = done >= steps.length ? others.length : Math.min(done, others.length);
  steps = others;
  buildChain();
}

onSlider("returns-gamma", (value) => edit(() => (gamma = value)));
onChange("direction", () => edit(() => {}));
onClick("step", () => edit(() => done++));
onClick("unstep", () => edit(() => done--));
onClick("finish", () => edit(() => (done = steps.length)));
onClick("restart", () => edit(() => (done = 0)));
onClick("add-step", () => edit(() => replaceSteps([...steps, { reward: 0, end: "", after: 5 }])));
onClick("remove-step", () => edit(() => replaceSteps(steps.slice(0, -1))));
