// What the person has chosen and corrected. The tab keeps it, so that a reload or an error loses nothing.

const WORK = "weir.mappings.1";
const newWork = (project) => ({
  project,
  inputs: [], // Each has `given`, `alias` and, after the first, `join`.
  read: "",
  target: null,
  suggestion: null,
  corrections: {}, // By target and field: the person's mapping, or null for none.
  name: "",
  tenant: "",
  saved: null,
});

let work = JSON.parse(sessionStorage.getItem(WORK)) ?? newWork(null);
let choices = { tables: [], files: [] };

function changed() {
  try {
    sessionStorage.setItem(WORK, JSON.stringify(work));
  } catch {
    // The suggestion for a very wide target may not fit, and can be made again.
    sessionStorage.setItem(WORK, JSON.stringify({ ...work, suggestion: null }));
  }
  drawSteps();
}

const readerSettings = () => work.read.split("\n").map((line) => line.trim()).filter(Boolean);

function sourcesOf(inputs) {
  return {
    inputs: inputs.map(({ alias, given }) => (alias ? `${alias}=${given}` : given)),
    joins: inputs.slice(1).flatMap(({ alias, join }) => (join ? [{ ...join, input: alias }] : [])),
    read: readerSettings(),
  };
}

const suggestionRequest = () => ({ ...sourcesOf(work.inputs), target: work.target });
const isSuggested = () => work.suggestion?.request === JSON.stringify(suggestionRequest());

const correctionKey = (name) => JSON.stringify([work.target, name]);
const suggestedFor = (name) => work.suggestion.mappings.find((each) => each.target === name) ?? null;
const isCorrected = (name) => correctionKey(name) in work.corrections;
const mappingOf = (name) => (isCorrected(name) ? work.corrections[correctionKey(name)] : suggestedFor(name));

/** With `undefined`, the suggestion stands again. */
function correct(name, mapping) {
  if (mapping === undefined) delete work.corrections[correctionKey(name)];
  else work.corrections[correctionKey(name)] = mapping && { ...mapping, target: name };
  changed();
}

/** An expression or a literal that has not been typed yet fills nothing. */
function isFilled(mapping) {
  if (!mapping) return false;
  return mapping.kind === "source" ? Boolean(mapping.source_field || mapping.expression?.trim()) : mapping.value !== "";
}

function draftRequest() {
  return {
    ...suggestionRequest(),
    name: work.name || null,
    tenant: work.tenant || null,
    mappings: work.suggestion.fields.map((field) => mappingOf(field.name)).filter(isFilled),
  };
}
