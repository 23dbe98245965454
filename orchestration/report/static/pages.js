// A table's page, and the grids of checks.

// A grid that is too wide opens on its newest failure, or else on its newest period.
const gridsInView = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (!isIntersecting) continue;
    gridsInView.unobserve(target);
    const cell =
      findAll("tbody tr:first-child [data-opens]", target).at(-1) ??
      find("thead tr:last-child th:last-child", target);
    if (cell)
      target.scrollLeft += cell.getBoundingClientRect().right - target.getBoundingClientRect().right + 30;
  }
});
const watchGrids = (within) =>
  findAll(".checks > .scroll", within).forEach((grid) => gridsInView.observe(grid));
watchGrids(document);

/** The file holds each grid, plot and legend once. A table's page gets its copies when it is first opened. */
function fill(page) {
  for (const slot of findAll("[data-legend]:empty", page)) {
    slot.append(find(`#${slot.dataset.legend}`).content.cloneNode(true));
  }
  for (const slot of findAll("[data-copy]:empty", page)) {
    slot.append(...findByData("original", slot.dataset.copy).cloneNode(true).childNodes);
    find(".failure", slot)?.setAttribute("open", "");
    watchGrids(slot);
  }
}

routes.set("table", ([name, kind, part], page) => {
  fill(page);
  drawNeighbours(name, find(".viewport", page));
  if (part === undefined || !["column", "check"].includes(kind)) return true;
  if (kind === "check") findByData("of", part, page)?.setAttribute("open", "");
  const row = findByData(kind, part, page);
  return row ? reveal(row) : true;
});

addEventListener("click", ({ target }) => {
  if (!target.matches("[data-opens]")) return;
  const failure = findByData("failure", target.dataset.opens, target.closest(".checks"));
  failure.open = true;
  failure.scrollIntoView({ block: "nearest" });
  find("summary", failure).focus();
});
