// The report's field graph: follows the edges of the chosen field both ways, as `weir impact` does.
(() => {
  const root = document.getElementById("field-graph");
  const { edges, reads, unknown } = JSON.parse(root.dataset.graph);
  const svg = root.querySelector("svg");
  const buttons = new Map([...root.querySelectorAll("button")].map((b) => [b.dataset.field, b]));
  const direct = new Set(["IDENTITY", "TRANSFORMATION", "AGGREGATION"]);
  const isRows = (field) => field.endsWith(".*");
  const tableOf = (field) => buttons.get(field)?.parentNode.dataset.table;
  const columnsOf = (rows) => [...(buttons.get(rows)?.parentNode.children ?? [])].slice(1).map((b) => b.dataset.field);

  const index = (end) => {
    const byField = new Map();
    for (const edge of edges) (byField.get(edge[end]) ?? byField.set(edge[end], []).get(edge[end])).push(edge);
    return byField;
  };
  const leaving = index(0);
  const arriving = index(1);

  // Each field that is reached, with the edge types on the way to it, and the edges that were followed.
  function search(starts, from, end) {
    const via = new Map(starts.map((field) => [field, new Set()]));
    const followed = new Set();
    const pending = [...starts];
    for (const field of pending) {
      for (const edge of from.get(field) ?? []) {
        followed.add(edge);
        const before = via.get(edge[end]);
        const types = new Set([...(before ?? []), ...via.get(field), edge[2], ...(edge[3] ? ["declared"] : [])]);
        types.delete("ROWS");
        if (!before || types.size > before.size) {
          via.set(edge[end], types);
          pending.push(edge[end]);
        }
      }
    }
    return { via, followed };
  }

  // A change to a table's rows is a change to each of its columns.
  function withColumns(via) {
    const all = new Map(via);
    for (const [field, types] of via) {
      if (!isRows(field)) continue;
      for (const column of columnsOf(field)) all.set(column, new Set([...(all.get(column) ?? []), ...types]));
    }
    return all;
  }

  function possiblyAffected(known) {
    const tables = new Set([...known.keys()].map(tableOf));
    const owners = new Map();
    for (const [table, inputs] of Object.entries(reads)) {
      if (!inputs.some((input) => tables.has(input))) continue;
      const origins = columnsOf(`${table}.*`).filter((field) => unknown[field]?.[1] === field);
      const opaque = origins.length && !arriving.has(`${table}.*`) ? [`${table}.*`] : [];
      for (const field of withColumns(search([...origins, ...opaque], leaving, 1).via).keys()) {
        tables.add(tableOf(field));
        if (unknown[field] || !known.has(field)) owners.set(field, (unknown[field] ?? unknown[origins[0]])[0]);
      }
    }
    return owners;
  }

  function draw([input, output, type], chosen) {
    if (!buttons.has(input) || !buttons.has(output)) return;
    const [frame, a, b] = [svg, buttons.get(input), buttons.get(output)].map((e) => e.getBoundingClientRect());
    const [x1, y1] = [a.right - frame.left, a.top + a.height / 2 - frame.top];
    const [x2, y2] = [b.left - frame.left, b.top + b.height / 2 - frame.top];
    const path = document.createElementNS(svg.namespaceURI, "path");
    const lift = x2 - x1 > 100 ? 50 : 0; // an edge that skips a layer must not seem to end in it
    path.setAttribute("d", `M${x1},${y1} C${x1 + 30},${y1 - lift} ${x2 - 30},${y2 - lift} ${x2},${y2}`);
    if (chosen) path.setAttribute("class", direct.has(type) ? "chosen" : "chosen indirect");
    svg.append(path);
  }

  function drawTables() {
    for (const [table, inputs] of Object.entries(reads)) {
      for (const input of inputs) if (input !== table) draw([`${input}.*`, `${table}.*`], false);
    }
  }

  function list(title, mark, entries) {
    const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
    const [box, items] = [element("div", ""), element("ul", "")];
    for (const [field, note] of entries) {
      buttons.get(field)?.classList.add(mark);
      if (!isRows(field)) items.append(element("li", `${field}: ${note}`));
    }
    box.dataset.list = mark;
    box.append(element("h4", `${title} (${items.children.length})`), items);
    return box;
  }

  function choose(field) {
    for (const [name, button] of buttons) {
      button.classList.remove("up", "down", "maybe");
      button.setAttribute("aria-pressed", name === field);
    }
    const forward = search([field], leaving, 1);
    const backward = search([field, `${tableOf(field)}.*`], arriving, 0);
    backward.via.delete(`${tableOf(field)}.*`);
    const affected = withColumns(forward.via);
    const typed = (via) => [...via].filter(([f]) => f !== field).map(([f, types]) => [f, [...types].join(", ")]);
    const owned = (owner) => `unknown, owned by ${owner ?? "no one"}`;
    const sources = typed(backward.via).map(([f, note]) => [f, unknown[f] ? `${note}; ${owned(unknown[f][0])}` : note]);
    root.querySelector(".answer").replaceChildren(
      list(`${field} comes from`, "up", sources),
      list("Affects", "down", typed(affected)),
      list("May affect", "maybe", [...possiblyAffected(affected)].map(([f, owner]) => [f, owned(owner)])),
    );
    svg.replaceChildren();
    for (const edge of [...forward.followed, ...backward.followed]) draw(edge, true);
  }

  root.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (button) choose(button.dataset.field);
  });
  drawTables();
})();
