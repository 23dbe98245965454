// The graph of tables and exposures: whole, focused on one of them, or as a table's neighbours.

const tableGraph = embedded("table-graph");
const graphLink = ({ name, isExposure }) => link("graph", name, ...(isExposure ? ["exposure"] : []));
const nodeNumber = (name, isExposure) =>
  tableGraph().nodes.findIndex((node) => node.name === name && Boolean(node.isExposure) === isExposure);

/** Finds a node's ancestors and descendants, up to `steps` edges away. */
function lineageOf(start, steps) {
  const walk = (from, to) => {
    const leaving = groupBy(tableGraph().layout.edges, (edge) => edge[from]);
    const distances = new Map([[start, 0]]);
    for (const [node, distance] of distances) {
      if (distance === steps) break;
      for (const edge of leaving.get(node) ?? [])
        if (!distances.has(edge[to])) distances.set(edge[to], distance + 1);
    }
    return distances.keys();
  };
  return [...new Set([...walk(0, 1), ...walk(1, 0)])];
}

function drawTables(viewport, numbers, focus, linkOf) {
  const { nodes, layout } = tableGraph();
  const box = (node, isFocus) => {
    const kind = node.isExposure ? "exposure" : `${node.tone}${node.isFlagged ? " flagged" : ""}`;
    const attributes = { class: `node ${kind}`, href: linkOf(node, isFocus), "aria-current": isFocus };
    return element("a", attributes, element("b", {}, node.name), element("small", {}, node.note));
  };
  const shown = new Map(numbers.map((n) => [n, box(nodes[n], n === focus)]));
  const drawing = arrange(viewport.canvas, layout, shown, numbers.length === nodes.length);
  const edges = layout.edges.filter(([a, b]) => shown.has(a) && shown.has(b));
  drawing.connect(edges.map(([a, b]) => [a, b, (a === focus || b === focus) && "traced"]));
  return [drawing, shown.get(focus)];
}

function drawNeighbours(name, root) {
  const [viewport, focus] = [Viewport.of(root), nodeNumber(name, false)];
  const linkOf = (node) => (node.isExposure ? graphLink(node) : link("table", node.name));
  const [drawing, middle] = drawTables(viewport, lineageOf(focus, 1), focus, linkOf);
  root.style.height = `${Math.min(drawing.height + 60, 440)}px`;
  viewport.frame(drawing, 0.75, middle);
}

const startGraph = once(() => {
  const page = find("#graph");
  // A table that has an exposure's name comes later, and so takes it.
  startPicker(
    page,
    new Map(
      tableGraph()
        .nodes.map((node) => [node.name, graphLink(node)])
        .reverse(),
    ),
  );
  find("select", page).addEventListener("change", route);
  return Viewport.of(find(".viewport", page));
});

routes.set("graph", ([name, kind], page) => {
  const [viewport, { nodes }] = [startGraph(), tableGraph()];
  const focus = nodeNumber(name, kind === "exposure");
  if (name !== undefined && focus < 0) return false;
  showFocus(page, name, kind ? undefined : name);
  const numbers = focus < 0 ? [...nodes.keys()] : lineageOf(focus, Number(find("select", page).value));
  const kept = numbers.filter((n) => n === focus || nodes[n].isFlagged || !failuresOnly.checked);
  const hadFocus = viewport.canvas.contains(document.activeElement);
  // One click focuses a table, and a second opens its page.
  const linkOf = (node, isFocus) =>
    isFocus && !node.isExposure ? link("table", node.name) : graphLink(node);
  const [drawing, middle] = drawTables(viewport, kept, focus, linkOf);
  viewport.frame(drawing, middle || innerWidth < 800 ? 0.65 : 0.3, middle);
  if (hadFocus) (middle ?? viewport.scroller).focus({ preventScroll: true });
  return true;
});
