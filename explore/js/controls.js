// Buttons, radio groups and fields for numbers.
import { byId, input, tell } from "./dom.js";

/** The size of the largest reward that a field or an address may hold. */
export const LARGEST = 1e9;

/** @param {string} id @param {() => void} act */
export function onClick(id, act) {
  const button = byId(id);
  button.addEventListener("click", () => button.ariaDisabled !== "true" && act());
}

/** Unlike a disabled button, this one keeps the keyboard's focus. @param {string} id */
export function enable(id, enabled = true) {
  byId(id).ariaDisabled = String(!enabled);
}

/** @param {string} id of a group of radio buttons */
const options = (id) => [...byId(id).querySelectorAll("input")];

/** @param {string} id */
export const choice = (id) => options(id).find((option) => option.checked)?.value ?? "";

/** @param {string} id */
export const choices = (id) => options(id).map((option) => option.value);

/** @param {string} id @param {string} value */
export function choose(id, value) {
  for (const option of options(id)) option.checked = option.value === value;
}

/** @param {string} id @param {() => void} act */
export const onChange = (id, act) => byId(id).addEventListener("change", act);

/**
 * Passes on each valid number as it is typed. Anything else is explained, and undone on leaving.
 * @param {HTMLInputElement} field @param {(value: number) => void} take
 */
export function onNumber(field, take) {
  field.required = true;
  field.addEventListener("input", () => {
    const name = field.ariaLabel ?? field.labels?.[0]?.textContent?.trim();
    field.ariaInvalid = String(!field.validity.valid);
    tell("notice", field.validity.valid ? "" : `${name}: ${field.validationMessage}`);
    if (!field.validity.valid) return;
    field.defaultValue = field.value;
    take(field.valueAsNumber);
  });
  field.addEventListener("blur", () => {
    if (field.validity.valid) return;
    field.value = field.defaultValue;
    field.ariaInvalid = "false";
    tell("notice", "");
  });
  return field;
}

/** Leaves alone a field that spells this number in its own way. @param {HTMLInputElement} field */
export function showNumber(field, value = 0, digits = 0) {
  if (field.defaultValue !== "" && Number(field.defaultValue) === value) return;
  field.value = field.defaultValue = String(digits ? Number(value.toPrecision(digits)) : value);
}

/** A field with a slider beside it. @param {string} id @param {(value: number) => void} take */
export function onSlider(id, take) {
  const slider = input(`${id}-slider`);
  onNumber(input(id), take);
  slider.addEventListener("input", () => take(slider.valueAsNumber));
}

/** @param {string} id @param {number} value */
export function showSlider(id, value) {
  showNumber(input(id), value);
  input(`${id}-slider`).value = String(value);
}
