// Calls the REST API with the tab's token. Whatever fails is thrown as a Refusal.

const TOKEN = "weir.token";
const UNREACHABLE = { cause: "The server does not answer.", fix: "Start `weir serve` again. Your work is kept in this tab." };

class Refusal extends Error {
  constructor(error, status = 0) {
    super(error.cause);
    Object.assign(this, error, { status });
  }
}

/** A whole number that JavaScript would round is kept as its digits. */
function exactly(_, value, context) {
  const isRounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isRounded && context ? context.source : value;
}

async function call(method, path, body) {
  const token = sessionStorage.getItem(TOKEN) ?? "";
  const headers = { Authorization: `Bearer ${token.replace(/[^ -~]/g, "?")}`, "Content-Type": "application/json" };
  let answer, said;
  try {
    answer = await fetch(`/api/v1${path}`, { method, headers, body: body && JSON.stringify(body) });
    said = JSON.parse(await answer.text(), exactly);
  } catch {
    throw new Refusal(UNREACHABLE);
  }
  if (answer.ok) return said;
  if (answer.status === 401) askForToken({ cause: "The server does not accept this token." });
  throw new Refusal(said.error, answer.status);
}

const post = (path, body) => call("POST", path, body);

async function loadChoices() {
  choices = await call("GET", "/mappings/choices");
}
