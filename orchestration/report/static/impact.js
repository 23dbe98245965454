// Finds what a field comes from and what it affects, by the rules of `weir impact` (`lineage/impact.py`).
// Tables and fields are numbers. A table's first field stands for its rows.

const fieldGraph = embedded("field-graph");
const fieldIndex = once(() => {
  const { tables, edges, unknown } = fieldGraph();
  return {
    leaving: groupBy(edges, (edge) => edge[0]),
    arriving: groupBy(edges, (edge) => edge[1]),
    readers: groupBy(
      tables.flatMap(({ reads }, reader) => reads.map((read) => [read, reader])),
      (pair) => pair[0],
    ),
    unknownByTable: groupBy(
      unknown.map(([field]) => field),
      tableOf,
    ),
    whyUnknown: new Map(unknown),
  };
});

const tableOf = (field) => fieldGraph().fields[field][0];
const rowsOf = (table) => fieldGraph().tables[table].fields[0];
const columnsOf = (table) => fieldGraph().tables[table].fields.slice(1);
const isRows = (field) => field === rowsOf(tableOf(field));

/** Adds to `via` each field that the starts lead to, with the types of edge on the way there as bits. */
function trace(starts, edgesFrom, end, via = new Map()) {
  const followed = new Set();
  const pending = starts.filter((field) => !via.has(field));
  for (const field of pending) via.set(field, 0);
  for (const field of pending) {
    for (const edge of edgesFrom.get(field) ?? []) {
      followed.add(edge);
      const bits = (via.get(edge[end]) ?? 0) | via.get(field) | (1 << edge[2]);
      if (via.get(edge[end]) === bits) continue;
      via.set(edge[end], bits);
      pending.push(edge[end]);
    }
  }
  return { via, followed };
}

/** What changes a table's rows changes each of its columns. */
function withColumns(via) {
  const all = new Map(via);
  for (const [field, bits] of via) {
    if (isRows(field))
      for (const column of columnsOf(tableOf(field))) all.set(column, (all.get(column) ?? 0) | bits);
  }
  return all;
}

/** Goes on from each unknown output that reads a table which the field may reach. Gives each field's origin. */
function beyondUnknowns(known) {
  const { leaving, readers, unknownByTable } = fieldIndex();
  const [possible, origins] = [new Map(), new Map()];
  const tables = new Set([...known.keys()].map(tableOf));
  for (const table of tables) {
    for (const origin of (readers.get(table) ?? []).flatMap(
      ([, reader]) => unknownByTable.get(reader) ?? [],
    )) {
      if (possible.has(origin)) continue;
      for (const field of trace([origin], leaving, 1, possible).via.keys()) {
        if (!origins.has(field)) origins.set(field, origin);
        tables.add(tableOf(field));
      }
    }
  }
  for (const [field, origin] of [...origins].filter(([field]) => isRows(field) && !known.has(field))) {
    for (const column of columnsOf(tableOf(field)))
      if (!known.has(column) && !origins.has(column)) origins.set(column, origin);
  }
  return origins;
}

function impactOf(field) {
  const { leaving, arriving } = fieldIndex();
  const forward = trace([field], leaving, 1);
  const backward = trace([field, rowsOf(tableOf(field))], arriving, 0);
  const maybe = beyondUnknowns(forward.via);
  const [certain, possible] = [forward.via, maybe].map((fields) => new Set([...fields.keys()].map(tableOf)));
  const exposures = fieldGraph()
    .exposures.filter(({ reads }) => reads.some((table) => certain.has(table) || possible.has(table)))
    .map((exposure) => ({ ...exposure, isCertain: exposure.reads.some((table) => certain.has(table)) }));
  const edges = new Set([...forward.followed, ...backward.followed]);
  return { up: backward.via, down: withColumns(forward.via), maybe, exposures, edges };
}
