// The last step: saves the spec as a draft transform, and hydrates it.

let isSaving = false;

const isLoose = ({ given }) => choices.files.some((file) => file.path === given && !file.table);
const toReview = () => work.suggestion.fields.filter(awaitsReview).map((field) => field.name);
const backToReview = () => element("a", { href: "#review" }, "Go back to the mappings");

function drawDraft() {
  const { result, error, draft } = trial;
  const tile = (count, text, tone) => element("div", { class: `tile ${count ? tone : ""}` }, element("b", {}, formatted(count)), text);
  const mapped = work.suggestion.fields.filter((field) => completed(field.name)).length;
  const landing = (input) =>
    muted("A transform reads tables, so saving copies ", element("code", {}, input.given), prose(" into `landing/` and declares it as a source."));
  fill(
    find("#save-facts"),
    element(
      "div",
      { class: "tiles" },
      tile(mapped, "fields mapped", ""),
      tile(toReview().length, "to review", "warn"),
      result && !error && [tile(result.rows_accepted, "rows accepted", "pass"), tile(result.rows_quarantined, "quarantined", "fail")],
    ),
    error && problem(error, backToReview()),
    work.inputs.filter(isLoose).map(landing),
  );
  find("#spec").textContent = draft?.spec ?? "";
}

/** The input is then the landed file, under the same alias, so the suggestion still holds. */
async function landFiles() {
  for (const input of work.inputs.filter(isLoose)) {
    input.given = (await post("/mappings/landing", { file: input.given, read: readerSettings() })).path;
    work.suggestion.request = JSON.stringify(suggestionRequest());
    changed();
    await loadChoices();
  }
}

async function workingDraft() {
  const draft = await post("/mappings/try", draftRequest());
  settle(draft, draft.trial.error);
  if (trial.error) throw new Refusal({ cause: "Nothing was saved, as the mappings have an error." });
  return draft;
}

/** A second save updates the first. One that never hydrated is not left behind under an earlier name. */
async function store({ name, spec }) {
  const earlier = work.saved;
  const create = () => post("/transforms", { name, spec });
  const update = () =>
    call("PUT", `/transforms/${name}`, { spec, version: earlier.version }).catch((error) => {
      if (error.status === 404) return create();
      const fix = "Save under another name, so that neither edit is lost.";
      throw error.status === 409 ? new Refusal({ ...error, fix }) : error;
    });
  const stored = await (earlier?.name === name ? update() : create());
  work.saved = { name, version: stored.version };
  changed();
  if (earlier && earlier.name !== name) await dropIfUnused(earlier);
}

async function dropIfUnused({ name, version }) {
  const found = await call("GET", `/transforms/${name}`).catch(() => null);
  if (found?.version === version && !found.artifact) await call("DELETE", `/transforms/${name}`);
}

function savedBanner({ name, file }) {
  const waiting = toReview();
  return element(
    "div",
    { class: "banner pass" },
    element("b", {}, `${name} is saved and hydrated`),
    element("p", {}, "Its spec is ", element("code", {}, file), ". Build it, and then make it ready:"),
    element("pre", {}, `weir transform run ${name}\nweir transform promote ${name}`),
    waiting.length > 0 && element("p", {}, `Promotion will ask for a review of ${waiting.join(", ")}. `, backToReview()),
    button("Start another mapping", startAgain),
  );
}

async function save() {
  const outcome = find("#save-outcome");
  let isStored = false;
  fill(outcome, element("p", { class: "card waiting" }, "Saving and hydrating"));
  try {
    let draft = await workingDraft();
    if (work.inputs.some(isLoose)) draft = await landFiles().then(workingDraft);
    await store(draft);
    isStored = true;
    fill(outcome, savedBanner(await post(`/transforms/${draft.name}/hydrate`)));
  } catch (error) {
    const fix = error.cause === `${work.name} already exists.` ? "Choose another name." : error.fix;
    fill(outcome, problem({ ...error, fix }, isStored && muted("The spec is saved. Correct it here, and save again.")));
  }
}

function enterSave() {
  find("#name").value = work.name || work.suggestion.name;
  if (!isSaving) fill(find("#save-outcome"));
  tryNow();
}

on(find("#name"), "input", ({ target }) => {
  if (!target.validity.valid) return;
  work.name = target.value;
  changed();
  trySoon(null, TYPING_PAUSE);
});

on(find("#save"), "submit", async (event) => {
  event.preventDefault();
  if (isSaving) return;
  [isSaving, work.name] = [true, find("#name").value];
  startTrial();
  await save();
  [isSaving, trial.isBusy] = [false, false];
});
