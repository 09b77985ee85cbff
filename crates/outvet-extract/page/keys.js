// One list gives both the keys and their legend.

import { byId, make } from "./dom.js";

/** @type {Record<string, string>} */
const SIGNS = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→", PageDown: "PgDn", PageUp: "PgUp" };

/**
 * The letter on the key, also under an input method or a layout that is not Latin.
 * @param {KeyboardEvent} event
 */
function nameOf({ key, code }) {
  const isForeign = key === "Process" || /^[^ -~]$/.test(key);
  const name = isForeign ? code.replace(/^Key/, "") : key;
  return name.length === 1 ? name.toLowerCase() : name;
}

/**
 * @param {{ keys: string[], label: string, repeats?: boolean, act: () => unknown }[]} commands
 * @param {(act: () => unknown) => void} run
 */
export function setUpKeys(commands, run) {
  for (const { keys, label, act } of commands) {
    const signs = keys.flatMap((key) => [make("kbd", SIGNS[key] ?? key), " "]);
    const button = Object.assign(make("button", ...signs, label), { tabIndex: -1, onclick: () => run(act) });
    // A button that kept the focus would take Enter and Space for itself.
    button.onmousedown = (event) => event.preventDefault();
    byId("keys").append(button);
  }
  document.onkeydown = (event) => {
    const box = document.querySelector("#editor, #login:not([hidden]) #key");
    // No key is a command while a box is open, even if a click has taken the focus from it.
    if (box instanceof HTMLElement) {
      if (!event.ctrlKey && !event.metaKey && event.key !== "Tab") box.focus();
      return;
    }
    const command = commands.find(({ keys }) => keys.includes(nameOf(event)));
    if (!command || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (command.repeats || !event.repeat) run(command.act);
  };
}
