// The graph of fields, and the answer beside it.

const MOST_LISTED = 30;
const columnName = (field) => fieldGraph().fields[field][1] || "*";
const fieldLabel = (field) => `${fieldGraph().tables[tableOf(field)].label}.${columnName(field)}`;
const fieldLink = (field) =>
  link("lineage", fieldGraph().tables[tableOf(field)].name, ...(isRows(field) ? [] : [columnName(field)]));
const edgeTypes = (bits) =>
  fieldGraph()
    .subtypes.filter((type, n) => type && bits & (1 << n))
    .join(", ")
    .toLowerCase()
    .replaceAll("_", " ");

/** Draws the tables and columns that a field reaches, or with no field the whole graph. */
function drawFields(viewport, chosen, impact) {
  const { tables, layout, isFolded, subtypes, direct } = fieldGraph();
  const classes = new Map(fieldGraph().classes);
  const markOf = (field) => impact && ["down", "maybe", "up"].find((mark) => impact[mark].has(field));
  const links = new Map();
  const row = (field, text) => {
    const notes = [classes.get(field), fieldIndex().whyUnknown.has(field) && "unknown"].filter(Boolean);
    const attributes = { href: fieldLink(field), class: markOf(field), "aria-current": field === chosen };
    links.set(
      field,
      element(
        "a",
        attributes,
        text,
        notes.map((note) => element("small", {}, note)),
      ),
    );
    return links.get(field);
  };
  const card = (table) => {
    const isOpen = impact ? table === tableOf(chosen) : !isFolded;
    const rows = columnsOf(table)
      .filter((field) => isOpen || markOf(field))
      .map((field) => row(field, columnName(field)));
    return element("div", { class: "fields" }, row(rowsOf(table), tables[table].label), rows);
  };
  const reached = [...tables.keys()].filter((table) => !impact || tables[table].fields.some(markOf));
  const shown = new Map(reached.map((table) => [table, card(table)]));
  const drawing = arrange(viewport.canvas, layout, shown, !impact);

  const between = (a, b, kind) => [tableOf(a), tableOf(b), kind, links.get(a), links.get(b)];
  const traced = [...(impact?.edges ?? [])]
    .filter(([a, b]) => links.has(a) && links.has(b) && tableOf(a) !== tableOf(b))
    .map(([a, b, type]) => between(a, b, direct.includes(subtypes[type]) ? "traced" : "traced indirect"));
  const joined = new Set(traced.map(([a, b]) => `${a} ${b}`));
  const others = layout.edges.filter(([a, b]) => shown.has(a) && shown.has(b) && !joined.has(`${a} ${b}`));
  drawing.connect([...others.map(([a, b]) => between(rowsOf(a), rowsOf(b))), ...traced]);
  viewport.frame(drawing, 0.7, links.get(chosen));
  return links.get(chosen);
}

function answerList(mark, title, entries) {
  const items = entries.map(([name, href, note]) =>
    element("li", {}, element("a", { href }, name), element("small", {}, note)),
  );
  const rest = items.splice(MOST_LISTED);
  return element(
    "div",
    { "data-list": mark },
    element(
      "h3",
      {},
      mark !== "exposures" && element("i", { class: `swatch ${mark}` }),
      `${title} (${formatted(entries.length)})`,
    ),
    element("ul", {}, items),
    rest.length > 0 &&
      element(
        "details",
        {},
        element("summary", {}, `${formatted(rest.length)} more`),
        element("ul", {}, rest),
      ),
  );
}

function answer(chosen, { up, down, maybe, exposures }) {
  const { whyUnknown } = fieldIndex();
  const unknown = (origin) => `unknown, owned by ${fieldGraph().tables[tableOf(origin)].owner ?? "no one"}`;
  const listed = (fields, noteOf) =>
    [...fields]
      .filter(([f]) => f !== chosen && !isRows(f))
      .map(([f, about]) => [fieldLabel(f), fieldLink(f), noteOf(about, f)]);
  const exposure = ({ name, type, owner, isCertain }) => [
    name,
    link("graph", name, "exposure"),
    [type, owner, !isCertain && "may be affected"].filter(Boolean).join(" · "),
  ];
  const sources = listed(up, (bits, f) => edgeTypes(bits) + (whyUnknown.has(f) ? `; ${unknown(f)}` : ""));
  const [affected, possible] = [listed(down, edgeTypes), listed(maybe, unknown)];
  const stops = [...up.keys()].filter((field) => whyUnknown.has(field));
  const totals = `Comes from ${formatted(sources.length)}, affects ${formatted(affected.length)}, may affect ${formatted(possible.length)}.`;
  return [
    element("h2", {}, fieldLabel(chosen)),
    element("p", { class: "muted" }, totals),
    stops.length > 0 &&
      element(
        "p",
        {},
        `It may come from more. Lineage stops at ${fieldLabel(stops[0])}: ${whyUnknown.get(stops[0])}`,
      ),
    answerList("exposures", "Exposures", exposures.map(exposure)),
    answerList("up", "Comes from", sources),
    answerList("down", "Affects", affected),
    possible.length > 0 && answerList("maybe", "May affect", possible),
  ].filter(Boolean);
}

function listEdges() {
  const { edges, subtypes } = fieldGraph();
  const cells = ([a, b, type, isDeclared]) => [
    fieldLabel(a),
    fieldLabel(b),
    `${subtypes[type] || "ROWS"}${isDeclared ? ", declared" : ""}`,
  ];
  const body = find("#all-edges tbody");
  for (const edge of edges)
    body.append(
      element(
        "tr",
        {},
        cells(edge).map((text) => element("td", {}, text)),
      ),
    );
}

const startLineage = once(() => {
  const page = find("#lineage");
  startPicker(
    page,
    new Map(
      fieldGraph()
        .tables.flatMap((table) => table.fields)
        .map((f) => [fieldLabel(f), fieldLink(f)]),
    ),
  );
  find("#all-edges").addEventListener("toggle", listEdges, { once: true });
  return [Viewport.of(find(".viewport", page)), [...find(".answer").children]];
});

routes.set("lineage", ([name, column], page) => {
  const [viewport, invitation] = startLineage();
  const table = fieldGraph().tables.find((each) => each.name === name);
  const chosen = table?.fields.find((field) => fieldGraph().fields[field][1] === (column ?? ""));
  if (name !== undefined && chosen === undefined) return false;
  const impact = table && impactOf(chosen);
  const hadFocus = find(".split").contains(document.activeElement);
  showFocus(page, impact && fieldLabel(chosen), name);
  find(".answer").replaceChildren(...(impact ? answer(chosen, impact) : invitation));
  find(".answer").scrollTo(0, 0);
  const middle = drawFields(viewport, chosen, impact);
  if (hadFocus) (middle ?? viewport.scroller).focus({ preventScroll: true });
  return true;
});
