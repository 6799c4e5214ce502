// Draws an e-graph: each class as a dotted box around its nodes, below the classes that use it.

const GAP = 8;
const LAYER_GAP = 44;
const CHARACTER_WIDTH = 7.3;
const LONGEST_LABEL = 36;

function shape(name, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

/** The classes of an e-graph, from the Graphviz that `--egraph` writes: one statement on each line. */
function readGraph(graphviz) {
  const classes = new Map();
  let current;
  for (const line of graphviz.split("\n")) {
    const quoted = line.match(/label="((?:[^"\\]|\\.)*)"(.*)$/s) ?? ["", "", ""];
    const label = quoted[1].replace(/\\(.)/g, (_, next) => (next === "n" ? "\n" : next)).replaceAll("&amp;", "&");
    const opened = line.match(/^ *subgraph cluster_(\d+)/);
    const edge = line.match(/^ *n(\d+)_(\d+) -> n(\d+)_/);
    if (opened) {
      classes.set(opened[1], (current = { nodes: [], users: [] }));
    } else if (edge && classes.has(edge[3])) {
      classes.get(edge[1]).nodes[edge[2]].children.push(classes.get(edge[3]));
      classes.get(edge[3]).users.push(classes.get(edge[1]));
    } else if (/^ *n\d+_\d+ \[/.test(line)) {
      current.nodes.push({ label, isRule: quoted[2].includes("oval"), isChosen: quoted[2].includes("filled"), children: [] });
    } else if (/^ *style=/.test(line)) {
      current.type = label;
    }
  }
  return [...classes.values()];
}

/** Rows of classes, each below all its users. A class on a cycle goes below the users that have been placed. */
function layersOf(classes) {
  const layers = [];
  const waiting = new Set(classes);
  while (waiting.size) {
    const isReady = (each) => each.users.every((user) => user === each || !waiting.has(user));
    let layer = [...waiting].filter(isReady);
    if (!layer.length) {
      const isReached = (each) => each.users.some((user) => !waiting.has(user));
      layer = [[...waiting].find(isReached) ?? [...waiting].at(-1)];
    }
    layer.forEach((each) => waiting.delete(each));
    layers.push(layer);
  }
  return layers;
}

function measure(each) {
  const shorten = (line) => (line.length > LONGEST_LABEL ? `${line.slice(0, LONGEST_LABEL - 1)}…` : line);
  let width = GAP;
  for (const node of each.nodes) {
    node.lines = node.label.split("\n").map(shorten);
    node.width = Math.max(...node.lines.map((line) => line.length)) * CHARACTER_WIDTH + 3 * GAP;
    node.height = node.lines.length * ROW_HEIGHT + GAP;
    node.offset = width;
    width += node.width + GAP;
  }
  each.width = Math.max(width, each.type.length * CHARACTER_WIDTH + 2 * GAP);
  each.height = ROW_HEIGHT + Math.max(...each.nodes.map((node) => node.height)) + GAP;
}

/** Gives each class a position, as nearly below its users as its neighbours allow, and gives the size of all. */
function layOut(classes) {
  classes.forEach(measure);
  let y = 1;
  for (const layer of layersOf(classes)) {
    for (const each of layer) {
      const users = each.users.filter((user) => user.x !== undefined);
      const nodes = users.flatMap((user) => user.nodes.filter((node) => node.children.includes(each)).map((node) => [user, node]));
      const centres = nodes.map(([user, node]) => user.x + node.offset + node.width / 2);
      each.wanted = centres.reduce((sum, centre) => sum + centre, 0) / (centres.length || 1);
    }
    let [end, drift] = [-Infinity, 0];
    for (const each of layer.sort((one, other) => one.wanted - other.wanted)) {
      each.x = Math.max(end, each.wanted - each.width / 2);
      each.y = y;
      end = each.x + each.width + 2 * GAP;
      drift += (each.x + each.width / 2 - each.wanted) / layer.length;
    }
    layer.forEach((each) => (each.x -= drift));
    y += Math.max(...layer.map((each) => each.height)) + LAYER_GAP;
  }
  const left = Math.min(...classes.map((each) => each.x)) - 1;
  classes.forEach((each) => (each.x -= left));
  return { width: Math.max(...classes.map((each) => each.x + each.width)) + 1, height: y };
}

function drawEdges(each, node) {
  return node.children.map((child, index) => {
    const x = each.x + node.offset + (node.width * (index + 1)) / (node.children.length + 1);
    const [y, end] = [each.y + ROW_HEIGHT + node.height, child.x + child.width / 2];
    const d = `M${x},${y} C${x},${y + LAYER_GAP} ${end},${child.y - LAYER_GAP} ${end},${child.y}`;
    return shape("path", { class: node.isChosen ? "edge chosen" : "edge", d });
  });
}

function drawNode(each, node) {
  const [x, y, { width, height }] = [each.x + node.offset, each.y + ROW_HEIGHT, node];
  const box = { class: node.isChosen ? "node chosen" : "node", x, y, width, height, rx: node.isRule ? height / 2 : 2 };
  const text = (line, index) => shape("text", { x: x + width / 2, y: y + (index + 1) * ROW_HEIGHT - 1 }, line);
  return shape("g", {}, shape("title", {}, node.label), shape("rect", box), node.lines.map(text));
}

function drawGraph(graphviz) {
  const classes = readGraph(graphviz);
  const arrow = { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 8, markerHeight: 8, orient: "auto" };
  const marker = shape("marker", { ...arrow, markerUnits: "userSpaceOnUse" }, shape("path", { d: "M0,0 L8,4 L0,8 z" }));
  const size = layOut(classes);
  const frames = classes.flatMap(({ x, y, width, height, type }) => [
    shape("rect", { class: "class", x, y, width, height, rx: 6 }),
    shape("text", { class: "type", x: x + GAP, y: y + ROW_HEIGHT - 5 }, type),
  ]);
  const forNodes = (draw) => classes.flatMap((each) => each.nodes.flatMap((node) => draw(each, node)));
  return shape("svg", { ...size, role: "img", "aria-label": "E-graph" }, marker, frames, forNodes(drawEdges), forNodes(drawNode));
}

