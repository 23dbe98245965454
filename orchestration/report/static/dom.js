// Helpers for the scripts that follow. Text reaches the page only as text nodes, never as markup.

const find = (selector, within = document) => within.querySelector(selector);
const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Finds the element whose `data-NAME` is `value`, which may hold any character. */
const findByData = (name, value, within = document) => find(`[data-${name}="${CSS.escape(value)}"]`, within);

/** Makes an element. An attribute or a child that is false, null or undefined is left out. */
function element(tag, attributes = {}, ...children) {
  const isSvg = tag === "svg" || tag === "path";
  const made = isSvg
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const isGiven = (value) => value !== false && value != null;
  for (const [name, value] of Object.entries(attributes)) if (isGiven(value)) made.setAttribute(name, value);
  for (const child of children.flat()) if (isGiven(child)) made.append(child);
  return made;
}

/** Wraps a function so that it runs only when its result is first needed. */
function once(make) {
  let made;
  return () => (made ??= make());
}

/** Groups items into a Map of arrays. */
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

const embedded = (id) => once(() => JSON.parse(find(`#${id}`).textContent));
const formatted = (number) => number.toLocaleString("en");
