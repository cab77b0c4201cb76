// The wire. A request can run to megabytes, so a turn is fetched only when it is opened.

import { request } from "./channel.js";
import { $, counted, el, fill, redraw } from "./dom.js";
import { badge } from "./servers.js";

const MAX_COLOURED_CHARS = 200_000;
const rows = new Map();

export function showTurns(entries, oldest, isFirst) {
  for (const [id, row] of rows) {
    if (isFirst || oldest === null || id < oldest) {
      row.remove();
      rows.delete(id);
    }
  }
  for (const entry of entries) {
    if (entry.kind === "asked") add(entry.id, el("h3", entry.text));
    if (entry.kind === "divider") add(entry.id, el("p.aside", `New conversation. ${entry.text}`));
    if (entry.kind === "turn") showTurn(entry);
  }
}

function add(id, row) {
  rows.set(id, row);
  $("#turns").append(row);
}

function showTurn({ id, number, agent, tools, messages, calls }) {
  if (!rows.has(id)) add(id, el("details.turn", { ontoggle: () => load(id) }, el("summary"), el("div")));
  const title = number ? `Turn ${number}${agent === "main" ? "" : `, sub-agent ${agent}`}` : "By hand";
  const facts = number ? [counted(tools, "tool"), counted(messages, "message"), counted(calls, "call")] : [];
  fill(rows.get(id).firstChild, el("strong", title), el("small", facts.join(" · ")));
  load(id);
}

async function load(id) {
  const row = rows.get(id);
  if (!row?.open) return;
  try {
    redraw(row.lastChild, await request({ do: "wire", turn: id }), turn);
  } catch (error) {
    fill(row.lastChild, el("p.aside", error.message));
  }
}

function turn({ request, calls }) {
  return [
    request && [el("h4", "To the model: POST /v1/messages"), json("request", request)],
    calls.map(call),
    !calls.length && el("p.aside", "No call followed."),
  ];
}

function call({ name, server, request, result, instead }, place) {
  const part = (title, body) => el("div", el("h4", title), body);
  const parts = [
    request && part(instead ? "The MCP call, which got no result" : "To the server", json("sent", request, place)),
    result && part("From the server", json("got", result, place)),
    instead && part(request ? "The host answered" : "No MCP call: the host answered", el("pre", instead)),
  ];
  return el("div.exchange", el("div.title", badge(server), el("code", name)), el("div.pair", parts));
}

function json(kind, text, place = 0) {
  const pieces = text.length > MAX_COLOURED_CHARS ? [text] : text.split(/(?<=^ *)("(?:[^"\\\n]|\\.)*")(?=:)/m);
  const coloured = pieces.map((piece, n) => (n % 2 ? el("span.key", piece) : piece));
  return el(`pre.${kind}`, { tabIndex: 0, data: { key: kind + place } }, coloured);
}
