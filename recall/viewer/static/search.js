// Search as you type, and moving through a list by keyboard.

import { replace, update } from "./live.js";

const TYPING_PAUSE_MS = 120;
const query = document.getElementById("query");
// While the list on the page does not answer what the form holds, these are the keys that wait for it. Else null.
let heldKeys = null;

export function searchAsYouType(form) {
  let timer, loading;
  const begin = (delay) => {
    // A newer search cancels an older one, so answers cannot cross.
    clearTimeout(timer);
    loading?.abort();
    const { signal } = (loading = new AbortController());
    heldKeys = [];
    timer = setTimeout(() => search(form, signal), delay);
  };
  form.addEventListener("input", () => begin(TYPING_PAUSE_MS));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    begin(0);
  });
}

async function search(form, signal) {
  const url = new URL(form.action);
  url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", url);
  const isAnswered = await update(url, replace, signal);
  if (signal.aborted) return;
  const keys = heldKeys;
  heldKeys = isAnswered ? null : [];
  if (isAnswered) keys.forEach(act);
}

function act(key) {
  const links = [...document.querySelectorAll(".row-link")];
  const at = links.indexOf(document.activeElement);
  if (key === "Enter") links[at]?.click();
  else if (key === "ArrowDown" || key === "j") links[at + 1]?.focus();
  else if (at >= 0) (links[at - 1] ?? query)?.focus();
}

export function onListKey(event) {
  const { key, target } = event;
  if (event.isComposing || event.altKey || event.ctrlKey || event.metaKey) return;
  const isInList = target.matches(".row-link") || heldKeys?.length > 0;
  const isTyping = target.matches("input, textarea, select") && !isInList;
  const isListKey =
    (key === "ArrowDown" && (target === query || isInList)) ||
    (key === "j" && !isTyping) ||
    ((key === "ArrowUp" || key === "k") && isInList) ||
    (key === "Enter" && isInList && heldKeys !== null);
  if (key === "/" && !isTyping) {
    heldKeys?.splice(0);
    if (!query) location.assign("/");
    query?.focus();
    query?.select();
  } else if (!isListKey) {
    return;
  } else if (heldKeys) {
    heldKeys.push(key);
  } else {
    act(key);
  }
  event.preventDefault();
}
