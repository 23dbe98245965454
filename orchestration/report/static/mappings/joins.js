// How an input is joined to those before it.

const isPaired = (join) => [...join.on, ...join.key].every(Boolean);

/** If weir finds no key, the person is left to choose the columns. */
async function likeliestJoin(inputs) {
  try {
    return structuredClone((await fieldsOf(inputs)).joins.at(-1));
  } catch (error) {
    if (error.status === 422) return { on: [""], key: [""], type: "left" };
    throw error;
  }
}

function joinEditor({ join, given }, number, before, own) {
  const edit = (change) => (value) => {
    change(value);
    examineInputs();
  };

  function column(side, at, fields, label) {
    const names = new Set([...fields.map((field) => field.name), join[side][at]].filter(Boolean));
    const options = [["", "Choose a column"], ...[...names].map((name) => [name])];
    const attributes = { id: `join-${number}-${side}-${at}`, "aria-label": label };
    return select(attributes, options, join[side][at], edit((name) => (join[side][at] = name)));
  }

  const sides = [join.on, join.key];
  const pair = (_, at) =>
    element(
      "div",
      { class: "line pair" },
      column("on", at, before, `Column ${at + 1} of the earlier inputs`),
      "=",
      column("key", at, own, `Column ${at + 1} of ${given}`),
      join.on.length > 1 &&
        button("Remove", edit(() => sides.forEach((side) => side.splice(at, 1))), {
          id: `join-${number}-remove-${at}`, class: "link", "aria-label": `Remove pair ${at + 1}`,
        }),
    );
  const types = [["left", "Left join: keep a row with no match"], ["inner", "Inner join: drop a row with no match"]];
  return element(
    "div",
    { class: "join" },
    select({ id: `join-${number}-type`, "aria-label": "Kind of join" }, types, join.type, edit((type) => (join.type = type))),
    join.on.map(pair),
    !isPaired(join) && element("p", { class: "warn toned" }, `Choose an earlier column, and the column of ${given} that must equal it.`),
    button("Add a pair of columns", edit(() => sides.forEach((side) => side.push(""))), { id: `join-${number}-add`, class: "link" }),
  );
}
