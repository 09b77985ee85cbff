// The editor of a build without npm. It cannot underline, so errors are found from the report.

/** @type {import("./types.js").CreateEditor} */
export const createEditor = (parent, label, onChange) => {
  const create = (value = "") =>
    Object.assign(document.createElement("textarea"), { value, ariaLabel: label, spellcheck: false, oninput: onChange });
  let area = parent.appendChild(create());
  return {
    text: () => area.value,
    set(text) {
      // A new element has nothing to undo.
      area = create(text);
      parent.replaceChildren(area);
    },
    mark(marks) {
      area.title = marks.map((mark) => mark.message).join("\n");
    },
    select({ from, to }) {
      area.focus();
      area.setSelectionRange(from, to);
    },
  };
};
