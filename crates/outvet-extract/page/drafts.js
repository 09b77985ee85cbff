// Work that is not yet a decision stays in the browser, so that a reload loses nothing.

/** @import { Draft } from "./types.js" */

/**
 * @param {string} version
 * @returns {Draft}
 */
export function loadDraft(version) {
  try {
    return JSON.parse(localStorage.getItem(`draft ${version}`) ?? "{}");
  } catch {
    return {};
  }
}

/**
 * Returns whether the browser kept it.
 * @param {string} version
 * @param {Draft} draft
 */
export function saveDraft(version, draft) {
  try {
    if (draft.json === undefined && draft.typing === undefined) localStorage.removeItem(`draft ${version}`);
    else localStorage.setItem(`draft ${version}`, JSON.stringify(draft));
    return true;
  } catch {
    return false;
  }
}
