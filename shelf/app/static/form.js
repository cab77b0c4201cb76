// The fields of a form that the app made from a schema. Values go back as typed; the app reads them.

import { el } from "./dom.js";

export function formFields(fields, typed = {}) {
  return fields.map((field) => {
    const input = control(field);
    Object.assign(input, { name: field.id, ariaRequired: String(field.required) });
    input.dataset.key = field.id;
    if (typed[field.id]) input.value = typed[field.id];
    const about = el("small", `${field.type}, ${field.required ? "required" : "optional"}`);
    const title = el("span", el("code", field.name), " ", about);
    return el("label.field", title, input, field.description && el("small", field.description));
  });
}

function control({ control, choices, default: standard }) {
  const options = choices.map(({ id, label }) => el("option", { value: id }, label));
  const placeholder = standard === null ? "" : `default: ${standard}`;
  if (control === "choice") return el("select", el("option", { value: "" }, placeholder || "not given"), options);
  if (control === "several") return el("select", { multiple: true }, options);
  if (control === "number") return el("input", { placeholder, autocomplete: "off" });
  if (control === "json") return el("textarea.json", { placeholder: placeholder || "JSON", rows: 2 });
  return el("textarea", { placeholder, rows: 1, onkeydown: submitOnEnter });
}

/** Enter submits, and Shift+Enter starts a new line. */
export function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}

export function typedInto(form) {
  const data = new FormData(form);
  return Object.fromEntries([...data.keys()].map((id) => [id, data.getAll(id).join(" ")]));
}
