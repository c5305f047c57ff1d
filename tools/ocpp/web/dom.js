// Builds elements. Whatever comes from a log becomes a text node, and is never parsed as markup.

import { visible } from "./format.js";

/** Children may be nested arrays. Those that are null, undefined or false are left out. */
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(
    ...present.map((child) => (child instanceof Node ? child : visible(String(child)))),
  );
  return element;
}

function complete(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, children);
}

/** `tag` may carry classes, as in "p.note". An attribute that is a function is a listener. */
export function html(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  return complete(element, { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(name, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  return complete(element, attributes, children);
}

/** The query string of these parameters, without the empty ones. */
export function address(parameters) {
  const present = Object.entries(parameters).filter(([, value]) => value || value === 0);
  return present.length > 0 ? `?${new URLSearchParams(present)}` : "";
}

export function link(parameters, text, attributes = {}) {
  return html("a", { href: address(parameters) || "./", ...attributes }, text);
}

/** Only the named parameters. Links pick up others on their way through mail and chat. */
export function only(parameters, ...names) {
  return Object.fromEntries(names.map((name) => [name, parameters[name]]));
}

export function badge(tone, text, title) {
  return html(`span.badge.${tone}`, { title }, text);
}

export function note(...children) {
  return html("p.note", {}, children);
}

export function crumbs(...links) {
  const items = [link({}, "Stations"), ...links].map((item) => html("li", {}, item));
  return html("nav.crumbs", { "aria-label": "Breadcrumbs" }, html("ol", {}, items));
}

/** A heading is a text or [content, attributes]. On a phone each cell shows its own label. */
export function table(kind, headings, rows) {
  const cells = headings.map((heading) => (Array.isArray(heading) ? heading : [heading, {}]));
  const heads = cells.map(([content, attributes]) =>
    html("th", { scope: "col", ...attributes }, content),
  );
  const cell = (content, column) =>
    html(
      "td",
      { class: heads[column].className || null, "data-label": heads[column].textContent },
      content,
    );
  return html(
    `table.card.${kind}`,
    {},
    html("thead", {}, html("tr", {}, heads)),
    html(
      "tbody",
      {},
      rows.map((row) => html("tr", {}, row.map(cell))),
    ),
  );
}

/** The line above or below a list: how many there are, and links to other pages. */
export function pager(status, ...links) {
  return html("nav.pager", { "aria-label": "Pages" }, status, html("span.links", {}, links));
}

/** The same for a list that is paged by `offset`. */
export function offsetPager(parameters, shown, count, pageSize, noun) {
  const offset = Number(parameters.offset ?? 0);
  const at = (place, text) =>
    link({ ...parameters, offset: Math.max(place, 0) || null }, text, { class: "button" });
  const number = (value) => value.toLocaleString("en-US");
  const part = shown < count && shown > 0 && `${number(offset + 1)}–${number(offset + shown)} of `;
  return pager(
    html("span.count", {}, part, noun),
    offset > 0 && at(Math.min(offset, count) - pageSize, "Previous"),
    offset + shown < count && at(offset + pageSize, "Next"),
  );
}
