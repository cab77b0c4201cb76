// No control acts twice. By a double click's second click, Stop may have become Start, or the next approval
// may lie under the pointer, unread. A control that is meant to be pressed fast has `data-repeats`.

function drop(event) {
  if (event.target.closest("[data-repeats]")) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", (event) => event.detail > 1 && drop(event), { capture: true });

addEventListener(
  "keydown",
  (event) => {
    const isNewLine = event.shiftKey || event.target.matches("textarea:not(#message)");
    if (event.repeat && event.key === "Enter" && !isNewLine) drop(event);
  },
  { capture: true },
);

// Only its button sends a call or an answer. Enter in a form's only input would otherwise submit it.
addEventListener("submit", (event) => event.preventDefault());
