// The conversation. Each entry keeps its element for life, so an update never disturbs a form beside it.

import { CARDS, result } from "./cards.js";
import { command } from "./channel.js";
import { $, announce, el, redraw, setText } from "./dom.js";
import { submitOnEnter } from "./form.js";
import { hue, serverName } from "./servers.js";

const cards = new Map();
const scroller = $("#scroller");
let loan = null; // the card of a call by hand, while the tool's dialog shows it
let lastAnswer = "";
let following = true;

export function showEntries(entries, oldest, isFirst) {
  for (const [id, card] of cards) {
    if (isFirst || oldest === null || id < oldest) {
      card.node.remove();
      cards.delete(id);
    }
  }
  for (const entry of entries.filter(({ kind }) => kind in CARDS)) {
    show(entry);
    if (!isFirst) speak(entry);
  }
  $("#welcome").hidden = cards.size > 0;
  const waiting = $("#entries [data-state=waiting]");
  document.body.classList.toggle("waiting", Boolean(waiting));
  if (following) scroller.scrollTop = scroller.scrollHeight;
  if (entries.some(({ state }) => state === "waiting")) waiting?.scrollIntoView({ block: "nearest" });
  lend();
}

function show(entry) {
  if (!cards.has(entry.id)) {
    const [head, inside, foot] = [el("div.head"), el("div.inside"), el("div.foot")];
    const node = el("div", head, inside, foot);
    cards.set(entry.id, { node, head, inside, foot });
    (cards.get(entry.parent)?.inside ?? $("#entries")).append(node);
  }
  const { node, head, foot } = cards.get(entry.id);
  const hadFocus = head.contains(document.activeElement);
  node.className = `entry ${entry.kind} ${entry.kind === "call" ? hue(entry.server) : ""}`;
  node.dataset.state = entry.state ?? "";
  redraw(head, entry, CARDS[entry.kind]);
  if (entry.kind === "call") redraw(foot, entry, result);
  if (hadFocus && !head.contains(document.activeElement)) {
    node.tabIndex = -1; // focus stays in place, and on nothing that a second Enter could approve
    node.focus({ preventScroll: true });
  }
}

/** A screen reader gets each answer once it is whole, and not word by word. */
function speak(entry) {
  const { kind, state, text } = entry;
  if (kind === "asked") lastAnswer = "";
  else if (kind === "said") lastAnswer = text;
  else if (kind === "budget") announce(`${lastAnswer} ${entry.problem ?? ""}`);
  else if (kind === "divider") announce(`New conversation. ${text}`);
  else if (kind === "note" || kind === "error") announce(text);
  else if (kind === "approval" && state === "waiting") announce(`${entry.key} needs your approval.`);
  else if (kind === "question" && state === "waiting") announce(`${serverName(entry.server)} asks: ${entry.message}`);
}

export function borrow(id, place) {
  giveBack();
  loan = { id, place };
  lend();
}

function lend() {
  const node = cards.get(loan?.id)?.node;
  if (!node || loan.marker) return;
  loan.marker = document.createComment("");
  node.replaceWith(loan.marker);
  loan.place.append(node);
}

export function giveBack() {
  loan?.marker?.replaceWith(cards.get(loan.id)?.node ?? "");
  loan = null;
}

export function showActivity({ activity, can_stop }) {
  setText($("#activity"), document.body.classList.contains("waiting") ? "Waiting for you" : (activity ?? ""));
  for (const [stop, next] of [[$("#stop"), $("#message")], [$("#hand-stop"), $("#hand .primary")]]) {
    if (!can_stop && document.activeElement === stop) next.focus();
    stop.hidden = !can_stop;
  }
}

export function ask(text) {
  following = true;
  return command({ do: "ask", text });
}

$("#composer").onsubmit = async (event) => {
  event.preventDefault();
  const text = $("#message").value;
  if (text.trim() && (await ask(text)) && $("#message").value === text) $("#message").value = "";
};
$("#message").onkeydown = submitOnEnter;
$("#stop").onclick = () => command({ do: "stop" });
$("#clear").onclick = () => command({ do: "clear" });

scroller.onscroll = () => (following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60);
new ResizeObserver(() => following && (scroller.scrollTop = scroller.scrollHeight)).observe(scroller);
