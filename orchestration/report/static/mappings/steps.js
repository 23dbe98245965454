// Moves between the steps. The address names the current one, so that Back and a reload work.

const STEPS = {
  inputs: { isOpen: () => true, enter: drawInputs, next: ["target", "Next: the target"] },
  target: { isOpen: () => Boolean(joinedFields()), enter: drawTargetPicker, next: ["review", "Suggest mappings"] },
  review: { isOpen: () => Boolean(joinedFields() && work.target), enter: enterReview, next: ["save", "Next: save"] },
  save: { isOpen: () => Boolean(joinedFields()) && isSuggested(), enter: enterSave },
};
let currentStep = "sign-in";

function drawSteps() {
  const remarks = { inputs: work.inputs.length, review: isSuggested() && toReview().length };
  for (const [name, step] of Object.entries(STEPS)) {
    const link = find(`nav a[href="#${name}"]`);
    link.ariaCurrent = name === currentStep ? "step" : null;
    link.ariaDisabled = step.isOpen() ? null : "true";
    find("small", link).textContent = remarks[name] || "";
  }
  const [following, text] = STEPS[currentStep]?.next ?? [];
  Object.assign(find("#next"), { hidden: !following, textContent: text, disabled: !STEPS[following]?.isOpen() });
  const names = work.inputs.map((input) => input.given).join(" + ");
  find("#summary").textContent = names && `${names} → ${work.target ?? "…"}`;
}

function showStep(name) {
  currentStep = name;
  for (const page of findAll(".page")) page.classList.toggle("shown", page.dataset.step === name);
  find("nav").hidden = find("header").hidden = !STEPS[name];
  drawSteps();
  scrollTo(0, 0);
  find(".shown h1").focus({ preventScroll: true });
}

/** Goes to the step in the address, or to the furthest that is open. */
function followAddress() {
  const wanted = location.hash.slice(1);
  const open = Object.keys(STEPS).filter((name) => STEPS[name].isOpen());
  const name = open.includes(wanted) ? wanted : Object.hasOwn(STEPS, wanted) ? open.at(-1) : "inputs";
  history.replaceState(null, "", `#${name}`);
  showStep(name);
  STEPS[name].enter();
}

function startAgain() {
  work = newWork(work.project);
  changed();
  history.replaceState(null, "", "#inputs");
  location.reload();
}

on(find("nav"), "click", (event) => {
  if (event.target.closest("[aria-disabled]")) event.preventDefault();
});
on(find("#next"), "click", () => (location.hash = STEPS[currentStep].next[0]));
on(find("#skip"), "click", () => find(".shown h1").focus());
