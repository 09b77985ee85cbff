// CodeMirror. The crate's build script bundles this file.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { StreamLanguage, bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

// A reply is JSON among words, and often broken, so it is coloured token by token.
const looseJson = StreamLanguage.define({
  token(stream) {
    if (stream.match(/^"(?:[^"\\]|\\.)*"/)) return stream.match(/^\s*:/, false) ? "propertyName" : "string";
    if (stream.match(/^-?\d[\d.eE+-]*/)) return "number";
    if (stream.match(/^(?:true|false|null)\b/)) return "bool";
    if (!stream.match(/^\w+/)) stream.next();
    return null;
  },
});

/** @type {import("./types.js").CreateEditor} */
export const createEditor = (parent, label, onChange) => {
  const extensions = [
    lineNumbers(),
    lintGutter(),
    history(),
    bracketMatching(),
    label === "Contract" ? yaml() : looseJson,
    syntaxHighlighting(classHighlighter),
    // Tab is left alone, so that it moves on from the editor, and Ctrl+Enter is the page's.
    keymap.of([{ key: "Mod-Enter", run: () => true }, ...defaultKeymap, ...historyKeymap, ...lintKeymap]),
    EditorView.lineWrapping,
    EditorView.contentAttributes.of({ "aria-label": label }),
    EditorView.updateListener.of((update) => update.docChanged && onChange()),
  ];
  const view = new EditorView({ parent, extensions });
  return {
    text: () => view.state.doc.toString(),
    set(doc) {
      view.setState(EditorState.create({ doc, extensions }));
      view.scrollDOM.scrollTop = 0;
    },
    mark: (marks) => view.dispatch(setDiagnostics(view.state, marks)),
    select({ from, to }) {
      view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
      view.focus();
    },
  };
};
