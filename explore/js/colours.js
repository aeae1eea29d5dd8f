// The scale for values: orange below 0 and blue above, which every common kind of colour blindness
// tells apart. Text in the page's ink is legible on all of it.
import { fill, html } from "./dom.js";
import { number } from "./format.js";

const SCALES = {
  light: { zero: [246, 246, 243], above: [78, 160, 226], below: [240, 146, 56] },
  dark: { zero: [38, 43, 51], above: [24, 102, 184], below: [156, 82, 10] },
};

/** @param {number} value @param {number} scale the size of value that gets the full colour */
export function colourOf(value, scale) {
  const { zero, above, below } = document.documentElement.dataset.theme === "dark"
    ? SCALES.dark
    : SCALES.light;
  // The power keeps small values visible beside large ones.
  const share = Math.min(Math.abs(value) / scale, 1) ** 0.6 || 0;
  const full = value > 0 ? above : below;
  return `rgb(${zero.map((part, at) => Math.round(part + share * (full[at] - part))).join()})`;
}

/** The scale that holds all these values. @param {Float64Array[]} lists */
export function scaleOf(...lists) {
  const sizes = lists.map((list) =>
    list.reduce((most, value) => Math.max(most, Math.abs(value)), 0)
  );
  return Math.max(...sizes, 0) || 1;
}

/** A value on its colour. @param {number} value @param {number} scale @param {string} text */
export function chip(value, scale, text) {
  const element = html("span", { class: "chip" }, text);
  element.style.background = colourOf(value, scale);
  return element;
}

/** @param {HTMLElement} legend @param {number} scale */
export function drawLegend(legend, scale) {
  const bar = html("span", {}, "0");
  const stops = Array.from({ length: 41 }, (_, at) => colourOf(at - 20, 20));
  bar.style.background = `linear-gradient(to right, ${stops.join()})`;
  fill(legend, `≤ ${number(-scale, 3)}`, bar, `≥ ${number(scale, 3)}`);
}
