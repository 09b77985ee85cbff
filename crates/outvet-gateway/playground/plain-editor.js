// The editor of a build without npm. It cannot underline, so errors are found from the report.

/** @type {import("./types.js").CreateEditor} */
export const createEditor = (parent, label, onChange) => {
  const area = parent.appendChild(document.createElement("textarea"));
  Object.assign(area, { ariaLabel: label, spellcheck: false, oninput: onChange });
  return {
    text: () => area.value,
    set(text) {
      area.value = text;
      onChange();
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
