// The fields of a form that the app made from a schema. Values go back as typed; the app reads them.

import { el } from "./dom.js";

/** `typed` is what `typedInto` gives: each field's text, or the ids of its chosen values. */
export function formField(field, typed) {
  const takes = field.choices.length ? field.type : (field.shape ?? field.type);
  const title = [el("code", field.name), " ", el("small", `${takes}, ${field.required ? "required" : "optional"}`)];
  const description = field.description && el("small", field.description);
  const value = typed[field.id] ?? "";
  if (field.control === "several") {
    return el("fieldset.field", el("legend", title), checkboxes(field, value.split(" ")), description);
  }
  const input = Object.assign(control(field), { name: field.id, value, ariaRequired: String(field.required) });
  input.dataset.key = field.id;
  return el("label.field", el("span", title), input, description);
}

function control({ control, choices, default: defaultText }) {
  const placeholder = defaultText === null ? "" : `default: ${defaultText || '""'}`;
  const option = ({ id, label }) => el("option", { value: id }, label || '""');
  if (control === "choice") return el("select", option({ id: "", label: placeholder || "not given" }), choices.map(option));
  if (control === "number") return el("input", { placeholder, autocomplete: "off" });
  if (control === "json") return el("textarea.json", { placeholder: placeholder || "JSON", rows: 2, spellcheck: false });
  return el("textarea", { placeholder, rows: 1 });
}

function checkboxes({ id: name, choices }, chosen) {
  const box = (id) => el("input", { type: "checkbox", name, value: id, checked: chosen.includes(id), data: { key: name + id } });
  return el("div.several", choices.map(({ id, label }) => el("label", box(id), label || '""')));
}

export function typedInto(form) {
  const data = new FormData(form);
  return Object.fromEntries([...data.keys()].map((id) => [id, data.getAll(id).join(" ")]));
}
