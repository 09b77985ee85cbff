// Every element is made here, from text nodes, so nothing that a model wrote can become markup.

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
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Tabs that follow the arrow keys. */
export function setUpTabs() {
  const tabs = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[role=tab]")]);
  /** @param {HTMLElement | undefined} chosen */
  const choose = (chosen) => {
    for (const tab of tabs) {
      Object.assign(tab, { ariaSelected: String(tab === chosen), tabIndex: tab === chosen ? 0 : -1 });
      byId(tab.getAttribute("aria-controls") ?? "").hidden = tab !== chosen;
    }
  };
  tabs.forEach((tab, place) => {
    tab.onfocus = tab.onclick = () => choose(tab);
    tab.onkeydown = ({ key }) => {
      const next = { ArrowLeft: place - 1, ArrowRight: (place + 1) % tabs.length, Home: 0, End: -1 }[key];
      if (next !== undefined) tabs.at(next)?.focus();
    };
  });
  choose(tabs[0]);
}
