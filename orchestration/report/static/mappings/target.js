// The second step: the target, among the files of the workspace.

function chooseTarget(path) {
  work.target = path;
  fill(find("#target-problem"));
  changed();
  drawTargetPicker();
}

function targetItems() {
  const groups = groupBy(choices.files, (file) => file.is_contract || isSchemaFile(file.path));
  const items = (isSchema, group) => (groups.get(isSchema) ?? []).map((file) => ({ ...fileItem(file), group }));
  return [...items(true, "Schemas and contracts"), ...items(false, "Other files")];
}

const drawTargetPicker = picker(find("#target-picker"), {
  label: "Find a file",
  items: targetItems,
  isChosen: (name) => name === work.target,
  choose: chooseTarget,
  empty: "The workspace has no such file yet. Upload one, or paste it.",
});
