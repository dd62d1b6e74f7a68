// The note form. What was typed stays on the page, and in this tab's storage, until it is saved or cancelled.

const DRAFT = `draft ${location.pathname}`;
const ADVICE = "Open the address that local-recall ui prints in another tab, and then save here again.";

export function setUpEditor() {
  restoreDraft();
  addEventListener("input", keepDraft);
  addEventListener("submit", save);
  addEventListener("click", ({ target }) => target.matches("[data-cancel]") && sessionStorage.removeItem(DRAFT));
  addEventListener("keydown", ({ key, target, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) target.closest(".editor")?.requestSubmit();
  });
  addEventListener("pageshow", () => (editor().ariaBusy = null));
}

const editor = () => document.querySelector(".editor");

function keepDraft() {
  // The action names the version that the text corrects. Without it, a draft would overwrite later versions unseen.
  const draft = { action: editor().getAttribute("action"), fields: [...new FormData(editor())] };
  sessionStorage.setItem(DRAFT, JSON.stringify(draft));
}

function restoreDraft() {
  const draft = JSON.parse(sessionStorage.getItem(DRAFT));
  if (!draft) return;
  // A form without a digest adds a note, also where the note that the draft corrected is gone.
  if (editor().elements.digest) editor().setAttribute("action", draft.action);
  for (const [name, value] of draft.fields) {
    const field = editor().elements[name];
    if (field?.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value, value));
    if (field) field.value = value;
  }
  document.getElementById("draft").hidden = false;
}

async function save(event) {
  event.preventDefault();
  const form = editor();
  // A save can take a second, in which another click would save the note twice.
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  let response, text;
  try {
    response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    text = await response.text();
  } catch {
    return fail(`The viewer does not answer. ${ADVICE}`);
  }
  if (response.redirected) {
    sessionStorage.removeItem(DRAFT);
    return location.assign(response.url);
  }
  if (response.status === 401) return fail(`The viewer was restarted. ${ADVICE}`);
  const isPage = response.headers.get("content-type").startsWith("text/html");
  const page = isPage ? new DOMParser().parseFromString(text, "text/html") : null;
  if (!page?.querySelector(".editor")) return fail(page?.querySelector(".empty [role=alert]").textContent ?? text);
  document.querySelector("main").replaceWith(page.querySelector("main"));
  scrollTo(0, 0);
  keepDraft();
}

function fail(cause) {
  const notice = document.getElementById("unsaved");
  notice.querySelector("span").textContent = cause;
  notice.hidden = false;
  notice.scrollIntoView({ block: "nearest" });
  editor().ariaBusy = null;
}
