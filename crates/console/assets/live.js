// Keeps a page up to date for as long as its body says that it waits for something.

const PARTS = ["outcome", "content", "footer"];
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 15000;
const FOCUSABLE = "a, button, input, select, summary, [tabindex]";

/** What each part held when the server last drew it. The reader may have opened or typed since. */
const drawn = new Map(PARTS.map((id) => [id, document.getElementById(id)?.innerHTML]));
let hasEditedForm = false;
document.getElementById("content")?.addEventListener("input", () => (hasEditedForm = true));

/** Tells whether a new drawing would take something from the reader. */
function isReaderBusy() {
  const isInField = document.activeElement?.matches("#content :is(input, select)");
  return hasEditedForm || isInField || Boolean(getSelection()?.toString());
}

/**
 * Draws a part anew. What was open stays open, and the focus stays on the same link or button.
 * @param {HTMLElement} part
 * @param {HTMLElement} fresh
 */
function redraw(part, fresh) {
  const wasOpen = [...part.querySelectorAll("details")].map((details) => details.open);
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  part.replaceChildren(...fresh.childNodes);
  part.querySelectorAll("details").forEach((details, place) => (details.open = wasOpen[place] ?? false));
  const twin = [...part.querySelectorAll(FOCUSABLE)].find((element) => element.isEqualNode(focused));
  if (focused) (twin instanceof HTMLElement ? twin : part).focus({ preventScroll: true });
}

/** Fetches the page again, and tells whether its content has changed. */
async function refresh() {
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const contentBefore = drawn.get("content");
  for (const id of PARTS) {
    const [part, fresh] = [document.getElementById(id), page.getElementById(id)];
    if (!part || !fresh) throw new Error("This is no page of the console.");
    const isHeld = id === "content" && isReaderBusy();
    if (isHeld || fresh.innerHTML === drawn.get(id)) continue;
    drawn.set(id, fresh.innerHTML);
    redraw(part, fresh);
  }
  document.title = page.title;
  document.body.toggleAttribute("data-live", page.body.hasAttribute("data-live") || isReaderBusy());
  return drawn.get("content") !== contentBefore;
}

function sayThatItIsStale() {
  const banner = Object.assign(document.createElement("div"), { className: "banner bad" });
  banner.textContent = "The console does not answer, so this page may be out of date.";
  document.getElementById("outcome")?.replaceChildren(banner);
  drawn.delete("outcome");
  return false;
}

async function keepUpToDate() {
  let pause = FIRST_PAUSE_MS;
  while (document.body.hasAttribute("data-live")) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const hasChanged = await refresh().catch(sayThatItIsStale);
    pause = hasChanged ? FIRST_PAUSE_MS : Math.min(1.3 * pause, LONGEST_PAUSE_MS);
  }
}

keepUpToDate();
