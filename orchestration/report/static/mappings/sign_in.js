// Starts the page: takes the token from the address, from the tab or from the person.

function askForToken(error) {
  showStep("sign-in");
  fill(find("#sign-in-problem"), error && problem(error));
  find("#token").value = sessionStorage.getItem(TOKEN) ?? "";
  find("#token").select();
}

async function connect(token) {
  sessionStorage.setItem(TOKEN, token.trim());
  try {
    await loadChoices();
  } catch (error) {
    return error.status === 401 || askForToken(error);
  }
  if (work.project !== choices.project) work = newWork(choices.project);
  find("#project").textContent = choices.project;
  [find("#read").value, find("#token").value] = [work.read, ""];
  await examineInputs();
  followAddress();
}

/** A browser sends no fragment to the server. It is taken out of the address at once. */
function tokenInAddress() {
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (token !== null) history.replaceState(null, "", location.pathname);
  return token;
}

on(find("#sign-in"), "submit", (event) => {
  event.preventDefault();
  connect(find("#token").value);
});

on(window, "hashchange", () => {
  const token = tokenInAddress();
  if (token) connect(token);
  else if (currentStep !== "sign-in") followAddress();
});

const firstToken = tokenInAddress() ?? sessionStorage.getItem(TOKEN);
if (firstToken) connect(firstToken);
else askForToken();
