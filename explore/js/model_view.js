// A model from a file, a guess at its values, and how that guess fares.
import { BadAddress, changed, readNumber, spellBytes } from "./address.js";
import { scaleOf } from "./colours.js";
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
import { byId, fill, html, input, tell, textarea } from "./dom.js";
import { bound, number, sentence, signed } from "./format.js";
import { drawGraph } from "./graph.js";
import { attempt, MOST_BYTES, readModel } from "./library.js";
import { drawTree } from "./tree.js";

const STATES_A_PAGE = 10;
const MOST_IN_ADDRESS = 32 << 10;
/** A browser takes seconds to lay out the largest files. */
const MOST_IN_EDITOR = 200 << 10;
const encoder = new TextEncoder();
const LAKE = encoder.encode(byId("lake").textContent);

/** The file as it came, which may be no model. @type {Uint8Array} */
let bytes = LAKE;
/** The latest that could be read. @type {import("./library.js").Model | null} */
let model = null;
let readable = true;
/** @type {Float64Array} */
let guess = new Float64Array();
let gamma = 0.9;
let selected = 0;
/** @type {import("./tree.js").Scene | null} */
let scene = null;
/** @type {{result: {values: Float64Array} | null, refusal: string}} */
let truth = { result: null, refusal: "" };
/** @type {ReturnType<typeof newRow>[]} */
let rows = [];

function currentTask() {
  const aim = choice("aim");
  const policy = aim === "random" ? new Uint8Array(model?.actions.length ?? 0).fill(1) : null;
  return { gamma, policy, minimize: aim === "least" };
}

function solve() {
  truth = attempt(() => model?.trueValues(currentTask()) ?? null);
}

/** States that keep their labels keep their guesses. @param {string} name @param {Uint8Array} given */
function read(name, given) {
  if (given.length > MOST_BYTES) {
    tell(
      "model-messages",
      `error: ${name}: the page reads up to ${MOST_BYTES >> 20} MiB; the command has no limit`,
    );
    byId("model-messages").className = "problem";
    return null;
  }
  const found = readModel(name, given);
  tell("model-messages", found.messages);
  byId("model-messages").className = found.model ? "note" : "problem";
  if (found.text === null) return null;
  bytes = given;
  readable = found.model !== null;
  if (!found.model) return found.text;
  const guesses = new Map(model?.states.map((label, state) => [label, guess[state]]));
  selected = Math.max(found.model.states.indexOf(model?.states[selected] ?? ""), 0);
  if (found.model.hasCosts !== (model?.hasCosts ?? false)) {
    choose("aim", found.model.hasCosts ? "least" : "most");
  }
  model?.free();
  model = found.model;
  guess = Float64Array.from(model.states, (label) => guesses.get(label) ?? 0);
  rows = [];
  solve();
  return found.text;
}

/** @param {string} name @param {Uint8Array} given */
function open(name, given) {
  const text = read(name, given);
  if (text === null) return;
  const editor = textarea("model-text");
  const fits = text.length <= MOST_IN_EDITOR;
  editor.value = fits ? text : "";
  editor.placeholder = fits ? "" : `${name} is too long to edit here.`;
  selected = 0;
}

/** @param {import("./address.js").Address} address */
export function load(address) {
  if (address.text("model") === "too-long") throw new BadAddress("the model was too long for it");
  const given = address.text("model") ? address.bytes("model") : LAKE;
  const guesses = address
    .list("guess", given === LAKE ? "60,45" : "")
    .map((text) => readNumber("a guess", text, -Number.MAX_VALUE, Number.MAX_VALUE));
  const aim = address.word("aim", choices("aim"));
  const at = address.number("at", 0, 0, MOST_BYTES, true);
  gamma = address.number("gamma", 0.9, 0, 1);
  open("the address", given);
  if (address.text("aim")) choose("aim", aim);
  guess = guess.map((_, state) => guesses[state] ?? 0);
  selected = at < guess.length ? at : 0;
  solve();
}

/** @returns {import("./address.js").Fields} */
export function save() {
  if (bytes.length > MOST_IN_ADDRESS) return { model: "too-long" };
  const file = bytes === LAKE ? "" : spellBytes(bytes);
  return { gamma, aim: choice("aim"), guess: guess.join(), at: selected, model: file };
}

/** @param {string} label @param {number} state */
function newRow(label, state) {
  const field = html("input", { type: "number", step: "any", "aria-label": `guess for ${label}` });
  onNumber(field, (value) => edit(() => (guess[state] = value)));
  field.addEventListener("focus", () => edit(() => (selected = state)));
  const cells = Array.from({ length: 4 }, () => html("td"));
  const name = html("th", { scope: "row" }, html("bdi", { class: "label" }, label));
  const row = html("tr", { "data-state": state }, name, html("td", {}, field), ...cells);
  return { state, row, field, cells };
}

/** The page of states that holds the chosen one. @param {import("./tree.js").Scene} scene */
function drawTable({ model, ahead }) {
  const first = selected - (selected % STATES_A_PAGE);
  if (rows[0]?.state !== first) {
    const labels = model.states.slice(first, first + STATES_A_PAGE);
    rows = labels.map((label, at) => newRow(label, first + at));
    fill(byId("guesses"), ...rows.map(({ row }) => row));
  }
  for (const { state, row, field, cells } of rows) {
    row.className = state === selected ? "latest" : "";
    showNumber(field, guess[state], 7);
    const best = model.pairsOf(state).filter((pair) => ahead.best[pair]);
    const texts = [
      number(ahead.lookahead[state]),
      spellGap(ahead.gaps[state], guess[state]),
      number(truth.result?.values[state] ?? Number.NaN),
      best.map((pair) => model.actions[pair]).join(", "),
    ];
    for (const [at, cell] of cells.entries()) {
      fill(cell, html("bdi", { class: "label" }, texts[at]));
    }
  }
  const total = model.states.length;
  byId("pages").hidden = total <= STATES_A_PAGE;
  tell("page", `States ${first + 1} to ${first + rows.length} of ${total}`);
  enable("previous-page", first > 0);
  enable("next-page", first + rows.length < total);
}

/** A gap within rounding of 0 would only show noise. @param {number} gap @param {number} value */
const spellGap = (gap, value) =>
  gap && Math.abs(gap) < 1e-14 * Math.abs(value) ? "≈ 0" : signed(gap, 4);

export function draw() {
  showSlider("model-gamma", gamma);
  tell(
    "model-size",
    bytes.length > MOST_IN_ADDRESS
      ? "This model is too long for the address: send the file too."
      : "",
  );
  const task = currentTask();
  const { result: ahead, refusal } = attempt(() => model?.lookAhead(task, guess) ?? null);
  const scale = scaleOf(truth.result?.values ?? guess);
  scene = model && ahead ? { model, task, values: guess, ahead, scale } : null;
  for (const part of byId("model-view").querySelectorAll(".needs-model")) {
    part.toggleAttribute("hidden", !scene);
    // The last model that could be read stays, dimmed, so that nothing moves while one types.
    part.toggleAttribute("inert", !readable);
  }
  const problem = refusal || truth.refusal || ahead?.whyUnbounded;
  tell("model-problem", sentence(problem ?? ""));
  enable("take-lookahead", readable && scene !== null);
  enable("take-truth", readable && truth.result !== null);
  enable("take-zeros", readable);
  if (!scene) return;
  tell("graph-note", drawGraph(byId("graph"), scene, selected));
  drawTable(scene);
  drawTree(byId("model-tree"), scene, selected, 5);
  tell("model-bound", bound(scene.ahead.bound));
}

/** @param {() => unknown} change */
function edit(change) {
  change();
  draw();
  changed();
}

/** @param {Float64Array | undefined} values */
function takeGuess(values) {
  if (values?.every(Number.isFinite)) edit(() => (guess = values.slice()));
}

/** @param {File | undefined} file */
async function openFile(file) {
  if (!file) return;
  try {
    const start = await file.slice(0, MOST_BYTES + 1).arrayBuffer();
    edit(() => open(file.name, new Uint8Array(start)));
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    tell("notice", `${file.name} cannot be read. Is it a folder?`);
  }
}

/** A file may be dropped anywhere. @param {() => void} show brings this view to the front */
export function onDrop(show) {
  const hasFile = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => hasFile(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!hasFile(event)) return;
    event.preventDefault();
    show();
    openFile(event.dataTransfer?.files[0]);
  });
}

for (const id of ["graph", "guesses"]) {
  byId(id).addEventListener("click", ({ target }) => {
    const state = target instanceof Element && target.closest("[data-state]");
    if (state) edit(() => (selected = Number(state.getAttribute("data-state"))));
  });
}
byId("model-text").addEventListener(
  "input",
  () => edit(() => read("your model", encoder.encode(textarea("model-text").value))),
);
onChange("model-file", async () => {
  await openFile(input("model-file").files?.[0]);
  input("model-file").value = "";
});
onClick("choose-file", () => input("model-file").click());
onClick("open-lake", () => edit(() => open("lake.csv", LAKE)));
onChange("aim", () => edit(solve));
onSlider("model-gamma", (value) => {
  gamma = value;
  edit(solve);
});
onClick("take-lookahead", () => takeGuess(scene?.ahead.lookahead));
onClick("take-truth", () => takeGuess(truth.result?.values));
onClick("take-zeros", () => takeGuess(new Float64Array(guess.length)));
onClick("previous-page", () => edit(() => (selected = rows[0].state - STATES_A_PAGE)));
onClick("next-page", () => edit(() => (selected = rows[0].state + STATES_A_PAGE)));
