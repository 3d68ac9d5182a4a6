// The pane that says why.

const LONGEST_PLAIN_RUN = 3;

function say(...content) {
  why.replaceChildren(...content);
  for (const className of ["in-chain", "same"]) setOnly(className, []);
  drawPaths();
}

function explain(subject) {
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
  drawPaths(steps.find((step) => step[4] !== NONE)?.[4]);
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

function stepItem([row, reason, , , join = NONE]) {
  if (row === NONE) return element("li", "", element("p", "", reason));
  const [line, pieces, , innermost] = shown.rows[row];
  const link = element("a", "", `line ${line}`);
  link.href = addressText({ ...address, at: row });
  const text = pieces.map((piece) => (typeof piece === "string" ? piece : piece[0])).join("");
  const item = element("li", "", element("div", "quote", link, element("code", "", text)), element("p", "", reason));
  const places = [];
  for (let place = innermost; place !== NONE; place = shown.places[place][1]) places.push(shown.places[place][0]);
  if (places.length) item.append(element("p", "place", `at ${places.join(", inlined at ")}`));
  if (join !== NONE) item.append(pathsButton(join));
  return item;
}

function pathsButton(join) {
  const lines = shown.joins[join].map((path, k) => {
    return element("span", `path-${k}`, path.map((block) => shown.blocks[block][0]).join(" → "));
  });
  const button = element("button", "paths", ...lines);
  button.title = "Draw these paths in the graph";
  button.addEventListener("click", () => drawPaths(join));
  return button;
}

function drawPaths(join) {
  for (const k of [0, 1]) {
    const path = shown.joins[join]?.[k] ?? [];
    const edges = path.slice(1).map((block, n) => picture.querySelector(`[data-edge="${path[n]}-${block}"]`));
    setOnly(`on-path-${k}`, edges);
  }
}

