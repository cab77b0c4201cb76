// A tool, resource or prompt, opened: who offers it, who takes which parameter, and a form to use it.

import { clearArguments, restoreArguments, showArguments, showProblem, typedArguments } from "./arguments.js";
import { command, request } from "./channel.js";
import { moveCard, restoreCard } from "./chat.js";
import { $, el, redraw, table, toast } from "./dom.js";
import { goToMessageBox } from "./nav.js";
import { badge, serverName } from "./servers.js";

const WORDS = {
  tools: { heading: "Call it by hand", verb: "Call" },
  resources: { heading: "Read it", verb: "Read", offered: "You can read it, and the model can ask to." },
  prompts: { heading: "Fill it in", verb: "Fill in", offered: "A prompt is yours to send. The model can't ask for it." },
};
const WHY_UNAVAILABLE = {
  hidden: "The model never sees it, and the host refuses it by hand too.",
  shadowed: "The model can't reach it: a later server's tool took its name.",
  down: "It is out of reach while its server is down.",
};
const FOR_APP = "Its server keeps it for its own app, so the model never sees it. You can call it.";
const dialog = $("#tool");
const result = $("#hand-result");
let entry;
let underWay = null; // "call" or "attach", from the press until its card has a result

export async function openEntry(kind, id) {
  try {
    entry = await request({ do: "describe", of: kind, tool: id });
  } catch (error) {
    return toast(error.message);
  }
  $("#tool-name").textContent = entry.name;
  $("#hand-title").textContent = WORDS[kind].heading;
  $("#hand-call").textContent = WORDS[kind].verb;
  $("#hand-attach").hidden = kind === "tools";
  $("#hand-problem").textContent = "";
  clearArguments();
  showEntry(entry.on.length === 1 ? entry.on[0].server : "");
  dialog.showModal();
  for (const part of [$("#tool .halves"), ...$("#tool .halves").children]) part.scrollTop = 0;
}

/** After a reload, with what the app has kept of its form. */
export async function reopenEntry({ kind, id, server, typed, is_whole, card }) {
  if (dialog.open) return; // only the connection was lost
  await openEntry(kind, id);
  if (!dialog.open || entry.id !== id) return;
  showEntry(server);
  restoreArguments(typed);
  if (card) moveCard(card, result);
  if (result.firstChild) setUnderWay("call"); // until the card is seen to have a result
  if (!is_whole) $("#hand-problem").textContent = "Text that held a secret or a control code was not kept. Enter it again.";
}

/** Keeps the open entry true to the shelf. What has been entered is kept. */
export async function refreshTool() {
  if (!dialog.open) return;
  const fresh = await request({ do: "describe", of: entry.kind, tool: entry.id }).catch(() => null);
  if (!dialog.open || fresh?.id !== entry.id || fresh.kind !== entry.kind) return;
  entry = fresh;
  showEntry($("#hand-server").value);
}

/** The chosen server stays chosen even if it has dropped the entry, so a call never goes to a twin instead. */
function showEntry(chosen) {
  redraw($("#tool-about"), entry, about);
  const servers = [...new Set([...entry.on.map(({ server }) => server), chosen])].filter(Boolean);
  const option = (value) => el("option", { value }, value ? serverName(value) : "not chosen");
  redraw($("#hand-server"), servers.length > 1 || !chosen ? ["", ...servers] : servers, (ids) => ids.map(option));
  $("#hand-server").value = chosen;
  showArguments(target(), (entry.on.find(({ server }) => server === chosen) ?? entry).fields);
}

const target = () => ({ of: entry.kind, tool: entry.id, server: $("#hand-server").value });

function about({ kind, on, fields, schemas, metadata }) {
  const reach = ({ state, seen_as, is_for_app }) => {
    if (seen_as) return ["The model sees ", el("code", seen_as)];
    return is_for_app ? FOR_APP : (WHY_UNAVAILABLE[state] ?? WORDS[kind].offered);
  };
  const offer = (each) =>
    el("li", badge(each.server, each.state), el("p.seen", reach(each)), el("p.description", each.description));
  const cell = (taken) =>
    taken ? [el("span.shape", taken.shape), el("small", taken.required ? " required" : " optional")] : el("small", "not taken");
  const row = ({ id, name }) => {
    const taken = on.map((offer) => offer.fields.find((field) => field.id === id));
    const typesDiffer = new Set(taken.filter(Boolean).map(({ shape }) => shape)).size > 1;
    return [[el("code", name), typesDiffer && el("small.differ", " types differ")], ...taken.map(cell)];
  };
  const folded = (title, text) => text && el("details", el("summary", { data: { key: title } }, title), el("pre", text));
  return [
    el("h3", "Offered by"),
    el("ul.offers", on.map(offer)),
    fields.length > 0 && [el("h3", "Parameters"), table(["Name", ...on.map(({ server }) => badge(server))], fields.map(row))],
    folded("Input schema, by server", schemas),
    folded("Metadata, by server", metadata),
  ];
}

function setUnderWay(what) {
  underWay = what;
  for (const button of [$("#hand-call"), $("#hand-attach")]) button.ariaDisabled = what && "true"; // it keeps the focus
}

$("#hand-call").onclick = $("#hand-attach").onclick = async (event) => {
  if (underWay) return;
  setUnderWay(event.target === $("#hand-attach") ? "attach" : "call");
  restoreCard();
  $("#hand-problem").textContent = "";
  try {
    const card = await request({ do: underWay, ...target(), typed: typedArguments() });
    if (underWay) moveCard(card, result);
  } catch (error) {
    setUnderWay(null);
    showProblem(error);
  }
};

new MutationObserver(() => {
  const state = result.firstChild?.dataset.state;
  if (!underWay || !["done", "failed", "refused", "stopped"].includes(state)) return;
  const isAttached = underWay === "attach" && state === "done";
  setUnderWay(null);
  if (isAttached) dialog.close("attached");
}).observe(result, { childList: true, subtree: true, attributeFilter: ["data-state"] });

// The card grows when a result, an image or a question arrives.
new ResizeObserver(() => result.firstChild && result.scrollIntoView({ block: "nearest" })).observe(result);

$("#hand-server").onchange = () => showEntry($("#hand-server").value);
$("#close-tool").onclick = () => dialog.close();

dialog.onclose = () => {
  command({ do: "close form" });
  restoreCard();
  setUnderWay(null);
  if (dialog.returnValue === "attached") goToMessageBox();
  else $(`#tools [data-key="${entry.id}"]`)?.focus(); // the list may have been drawn again meanwhile
  dialog.returnValue = "";
};
