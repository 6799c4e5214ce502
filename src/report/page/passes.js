// The tab "Passes": the source beside one function's IR after one pass.

/** What the tab shows: a pass, a function's name, a source, and the place whose lines are linked. */
const view = { stage: 0, name: null, source: null, place: 0 };

const lengthOf = (runs) => runs.reduce((sum, [, length]) => sum + length, 0);

/** The functions after pass `index` and those that it dropped, each with the counts of lines that it changed. */
function functionsOf(index) {
  const earlier = new Set(data.stages[index - 1]?.versions);
  const functions = new Map();
  for (const number of data.stages[index].versions) {
    const version = data.versions[number];
    const isChanged = index > 0 && !earlier.has(number);
    const [added, removed] = isChanged ? [lengthOf(version.added), lengthOf(version.removed)] : [0, 0];
    functions.set(version.name, { version, isChanged, added, removed });
  }
  for (const number of earlier) {
    const version = data.versions[number];
    if (!functions.has(version.name)) {
      functions.set(version.name, { version, isDropped: true, added: 0, removed: version.shapes.length });
    }
  }
  return functions;
}

const stageFunctions = data.stages.map((_, index) => functionsOf(index));

function listStages() {
  const longest = Math.max(...data.stages.map((stage) => stage.milliseconds));
  data.stages.forEach((stage, index) => {
    const sum = (key) => [...stageFunctions[index].values()].reduce((total, each) => total + each[key], 0);
    const [added, removed] = [sum("added"), sum("removed")];
    const counts = [
      element("span", { class: "plus" }, added ? `+${added} ` : ""),
      element("span", { class: "minus" }, removed ? `−${removed}` : ""),
    ];
    const time = element("span", { class: "time" }, `${stage.milliseconds.toFixed(stage.milliseconds < 100 ? 2 : 0)} ms`);
    time.style.setProperty("--share", `${(100 * stage.milliseconds) / longest}%`);
    const name = element("span", { class: index === 0 || added + removed ? "" : "faint" }, stage.name);
    const click = () => showStage(index);
    byId("stages").append(element("button", { class: "item", click }, name, element("span", {}, counts), time));
  });
}

function showStage(index) {
  view.stage = index;
  markCurrent(byId("stages"), byId("stages").children[index]);
  const functions = stageFunctions[index];
  if (!functions.has(view.name)) {
    const names = [...functions.keys()];
    view.name = names[1] ?? names[0];
  }
  byId("function").replaceChildren();
  for (const [name, { added, removed, isDropped }] of functions) {
    const counts = isDropped ? "  (dropped)" : added + removed ? `  (+${added} −${removed})` : "";
    byId("function").append(element("option", { value: name }, data.names[name] + counts));
  }
  showFunction(view.name);
}

function linesOf(version) {
  let next = 0;
  return version.shapes.map((shape, index) => ({
    text: data.shapes[shape].replaceAll("\0", () => version.numbers[next++]),
    place: version.places[index],
  }));
}

function marked(lines, runs, change) {
  for (const [start, length] of runs) {
    for (let index = start; index < start + length; index++) lines[index].change = change;
  }
  return lines;
}

/** The lines of a function, with those that the pass removed where they stood. */
function changedLines({ version, isChanged, isDropped }) {
  const lines = linesOf(version);
  if (isDropped) return marked(lines, [[0, lines.length]], "removed");
  if (!isChanged) return lines;
  marked(lines, version.added, "added");
  if (version.previous === null || !byId("show-removed").checked) return lines;
  const old = marked(linesOf(data.versions[version.previous]), version.removed, "removed");
  const merged = [];
  for (let before = 0, after = 0; before < old.length || after < lines.length; ) {
    if (old[before]?.change) {
      merged.push(old[before++]);
    } else {
      if (!lines[after].change) before++;
      merged.push(lines[after++]);
    }
  }
  return merged;
}

function irRow({ text, place, change }) {
  const [, before, operation, after] = text.match(/^( +(?:%[^=]*= )?)([\w.]+)(.*)$/s) ?? [null, text, "", ""];
  const aliases = [...new Set(text.match(/\$\d+/g))].map((alias) => `${alias} = ${data.aliases[alias.slice(1)]}`);
  const attributes = {
    class: `row ${change ?? ""}`,
    "data-margin": `${place ? lineOf(place) : ""} ${{ added: "+", removed: "−" }[change] ?? " "}`,
    "data-place": place || undefined,
    title: aliases.join("\n") || undefined,
  };
  return element("div", attributes, before, element("span", { class: "operation" }, operation), after);
}

function showFunction(name) {
  const isOther = name !== view.name;
  view.name = name;
  byId("function").value = name;
  const lines = changedLines(stageFunctions[view.stage].get(name));
  showRows(byId("ir"), lines.map(irRow));
  const first = lines.find((line) => line.place)?.place ?? 0;
  if (isOther || view.source === null) {
    byId("ir").scrollTop = 0;
    showSource(sourceOf(first));
    reveal(byId("source"), lineOf(first) - 1);
  }
  markLinked();
}

function showSource(index) {
  if (index === view.source) return;
  view.source = byId("file").value = index;
  const { name, text } = data.sources[index];
  const row = (line, number) =>
    element("div", { class: "row", "data-margin": number + 1, "data-place": placeOf(index, number + 1) }, line);
  showRows(byId("source"), text?.split(/\r?\n/).map(row) ?? []);
  if (text === null) byId("source").append(element("p", {}, `The report does not have the text of ${name}.`));
}

/** Marks the lines of `view.place` on both sides, and brings the first of each into view. */
function markLinked() {
  for (const listing of [byId("source"), byId("ir")]) {
    listing.querySelectorAll(".linked").forEach((row) => row.classList.remove("linked"));
    const rows = listing.querySelectorAll(`[data-place="${view.place}"]`);
    rows.forEach((row) => row.classList.add("linked"));
    const top = listing.scrollTop / ROW_HEIGHT;
    const inView = listing.rows.slice(Math.ceil(top), top + listing.clientHeight / ROW_HEIGHT);
    if (!inView.some((row) => row.classList.contains("linked"))) reveal(listing, listing.rows.indexOf(rows[0]), true);
  }
}

/** Links the lines of `place`, in the function that is shown if it has any, or else in the first that has. */
function showPlace(place) {
  const functions = stageFunctions[view.stage];
  const hasPlace = (name) => functions.get(name).version.places.includes(place);
  const isShown = byId("ir").querySelector(`[data-place="${place}"]`);
  const name = isShown ? undefined : [...functions.keys()].find(hasPlace);
  if (name !== undefined) showFunction((view.name = name));
  view.place = place;
  showSource(sourceOf(place));
  markLinked();
}

/** Scrolls to the next run of changed lines, going on to the next function that has one. */
function showNextChange() {
  const listing = byId("ir");
  const isChanged = (row) => row?.matches(".added, .removed");
  const after = listing.lastChange?.isConnected ? listing.rows.indexOf(listing.lastChange) : -1;
  const starts = (row, index) => index > after && isChanged(row) && !isChanged(listing.rows[index - 1]);
  let index = listing.rows.findIndex(starts);
  if (index < 0) {
    const functions = [...stageFunctions[view.stage]];
    const next = functions.findIndex(([name]) => name === view.name) + 1;
    const found = [...functions.slice(next), ...functions].find(([, { added, removed }]) => added + removed);
    if (!found) return;
    showFunction(found[0]);
    index = listing.rows.findIndex(isChanged);
  }
  listing.lastChange = listing.rows[index];
  reveal(listing, index, true);
}

function startPasses() {
  listStages();
  data.sources.forEach(({ name }, index) => byId("file").append(element("option", { value: index }, name)));
  byId("file").addEventListener("change", (event) => showSource(Number(event.target.value)));
  byId("function").addEventListener("change", (event) => {
    view.place = 0;
    showFunction(Number(event.target.value));
  });
  byId("show-removed").addEventListener("change", () => showFunction(view.name));
  byId("next-change").addEventListener("click", showNextChange);
  byId("passes").addEventListener("click", (event) => {
    const place = event.target.closest("[data-place]")?.dataset.place;
    if (place) showPlace(Number(place));
  });
  byId("stages").addEventListener("keydown", (event) => {
    const button = byId("stages").children[view.stage + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
    if (!button) return;
    event.preventDefault();
    button.focus();
    button.click();
  });
  showStage(0);
}

