// Asks for suggestions, and tries the mappings again after each correction.

/** `draft` is the latest answer, and `result` the trial of the latest that ran. */
const trial = { draft: null, result: null, error: null, isBusy: false, lastEdited: null, timer: null };
const [trials, suggestions] = [turns(), turns()];

function settle(draft, error) {
  Object.assign(trial, { draft, error, isBusy: false });
  if (!error) trial.result = draft.trial;
  drawTrial();
}

function drawTrial() {
  if (!isSuggested()) return;
  drawMappings();
  drawRows();
  drawDraft();
  drawSteps();
}

/** Returns whether the suggestion is still wanted. */
async function suggest() {
  const [isLatest, request] = [suggestions(), suggestionRequest()];
  const draft = await post("/transforms/suggest", { ...request, tenant: work.tenant || null });
  if (!isLatest()) return false;
  const { name, fields, mappings, notes } = draft;
  work.suggestion = { request: JSON.stringify(request), name, fields, mappings, notes };
  trials();
  Object.assign(trial, { draft, error: draft.trial.error, result: draft.trial.error ? null : draft.trial, lastEdited: null });
  changed();
  return isSuggested();
}

function startTrial() {
  clearTimeout(trial.timer);
  trial.isBusy = true;
  drawTrial();
  return trials();
}

async function tryNow() {
  if (!isSuggested()) return;
  const isLatest = startTrial();
  let draft = null;
  let error;
  try {
    draft = await post("/mappings/try", draftRequest());
    error = draft.trial.error;
  } catch (refusal) {
    error = refusal;
  }
  if (isLatest()) settle(draft, error);
}

/** Waits for a pause, as a person may be typing or stepping through a list. */
function trySoon(editedField, milliseconds = 200) {
  trial.lastEdited = editedField ?? trial.lastEdited;
  startTrial();
  trial.timer = setTimeout(tryNow, milliseconds);
}

/** A chosen column has the expression and the confidence that weir gave it. */
function completed(name) {
  const mapping = mappingOf(name);
  if (!isFilled(mapping)) return null;
  if (mapping.kind !== "source" || mapping.expression) return mapping;
  const written = trial.draft?.mappings.find((each) => each.target === name && each.source_field === mapping.source_field);
  return { ...(written ?? mapping), reviewed: mapping.reviewed };
}

function awaitsReview(field) {
  const mapping = completed(field.name);
  return mapping ? !mapping.reviewed && mapping.confidence < constants.reviewBelow : field.required;
}

/** Names the field that the error is about: by its line in the spec, or else the one that was last corrected. */
function blamedField() {
  if (!trial.error || trial.error.status === 0) return null;
  const line = Number(trial.error.place?.match(/\.yaml:(\d+)/)?.[1]);
  const above = line && trial.draft ? trial.draft.spec.split("\n").slice(0, line).reverse() : [];
  const isInMappings = above.find((text) => /^\w/.test(text)) === "mappings:";
  const key = isInMappings && above.map((text) => text.match(/^ {2}(['"]?)(\S.*)\1:$/)?.[2]).find(Boolean);
  const members = work.suggestion.fields.map((field) => field.name).filter((name) => key && `${name}.`.startsWith(`${key}.`));
  const isOwn = !members.length || members.includes(trial.lastEdited);
  return isOwn ? trial.lastEdited : (members.find(isCorrected) ?? members.find(mappingOf));
}
