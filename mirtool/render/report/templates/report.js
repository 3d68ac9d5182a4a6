// Each view has an address, and all that the reader does goes through that. So links and Back work.
// `#f2` is the third function, `#f2-7` a row of its listing, `#f2-7-1` the second name in that row, and `#f2-b3` a
// block. With `@9` after it, row 9 is in view while the explanation stays.

let address = {};

function addressText({ number, block, row, name, at }) {
  const part = (prefix, value) => (value === undefined ? "" : prefix + value);
  return `#f${number}${part("-b", block)}${part("-", row)}${part("-", name)}${part("@", at)}`;
}

function readAddress(hash) {
  const found = /^#f(\d+)(?:-b(\d+)|-(\d+)(?:-(\d+))?)?(?:@(\d+))?$/.exec(hash) ?? [];
  const [number, block, row, name, at] = found.slice(1).map((digits) => digits && Number(digits));
  return byId(`listing-${number}`) ? { number, block, row, name, at } : { number: Number(document.body.dataset.worst) };
}

function go(to) {
  if (addressText(to) !== location.hash) history.pushState(null, "", addressText(to));
  follow();
}

function follow() {
  const before = address;
  address = readAddress(location.hash);
  const { number, block, row, name, at } = address;
  if (!byId(`listing-${number}`)) return;
  if (number !== shown?.number) showFunction(number);
  const [label, , , branch] = shown.blocks[block] ?? [];
  const line = shown.rowLines[label ? branch : row] ?? shown.blockLines[block];
  choose(shown.rowLines[at] ?? line);
  if (addressText({ ...before, at: 0 }) === addressText({ ...address, at: 0 })) return;
  if (!line) say(byId("hint").content.cloneNode(true));
  else if (line.row === undefined) say(element("h3", "", `${label} has no branch`), element("p", "hint", "Its lanes all go the same way."));
  else explain(Number(line.querySelectorAll(".name")[name]?.dataset.subject ?? shown.rows[line.row][2]));
}

// The address in another dump of this function. A row that is gone gives way to the nearest before it.
function samePlaceIn(wanted) {
  let { number, name } = address;
  let row = address.row ?? shown.blocks[address.block]?.[3];
  if (!(row >= 0) || !shown.dump.title || dumpOf(wanted).name !== shown.dump.name) return { number: wanted };
  for (const step = Math.sign(wanted - number); number !== wanted; number += step) {
    const [earlier] = dumpOf(Math.max(number, number + step)).changes;
    const other = (own) => (step > 0 ? earlier.indexOf(own) : (earlier[own] ?? NONE));
    for (; row > 0 && other(row) === NONE; row--) name = undefined;
    row = Math.max(other(row), 0);
  }
  return { number, row, name };
}

function activate(target) {
  const line = target.closest(".row");
  if (line?.block === undefined) return;
  const name = [...line.querySelectorAll(".name")].indexOf(target);
  const place = line.row === undefined ? { block: line.block } : { row: line.row, name: name < 0 ? undefined : name };
  go({ number: shown.number, ...place });
}

listing.addEventListener("click", (event) => activate(event.target));
picture.addEventListener("click", (event) => {
  const node = event.target.closest("[data-block]");
  if (node) go({ number: shown.number, block: Number(node.dataset.block) });
});
document.addEventListener("click", (event) => {
  const target = event.target.closest("a");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const to = readAddress(target.hash);
  if (target.id !== "skip") go(target.closest("#functions") ? samePlaceIn(to.number) : to);
  if (target.id === "skip" || to.at !== undefined) shown.tabStop.focus();
});
addEventListener("hashchange", follow);
follow();
