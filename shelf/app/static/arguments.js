// The arguments of a call by hand: as fields, with the JSON that they make, or as JSON alone.

import { request } from "./channel.js";
import { $, fill, setText } from "./dom.js";
import { formField, typedInto } from "./form.js";
import { suggestions } from "./suggestions.js";

const editor = $("#hand-json");
const entered = new Map(); // by field id. It outlasts a change of server, whose fields may differ
let target; // what is called, and on which server
let fields = [];
let previewed; // resolves to the JSON that the fields make, or to nothing if they make none

const isJson = () => !editor.hidden;
export const typedArguments = () => (isJson() ? editor.value : typedInto($("#hand")));

export function clearArguments() {
  entered.clear();
  target = null;
  showMode(false);
}

export function showArguments(newTarget, newFields) {
  if (JSON.stringify([newTarget, newFields]) !== JSON.stringify([target, fields])) {
    [target, fields] = [newTarget, newFields];
    drawFields(Object.fromEntries(fields.map((field) => [field.id, carryOver(field).value])));
  }
  preview();
}

/** What was entered for a field, as that field's value, and the part of it that the field has no room for. */
function carryOver({ id, choices, control }) {
  const { texts = [], isList } = entered.get(id) ?? {};
  if (isList && control !== "several") return { value: "", lost: texts };
  if (!choices.length) return { value: texts[0] ?? "", lost: [] };
  const ids = texts.map((text) => choices.find((choice) => choice.text === text)?.id);
  return { value: ids.filter(Boolean).join(" "), lost: texts.filter((_, n) => !ids[n]) };
}

/** `typed` is what `typedArguments` gave. */
export function restoreArguments(typed) {
  if (typeof typed === "string") {
    editor.value = typed;
  } else {
    entered.clear();
    drawFields(typed);
    fields.forEach(remember);
  }
  showMode(typeof typed === "string");
  preview();
}

function drawFields(typed) {
  const draw = (field) => [formField(field, typed), field.can_suggest && suggestions(field, target)];
  fill($("#hand-fields"), fields.map(draw));
}

function remember({ id, name, choices, control }) {
  const values = new FormData($("#hand")).getAll(id).filter(Boolean);
  const texts = values.map((value) => choices.find((choice) => choice.id === value)?.text ?? value);
  entered.set(id, { name, texts, isList: control === "several" });
}

function keepForReload() {
  request({ do: "keep form", ...target, typed: typedArguments() }).catch(() => {}); // Call would say what is wrong
}

editor.oninput = keepForReload;
$("#hand-fields").oninput = ({ target: input }) => {
  remember(fields.find((field) => field.id === input.name));
  preview();
};

function preview() {
  keepForReload();
  const left = [...entered].flatMap(([id, { name, texts }]) => {
    const field = fields.find((field) => field.id === id);
    const lost = field ? carryOver(field).lost : texts;
    return lost.length ? [field ? `${name} = ${lost.join(", ")}` : name] : [];
  });
  setText($("#hand-left"), left.length ? `This server's form has no place for ${left.join("; ")}, so that is not sent.` : "");

  const asked = request({ do: "preview", ...target, typed: typedInto($("#hand")) }).then((json) => ({ json }), (error) => ({ error }));
  const mine = (previewed = asked.then(({ json, error }) => {
    if (mine !== previewed) return previewed;
    setText($("#hand-preview"), json ?? `Nothing yet: ${error.message}`);
    $("#hand-secret").hidden = !json?.includes($("#hand-secret code").textContent);
    return json;
  }));
}

function showMode(asJson) {
  editor.hidden = !asJson;
  for (const id of ["#hand-fields", "#hand-left", "#hand-preview"]) $(id).hidden = asJson;
  $("#hand-mode").textContent = asJson ? "Back to the fields" : "Edit as JSON";
}

// The two modes never disagree: if the fields can't hold what the JSON says, it stays in view.
$("#hand-mode").onclick = async () => {
  const wasJson = isJson();
  const json = (await previewed) ?? "{}";
  $("#hand-problem").textContent = "";
  if (!wasJson) {
    restoreArguments(json);
    editor.focus();
  } else if (editor.value === json) {
    showMode(false); // the fields still have what the JSON lacks, such as the secret behind a mask
    keepForReload();
  } else {
    const text = editor.value;
    const typed = await request({ do: "as fields", ...target, typed: text }).catch(showProblem);
    if (typed && editor.value === text) restoreArguments(typed);
  }
};

export function showProblem(error) {
  $("#hand-problem").textContent = error.message;
  $("#hand-problem").scrollIntoView({ block: "nearest" });
}
