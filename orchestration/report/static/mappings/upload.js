// Saves an uploaded or pasted target in the workspace.

const MOST_UPLOAD_BYTES = 740_000; // As Base64, this fits the API's limit on a body.
const uploadedTexts = new Map();

async function sendFile(file, replace) {
  if (file.size > MOST_UPLOAD_BYTES) {
    const cause = `${file.name} is too large to upload: the limit is ${formatted(MOST_UPLOAD_BYTES)} bytes.`;
    throw new Refusal({ cause, fix: "Copy it into the workspace, and press Refresh." });
  }
  const bytes = new Uint8Array(await file.arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return (await post("/mappings/uploads", { name: file.name, base64, replace })).path;
}

/** An upload becomes the target, unless it is a file that the target, or another upload, refers to. */
async function targetAmong(paths) {
  for (const file of paths.keys()) uploadedTexts.set(file.name, await file.text());
  const others = (file) => [...uploadedTexts].filter(([name]) => name !== file.name).map(([, text]) => text);
  const isReferredTo = (file) =>
    [...others(file), find("#target-problem .cause")?.textContent ?? ""].some((text) =>
      [`/${file.name}`, `"${file.name}`].some((reference) => text.includes(reference)),
    );
  const files = [...paths.keys()];
  return paths.get(files.find((file) => !isReferredTo(file))) ?? work.target ?? paths.get(files[0]);
}

async function upload(files, outcome, toReplace = []) {
  const paths = new Map();
  try {
    fill(outcome, element("p", { class: "waiting" }, "Saving"));
    for (const file of files) paths.set(file, await sendFile(file, toReplace.includes(file)));
    await loadChoices();
  } catch (error) {
    const replace = () => upload(files, outcome, [...toReplace, files[paths.size]]);
    return fill(outcome, problem(error, error.status === 409 && paths.size < files.length && button("Replace it", replace)));
  }
  work.suggestion = null;
  chooseTarget(await targetAmong(paths));
  fill(outcome, element("p", { class: "pass toned" }, `Saved ${[...paths.values()].join(", ")}. The target is ${work.target}.`));
}

on(find("#upload"), "change", ({ target }) => {
  if (target.files.length) upload([...target.files], find("#upload-outcome"));
  target.value = "";
});

on(find("#paste"), "submit", (event) => {
  event.preventDefault();
  upload([new File([find("#pasted").value], find("#pasted-name").value.trim())], find("#paste-outcome"));
});
