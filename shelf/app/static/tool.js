// One entry of the merged list, opened: who offers it, who takes which parameter, and a form to call it.

import { command, request } from "./channel.js";
import { borrow, giveBack } from "./chat.js";
import { $, el, fill, redraw, table, toast } from "./dom.js";
import { formFields, typedInto } from "./form.js";
import { badge, serverName } from "./servers.js";

const UNSEEN = {
  hidden: "The model never sees it, and the host refuses calls to it.",
  shadowed: "The model can't reach it: a later server's tool took its name.",
  down: "The model is not offered it while its server is down.",
};
const dialog = $("#tool");
let tool;

export async function openTool(id) {
  try {
    tool = await request({ do: "describe", tool: id });
  } catch (error) {
    return toast(error.message);
  }
  $("#tool-name").textContent = tool.name;
  $("#hand-problem").textContent = "";
  redraw($("#tool-about"), tool, about);
  const options = tool.on.map(({ server }) => el("option", { value: server }, serverName(server)));
  fill($("#hand-server"), tool.on.length > 1 && el("option", { value: "" }, "not chosen"), options);
  showFields({});
  dialog.showModal();
}

/** Keeps the open entry true to the shelf. What has been typed is left alone. */
export async function refreshTool() {
  if (!dialog.open) return;
  const fresh = await request({ do: "describe", tool: tool.id }).catch(() => null);
  if (fresh?.id === tool.id) redraw($("#tool-about"), fresh, about);
}

function about({ on, parameters, metadata }) {
  const offer = ({ server, state, seen_as, description }) =>
    el(
      "li",
      badge(server, state),
      el("p.seen", seen_as ? ["The model sees ", el("code", seen_as)] : UNSEEN[state]),
      el("p.description", description),
    );
  const cell = (taken) =>
    taken ? [taken.type, el("small", taken.required ? " required" : " optional")] : el("small", "not taken");
  const row = (parameter) => [
    [el("code", parameter.name), parameter.types_differ && el("small.differ", " types differ")],
    ...on.map(({ server }) => cell(parameter.on.find((taken) => taken.server === server))),
  ];
  return [
    el("h3", "Offered by"),
    el("ul.offers", on.map(offer)),
    el("h3", "Parameters"),
    parameters.length
      ? table(["Name", ...on.map(({ server }) => badge(server))], parameters.map(row))
      : el("p.aside", "It takes none."),
    metadata && el("details", el("summary", { data: { key: "metadata" } }, "Metadata, by server"), el("pre", metadata)),
  ];
}

function showFields(typed) {
  const chosen = tool.on.find(({ server }) => server === $("#hand-server").value);
  fill($("#hand-fields"), formFields((chosen ?? tool).fields, typed));
}

$("#hand-server").onchange = () => showFields(typedInto($("#hand")));
$("#hand-stop").onclick = () => command({ do: "stop" });
$("#close-tool").onclick = () => dialog.close();

$("#hand").onsubmit = async (event) => {
  event.preventDefault();
  $("#hand-problem").textContent = "";
  try {
    const typed = typedInto($("#hand"));
    const entry = await request({ do: "call", tool: tool.id, server: $("#hand-server").value, typed });
    if (dialog.open) borrow(entry, $("#hand-result"));
  } catch (error) {
    $("#hand-problem").textContent = error.message;
  }
};

dialog.onclose = () => {
  giveBack();
  $(`#tools [data-key="${tool.id}"]`)?.focus(); // the list may have been drawn again meanwhile
};
