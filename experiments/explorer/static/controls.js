// Inputs built from the records of controls.py. A control always holds a valid value.

import { createElement } from "./drawing.js";

/** Appends a control to `parent`, and returns it. `initialText` is its value in the URL, or null. */
export function createControl(parent, specification, initialText, onChange) {
  const { name, label, hint } = specification;
  const message = createElement("p", { id: `${name}-error`, class: "error", role: "alert" });
  const attributes = { id: name, "aria-describedby": `${name}-hint ${name}-error` };
  const control = new (specification.options ? ChoiceControl : NumberControl)(specification, attributes);
  control.onText = (text) => {
    const error = control.validate(text);
    control.setValue(error ? control.value : text);
    message.textContent = error ? `${error}, not ${text ? `“${text}”` : "empty"}. It stays at ${control.value}.` : "";
    onChange();
  };
  control.setValue(specification.default);
  if (initialText !== null) {
    const error = control.validate(initialText);
    if (error) message.textContent = `${error}, not “${initialText}”.`;
    else control.setValue(initialText);
  }
  const labelElement = createElement("label", { for: name }, label);
  const hintElement = createElement("p", { id: `${name}-hint`, class: "hint" }, hint);
  parent.append(createElement("div", { class: "control" }, labelElement, ...control.inputs, hintElement, message));
  return control;
}

class ChoiceControl {
  constructor({ label, options }, attributes) {
    Object.assign(this, { label, options });
    this.select = createElement("select", attributes, ...options.map((option) => new Option(option)));
    this.select.addEventListener("change", () => this.onText(this.select.value));
    this.inputs = [this.select];
  }

  validate(text) {
    return this.options.includes(text) ? null : `${this.label} must be one of the listed names`;
  }

  setValue(text) {
    this.select.value = this.value = text;
  }
}

class NumberControl {
  constructor({ label, stops, step, isLocal }, attributes) {
    Object.assign(this, { label, step, isLocal });
    this.slider = createElement("input", { type: "range", min: 0, "aria-label": `${label} slider` });
    this.box = createElement("input", { type: "number", step, ...attributes });
    this.slider.addEventListener("input", () => this.onText(String(this.stops[this.slider.valueAsNumber])));
    this.box.addEventListener("change", () => this.onText(this.box.value));
    this.inputs = [this.slider, this.box];
    this.setStops(stops);
  }

  setStops(stops) {
    this.stops = stops;
    this.slider.max = stops.length - 1;
    [this.box.min, this.box.max] = [stops[0], stops.at(-1)];
    if (this.value > stops.at(-1)) this.setValue(stops.at(-1));
  }

  validate(text) {
    const [value, low, high, isInteger] = [Number(text), this.stops[0], this.stops.at(-1), this.step === 1];
    const isValid = text.trim() !== "" && value >= low && value <= high && (!isInteger || Number.isInteger(value));
    return isValid ? null : `${this.label} must be ${isInteger ? "an integer" : "a number"} from ${low} to ${high}`;
  }

  setValue(value) {
    this.box.value = this.slider.ariaValueText = this.value = Number(value);
    this.slider.value = this.stops.findLastIndex((stop) => stop <= this.value);
  }
}
