// How each kind of entry in the conversation is drawn.

import { command, request } from "./channel.js";
import { counted, duration, el, number, table } from "./dom.js";
import { formField, typedInto } from "./form.js";
import { badge, hue } from "./servers.js";

const OUTCOMES = {
  pending: "not sent yet",
  held: "Waiting for approval",
  running: "running",
  failed: "error",
  refused: "not run",
  stopped: "stopped",
  lost: "outcome unknown",
};
const VERDICTS = {
  once: "You allowed it once.",
  always: "You chose “Always allow”.",
  no: "You denied it.",
  answered: "You answered.",
  declined: "It was declined.",
  cancelled: "It was cancelled.",
  withdrawn: "It ended before you answered.",
};

export const CARDS = {
  asked: ({ text, attached }) => [
    attached.map((title) => el("p.attachment", `Attached: ${title}`)),
    text.trim() && el("p", el("span.unseen", "You: "), text),
  ],
  said: ({ agent }) => el("span.who", agent === "main" ? "Model" : `Sub-agent ${agent}`),
  note: ({ text }) => el("p", text),
  error: ({ text }) => el("p", text),
  divider: ({ title, text }) => el("p", el("strong", title), ` ${text}`),
  call,
  approval,
  question,
  budget,
};

/** Drawn apart from the rest of an entry, since its text, approvals or sub-agents come between the two. */
export const FOOTERS = {
  said: ({ state }) => state === "dropped" && el("small", "This reply was cut off, so the model won't see it, and its tokens are not counted."),
  call: ({ log, progress, result, for_person }) => [
    log.length > 0 && row("server log", el("pre.log", log.join("\n"))),
    progress && row("progress", progressBar(progress)),
    result && row("result", blocks(result)),
    for_person && row("for you only", blocks(for_person)),
  ],
};

const row = (label, content) => el("div.row", el("span.label", label), content);

function call({ id, state, name, server, owner, by_hand, arguments: given, seconds }) {
  const outcome = [OUTCOMES[state], seconds && duration(seconds)].filter(Boolean).join(" · ");
  const canStop = by_hand && (state === "pending" || state === "running");
  const onclick = () => command({ do: "stop call", card: id });
  return [
    el(
      "div.title",
      owner && el(`span.badge.offered.${hue(server)}`, owner),
      el("code", name),
      by_hand && el("small", "by hand"),
      el("span.outcome", outcome),
      canStop && el("button.danger", { onclick, data: { key: "stop" } }, "Stop"),
    ),
    row("arguments", el("pre.arguments", given)),
  ];
}

function progressBar({ done, total, message }) {
  const amount = number(done ?? 0) + (total ? ` of ${number(total)}` : "");
  const bar = el("progress", { ariaLabel: "Progress", ...(total > 0 && { max: total, value: done }) });
  return el("div.progress", bar, el("small", [amount, message].filter(Boolean).join(", ")));
}

function blocks({ text, images }) {
  const pictures = images.map(({ src }) => el("img", { src, alt: "An image that the server returned" }));
  const isShort = text.length <= 60 && !images.length;
  return el("div", el(isShort ? "pre.result.short" : "pre.result", text), pictures);
}

/** An approval with no controls: it waits its turn, has been decided, or is in a replay. */
function verdict({ state, reason, is_allowed, decision }) {
  if (state === "always" && is_allowed) return "You allowed it from now on, until the tool or its server changes.";
  if (state !== "open") return VERDICTS[state];
  if (decision) return is_allowed ? `Allowed, because ${decision}.` : "It was not allowed.";
  return `It needs approval, because ${reason}.`;
}

function approval(entry) {
  const { id, state, key, reason, pieces, changes, can_remember } = entry;
  if (state !== "waiting") return el("p.verdict", verdict(entry));
  const choice = (spec, label, answer) => el(spec, { onclick: () => command({ do: "answer", entry: id, with: answer }) }, label);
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
  const draft = `answer ${sessionStorage.getItem("tab")} ${id}`; // kept for a reload
  if (state !== "waiting") {
    sessionStorage.removeItem(draft);
    return el("p.verdict", `The server asked: “${message}” ${VERDICTS[state] ?? ""}`);
  }
  const oninput = (event) => sessionStorage.setItem(draft, JSON.stringify(typedInto(event.currentTarget)));
  const kept = JSON.parse(sessionStorage.getItem(draft)) ?? {};
  const controls = fields.map((field) => formField(field, kept));
  const problem = el("p.problem", { role: "alert" });
  const showProblem = (error) => {
    problem.textContent = error.message;
    problem.nextSibling.scrollIntoView({ block: "nearest" }); // the buttons, which it has pushed down
  };
  const answer = (typed) => request({ do: "answer", entry: id, with: typed }).catch(showProblem);
  const choice = (spec, label, read) => el(spec, { type: "button", onclick: () => answer(read()) }, label);
  const choices = [
    choice("button.primary", "Answer", () => typedInto(problem.parentNode)),
    choice("button", "Decline", () => null),
    choice("button", "Cancel", () => "cancel"),
  ];
  return [
    el("h3", "The server ", badge(server), " asks"),
    el("p", message),
    el("form", { oninput }, controls, problem, el("div.choices", choices)),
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
