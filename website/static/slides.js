// Spreads each topic over as many slides as it needs, and steps through them.
// It is done here because only the browser knows how tall a text is in this machine's fonts.

const SMALLEST = 18; // pixels, for prose
let steps = []; // each is a slide, and the parts of it that are still held back
let position = 0;
let notesWindow;

const overflows = (slide) => slide.scrollHeight > slide.clientHeight;
const fontSize = (element) => parseFloat(getComputedStyle(element).fontSize);

function shrink(element, isTooBig, smallest) {
  while (isTooBig() && fontSize(element) > smallest) element.style.fontSize = `${fontSize(element) - 0.5}px`;
}

function spread(topic) {
  trimBackground(topic);
  const parts = [...topic.querySelectorAll(":scope > div")];
  for (const part of parts) part.remove();
  const blank = topic.cloneNode(true);
  let slide = topic;
  for (const [index, part] of parts.entries()) {
    if (!fits(slide, part) && index > 0) {
      slide.after(blank.cloneNode(true));
      slide = slide.nextElementSibling;
      part.classList.remove("step"); // turning the slide is the step
      slide.append(part);
      repeatContext(part, parts.slice(0, index).filter((each) => !each.matches(".recap, .background")));
    }
    slide.append(part);
    shrink(slide, () => overflows(slide), SMALLEST);
  }
}

// What led up to a question stays only as far as it leaves room for that, and its code.
function trimBackground(topic) {
  const background = [...topic.querySelectorAll(".background")];
  const last = [...topic.querySelectorAll(".question, .question ~ .code")].at(-1);
  while (background.length && last.offsetTop + last.offsetHeight > topic.clientHeight) background.pop().remove();
}

// Adds a part to a slide, if there is room. A slightly smaller type is better than a part that is cut off.
function fits(slide, part, next = null) {
  const size = slide.style.fontSize;
  slide.insertBefore(part, next);
  shrink(slide, () => overflows(slide), 21);
  if (!overflows(slide)) return true;
  part.remove();
  slide.style.fontSize = size;
  return false;
}

// A slide that goes on with a topic repeats, as far as there is room, what its first part speaks of.
function repeatContext(part, earlier) {
  const last = (kind) => earlier.findLast((each) => each.matches(kind));
  const opening = last(".question") ?? earlier[0];
  const output = last(".output");
  const wanted = output?.querySelector("img") ? [output, opening] : [opening, output];
  const copies = []; // at the indexes of their originals
  for (const original of new Set([...wanted, earlier.at(-1)].filter(Boolean))) {
    const [copy, index] = [original.cloneNode(true), earlier.indexOf(original)];
    copy.classList.remove("step");
    copy.classList.add("recap");
    if (fits(part.parentNode, copy, copies.slice(index).find(Boolean) ?? part)) copies[index] = copy;
  }
}

function stepsOf(slide) {
  const parts = [...slide.querySelectorAll(":scope > div")];
  const stops = parts.flatMap((part, index) => (index && part.matches(".step") ? [index] : []));
  return [...stops, parts.length].map((stop) => ({ slide, held: parts.slice(stop) }));
}

function show(wanted) {
  position = Math.max(0, Math.min(wanted, steps.length - 1));
  const { slide, held } = steps[position];
  const slides = [...document.querySelectorAll("section")];
  for (const each of slides) each.classList.toggle("current", each === slide);
  for (const part of slide.children) part.classList.toggle("waiting", held.includes(part));
  document.querySelector("#count").textContent = `${slides.indexOf(slide) + 1} / ${slides.length}`;
  document.querySelector("#keys").hidden = position > 0;
  history.replaceState(null, "", `#${position}`);
  if (notesWindow && !notesWindow.closed) {
    notesWindow.document.body.innerHTML = slide.querySelector("h2").outerHTML + slide.querySelector("template").innerHTML;
  }
}

function openNotes() {
  notesWindow = open("", "notes", "width=640,height=720");
  if (!notesWindow) return; // the browser has blocked it, and says so
  notesWindow.document.title = "Notes";
  notesWindow.document.body.style.font = "20px/1.4 system-ui, sans-serif";
  notesWindow.onkeydown = onKey;
  show(position);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (["arrowright", "arrowdown", "pagedown", " "].includes(key)) show(position + 1);
  else if (["arrowleft", "arrowup", "pageup"].includes(key)) show(position - 1);
  else if (key === "home") show(0);
  else if (key === "end") show(steps.length);
  else if (key === "n") openNotes();
  else if (key === "d") document.documentElement.classList.toggle("dark");
  else if (key === "f") document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen();
  else return;
  event.preventDefault();
}

function onClick(event) {
  if (event.target.closest("a") || !getSelection().isCollapsed) return;
  show(position + (event.clientX < innerWidth / 4 ? -1 : 1));
}

const scale = () => (document.body.style.scale = Math.min(innerWidth / 1024, innerHeight / 768));
const showAddressed = () => show(parseInt(location.hash.slice(1)) || 0);

addEventListener("load", () => {
  for (const topic of document.querySelectorAll("section")) spread(topic);
  for (const code of document.querySelectorAll("pre")) shrink(code, () => code.scrollWidth > code.clientWidth, 12);
  steps = [...document.querySelectorAll("section")].flatMap(stepsOf);
  Object.assign(window, { onkeydown: onKey, onclick: onClick, onresize: scale, onhashchange: showAddressed });
  scale();
  showAddressed();
});
