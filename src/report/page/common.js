// What all tabs share. Text reaches the page only through text nodes and attributes, so nothing in it is markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const ROW_HEIGHT = 18;
const CHUNK_ROWS = 200;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat()) node.append(child);
  return node;
}

/** An element. An attribute that is a function listens to that event, and a child that is a string is text. */
function element(name, attributes, ...children) {
  return fill(document.createElement(name), attributes, children);
}

function markCurrent(parent, current) {
  for (const child of parent.children) child.removeAttribute("aria-current");
  current?.setAttribute("aria-current", "true");
}

/** Fills `listing` with `rows`, in chunks that state their height. */
function showRows(listing, rows) {
  listing.replaceChildren();
  for (let start = 0; start < rows.length; start += CHUNK_ROWS) {
    const chunk = element("div", { class: "chunk" }, rows.slice(start, start + CHUNK_ROWS));
    chunk.style.height = `${chunk.childElementCount * ROW_HEIGHT}px`;
    listing.append(chunk);
  }
  listing.rows = rows;
}

/** Scrolls row `index` into the upper part of `listing`, unless it is in view. */
function reveal(listing, index, always = false) {
  const offset = index * ROW_HEIGHT - listing.scrollTop;
  if (index >= 0 && (always || offset < 0 || offset > listing.clientHeight - 2 * ROW_HEIGHT)) {
    listing.scrollTop = index * ROW_HEIGHT - listing.clientHeight / 3;
  }
}

// A place is a line of a source as one number, and 0 is none.
const placeOf = (source, line) => line * data.sources.length + source;
const sourceOf = (place) => place % data.sources.length;
const lineOf = (place) => Math.floor(place / data.sources.length);

