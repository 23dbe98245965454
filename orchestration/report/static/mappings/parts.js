// The controls and messages that all steps share.

const constants = embedded("constants")();
const counted = (number, noun) => `${formatted(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(share * 100)}%`;
const badge = (tone, text) => element("span", { class: `badge ${tone}` }, text);
const muted = (...children) => element("p", { class: "muted" }, ...children);
const option = (value, text = value) => element("option", { value }, text);

function on(target, event, listener) {
  target.addEventListener(event, listener);
  return target;
}

function button(text, action, attributes = {}) {
  return on(element("button", { type: "button", class: "button", ...attributes }, text), "click", action);
}

/** Replaces an element's children. The focus moves to the new control that has the old one's id. */
function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.id;
  parent.replaceChildren(...children.flat().filter(Boolean));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** `options` are pairs of a value and a text. */
function select(attributes, options, value, choose) {
  const made = element("select", attributes, options.map((each) => option(...each)));
  made.value = value;
  return on(made, "change", () => choose(made.value));
}

/** Draws buttons of which one is pressed. Each choice is a key, a text, and a count with its tone. */
function segments(parent, choices, pressed, choose) {
  const segment = ([key, text, count, tone]) =>
    button([text, " ", badge(count ? tone : "unknown", formatted(count))], () => choose(key), {
      id: `${parent.id}-${key}`,
      "aria-pressed": String(key === pressed),
    });
  fill(parent, choices.map(segment));
}

/** Sets in code type what weir's messages put between backticks. */
const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part));

function problem({ cause, place, fix }, ...actions) {
  return element(
    "div",
    { class: "banner fail problem", role: "alert" },
    element("p", { class: "cause" }, prose(cause)),
    fix && element("p", {}, prose(fix)),
    place && !place.startsWith("/api/") && muted("In ", element("code", {}, place)),
    actions,
  );
}

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function chips(values) {
  const texts = [...new Set(values.map((value) => (value === "" ? '""' : asText(value))))];
  return element("span", { class: "chips" }, texts.map((text) => element("code", { title: text }, text)));
}

/** Gives a function that starts a task, and returns a test of whether that task is still the latest. */
function turns() {
  let latest = 0;
  return () => {
    const own = ++latest;
    return () => own === latest;
  };
}
