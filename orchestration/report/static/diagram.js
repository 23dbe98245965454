// Draws a layout that Graphviz made (see `graph.py`), or a part of it with the gaps closed.

const [MARGIN, COLUMN_GAP, ROW_GAP, LANE_GAP] = [20, 44, 14, 5];

/**
 * Puts elements on a canvas. `shown` maps node numbers to elements, and the edges between them are kept.
 * Gives the drawing's size, and `connect`, which draws an edge from a part of one node to a part of another.
 */
function arrange(canvas, layout, shown, isWhole) {
  const svg = element("svg", { "aria-hidden": true });
  const boxes = new Map(
    [...shown].map(([n, node]) => [n, { node, column: layout.nodes[n][0], y: layout.nodes[n][1] }]),
  );
  // In this order the Tab key goes down each column.
  const ordered = [...boxes.values()].sort((a, b) => a.column - b.column || a.y - b.y);
  canvas.replaceChildren(svg, ...ordered.map((box) => box.node));
  for (const box of ordered)
    Object.assign(box, { width: box.node.offsetWidth + 1, height: box.node.offsetHeight });

  // An edge that passes a column has a lane of its own there, so it runs behind no node.
  const columns = groupBy(ordered, (box) => box.column);
  const lanes = new Map();
  for (const [start, end, heights] of layout.edges.filter(([a, b]) => boxes.has(a) && boxes.has(b))) {
    const crossings = heights.map((y, n) => ({
      column: boxes.get(start).column + 1 + n,
      y,
      width: 0,
      height: 0,
    }));
    const kept = crossings.filter((lane) => columns.has(lane.column));
    for (const lane of kept) columns.get(lane.column).push(lane);
    lanes.set(`${start} ${end}`, kept);
  }

  let x = MARGIN;
  for (const column of columns.values()) {
    const width = Math.max(...column.map((box) => box.width));
    for (const box of column) Object.assign(box, { x, width });
    if (!isWhole) closeGaps(column);
    x += width + COLUMN_GAP;
  }
  const all = [...columns.values()].flat();
  const top = Math.min(...all.map((box) => box.y - box.height / 2)) - MARGIN;
  for (const box of all) box.y -= top;
  for (const { node, x, y, width, height } of ordered) {
    Object.assign(node.style, { left: `${x}px`, top: `${y - height / 2}px`, width: `${width}px` });
  }
  const heightOf = (box, part) =>
    part ? box.y - box.height / 2 + part.offsetTop + part.offsetHeight / 2 : box.y;

  /** Each edge is `[start, end, class, the part of the start, the part of the end]`. */
  function connect(edges) {
    const paths = edges.map(([start, end, kind, from, to]) => {
      const [a, b] = [boxes.get(start), boxes.get(end)];
      const stops = [
        { ...a, y: heightOf(a, from) },
        ...lanes.get(`${start} ${end}`),
        { ...b, y: heightOf(b, to) },
      ];
      return element("path", { d: pathThrough(stops), class: kind });
    });
    svg.replaceChildren(...paths);
  }
  const height = Math.max(0, ...all.map((box) => box.y + box.height / 2)) + MARGIN;
  return { width: Math.max(x - COLUMN_GAP, 0) + MARGIN, height, connect };
}

/** Stacks a column about the middle line, in the order that Graphviz chose to avoid crossings. */
function closeGaps(column) {
  let bottom = 0;
  column.sort((a, b) => a.y - b.y);
  column.forEach((box, n) => {
    if (n) bottom += box.node || column[n - 1].node ? ROW_GAP : LANE_GAP;
    box.y = bottom + box.height / 2;
    bottom += box.height;
  });
  for (const box of column) box.y -= bottom / 2;
}

function pathThrough(stops) {
  const curves = stops.slice(1).map((to, n) => {
    const [x, y] = [stops[n].x + stops[n].width, stops[n].y];
    const middle = (x + to.x) / 2;
    return `${n ? `H${x}` : `M${x},${y}`}C${middle},${y} ${middle},${to.y} ${to.x},${to.y}`;
  });
  return curves.join("");
}

/** Readies the box above a graph, which goes to the address of the name that is chosen in it. */
function startPicker(page, addresses) {
  const [box, list] = [find(".toolbar input", page), find("datalist", page)];
  for (const name of addresses.keys()) list.append(element("option", { value: name }));
  box.addEventListener("change", () => {
    const address = addresses.get(box.value.trim());
    box.setCustomValidity(address || !box.value ? "" : "Choose a name from the list.");
    if (box.reportValidity()) location.hash = address ?? link(page.id);
  });
}

/** Says above a graph what it is focused on, if anything, and links to that table's page if it has one. */
function showFocus(page, name, table) {
  find(".toolbar input", page).value = name ?? "";
  find(".when-focused", page).hidden = name === undefined;
  const hasPage = table !== undefined && findByData("table", table);
  Object.assign(find(".open", page), { hidden: !hasPage, href: link("table", table) });
}
