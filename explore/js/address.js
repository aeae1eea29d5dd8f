// The part of the address after #, which holds all that the open view needs.

/** @typedef {Record<string, string | number>} Fields values need no escaping */

/** Something in an address that the page cannot use. */
export class BadAddress extends Error {}

/** @param {Fields} fields */
export function spell(fields) {
  const given = Object.entries(fields).filter(([, value]) => value !== "");
  return given.map(([name, value]) => `${name}=${value}`.replaceAll("+", "")).join("&");
}

/** @param {string} name @param {string | undefined} text @param {number} low @param {number} high */
export function readNumber(name, text, low, high, whole = false) {
  const value = text?.trim() ? Number(text) : Number.NaN;
  if (value >= low && value <= high && (!whole || Number.isInteger(value))) return value;
  throw new BadAddress(`${name} must be a ${whole ? "whole " : ""}number from ${low} to ${high}`);
}

export class Address {
  /** @param {string} text */
  constructor(text) {
    this.fields = new URLSearchParams(text);
  }

  /** This address, with what it lacks taken from another. @param {string} defaults */
  over(defaults) {
    return new Address(`${this.fields}&${defaults}`);
  }

  /** @param {string} name */
  text(name, otherwise = "") {
    return this.fields.get(name) ?? otherwise;
  }

  /** @param {string} name */
  list(name, otherwise = "") {
    const text = this.text(name, otherwise);
    return text ? text.split(",") : [];
  }

  /** @param {string} name @param {number} otherwise @param {number} low @param {number} high */
  number(name, otherwise, low, high, whole = false) {
    return readNumber(name, this.text(name, String(otherwise)), low, high, whole);
  }

  /** @param {string} name @param {string[]} words of which the first is the default */
  word(name, words) {
    const word = this.text(name, words[0]);
    if (!words.includes(word)) throw new BadAddress(`${name} must be one of ${words.join(", ")}`);
    return word;
  }

  /** @param {string} name */
  bytes(name) {
    try {
      const text = atob(this.text(name).replaceAll("-", "+").replaceAll("_", "/"));
      return Uint8Array.from(text, (letter) => letter.charCodeAt(0));
    } catch {
      throw new BadAddress(`${name} is damaged`);
    }
  }
}

/** For Address.bytes. @param {Uint8Array} bytes */
export function spellBytes(bytes) {
  const text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** A view calls this when its address may have changed. */
export const changed = () => dispatchEvent(new Event("edited"));
