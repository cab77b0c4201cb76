// How each kind of entry in the conversation is drawn.

import { command, request } from "./channel.js";
import { counted, duration, el, number, table } from "./dom.js";
import { formFields, typedInto } from "./form.js";
import { badge } from "./servers.js";

const OUTCOMES = { running: "running", done: "", failed: "error", refused: "not run" };
const VERDICTS = {
  once: "You allowed it once.",
  always: "You allowed it from now on, until the tool or its server changes.",
  no: "You denied it.",
  answered: "You answered.",
  declined: "You declined.",
  cancelled: "You cancelled.",
  withdrawn: "It ended before you answered.",
};

export const CARDS = {
  asked: ({ text }) => el("p", el("span.unseen", "You: "), text),
  said: ({ agent, text }) => [el("span.who", agent === "main" ? "Model" : `Sub-agent ${agent}`), el("p", text)],
  note: ({ text }) => el("p", text),
  error: ({ text }) => el("p", text),
  divider: ({ text }) => el("p", el("strong", "New conversation."), ` ${text}`),
  call,
  approval,
  question,
  budget,
};

function call({ state, name, server, by_hand, arguments: given, seconds }) {
  const outcome = [OUTCOMES[state], seconds && duration(seconds)].filter(Boolean).join(" · ");
  return [
    el("div.title", badge(server), el("code", name), by_hand && el("small", "by hand"), el("span.outcome", outcome)),
    el("div.row", el("span.label", "arguments"), el("pre.arguments", given)),
  ];
}

/** Drawn apart from the rest of a call, since approvals and sub-agents come between the two. */
export function result({ result, images }) {
  if (result === undefined) return [];
  const pictures = images.map((src) => el("img", { src, alt: "An image that the tool returned" }));
  return el("div.row", el("span.label", "result"), el("div", el(result.length > 60 ? "pre.result" : "pre.result.short", result), pictures));
}

function approval({ id, state, key, reason, pieces, changes, can_remember }) {
  if (state !== "waiting") return el("p.verdict", VERDICTS[state]);
  const choice = (spec, label, answer) => {
    // The second click of a double click would land on the next approval, unread.
    const onclick = (event) => event.detail <= 1 && command({ do: "answer", entry: id, with: answer });
    return el(spec, { onclick }, label);
  };
  const changed = (line) => el(`span.${line.startsWith("-") ? "removed" : "added"}`, `${line}\n`);
  return [
    el("h3", "Allow ", el("code", key), "?"),
    el("p", `The host is asking because ${reason}.`),
    changes && [el("h4", "What changed since you allowed it"), el("pre.changes", changes.split("\n").map(changed))],
    el("h4", "The exact arguments"),
    el("pre.exact", pieces.map(({ kind, text }) => (kind === "secret" ? el("mark", text) : text))),
    pieces.some(({ kind }) => kind === "secret") &&
      el("p.problem", "These arguments hold a secret. The server would get its real value in place of the mark."),
    el(
      "div.choices",
      choice("button.primary", "Allow once", "once"),
      can_remember && choice("button", "Always allow", "always"),
      choice("button.danger", "Deny", "no"),
    ),
    can_remember && el("small", "“Always” covers this tool with any arguments, until it or its server changes."),
  ];
}

function question({ id, state, server, message, fields }) {
  if (state !== "waiting") return el("p.verdict", `“${message}” ${VERDICTS[state]}`);
  const problem = el("p.problem", { role: "alert" });
  const answer = (typed) =>
    request({ do: "answer", entry: id, with: typed }).catch((error) => (problem.textContent = error.message));
  const onsubmit = (event) => {
    event.preventDefault();
    answer(typedInto(event.target));
  };
  const decline = el("button", { type: "button", onclick: () => answer(null) }, "Decline");
  const cancel = el("button", { type: "button", onclick: () => answer("cancel") }, "Cancel");
  return [
    el("h3", "The server ", badge(server), " asks"),
    el("p", message),
    el("form", { onsubmit }, formFields(fields), problem, el("div.choices", el("button.primary", "Answer"), decline, cancel)),
  ];
}

function budget({ rows, used, limits, estimated, problem }) {
  const { turns = 0, calls = 0, tokens = 0, seconds } = used;
  const spent = [counted(turns, "turn"), counted(calls, "call"), (estimated ? "~" : "") + counted(tokens, "token")];
  const cells = (row) => [
    ...[row.turns, row.calls, row.tokens].map((value) => (value === null ? "none" : number(value))),
    row.seconds === null ? "none" : `${row.seconds.toFixed(2)} s`,
  ];
  return [
    problem && el("p.problem", problem),
    el(
      "details",
      { open: Boolean(problem) || rows.length > 1 },
      el("summary", `Budget: ${[...spent, duration(seconds)].join(" · ")}`),
      table(
        ["Agent", "Turns", "Calls", estimated ? "Tokens (estimate)" : "Tokens", "Time"],
        [...rows.map((row) => [row.agent, ...cells(row)]), ["limit", ...cells(limits)]],
      ),
    ),
  ];
}
