// Opens the view that the address names, and keeps the address up to date.
import { Address, BadAddress, spell } from "./address.js";
import { choice, choose, onChange, onClick } from "./controls.js";
import { byId, tell } from "./dom.js";
import * as grid from "./grid_view.js";
import * as model from "./model_view.js";
import * as returns from "./returns_view.js";

/**
 * @typedef {object} View
 * @property {(address: Address) => void} load changes nothing if it throws BadAddress
 * @property {() => import("./address.js").Fields} save
 * @property {() => void} draw
 */
/** @type {Record<string, View>} */
const views = { returns, grid, model };
const loaded = new Set();

function show() {
  const name = choice("view");
  if (!loaded.has(name)) views[name].load(new Address(""));
  loaded.add(name);
  grid.pause();
  for (const each of Object.keys(views)) byId(`${each}-view`).hidden = each !== name;
  views[name].draw();
}

function follow() {
  tell("notice", "");
  try {
    const address = new Address(location.hash.slice(1));
    const name = address.word("view", Object.keys(views));
    choose("view", name);
    views[name].load(address);
    loaded.add(name);
  } catch (error) {
    if (!(error instanceof BadAddress)) throw error;
    tell("notice", `This address cannot be used: ${error.message}.`);
  }
  show();
}

let saving = 0;

function save() {
  clearTimeout(saving);
  const name = choice("view");
  history.replaceState(null, "", `#${spell({ view: name, ...views[name].save() })}`);
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").ariaPressed = String(dark);
  if (loaded.size) views[choice("view")].draw();
}

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
darkSystem.addEventListener("change", () => setTheme(darkSystem.matches));
onClick("theme", () => setTheme(byId("theme").ariaPressed !== "true"));
onClick("copy-link", () => {
  save();
  const copying = navigator.clipboard?.writeText(location.href) ?? Promise.reject();
  copying.then(
    () => tell("notice", "The link is copied."),
    () => tell("notice", "The browser keeps its clipboard shut. Copy the address instead."),
  );
});
onChange("view", () => {
  show();
  save();
});
model.onDrop(() => {
  choose("view", "model");
  show();
});
addEventListener("error", ({ message }) => tell("notice", `The page has failed. ${message}`));
addEventListener("pointerdown", () => tell("notice", ""));
addEventListener("resize", () => views[choice("view")].draw());
addEventListener("hashchange", () => {
  clearTimeout(saving);
  follow();
});
// Browsers ration changes of address, and a slider makes many.
addEventListener("edited", () => {
  clearTimeout(saving);
  saving = setTimeout(save, 100);
});

setTheme(darkSystem.matches);
follow();
