// The listing and the picture of one function. Its tables are described in ../listing.py.
// Text from the input enters the page only as text nodes.
"use strict";

const NONE = -1;
const LINES_IN_A_CHUNK = 200;
const LINE_HEIGHT = 20;
const byId = (id) => document.getElementById(id);
const [picture, listing, why] = ["picture", "listing", "why"].map(byId);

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

// `scrollIntoView` would scroll the page as well, and so take what is being read off a narrow screen.
function reveal(target, pane) {
  if (!target) return;
  const [inner, outer] = [target, pane].map((each) => each.getBoundingClientRect());
  if (inner.top < outer.top + LINE_HEIGHT || inner.bottom > outer.bottom) {
    pane.scrollTop += (inner.top + inner.bottom - outer.top - outer.bottom) / 2;
  }
  if (inner.left < outer.left || inner.right > outer.right) {
    pane.scrollLeft += inner.width < outer.width ? (inner.left + inner.right - outer.left - outer.right) / 2 : 0;
  }
}

// What sets a function apart from the other dumps of a log. See `Section` in ../page.py.
function dumpOf(number) {
  const source = byId(`dump-${number}`);
  return source && JSON.parse(source.textContent);
}

function showFunction(number) {
  const tables = JSON.parse(byId(`listing-${number}`).textContent);
  const top = dumpOf(number).name === shown?.dump.name ? listing.scrollTop : 0;
  shown = { number, ...tables, dump: dumpOf(number), lines: [], rowLines: [], blockLines: [], blockOf: [] };
  const heading = byId("function-name");
  heading.title = heading.textContent = [shown.dump.name, shown.dump.title].filter(Boolean).join(" · ");
  showPicture(number);
  showSource(number);
  showListing();
  showDump();
  showBranches();
  markInTable(number);
  listing.scrollTop = top;
}

function showSource(number) {
  const [pane, view] = ["source", `source-${number}`].map(byId);
  pane.hidden = !view;
  pane.replaceChildren(view?.content.cloneNode(true) ?? "");
  makeOneTabStop(pane);
}

function showPicture(number) {
  picture.replaceChildren(byId(`picture-${number}`).content.cloneNode(true));
  const svg = picture.querySelector("svg");
  if (!svg) return;
  // Below this width the labels cannot be read, and scrolling is better.
  svg.style.minWidth = `${0.75 * svg.viewBox.baseVal.width}px`;
  svg.style.maxWidth = `${1.33 * svg.viewBox.baseVal.width}px`;
  reveal(nodeOf(0), picture);
}

function showListing() {
  const { rows, blocks, lines } = shown;
  const [, changed, newVerdicts, removed] = shown.dump.changes ?? [[], [], [], []];
  const gone = Map.groupBy(removed, ([row]) => row);
  const addRemoved = (row) => {
    for (const [, text] of gone.get(row) ?? []) {
      addLine("", [text], {}).classList.add("removed");
    }
  };
  const addRowsUpTo = (end, block) => {
    for (let row = shown.rowLines.length; row < end; row++) {
      const [line, pieces, subject] = rows[row];
      addRemoved(row);
      shown.rowLines.push(addLine(line, pieces.map(pieceElement), { row, block }, shown.subjects[subject][1]));
      shown.blockOf.push(block);
    }
  };
  blocks.forEach(([label, line, firstRow], block) => {
    addRowsUpTo(firstRow, block - 1);
    shown.blockLines.push(addLine(line, [`${label}:`], { block }));
    lines.at(-1).classList.add("label");
  });
  addRowsUpTo(rows.length, blocks.length - 1);
  addRemoved(rows.length);
  for (const row of changed) shown.rowLines[row].classList.add("changed");
  for (const row of newVerdicts) {
    const verdict = shown.subjects[rows[row][2]][1] ? "divergent" : "uniform";
    shown.rowLines[row].lastChild.append(element("b", "verdict", `now ${verdict}`));
  }
  for (const [, row, message] of shown.dump.findings) {
    shown.rowLines[row].lastChild.append(element("b", "finding", message));
  }
  listing.replaceChildren();
  listing.style.setProperty("--digits", `${String(blocks.at(-1)[1]).length + 2}ch`);
  for (let start = 0; start < lines.length; start += LINES_IN_A_CHUNK) {
    const chunk = element("div", "chunk", ...lines.slice(start, start + LINES_IN_A_CHUNK));
    chunk.style.containIntrinsicHeight = `auto ${chunk.childElementCount * LINE_HEIGHT}px`;
    listing.append(chunk);
  }
  makeTabStop(lines[0]);
}

function addLine(line, pieces, place, isDivergent = false) {
  const mark = element("span", "mark", isDivergent ? "◆" : "");
  if (isDivergent) Object.assign(mark, { role: "img", ariaLabel: "divergent" });
  const code = element("code", "");
  for (const piece of pieces) code.append(piece);
  const made = element("div", "row", element("span", "line", line), mark, code);
  Object.assign(made, { tabIndex: -1, ...place, position: shown.lines.length });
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
  const node = nodeOf(line?.block);
  setOnly("chosen", [line, node]);
  reveal(node, picture);
  reveal(line, listing);
  if (line && !line.contains(shown.tabStop)) makeTabStop(line);
}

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

