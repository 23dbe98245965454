// The rows that the mappings make of the sample: accepted ones, and quarantined ones with their reasons.

let chosenKind = null;
let areRowsFolded = matchMedia("(max-width: 800px), (max-height: 600px)").matches;

function cell(value) {
  if (value == null) return element("td", { class: "muted" }, "null");
  return element("td", { title: asText(value) }, asText(value));
}

function rowTable(rows, columns, hasReasons) {
  const isMapped = (name) => work.suggestion.fields.some((field) => `${field.name}.`.startsWith(`${name}.`) && (field.required || mappingOf(field.name)));
  const shown = columns.filter((name) => isMapped(name) || rows.some((row) => row[name] != null));
  const titles = [...(hasReasons ? ["failed rules"] : []), ...shown].map((name) => element("th", { scope: "col" }, name));
  const reasons = (row) => element("td", { class: "fail toned", title: row._invalid_values && asText(row._invalid_values) }, [row._failed_rules].flat().join(", "));
  const line = (row) => element("tr", {}, hasReasons && reasons(row), shown.map((name) => cell(row[name])));
  return element("table", {}, element("thead", {}, element("tr", {}, titles)), element("tbody", {}, rows.map(line)));
}

function rowsOfKind(kind, result) {
  const isRejected = kind === "quarantined";
  const [rows, count] = isRejected ? [result.quarantined, result.rows_quarantined] : [result.rows, result.rows_accepted];
  const rules = Object.entries(isRejected ? result.failed_rules : {});
  return [
    rules.length && element("div", { class: "line" }, rules.map(([rule, times]) => badge("fail", `${rule}: ${counted(times, "row")}`))),
    rows.length ? rowTable(rows, result.columns, isRejected) : muted(`No row is ${kind}.`),
    count > rows.length && muted(`These are the first ${rows.length} of ${formatted(count)}.`),
  ];
}

function trialProblem() {
  const blamed = blamedField();
  if (!blamed) return trial.error && problem(trial.error, button("Try again", tryNow));
  const link = button(blamed, () => showField(blamed), { class: "link" });
  return element("p", { class: "fail toned" }, "The mapping of ", link, " has an error.");
}

function drawRows() {
  const { result, error, isBusy } = trial;
  const kind = chosenKind ?? (result && !result.rows_accepted && result.rows_quarantined ? "quarantined" : "accepted");
  const kinds = [["accepted", "Accepted", result?.rows_accepted, "pass"], ["quarantined", "Quarantined", result?.rows_quarantined, "fail"]];
  segments(find("#row-kinds"), result ? kinds : [], kind, (chosen) => {
    [chosenKind, areRowsFolded] = [chosen, false];
    drawRows();
  });
  const tried = result && (error ? "From before the error" : `Of ${counted(result.rows_accepted + result.rows_quarantined, "sample row")}`);
  find("#trial-state").textContent = isBusy ? "Updating…" : (tried ?? "");
  find("#suggested").classList.toggle("outdated", isBusy || Boolean(error));
  find("#rows").setAttribute("aria-busy", isBusy);
  fill(find("#trial-problem"), trialProblem());
  fill(find("#row-table"), result && rowsOfKind(kind, result));
  find("#row-table").hidden = areRowsFolded;
  find("#fold").textContent = areRowsFolded ? "Show rows" : "Hide rows";
  find("#fold").setAttribute("aria-expanded", !areRowsFolded);
}

on(find("#fold"), "click", () => {
  areRowsFolded = !areRowsFolded;
  drawRows();
});
