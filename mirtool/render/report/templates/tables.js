// The table of functions, the list of branches, and the bar that steps through a log.

const functionRows = [...document.querySelectorAll("#functions tbody tr")];

function link(to, ...children) {
  return Object.assign(element("a", "", ...children), { href: addressText(to) });
}

// Tab passes such a list in one step, and the arrow keys move within it.
function makeOneTabStop(list, stop = list.querySelector(":not([hidden]) > * > a, li > a")) {
  for (const each of list.querySelectorAll("a")) each.tabIndex = each === stop ? 0 : -1;
}

for (const list of ["functions", "origins", "branches", "source"].map(byId).filter(Boolean)) {
  makeOneTabStop(list);
  list.addEventListener("keydown", (event) => {
    const links = [...list.querySelectorAll("a")].filter((each) => !each.closest("[hidden]"));
    const at = links.indexOf(event.target);
    const next = { ArrowUp: links[at - 1], ArrowDown: links[at + 1], Home: links[0], End: links.at(-1) };
    if (at === NONE || !(event.key in next)) return;
    event.preventDefault();
    makeOneTabStop(list, next[event.key] ?? event.target);
    next[event.key]?.focus();
  });
}

function markInTable(number) {
  const row = functionRows[number];
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  row.querySelector("a").setAttribute("aria-current", "true");
  if (row.hidden) return;
  makeOneTabStop(byId("functions"), row.querySelector("a"));
  reveal(row, byId("functions").parentNode);
}

byId("search").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(" ");
  for (const row of functionRows) row.hidden = !words.every((word) => row.dataset.names.toLowerCase().includes(word));
  byId("matches").textContent = `${functionRows.filter((row) => !row.hidden).length} of ${functionRows.length}`;
  makeOneTabStop(byId("functions"));
});

// A click sorts the numbers down or the names up. The next turns that round, and the third undoes it.
byId("functions").tHead.addEventListener("click", (event) => {
  const heading = event.target.closest("th");
  const orders = heading.matches(".text") ? ["ascending", "descending"] : ["descending", "ascending"];
  const order = orders[orders.indexOf(heading.ariaSort) + 1] ?? null;
  for (const each of heading.parentNode.cells) each.ariaSort = each === heading ? order : null;
  const compare = new Intl.Collator("en", { numeric: true }).compare;
  const sign = { ascending: 1, descending: -1 }[order] ?? 0;
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const body = byId("functions").tBodies[0];
  for (const row of functionRows.toSorted((a, b) => sign * compare(text(a), text(b)))) body.append(row);
  byId("functions").parentNode.scrollTop = 0;
});

function showBranches() {
  const list = byId("branches");
  list.replaceChildren();
  for (const [block, place, text] of shown.branches) {
    const [label] = shown.blocks[block];
    const item = link({ number: shown.number, block }, element("b", "", label), element("span", "place", ` ${place}`));
    if (text) item.append(element("code", "", text));
    list.append(element("li", "", item));
  }
  byId("branch-count").textContent = shown.branches.length;
  makeOneTabStop(list);
}

function showDump() {
  const { number, dump } = shown;
  const bar = byId("dump");
  bar.hidden = !dump.title;
  if (bar.hidden) return;
  for (const [id, other] of [["earlier", dump.earlier], ["later", dumpOf(number + 1)?.earlier === number ? number + 1 : NONE]]) {
    Object.assign(byId(id), { disabled: other === NONE, onclick: () => go(samePlaceIn(other)) });
  }
  const [, changed, newVerdicts, removed] = dump.changes ?? [];
  const count = (rows, what, to = rows[0]) => {
    const text = `${rows.length} ${what}${rows.length === 1 ? "" : "s"}`;
    return rows.length ? [" · ", link({ number, row: Math.min(to, shown.rows.length - 1) }, text)] : [];
  };
  byId("changes").replaceChildren(
    element("b", "", dump.passes),
    ...count(changed ?? [], "new line"),
    ...count(removed ?? [], "old line", removed?.[0]?.[0]),
    ...count(newVerdicts ?? [], "changed verdict"),
    ...count(dump.findings.map(([, row]) => row), "lint finding"),
  );
  const folded = byId("folded");
  folded.hidden = !dump.folded.length;
  folded.firstChild.textContent = `The same in the next ${dump.folded.length === 1 ? "dump" : `${dump.folded.length} dumps`}`;
  folded.lastChild.textContent = dump.folded.join(", ");
}

