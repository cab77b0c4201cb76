// The shelf: the servers, what went wrong with them, and the merged list of tools.

import { $, announce, counted, el, number, redraw, setText } from "./dom.js";
import { badge, hue, serverName } from "./servers.js";
import { openTool } from "./tool.js";

const PAGE = 40; // only this many rows are drawn, so a long list filters as fast as a short one
const states = new Map();
let tools = [];
let texts = [];
let limit = PAGE;

export function showShelf(shelf, toys) {
  const toysNote = "The toy servers. The durable jar is a temporary one, gone when the app stops.";
  setText($("#source"), toys ? toysNote : `From ${shelf.source ?? "the command line"}.`);
  showServers(shelf);
  redraw($("#troubles"), [shelf.set_aside, shelf.warnings], troubles);
  tools = shelf.tools;
  texts = tools.map(({ name, summary, on }) =>
    [name, summary, ...on.map(({ server }) => serverName(server))].join(" ").toLowerCase(),
  );
  showTools();
}

function showServers({ servers, search_tokens }) {
  const total = servers.reduce((sum, server) => sum + server.tokens, 0);
  redraw($("#servers"), servers, () => servers.map((server) => serverRow(server, total)));
  const searching = search_tokens ? ` Search mode starts with ~${search_tokens}.` : "";
  setText($("#cost"), total ? `Definitions cost ~${counted(total, "token")}, by estimate.${searching}` : "");
  for (const { id, name, state } of servers) {
    if (states.has(id) && states.get(id) !== state) announce(`${name}: ${state}`);
    states.set(id, state);
  }
}

function serverRow({ id, name, state, reason, advice, tools, tokens }, total) {
  const cost = `${counted(tools, "tool")} · ~${counted(tokens, "token")}`;
  const share = el("span");
  share.style.width = `${(100 * tokens) / total}%`;
  return el(
    `li.server.${hue(id)}`,
    { data: { state } },
    el("div.line", el("strong", name), el("span.state", state)),
    state === "up" && el("div.line.cost", cost, el("span.bar", share)),
    reason && el("p.reason", reason),
    advice && el("p.advice", advice),
  );
}

function troubles([setAside, warnings]) {
  const group = (title, rows) =>
    rows.length > 0 && el("details.trouble", { open: rows.length <= 3 }, el("summary", { data: { key: title } }, title), el("ul", rows));
  return [
    group(
      `${counted(setAside.length, "tool")} set aside`,
      setAside.map(({ server, name, reason }) => el("li", badge(server), " ", el("code", name), `: ${reason}.`)),
    ),
    group(counted(warnings.length, "warning"), warnings.map((warning) => el("li", warning))),
  ];
}

function showTools() {
  const words = $("#filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = [];
  // One more than fits is enough to know that there are more.
  for (let n = 0; n < texts.length && found.length <= limit; n++) {
    if (words.every((word) => texts[n].includes(word))) found.push(tools[n]);
  }
  const hasMore = found.length > limit;
  const shown = found.slice(0, limit);
  redraw($("#tools"), [shown, words.length > 0], () =>
    shown.length ? shown.map(toolRow) : el("li.aside", words.length ? "No tool matches." : "No tools yet."),
  );
  const matches = hasMore ? `more than ${number(limit)}` : number(shown.length);
  setText($("#tool-count"), words.length ? `${matches} of ${number(tools.length)}` : number(tools.length));
  $("#more").hidden = !hasMore;
}

function toolRow({ id, name, summary, on }) {
  const isShared = on.filter(({ state }) => state !== "hidden").length > 1;
  const badges = el("span.badges", on.map(({ server, state }) => badge(server, state)));
  const button = el(
    "button.tool",
    { onclick: () => openTool(id), data: { key: id }, ariaHasPopup: "dialog" },
    el("span.line", el("code", name), on.length === 1 ? badges : isShared && el("span.shared", "shared name")),
    on.length === 1 ? el("span.summary", summary) : badges,
  );
  return el("li", button);
}

$("#filter").oninput = () => {
  limit = PAGE;
  showTools();
};

$("#more").onclick = () => {
  const firstNew = limit;
  limit += 5 * PAGE;
  showTools();
  $("#tools").children[firstNew]?.firstChild.focus();
};
