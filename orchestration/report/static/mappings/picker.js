// A list of tables or files to choose from. It is one stop of the Tab key: type to narrow it, arrows to move, Enter to choose.

const MOST_LISTED = 200;

function fileItem(file) {
  const size = file.bytes < 1e6 ? `${Math.ceil(file.bytes / 1e3)} kB` : `${formatted(Math.round(file.bytes / 1e6))} MB`;
  return { name: file.path, group: "Files", detail: file.table ? `of ${file.table}, ${size}` : size };
}

/** `items()` gives each item's `name`, `group` and `detail`. Returns the function that draws the list. */
function picker(card, { label, items, isChosen, choose, empty }) {
  const list = element("div", { id: `${card.id}-list`, class: "choices", role: "listbox", "aria-label": label, tabindex: -1 });
  const search = element("input", {
    type: "search", placeholder: label, "aria-label": label, autocomplete: "off", spellcheck: "false",
    role: "combobox", "aria-expanded": "true", "aria-controls": list.id,
  });
  const note = element("div");
  let listed = [];
  let active = 0;

  function row(item) {
    const attributes = { id: `${list.id}-${listed.indexOf(item)}`, role: "option", "aria-selected": String(isChosen(item.name)) };
    const made = element("div", attributes, element("span", {}, item.name), element("small", {}, item.detail));
    return on(made, "click", () => {
      active = listed.indexOf(item);
      choose(item.name);
    });
  }

  function mark() {
    active = Math.max(0, Math.min(active, listed.length - 1));
    findAll("[role=option]", list).forEach((each, at) => each.classList.toggle("active", at === active));
    search.setAttribute("aria-activedescendant", find(".active", list)?.id ?? "");
  }

  function draw() {
    const words = search.value.toLowerCase().split(/\s+/);
    const matches = items().filter((item) => words.every((word) => item.name.toLowerCase().includes(word)));
    listed = matches.slice(0, MOST_LISTED);
    const group = ([title, members]) =>
      element("div", { role: "group", "aria-label": title }, element("h3", { "aria-hidden": "true" }, title), members.map(row));
    fill(list, [...groupBy(listed, (item) => item.group)].map(group));
    const more = matches.length - listed.length;
    fill(note, !listed.length && muted(prose(search.value ? "Nothing matches." : empty)), more && muted(`Type to find ${formatted(more)} more.`));
    mark();
  }

  on(search, "input", () => {
    active = 0;
    draw();
  });
  on(search, "keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && listed.length) choose(listed[active].name);
    if (!step) return;
    event.preventDefault();
    active += step;
    mark();
    find(".active", list)?.scrollIntoView({ block: "nearest" });
  });
  const refresh = () => loadChoices().then(draw, (error) => fill(note, problem(error)));
  card.append(element("div", { class: "line" }, search, button("Refresh", refresh)), list, note);
  return draw;
}
