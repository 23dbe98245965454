// The third step: each field of the target, with its mapping, its sample values and its confidence.

const VIEWS = {
  all: ["All", () => true, "unknown"],
  review: ["To review", awaitsReview, "warn"],
  mapped: ["Mapped", (field) => completed(field.name), "unknown"],
  unmapped: ["Unmapped", (field) => !completed(field.name), "unknown"],
};
const SHOWN_VALUES = 3;
const LONG_VALUE = 30;
let view = "all";
let mappingRows = [];

/** Reads a field of a resulting row. A member of an object is named by its path. */
function valueAt(holder, path) {
  if (Array.isArray(holder)) return holder.map((item) => valueAt(item, path));
  if (holder === null || typeof holder !== "object") return holder;
  if (Object.hasOwn(holder, path)) return holder[path];
  const key = Object.keys(holder).find((each) => path.startsWith(`${each}.`));
  return key === undefined ? null : valueAt(holder[key], path.slice(key.length + 1));
}

function sampleValues(field, mapping) {
  const line = (label, values) =>
    values.length > 0 && element("div", { class: "values" }, element("small", { title: label }, label), chips(values));
  const first = (values) => {
    const texts = [...new Set(values.filter((value) => value != null).map(asText))].slice(0, SHOWN_VALUES);
    return texts[0]?.length > LONG_VALUE ? texts.slice(0, 1) : texts;
  };
  const rows = mapping && trial.result ? [...trial.result.rows, ...trial.result.quarantined] : [];
  const sources = (joinedFields() ?? []).filter((each) => [mapping?.source_field, ...(mapping?.source_fields ?? [])].includes(each.name));
  const results = first(rows.map((row) => valueAt(row, field.name)));
  return [
    ...sources.map((source) => line(source.name, first(source.samples))),
    line("result", results.length || !rows.length ? results : [null]),
    line("examples", first(field.samples)),
    line("allowed", field.options.length > 6 ? [...field.options.slice(0, 6), "…"] : field.options),
    ...failedRules(field, mapping).map(([rule, times]) => element("small", { class: "fail toned rule" }, `${counted(times, "row")} quarantined by ${rule}`)),
  ];
}

/** A rule's name starts with its column's. */
function failedRules(field, mapping) {
  const { columns = [], failed_rules: rules = {} } = ((mapping || field.required) && trial.result) || {};
  const columnOf = (rule) => columns.filter((name) => rule.startsWith(`${name}_`)).sort().at(-1);
  return Object.entries(rules).filter(([rule]) => `${field.name}.`.startsWith(`${columnOf(rule)}.`));
}

function confidenceBadge(field, mapping) {
  if (!mapping) return field.required && badge("fail", "required, not mapped");
  if (mapping.confidence >= constants.reviewBelow && isCorrected(field.name) && mapping.why !== suggestedFor(field.name)?.why) {
    return badge("stale", "your choice");
  }
  const tone = mapping.confidence >= constants.reviewBelow ? "pass" : mapping.confidence >= 0.5 ? "warn" : "fail";
  return badge(mapping.reviewed ? "unknown" : tone, percent(mapping.confidence));
}

function fieldTitle(field) {
  return element(
    "div",
    {},
    element("h2", {}, field.name),
    element("span", { class: "type" }, field.type, field.required && ", required"),
    field.description && element("p", { class: "muted about", title: field.description }, field.description),
  );
}

/** Its controls are made once and `draw` leaves them alone, so that an answer never disturbs typing. */
function mappingRow(field, number) {
  const editor = mappingEditor(field, number);
  const [written, values, confidence, reason, error] = ["written-sql", "samples", "", "muted reason", "mapping-problem"].map((name) =>
    element("div", { class: name }),
  );
  const reviewed = on(element("input", { type: "checkbox", "aria-label": `Reviewed: ${field.name}` }), "change", () => {
    correct(field.name, { ...mappingOf(field.name), reviewed: reviewed.checked });
    drawTrial();
  });
  const check = element("label", { class: "toggle" }, reviewed, "Reviewed");
  const restore = () => {
    correct(field.name, undefined);
    editor.reset();
    editor.focus();
    trySoon(field.name);
  };
  const undo = button("Undo my changes", restore, { class: "link", "aria-label": `Undo my changes to ${field.name}` });
  const row = element(
    "section",
    { class: "mapping", "aria-label": field.name },
    fieldTitle(field),
    element("div", {}, editor.element, written),
    values,
    element("div", {}, element("div", { class: "line" }, confidence, check), reason, undo),
    error,
  );
  let shownError;

  function draw(blamed) {
    const mapping = completed(field.name);
    const isColumn = sourceKey(mapping).startsWith("column:") && mapping.expression;
    const isPlain = joinedFields()?.some((each) => each.expression === mapping?.expression);
    const editSql = button("Edit as SQL", editor.editSql, { id: `sql-${number}`, class: "link", "aria-label": `Edit as SQL: ${field.name}` });
    fill(written, isColumn && [!isPlain && element("pre", {}, mapping.expression), editSql]);
    fill(values, sampleValues(field, mapping));
    fill(confidence, confidenceBadge(field, mapping));
    fill(reason, mapping?.why);
    [check.hidden, reviewed.checked] = [!mapping, Boolean(mapping?.reviewed)];
    undo.hidden = !isCorrected(field.name);
    const own = blamed === field.name && trial.error;
    if (own !== shownError) fill(error, own && problem({ ...own, place: null }));
    shownError = own;
    row.classList.toggle("fail", Boolean(own) || (field.required && !mapping));
    row.classList.toggle("warn", awaitsReview(field));
  }

  return { field, row, draw };
}

function drawMappings() {
  const blamed = blamedField();
  for (const each of mappingRows) each.draw(blamed);
  const counts = Object.entries(VIEWS).map(([key, [text, holds, tone]]) => [key, text, work.suggestion.fields.filter(holds).length, tone]);
  segments(find("#views"), counts, view, showView);
}

/** A row that a correction takes out of the view stays until the view is chosen again. */
function showView(chosen) {
  view = chosen;
  const text = find("#field-search").value.trim().toLowerCase();
  for (const { field, row } of mappingRows) {
    const names = `${field.name} ${mappingOf(field.name)?.source_field ?? ""}`.toLowerCase();
    row.hidden = !(VIEWS[view][1](field) && names.includes(text));
  }
  find("#no-fields").hidden = mappingRows.some(({ row }) => !row.hidden);
  drawMappings();
}

function showField(name) {
  find("#field-search").value = "";
  showView("all");
  find("select", mappingRows.find(({ field }) => field.name === name).row).focus();
}

async function enterReview() {
  [find("#suggesting").hidden, find("#suggested").hidden] = [isSuggested(), !isSuggested()];
  try {
    if (!isSuggested() && !(await suggest())) return;
  } catch (error) {
    fill(find("#target-problem"), problem(error));
    return currentStep === "review" && location.replace("#target");
  }
  [find("#suggesting").hidden, find("#suggested").hidden] = [true, false];
  const { fields, notes } = work.suggestion;
  const comesFirst = (field) => Number(field.required || Boolean(mappingOf(field.name)));
  mappingRows = fields.toSorted((a, b) => comesFirst(b) - comesFirst(a)).map(mappingRow);
  fill(find("#notes"), notes.map((note) => muted(prose(note))));
  fill(find("#mappings"), mappingRows.map(({ row }) => row));
  showView(view);
  if (trial.draft && !fields.some((field) => isCorrected(field.name)) && !trial.isBusy) drawTrial();
  else tryNow();
}

on(find("#field-search"), "input", () => showView(view));
on(find("#suggest-again"), "click", () => {
  work.suggestion = null;
  changed();
  enterReview();
});
