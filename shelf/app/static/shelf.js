// The shelf: the servers, what went wrong with them, and signing in.

import { $, announce, counted, el, fill, number, redraw, setText } from "./dom.js";
import { showLists } from "./lists.js";
import { badge, hue, serverCommand } from "./servers.js";

const states = new Map();
const unfolded = new Set(); // the servers whose whole reason is in view
const signingIn = new Set(); // those whose sign-in page this tab has asked for, and has yet to open

export function showShelf(shelf, toys) {
  const toysNote = "The toy servers. The durable jar is a temporary one, gone when the app stops.";
  setText($("#source"), toys ? toysNote : `From ${shelf.source ?? "the command line"}.`);
  showCounts(shelf);
  showServers(shelf);
  redraw($("#warnings"), [shelf.set_aside, shelf.warnings], warningGroups);
  showLists(shelf);
}

/** In the heading, since what went wrong may be scrolled out of view. */
function showCounts({ servers, set_aside, warnings }) {
  const failed = servers.filter(({ state }) => state === "failed").length;
  const cautions = set_aside.length + warnings.length;
  const wrong = [failed && `${failed} failed`, cautions && counted(cautions, "warning")].filter(Boolean);
  fill($("#server-count"), number(servers.length), wrong.map((text) => [" · ", el("span.problem", text)]));
}

function showServers({ servers, search_tokens }) {
  const total = servers.reduce((sum, server) => sum + server.tokens, 0);
  redraw($("#servers"), servers, () => servers.map((server) => serverRow(server, total)));
  const searching = search_tokens ? ` Search mode starts with ~${search_tokens}.` : "";
  setText($("#cost"), total ? `Definitions cost ~${counted(total, "token")}, by estimate.${searching}` : "");
  for (const { id, name, state, sign_in } of servers) {
    if (states.has(id) && states.get(id) !== state) announce(`${name}: ${state}`);
    states.set(id, state);
    if (sign_in?.page && signingIn.delete(id)) open(sign_in.page, "_blank", "noreferrer");
    if (sign_in?.problem) signingIn.delete(id);
  }
}

function serverRow(server, total) {
  const { id, name, state, reason, tools, tokens, sign_in } = server;
  const cost = `${counted(tools, "tool")} · ~${counted(tokens, "token")}`;
  const share = el("span");
  share.style.width = `${(100 * tokens) / total}%`;
  return el(
    `li.server.${hue(id)}`,
    { data: { state } },
    el("div.line", el("strong", name), el("span.actions", actions(server)), el("span.state", state)),
    state === "up" && el("div.line.cost", cost, el("span.bar", share)),
    sign_in?.page && el("p.sign-in", el("a", { href: sign_in.page, target: "_blank", rel: "noreferrer" }, "Open the sign-in page")),
    sign_in?.problem && el("p.sign-in.problem", sign_in.problem),
    state === "up" && sign_in?.is_needed && el("p.sign-in", "It refused a call for want of a sign-in."),
    reason && !sign_in?.is_under_way && why(server),
  );
}

/** Folded to its first line and the likeliest cause, since a stack trace would fill the screen. */
function why({ id, state, reason, advice }) {
  const [first, ...rest] = reason.split("\n");
  if (state !== "failed" && !rest.length) return el("p.reason", first);
  const cause = rest.find((line) => /error|exception|fatal/i.test(line)) ?? rest.at(-1);
  const ontoggle = ({ target }) => (target.open ? unfolded.add(id) : unfolded.delete(id));
  return el(
    "details.reason",
    { open: unfolded.has(id), ontoggle },
    el("summary", { data: { key: `why ${id}` } }, first, cause && el("span.cause", cause.replace(/^Its last words: /, ""))),
    rest.length > 0 && el("pre", rest.join("\n")),
    advice && el("p.advice", advice),
  );
}

function actions({ id, name, state, sign_in }) {
  const button = (label, what) => {
    const onclick = async () => {
      signingIn.delete(id);
      await serverCommand({ ...what, server: id });
      if (what.do === "sign in") signingIn.add(id); // until now, a problem could be the last attempt's
    };
    return el("button", { onclick, ariaLabel: `${label}: ${name}`, data: { key: `${label} ${id}` } }, label);
  };
  if (sign_in?.is_under_way) return button("Cancel", { do: "cancel sign-in" });
  return [
    sign_in?.is_needed && button("Sign in", { do: "sign in" }),
    sign_in?.is_signed_in && button("Sign out", { do: "sign out" }),
    state === "failed" && !sign_in?.is_needed && button("Retry", { do: "control server", to: "start" }),
  ];
}

function warningGroups([setAside, warnings]) {
  const group = (title, rows) =>
    rows.length > 0 && el("details.warnings", { open: rows.length <= 3 }, el("summary", { data: { key: title } }, title), el("ul", rows));
  return [
    group(
      `${counted(setAside.length, "tool")} set aside`,
      setAside.map(({ server, name, reason }) => el("li", badge(server), " ", el("code", name), `: ${reason}.`)),
    ),
    group(counted(warnings.length, "warning"), warnings.map((warning) => el("li", warning))),
  ];
}
