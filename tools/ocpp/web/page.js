// Picks the view that the address names, loads it, and tells of what goes wrong.
//
// A view is made at once from the parameters, as {title, nodes, load, refreshes}. Its `load` gets
// an `ask` and the parameters, fills the nodes, and may be called again.

import { asker, diagnose, Problem } from "./api.js";
import { chargeView } from "./charge.js";
import { lookupView } from "./commands.js";
import { fill, html } from "./dom.js";
import { fleetView } from "./fleet.js";
import { stationView } from "./station.js";
import { currentParameters, formValues, go, recalled, remember } from "./visit.js";

const SLOW_MILLISECONDS = 2500;
const RETRY_MILLISECONDS = 5000;
const REFRESH_MILLISECONDS = 30_000;

const main = document.querySelector("main");
const [lookup, login, loading, problemBox, viewBox] = [
  "lookup",
  "login",
  "loading",
  "problem",
  "view",
].map((id) => document.getElementById(id));

let view;
let running = new AbortController();

function viewOf(parameters) {
  if (parameters.id) {
    return lookupView(parameters);
  }
  if (parameters.station) {
    return parameters.transaction ? chargeView(parameters) : stationView(parameters);
  }
  return fleetView(parameters);
}

function showProblem(problem) {
  const isOutage = problem?.kind === "outage";
  problemBox.hidden = !problem;
  login.hidden = problem?.kind !== "token";
  viewBox.hidden = !login.hidden;
  fill(
    problemBox,
    html(
      "div",
      {},
      html("strong", {}, problem?.message),
      isOutage && ` ${problem.advice} This page keeps trying.`,
      problem?.detail && html("details", {}, html("summary", {}, "Details"), problem.detail),
    ),
    isOutage && html("button.quiet", { type: "button", click: () => load() }, "Try now"),
  );
  if (!login.hidden) {
    login.elements.token.select();
  }
}

/** The action is dropped when the signal aborts. */
function later(signal, milliseconds, action) {
  const timer = setTimeout(action, milliseconds);
  signal.addEventListener("abort", () => clearTimeout(timer));
}

async function explainDelay(signal) {
  loading.textContent = "Still waiting for the database…";
  const problem = await diagnose();
  if (problem && !signal.aborted) {
    showProblem(problem);
  }
}

function refreshLater(signal, milliseconds) {
  later(signal, milliseconds, () => {
    // New rows would take the focus from a link, and nobody looks at a hidden tab.
    const isInUse = viewBox.querySelector("a:focus-visible") || !getSelection().isCollapsed;
    if (document.hidden || isInUse) {
      refreshLater(signal, RETRY_MILLISECONDS);
    } else {
      load({ isQuiet: true });
    }
  });
}

/** Resolves to whether the view is now filled. */
async function load({ mayRemember = false, isQuiet = false } = {}) {
  running.abort();
  running = new AbortController();
  const { signal } = running;
  const finished = new AbortController();
  const waiting = AbortSignal.any([signal, finished.signal]);
  main.ariaBusy = String(!isQuiet);
  loading.textContent = "Loading…";
  later(waiting, SLOW_MILLISECONDS, () => explainDelay(waiting));

  const problem = await view.load(asker(signal, mayRemember), currentParameters()).then(
    () => null,
    (error) => (error instanceof Problem ? error : new Problem("mistake", [String(error)])),
  );
  finished.abort();
  if (signal.aborted) {
    return false;
  }

  showProblem(problem);
  main.ariaBusy = "false";
  if (problem?.kind === "outage") {
    refreshLater(signal, RETRY_MILLISECONDS);
  } else if (!problem && view.refreshes) {
    refreshLater(signal, REFRESH_MILLISECONDS);
  }
  return !problem;
}

async function show(mayRemember) {
  const parameters = currentParameters();
  const scroll = recalled("scroll") ?? 0;
  view = viewOf(parameters);
  document.title = `${view.title} · OCPP history`;
  lookup.elements.id.value = parameters.id ?? "";
  showProblem(null);
  fill(viewBox, view.nodes);
  scrollTo(0, 0);

  if (await load({ mayRemember })) {
    scrollTo(0, scroll);
  }
}

let scrollTimer;
addEventListener("scroll", () => {
  // Browsers limit how often an entry may be changed.
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(() => main.ariaBusy === "false" && remember({ scroll: scrollY }), 150);
});

addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]");
  if (anchor && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(Object.fromEntries(new URLSearchParams(anchor.search)));
  }
});

lookup.addEventListener("submit", (event) => {
  event.preventDefault();
  go(formValues(lookup));
});

login.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", formValues(login).token);
  load();
});

history.scrollRestoration = "manual";
addEventListener("popstate", () => show(true));
addEventListener("visit", () => show(false));
addEventListener("refine", () => load());
show(false);
