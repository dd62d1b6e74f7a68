// Every page works without scripts. They add search as you type, live health, drafts, shortcuts and copy buttons.

import { setUpEditor } from "./editor.js";
import { refreshForever, showCopyButtons } from "./live.js";
import { onListKey, searchAsYouType } from "./search.js";

async function onClick(event) {
  const { target } = event;
  if (target.matches("[data-copy]")) {
    await navigator.clipboard.writeText(target.previousElementSibling.textContent);
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), 1500);
  } else if (target.matches("[data-back]") && document.referrer && history.length > 1) {
    event.preventDefault();
    history.back();
  }
}

// An answer can take seconds, in which another click would send the form again.
function submitOnce(form) {
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy) event.preventDefault();
    form.ariaBusy = "true";
  });
  addEventListener("pageshow", () => (form.ariaBusy = null));
}

// The cookie carries the token from here on, so it stays out of bookmarks and of addresses that are shared.
const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}
showCopyButtons();
document.querySelectorAll("[data-search]").forEach(searchAsYouType);
document.querySelectorAll("form[method=post]:not(.editor)").forEach(submitOnce);
if (document.querySelector("[data-refresh]")) refreshForever();
if (document.querySelector(".editor")) setUpEditor();
addEventListener("keydown", onListKey);
addEventListener("click", onClick);
