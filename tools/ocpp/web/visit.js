// The address holds the view, and the browser's entry for it holds the scroll and the open rows.

import { address } from "./dom.js";

export function currentParameters() {
  return Object.fromEntries(new URLSearchParams(location.search));
}

export function remember(changes) {
  history.replaceState({ ...history.state, ...changes }, "");
}

export function recalled(name) {
  return history.state?.[name];
}

/** Shows another view. The same view again is loaded anew, and adds no step to Back. */
export function go(parameters) {
  const isSame = address(parameters) === address(currentParameters());
  remember({ scroll: scrollY });
  history[isSame ? "replaceState" : "pushState"]({}, "", address(parameters) || "./");
  dispatchEvent(new Event("visit"));
}

/** Changes the address and loads the present view's rows again, as while a filter is typed. */
export function refine(parameters) {
  history.replaceState(history.state, "", address(parameters) || "./");
  dispatchEvent(new Event("refine"));
}

export function formValues(form) {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()]));
}
