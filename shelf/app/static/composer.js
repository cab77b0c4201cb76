// The message box, what is attached to it, and the line under it that says what is going on.

import { command } from "./channel.js";
import { $, el, redraw, setText } from "./dom.js";
import { follow } from "./scrolling.js";

const SHOWN_AFTER_SECONDS = 2;
const message = $("#message");
let quietSince = null; // when the request last moved on

export function showComposer({ activity, quiet_seconds, attached, can_resume }) {
  const isOurTurn = document.body.classList.contains("waiting");
  setText($("#activity"), isOurTurn ? "Waiting for you" : (activity ?? ""));
  quietSince = activity && !isOurTurn ? performance.now() - 1000 * quiet_seconds : null;
  showQuiet();
  redraw($("#attached"), attached, () => attached.map(attachment));
  $("#resume").hidden = !can_resume;
  if (!activity && document.activeElement === $("#stop")) message.focus();
  $("#stop").hidden = !activity;
}

function showQuiet() {
  const seconds = quietSince === null ? 0 : Math.floor((performance.now() - quietSince) / 1000);
  setText($("#quiet"), seconds < SHOWN_AFTER_SECONDS ? "" : `${seconds} s`);
}

function attachment({ id, title }) {
  const onclick = () => command({ do: "detach", id }).then(() => message.focus());
  return el("li", el("code", title), el("button.quiet", { type: "button", onclick, ariaLabel: `Remove ${title}` }, "×"));
}

export function ask(text) {
  follow();
  return command({ do: "ask", text });
}

function keepDraft() {
  sessionStorage.setItem("draft", message.value);
}

$("#composer").onsubmit = async (event) => {
  event.preventDefault();
  const text = message.value;
  if ((text.trim() || $("#attached li")) && (await ask(text)) && message.value === text) message.value = "";
  keepDraft();
};
message.value ||= sessionStorage.getItem("draft") ?? "";
message.oninput = keepDraft;
message.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("#composer").requestSubmit();
};
$("#stop").onclick = () => command({ do: "stop" });
$("#resume").onclick = () => command({ do: "resume" }).then(follow);
$("#clear").onclick = () => command({ do: "new" }).then(follow);
setInterval(showQuiet, 500);
