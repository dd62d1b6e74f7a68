// Every page works without this file. It adds search as you type, live health, shortcuts and copy buttons.

const TYPING_PAUSE_MS = 120;
const REFRESH_MS = 2000;
const offline = document.getElementById("offline");
let loading;

function showCopyButtons() {
  for (const button of document.querySelectorAll("[data-copy]")) button.hidden = !navigator.clipboard;
}

// Fetches a page and takes over its live parts. A newer call cancels an older one, so answers cannot cross.
async function update(url, mayReplace = () => true) {
  loading?.abort();
  loading = new AbortController();
  let response, html;
  try {
    response = await fetch(url, { signal: loading.signal });
    html = await response.text();
  } catch (error) {
    if (error.name !== "AbortError") offline.hidden = false;
    return;
  }
  offline.hidden = response.status !== 401;
  if (!offline.hidden) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  if (!page.querySelector("[data-live]")) return location.assign(url);
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.isEqualNode(part) || !mayReplace(part)) continue;
    // The element itself stays, so that a screen reader goes on announcing it.
    part.replaceChildren(...fresh.childNodes);
    if (fresh.hasAttribute("href")) part.setAttribute("href", fresh.getAttribute("href"));
  }
  showCopyButtons();
}

function searchAsYouType(form) {
  let timer;
  const search = () => {
    clearTimeout(timer);
    const url = new URL(form.action);
    url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", url);
    update(url);
  };
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE_MS);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
}

async function refreshForEver() {
  const isInUse = (part) =>
    part.querySelector(":focus-visible") || (!getSelection().isCollapsed && getSelection().containsNode(part, true));
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (!document.hidden) await update(location.href, (part) => !isInUse(part));
  }
}

function onKey(event) {
  const { key, target } = event;
  const query = document.getElementById("query");
  if (event.isComposing || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (key === "Enter") target.closest(".editor")?.requestSubmit();
    return;
  }
  const isTyping = target.matches("input, textarea, select");
  const links = [...document.querySelectorAll(".row-link")];
  const at = links.indexOf(target);
  if (key === "/" && !isTyping) {
    if (!query) location.assign("/");
    query?.focus();
    query?.select();
  } else if ((key === "ArrowDown" && (target === query || at >= 0)) || (key === "j" && !isTyping)) {
    links[at + 1]?.focus();
  } else if (at >= 0 && (key === "ArrowUp" || key === "k")) {
    (links[at - 1] ?? query)?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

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

// A save can take a second, in which another click would save the note twice.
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
document.querySelectorAll("form[method=post]").forEach(submitOnce);
if (document.querySelector("[data-refresh]")) refreshForEver();
addEventListener("keydown", onKey);
addEventListener("click", onClick);
