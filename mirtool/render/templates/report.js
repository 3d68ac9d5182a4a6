// Shows one function at a time. The tables that it reads are described in mirtool/render/report.py.
// Text from the input enters the page only as text nodes.
"use strict";

const NONE = -1;
const LONGEST_PLAIN_RUN = 3;
const LINES_IN_A_CHUNK = 200;
const LINE_HEIGHT = 20;
const [picture, listing, why] = ["picture", "listing", "why"].map((id) => document.getElementById(id));

let shown = null; // The function's tables, and the elements that were made from them.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function setOnly(className, elements) {
  for (const old of document.querySelectorAll(`.${className}`)) old.classList.remove(className);
  for (const each of elements) each?.classList.add(className);
}

// The listing and the picture

function showFunction(number) {
  const source = document.getElementById(`listing-${number}`);
  shown = { number, ...JSON.parse(source.textContent), lines: [], rowLines: [], blockLines: [], blockOf: [] };
  const heading = document.getElementById("function-name");
  heading.title = heading.textContent = [source.dataset.name, source.dataset.dump].filter(Boolean).join(" · ");
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const link = document.querySelector(`#functions a[href="#f${number}"]`);
  link.setAttribute("aria-current", "true");
  link.closest("tr").scrollIntoView({ block: "nearest" });
  why.replaceChildren(document.getElementById("hint").content.cloneNode(true));
  showPicture(number);
  showSource(number);
  showListing();
}

function showSource(number) {
  const [pane, view] = ["source", `source-${number}`].map((id) => document.getElementById(id));
  pane.hidden = !view;
  pane.replaceChildren(view?.content.cloneNode(true) ?? "");
}

function showPicture(number) {
  picture.replaceChildren(document.getElementById(`picture-${number}`).content.cloneNode(true));
  const svg = picture.querySelector("svg");
  if (!svg) return;
  // Below this width the labels cannot be read, and scrolling is better.
  svg.style.minWidth = `${0.75 * svg.viewBox.baseVal.width}px`;
  svg.style.maxWidth = `${1.33 * svg.viewBox.baseVal.width}px`;
  nodeOf(0)?.scrollIntoView({ block: "nearest", inline: "center" });
}

function showListing() {
  const { rows, blocks, lines } = shown;
  const addRowsUpTo = (end, block) => {
    for (let row = shown.rowLines.length; row < end; row++) {
      const [line, pieces, subject] = rows[row];
      shown.rowLines.push(addLine(line, pieces.map(pieceElement), subject, block, shown.subjects[subject][1]));
      shown.blockOf.push(block);
    }
  };
  blocks.forEach(([label, line, firstRow, branch], block) => {
    addRowsUpTo(firstRow, block - 1);
    shown.blockLines.push(addLine(line, [`${label}:`], branch, block, false));
    lines.at(-1).classList.add("label");
  });
  addRowsUpTo(rows.length, blocks.length - 1);
  listing.replaceChildren();
  listing.style.setProperty("--digits", `${lines.at(-1).firstChild.textContent.length + 1}ch`);
  for (let start = 0; start < lines.length; start += LINES_IN_A_CHUNK) {
    const chunk = element("div", "chunk", ...lines.slice(start, start + LINES_IN_A_CHUNK));
    chunk.style.containIntrinsicHeight = `auto ${chunk.childElementCount * LINE_HEIGHT}px`;
    listing.append(chunk);
  }
  listing.scrollTop = 0;
  makeTabStop(lines[0]);
}

function addLine(line, pieces, subject, block, isDivergent) {
  const mark = element("span", "mark", isDivergent ? "◆" : "");
  if (isDivergent) Object.assign(mark, { role: "img", ariaLabel: "divergent" });
  const code = element("code", "");
  for (const piece of pieces) code.append(piece);
  const made = element("div", "row", element("span", "line", line), mark, code);
  Object.assign(made, { tabIndex: -1, subject, block, position: shown.lines.length });
  shown.lines.push(made);
  return made;
}

function pieceElement(piece) {
  if (typeof piece === "string") return piece;
  const [name, subject, isDivergent] = piece;
  const button = element("button", isDivergent ? "name divergent" : "name", name);
  button.tabIndex = -1;
  button.dataset.subject = subject;
  return button;
}

function nodeOf(block) {
  return picture.querySelector(`[data-block="${block}"]`);
}

// The listing is one stop for Tab, however long it is.
function makeTabStop(target) {
  if (shown.tabStop) shown.tabStop.tabIndex = -1;
  shown.tabStop = target;
  target.tabIndex = 0;
}

function choose(line) {
  const node = nodeOf(line.block);
  setOnly("chosen", [line, node]);
  node?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function goTo(line) {
  choose(line);
  line.focus({ preventScroll: true });
  line.scrollIntoView({ block: "center" });
}

// The chain

function explain(subject) {
  if (subject === NONE) return;
  const [name, isDivergent, first, uses] = shown.subjects[subject];
  const steps = [];
  for (let step = first; step !== NONE; step = shown.steps[step][2]) steps.push(shown.steps[step]);
  const verdict = isDivergent ? "divergent" : "uniform";
  const chain = element("ol", "");
  addSteps(chain, steps);
  if (isDivergent) {
    chain.lastChild.className = "source";
    chain.lastChild.querySelector("p").prepend(element("b", "", "source: "));
  }
  why.replaceChildren(element("h3", verdict, `${name} is ${verdict}`), chain);
  if (uses.length) {
    const list = element("ol", "uses");
    for (const [row, cycle] of uses) list.append(stepItem([row, `outside ${cycle}`]));
    why.append(element("h4", "", "but these uses of it are divergent:"), list);
  }
  why.scrollTop = 0;
  const rows = [...steps, ...uses].map(([row]) => row);
  const nodes = [...new Set(rows.map((row) => shown.blockOf[row]))].map(nodeOf);
  setOnly("in-chain", [...rows.map((row) => shown.rowLines[row]), ...nodes]);
  setOnly("same", listing.querySelectorAll(`[data-subject="${subject}"]`));
}

function addSteps(chain, steps) {
  for (let start = 0, end; start < steps.length; start = end) {
    for (end = start + 1; steps[start][3] && steps[end]?.[3]; ) end++;
    const run = steps.slice(start, end);
    if (run.length <= LONGEST_PLAIN_RUN) chain.append(...run.map(stepItem));
    else chain.append(stepItem(run[0]), foldedItem(run.slice(1, -1)), stepItem(run.at(-1)));
  }
}

function foldedItem(steps) {
  const button = element("button", "", `Show ${steps.length} more steps of plain data flow`);
  const item = element("li", "folded", button);
  button.addEventListener("click", () => {
    const before = item.previousSibling;
    for (const step of steps) item.before(stepItem(step));
    item.remove();
    before.nextSibling.querySelector("a")?.focus();
  });
  return item;
}

function stepItem([row, reason]) {
  if (row === NONE) return element("li", "", element("p", "", reason));
  const [line, pieces, , innermost] = shown.rows[row];
  const link = element("a", "", `line ${line}`);
  link.href = `#f${shown.number}-${row}`;
  link.addEventListener("click", (event) => {
    event.preventDefault(); // Following the link would replace the chain that is being read.
    goTo(shown.rowLines[row]);
  });
  const text = pieces.map((piece) => (typeof piece === "string" ? piece : piece[0])).join("");
  const item = element("li", "", element("div", "quote", link, element("code", "", text)), element("p", "", reason));
  const places = [];
  for (let place = innermost; place !== NONE; place = shown.places[place][1]) places.push(shown.places[place][0]);
  if (places.length) item.append(element("p", "place", `at ${places.join(", inlined at ")}`));
  return item;
}

// Events

function activate(target) {
  const line = target.closest(".row");
  if (!line) return;
  choose(line);
  explain(target.matches(".name") ? Number(target.dataset.subject) : line.subject);
}

listing.addEventListener("click", (event) => activate(event.target));
listing.addEventListener("focusin", (event) => event.target !== listing && makeTabStop(event.target));
listing.addEventListener("keydown", (event) => {
  const line = event.target.closest(".row");
  if (!line || event.altKey || event.ctrlKey || event.metaKey) return;
  const stops = [line, ...line.querySelectorAll(".name")];
  const moves = {
    ArrowUp: shown.lines[line.position - 1],
    ArrowDown: shown.lines[line.position + 1],
    ArrowLeft: stops[stops.indexOf(event.target) - 1],
    ArrowRight: stops[stops.indexOf(event.target) + 1],
    Home: shown.lines[0],
    End: shown.lines.at(-1),
  };
  if (event.key === "Enter" || event.key === " ") activate(event.target);
  else if (event.key in moves) moves[event.key]?.focus();
  else return;
  event.preventDefault();
});

picture.addEventListener("click", (event) => {
  const line = shown.blockLines[event.target.closest("[data-block]")?.dataset.block];
  if (!line) return;
  goTo(line);
  explain(line.subject);
});

// `#f2` is the third function, and `#f2-7` a row of its listing.
function follow(hash) {
  const [, number, row] = /^#f(\d+)(?:-(\d+))?$/.exec(hash) ?? [];
  const wanted = document.getElementById(`listing-${number}`) ? number : "0";
  if (wanted !== shown?.number) showFunction(wanted);
  const line = shown.rowLines[row];
  if (!line) return;
  goTo(line);
  explain(line.subject);
}

addEventListener("hashchange", () => follow(location.hash));
document.getElementById("summary").addEventListener("click", (event) => {
  // A link to where we are already changes no hash.
  if (event.target.hash === location.hash) follow(location.hash);
});
follow(location.hash);
