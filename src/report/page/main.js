// The other tabs, and the start.

/** The list of rewrites grows by this many at a time. */
const LISTED_AT_ONCE = 300;

const textOf = (number) => data.texts[number];
const rulesOf = (numbers) => numbers.map(textOf).join(", ");
const costOf = (cost) => (cost === null ? "not on this target" : `cost ${cost}`);
const code = (text) => element("pre", {}, text);

function table(rows) {
  const row = ([head, ...cells]) => element("tr", {}, element("th", {}, head), cells.map((cell) => element("td", {}, cell)));
  return element("table", {}, rows.map(row));
}

/** A link to `line` in the tab "Passes". */
function lineLink(line) {
  if (!line) return "";
  const click = () => {
    showTab("passes");
    showPlace(placeOf(...line));
  };
  return element("button", { class: "link", click }, `${data.sources[line[0]].name}:${line[1]}`);
}

function showRewrite(rewrite) {
  const rows = [
    ["In", code(`@${textOf(rewrite.function)}`), lineLink(rewrite.line)],
    ["From", code(textOf(rewrite.before)), costOf(rewrite.oldCost)],
  ];
  if (rewrite.after !== null) {
    rows.push(["To", code(textOf(rewrite.after)), costOf(rewrite.newCost)], ["By", code(rulesOf(rewrite.applied))]);
  }
  const losers = rewrite.offered.filter((rule) => !rewrite.applied.includes(rule));
  if (losers.length) rows.push(["Not chosen", code(rulesOf(losers))]);
  byId("rewrite").replaceChildren(table(rows));
  if (rewrite.graph !== null) {
    const legend = element("p", { class: "faint" }, "A dotted box holds forms of one value. The chosen ones are green.");
    byId("rewrite").append(element("h2", {}, "E-graph"), legend, drawGraph(textOf(rewrite.graph)));
  }
}

function rewriteItem(rewrite) {
  const click = (event) => {
    markCurrent(byId("rewrite-list"), event.currentTarget);
    showRewrite(rewrite);
  };
  const rules = rewrite.after === null ? "kept" : rulesOf([...new Set(rewrite.applied)]) || "a repeated part shared";
  const place = `  @${textOf(rewrite.function)}${rewrite.line ? `, line ${rewrite.line[1]}` : ""}`;
  const head = element("span", {}, element("b", {}, rules), element("span", { class: "faint" }, place));
  return element("button", { class: "item", click }, head, element("code", {}, textOf(rewrite.before)));
}

function listMoreRewrites(rest) {
  byId("rewrite-list").append(...rest.slice(0, LISTED_AT_ONCE).map(rewriteItem));
  if (rest.length <= LISTED_AT_ONCE) return;
  const click = (event) => {
    event.currentTarget.remove();
    listMoreRewrites(rest.slice(LISTED_AT_ONCE));
  };
  byId("rewrite-list").append(element("button", { class: "item link", click }, `${rest.length - LISTED_AT_ONCE} more`));
}

function listRewrites() {
  const matching = data.texts.map((text) => text.includes(byId("filter").value));
  const isWanted = ({ after, applied, offered, before, function: name }) =>
    (after !== null || byId("show-kept").checked) && [name, before, ...applied, ...offered].some((text) => matching[text]);
  const wanted = data.rewrites.filter(isWanted);
  byId("rewrite").replaceChildren();
  byId("rewrite-list").replaceChildren(element("p", { class: "faint" }, `${wanted.length} of ${data.rewrites.length} expressions at which a rule matched`));
  listMoreRewrites(wanted);
  byId("rewrite-list").querySelector("button")?.click();
}

function startRewrites() {
  byId("filter").addEventListener("input", listRewrites);
  byId("show-kept").addEventListener("change", listRewrites);
  listRewrites();
}

function startRequirements() {
  const requirement = ({ text, line }) => {
    const colon = text.indexOf(": ");
    return [text.slice(0, colon), code(text.slice(colon + 2)), lineLink(line)];
  };
  byId("requirements").append(table(data.requirements.map(requirement)));
  if (data.notes.length) {
    const notes = data.notes.map(({ text, line }) => [lineLink(line), code(text)]);
    byId("requirements").append(element("h2", {}, "Warnings and remarks"), table(notes));
  }
}

function startAssembly() {
  const row = (line, index) => element("div", { class: "row", "data-margin": index + 1 }, line);
  showRows(byId("assembly"), data.assembly.split("\n").map(row));
}

/** How to fill each tab that has not been shown yet. */
const unstarted = new Map([
  ["passes", startPasses],
  ["rewrites", startRewrites],
  ["requirements", startRequirements],
  ["assembly", startAssembly],
]);

function showTab(name) {
  for (const tab of document.querySelectorAll("main")) tab.hidden = tab.id !== name;
  markCurrent(byId("tabs"), byId("tabs").querySelector(`[data-tab="${name}"]`));
  unstarted.get(name)?.();
  unstarted.delete(name);
}

document.title = `${data.title} · spirula`;
byId("title").append(data.title);
byId("total").append(`${data.stages.reduce((sum, stage) => sum + stage.milliseconds, 0).toFixed(2)} ms in all`);
byId("error").append(data.error ?? "");
byId("error").hidden = data.error === null;
for (const button of byId("tabs").children) button.addEventListener("click", () => showTab(button.dataset.tab));
showTab("passes");
