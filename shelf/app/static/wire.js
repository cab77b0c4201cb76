// The wire. A request can run to megabytes, so a turn is fetched only when it is opened.

import { request } from "./channel.js";
import { $, counted, el, fill, redraw } from "./dom.js";
import { badge } from "./servers.js";

const MAX_COLOURED_CHARS = 200_000;
const MAX_SHOWN_CHARS = 4_000_000;
const rows = new Map();

export function showTurns(entries, oldest, is_snapshot) {
  for (const [id, row] of rows) {
    if (is_snapshot || id < oldest) {
      row.remove();
      rows.delete(id);
    }
  }
  for (const entry of entries) {
    if (entry.kind === "asked") add(entry.id, el("h3", entry.text || entry.attached.join(", ")));
    if (entry.kind === "divider") add(entry.id, el("p.aside", `${entry.title} ${entry.text}`));
    if (entry.kind === "turn") showTurn(entry);
  }
}

function add(id, row) {
  rows.set(id, row);
  $("#turns").append(row);
}

function showTurn({ id, number, agent, tools, in_view, messages, calls, has_failed }) {
  if (!rows.has(id)) add(id, el("details.turn", { ontoggle: () => load(id) }, el("summary"), el("div")));
  const title = number ? `Turn ${number}${agent === "main" ? "" : `, sub-agent ${agent}`}` : agent === "you" ? "By hand" : "Taken up again";
  const offered = () => (in_view ? `${in_view} of ${counted(tools, "tool")} in view` : counted(tools, "tool"));
  const facts = number ? [offered(), counted(messages, "message"), counted(calls, "call")] : [];
  fill(rows.get(id).firstChild, el("strong", title), el("small", facts.join(" · ")), has_failed && el("small.problem", "failed"));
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

function turn({ request, in_view, outcomes, calls }) {
  const outcome = ({ reply, error }, place) =>
    reply ? [el("h4", "From the model"), json("reply", reply, place)] : [el("h4", "No reply"), el("pre.failure", error)];
  return [
    in_view && el("p.in-view", "In view: ", in_view.map((name, n) => [n > 0 && ", ", el("code", name)]), ". The rest are deferred."),
    request && [el("h4", "To the model: POST /v1/messages"), json("request", request)],
    outcomes.map(outcome),
    calls.map(call),
  ];
}

function call({ name, server, messages, left_out, instead }, place) {
  const part = (side, title, body) => el(`div.${side}`, el("h4", title), body);
  const message = ({ sender, text }, n) =>
    sender === "host"
      ? part("to", `${n + 1}. To the server`, json("sent", text, `${place} ${n}`))
      : part("from", `${n + 1}. From the server`, json("got", text, `${place} ${n}`));
  return el(
    "div.exchange",
    el("div.title", server && badge(server), el("code", name)),
    messages.map(message),
    left_out > 0 && el("p.aside", `Not shown: ${counted(left_out, "more notification")}.`),
    instead && part("to", messages.length ? "The host answered" : "No MCP message: the host answered", el("pre", instead)),
  );
}

function json(kind, whole, place = 0) {
  const more = whole.length - MAX_SHOWN_CHARS;
  const text = more > 0 ? `${whole.slice(0, MAX_SHOWN_CHARS)}\n[${counted(more, "more character")} not shown.]` : whole;
  const pieces = text.length > MAX_COLOURED_CHARS ? [text] : text.split(/(?<=^ *)("(?:[^"\\\n]|\\.)*")(?=:)/m);
  const coloured = pieces.map((piece, n) => (n % 2 ? el("span.key", piece) : piece));
  return el(`pre.${kind}`, { tabIndex: 0, data: { key: kind + place } }, coloured);
}
