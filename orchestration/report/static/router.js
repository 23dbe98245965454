// Shows the page that the address names, such as `#table/orders/column/amount?failures`.

const FAILURES = "?failures";
const failuresOnly = find("#failures-only");

/** By the address's first part: a function of the other parts, which readies a page and says whether it could. */
const routes = new Map();

const link = (...parts) => `#${parts.map(encodeURIComponent).join("/")}`;
const currentPath = () => location.hash.slice(1).split("?")[0];

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // A link that was typed may have a bare %.
  }
}

function display(page, section) {
  find(".page.shown").classList.remove("shown");
  page.classList.add("shown");
  document.title = `${find("h1", page).textContent} · ${find(".brand b").textContent}: weir report`;
  find("nav [aria-current]")?.removeAttribute("aria-current");
  const entry = findAll("nav a").find((a) => a.hash === `#${section}`);
  entry?.setAttribute("aria-current", "page");
  entry?.parentNode.scrollTo({ left: entry.offsetLeft - innerWidth / 2 });
}

/** Unfolds, marks and scrolls to a part of the page. */
function reveal(part) {
  if (part.closest("[data-ok]") && failuresOnly.checked) setFailuresOnly(false);
  for (let fold = part.closest("details"); fold; fold = fold.parentNode.closest("details")) fold.open = true;
  part.classList.add("marked");
  part.scrollIntoView();
  return true;
}

function setFailuresOnly(isOn) {
  failuresOnly.checked = isOn;
  document.body.classList.toggle("failures-only", isOn);
  history.replaceState(history.state, "", `#${currentPath()}${isOn ? FAILURES : ""}`);
}

function route() {
  const [name, ...parts] = (currentPath() || "attention").split("/").map(decoded);
  const before = find(".page.shown");
  const page =
    name === "table" ? findByData("table", parts[0] ?? "") : findAll(".page").find((p) => p.id === name);
  find(".marked")?.classList.remove("marked");
  display(page ?? find("#not-found"), name === "table" ? "tables" : name);
  if (page !== before) scrollTo(0, 0);
  if (page && !(routes.get(name) ?? revealPart)(parts, page)) display(find("#not-found"));
}

function revealPart(parts, page) {
  const part = findByData("part", parts.join("/"), page);
  return part ? reveal(part) : true;
}

function startRouter() {
  const focusPage = () => find(".page.shown h1").focus({ preventScroll: true });
  const follow = () => {
    setFailuresOnly(failuresOnly.checked || location.hash.endsWith(FAILURES));
    route();
    if (history.state) scrollTo(0, history.state.top);
  };
  // Going back returns to the same place on the page, which the browser cannot do while that page is hidden.
  history.scrollRestoration = "manual";
  addEventListener(
    "click",
    ({ target }) => target.closest("a") && history.replaceState({ top: scrollY }, ""),
  );
  addEventListener("hashchange", () => {
    const before = find(".page.shown");
    follow();
    if (!before.matches(".shown")) focusPage();
  });
  failuresOnly.addEventListener("change", () => {
    setFailuresOnly(failuresOnly.checked);
    if (find("#graph.shown")) route();
  });
  find("#skip").addEventListener("click", focusPage);
  follow();
}
