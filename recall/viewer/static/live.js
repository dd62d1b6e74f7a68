// Brings the live parts of a page up to date without reloading it.

const REFRESH_MS = 2000;
const TIMEOUT_MS = 15000;
const offline = document.getElementById("offline");

export function showCopyButtons() {
  for (const button of document.querySelectorAll("[data-copy]")) button.hidden = !navigator.clipboard;
}

// Fetches a page and calls `apply` with each live part and its new form. Resolves to whether it did.
export async function update(url, apply, signal) {
  let response, html;
  try {
    response = await fetch(url, { signal });
    html = await response.text();
  } catch (error) {
    if (error.name !== "AbortError") offline.hidden = false;
    return false;
  }
  offline.hidden = response.status !== 401;
  if (!offline.hidden) return false;
  const page = new DOMParser().parseFromString(html, "text/html");
  if (!page.querySelector("[data-live]")) {
    location.assign(url);
    return false;
  }
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part)) apply(part, fresh);
  }
  showCopyButtons();
  return true;
}

// The element itself stays, so that a screen reader goes on announcing it.
export function replace(part, fresh) {
  copyAttributes(part, fresh);
  part.replaceChildren(...fresh.childNodes);
}

// Changes only what differs, so that the focus and a selection outlast the change.
function patch(node, fresh) {
  if (node.nodeName !== fresh.nodeName) return node.replaceWith(fresh);
  if (node.nodeType === Node.TEXT_NODE) return patchText(node, fresh.data);
  copyAttributes(node, fresh);
  const children = [...node.childNodes];
  const freshChildren = [...fresh.childNodes];
  freshChildren.forEach((child, at) => (children[at] ? patch(children[at], child) : node.append(child)));
  children.slice(freshChildren.length).forEach((child) => child.remove());
}

function patchText(node, text) {
  let same = 0;
  while (same < text.length && node.data[same] === text[same]) same++;
  if (node.data !== text) node.replaceData(same, node.length - same, text.slice(same));
}

function copyAttributes(element, fresh) {
  for (const name of element.getAttributeNames()) if (!fresh.hasAttribute(name)) element.removeAttribute(name);
  for (const { name, value } of fresh.attributes) element.setAttribute(name, value);
}

export async function refreshForever() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (!document.hidden) await update(location.href, patch, AbortSignal.timeout(TIMEOUT_MS));
  }
}
