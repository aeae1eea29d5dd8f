// Numbers as the page prints them.

const minus = (/** @type {string} */ text) => text.replaceAll("-", "−");

/** Up to so many significant digits, but whole numbers in full. @param {number} value */
export function number(value, digits = 6) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "?" : value > 0 ? "∞" : "−∞";
  const size = Math.abs(value);
  if (size >= 10 ** digits && size < 1e9) return minus(value.toFixed(0));
  const rounded = Number(value.toPrecision(digits));
  const plain = size === 0 || (size >= 1e-4 && size < 1e9);
  return minus(plain ? String(rounded) : rounded.toExponential().replace("+", ""));
}

/** In brackets if it is negative. @param {number} value */
export const factor = (value, digits = 6) =>
  value < 0 ? `(${number(value, digits)})` : number(value, digits);

/** @param {number} value */
export const signed = (value, digits = 6) => (value > 0 ? "+" : "") + number(value, digits);

/** Rounded up, so that it is still a bound. @param {number} value */
export function bound(value) {
  const nearest = Number(value.toPrecision(3));
  return number(nearest >= value ? nearest : nearest + 10 ** Math.floor(Math.log10(value) - 2), 3);
}

/** For a cell. @param {number} value @param {number} decimals */
export function short(value, decimals) {
  if (Math.abs(value) >= 1e6) return minus(value.toExponential(1).replace("+", ""));
  return minus(value.toFixed(decimals).replace(/^-(?=[0.]+$)/, ""));
}

/** @param {number} amount @param {string} noun */
export const count = (amount, noun) =>
  `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;

/** The library's messages are clauses. @param {string} clause */
export const sentence = (clause) => clause && `${clause[0].toUpperCase()}${clause.slice(1)}.`;
