// Every element is made here, from text nodes, so nothing in a document can become markup.

/**
 * @param {string} shape A tag, and then classes after dots.
 * @param {...(Node | string)} children
 */
export function make(shape, ...children) {
  const [tag = "div", ...classes] = shape.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * As `replaceChildren`, for more children than a call can have arguments.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function fill(parent, children) {
  const all = document.createDocumentFragment();
  for (const child of children) all.append(child);
  parent.replaceChildren(all);
}
