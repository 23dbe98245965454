// The search box: finds tables, columns, checks and exposures by their names and descriptions.

const MOST_RESULTS = 40;

const searchIndex = once(() => {
  const entries = [];
  const add = (name, note, href, text = "") =>
    entries.push({ name, note, href, own: name.toLowerCase(), all: `${name} ${note} ${text}`.toLowerCase() });
  const pages = findAll("[data-table]").map((page) => [page.dataset.table, page]);
  for (const [table, page] of pages) {
    add(
      table,
      "table",
      link("table", table),
      findAll(".description, .facts dd", page).map((e) => e.textContent),
    );
  }
  for (const { name } of tableGraph().nodes.filter((node) => node.isExposure)) {
    add(name, "exposure", link("graph", name, "exposure"));
  }
  for (const [table, page] of pages) {
    for (const { dataset, lastElementChild } of findAll("[data-column]", page)) {
      add(
        dataset.column,
        `column of ${table}`,
        link("table", table, "column", dataset.column),
        lastElementChild.textContent,
      );
    }
  }
  for (const row of findAll("[data-original] [data-check]")) {
    const table = row.closest("[data-original]").dataset.original.replace(/^\w+\//, "");
    add(row.dataset.check, `check on ${table}`, link("table", table, "check", row.dataset.check));
  }
  return [...new Map(entries.map((entry) => [entry.href, entry])).values()];
});

/** Lists the entries that have every word, those whose own name matches first. `orders.id` is two words. */
function search(query) {
  const text = query.trim().toLowerCase();
  const words = text.split(/[\s.]+/).filter(Boolean);
  const rank = ({ own }) =>
    [own === text, own.startsWith(text), own.includes(text), words.includes(own), true].indexOf(true);
  return searchIndex()
    .filter((entry) => words.every((word) => entry.all.includes(word)))
    .sort((a, b) => rank(a) - rank(b));
}

function startSearch() {
  const [box, list] = [find("#search"), find("#results")];
  let chosen = 0;

  function choose(place) {
    const options = findAll("a", list);
    chosen = (place + options.length) % options.length;
    options.forEach((option, n) => option.setAttribute("aria-selected", n === chosen));
    box.setAttribute("aria-activedescendant", options[chosen]?.id ?? "");
    options[chosen]?.scrollIntoView({ block: "nearest" });
  }

  function expand(isOpen) {
    list.hidden = !isOpen;
    box.setAttribute("aria-expanded", isOpen);
  }

  function update() {
    expand(box.value.trim() !== "");
    if (list.hidden) return;
    const found = search(box.value);
    const option = ({ name, note, href }, n) =>
      element(
        "a",
        { href, id: `result-${n}`, role: "option", tabindex: -1 },
        element("span", {}, name),
        element("small", {}, note),
      );
    list.replaceChildren(...found.slice(0, MOST_RESULTS).map(option));
    const more = found.length - MOST_RESULTS;
    if (more > 0 || !found.length) {
      list.append(
        element(
          "p",
          { class: "muted" },
          more > 0 ? `${formatted(more)} more. Add a word.` : "Nothing matches.",
        ),
      );
    }
    choose(0);
  }

  box.addEventListener("input", update);
  box.addEventListener("focus", update);
  box.addEventListener("blur", () => expand(false));
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (list.hidden || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) choose(chosen + step);
    else findAll("a", list)[chosen]?.click();
  });
  // The box keeps the focus through a click on a result, or the list would close under the pointer.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", () => {
    box.value = "";
    box.blur();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input:not([type=checkbox])")) return;
    event.preventDefault();
    box.focus();
  });
}
