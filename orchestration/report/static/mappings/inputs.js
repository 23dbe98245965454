// The first step: the inputs, each with its fields and sample values.

/** For each input: its `own` fields, the fields `before` it and `after` its join, or an `error`. */
let examined = new Map();
const examinations = turns();
const knownFields = new Map();

/** The fields of all the inputs together. It is undefined until they are read and joined. */
const joinedFields = () => examined.get(work.inputs.at(-1))?.after;

async function fieldsOf(inputs) {
  const request = sourcesOf(inputs);
  const key = JSON.stringify(request);
  if (!knownFields.has(key)) knownFields.set(key, await post("/mappings/fields", request));
  return knownFields.get(key);
}

function freeAlias(wanted) {
  const taken = ["source", ...work.inputs.map((input) => input.alias)];
  let alias = wanted;
  for (let number = 2; taken.includes(alias); number++) alias = `${wanted}_${number}`;
  return alias;
}

async function examine(inputs, before) {
  const [input, found] = [inputs.at(-1), { before }];
  try {
    found.own = await fieldsOf([{ given: input.given }]);
    input.alias ??= freeAlias(Object.keys(found.own.inputs)[0]);
    if (inputs.length === 1) found.after = found.own.fields;
    if (before) input.join ??= await likeliestJoin(inputs);
    if (before && isPaired(input.join)) found.after = (await fieldsOf(inputs)).fields;
  } catch (error) {
    found.error = error;
  }
  return found;
}

async function examineInputs() {
  const [isLatest, inputs, found] = [examinations(), [...work.inputs], new Map()];
  for (const each of examined.values()) delete each.after;
  changed();
  drawInputs();
  for (const [at, input] of inputs.entries()) {
    found.set(input, await examine(inputs.slice(0, at + 1), found.get(inputs[at - 1])?.after));
    if (!isLatest()) return;
  }
  examined = found;
  changed();
  drawInputs();
}

function toggleInput(given) {
  const others = work.inputs.filter((input) => input.given !== given);
  work.inputs = others.length < work.inputs.length ? others : [...others, { given }];
  delete work.inputs[0]?.join;
  examineInputs();
}

function fieldList(input, fields) {
  const row = (field) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, field.name),
      element("td", { class: "type" }, field.type),
      element("td", {}, field.restricted ? badge("waived", "restricted") : chips(field.samples.slice(0, 3))),
    );
  const details = element(
    "details",
    { open: input.isOpen ?? input === work.inputs[0] },
    element("summary", {}, counted(fields.length, "field")),
    element("table", { class: "fields" }, element("tbody", {}, fields.map(row))),
  );
  return on(details, "toggle", () => (input.isOpen = details.open));
}

function inputCard(input, at) {
  const { own, before, error } = examined.get(input) ?? {};
  const remove = () => {
    toggleInput(input.given);
    find("#input-picker input").focus();
  };
  const retry = button("Try again", examineInputs);
  return element(
    "section",
    { class: "card", "aria-label": input.given },
    element(
      "div",
      { class: "line" },
      element("h2", {}, input.given),
      badge("stale", at ? "joined" : "gives the rows"),
      button("Remove", remove, { id: `remove-${at}`, class: "link", "aria-label": `Remove ${input.given}` }),
    ),
    own && before && input.join && joinEditor(input, at, before, own.fields),
    error ? problem(error, retry) : !own && element("p", { class: "waiting" }, "Reading it"),
    own?.notes.map((note) => muted(prose(note))),
    own && fieldList(input, own.fields),
  );
}

const drawInputPicker = picker(find("#input-picker"), {
  label: "Find a table or a file",
  items: () => [
    ...choices.tables.map(({ name, rows }) => ({ name, group: "Published tables", detail: counted(rows, "row") })),
    ...choices.files.filter((file) => !(file.is_contract || isSchemaFile(file.path) || isPublishedSeed(file))).map(fileItem),
  ],
  isChosen: (name) => work.inputs.some((input) => input.given === name),
  choose: toggleInput,
  empty: "Nothing is published yet. Run `weir run`, or put a data file in the workspace.",
});

const isPublishedSeed = ({ table }) => !table?.includes(".") && choices.tables.some(({ name }) => name === table);
const isSchemaFile = (path) => /(^|[^a-z])schema\.json$/i.test(path);

function drawInputs() {
  drawInputPicker();
  const cards = work.inputs.map(inputCard);
  fill(find("#chosen"), cards.length ? cards : element("p", { class: "card empty" }, "Choose a table or a file from the list."));
}

on(find("#read"), "change", (event) => {
  work.read = event.target.value;
  examineInputs();
});
