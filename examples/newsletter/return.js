// Coming back from the checkout proves nothing: anyone can type this URL. Only the server's word changes the page.

/** @typedef {{heading: string, advice: string, link?: [text: string, href: string], isFinal?: boolean}} View */

/** @type {Record<string, View>} */
const VIEWS = {
  confirming: { heading: "Confirming your payment", advice: "This takes a few seconds. The page keeps itself up to date." },
  unconfirmed: {
    heading: "No payment is confirmed yet",
    advice: "If you have paid, do not pay again: some banks take days, and we will mail you. If you have not, start again.",
    link: ["Start again", "/"],
  },
  unreachable: { heading: "We cannot check your payment right now", advice: "Do not pay again. The page keeps trying." },
  subscribed: { heading: "You are subscribed", advice: "Thank you.", link: ["Read the archive", "/archive"] },
  withoutArchive: { heading: "You are subscribed", advice: "Your plan does not include the archive. Write to us if it should." },
  ended: { heading: "Your purchase has ended", advice: "Its time is up, or its money was returned.", link: ["Start again", "/"] },
  failed: { heading: "The payment did not go through", advice: "You can try another way to pay.", link: ["Start again", "/"] },
  lapsed: { heading: "Your subscription is on hold", advice: "The archive is closed to you until it is paid for or resumed." },
  expired: { heading: "Your checkout has expired", advice: "You have not been charged.", link: ["Start again", "/"], isFinal: true },
  canceled: { heading: "Your subscription is canceled", advice: "You are welcome back.", link: ["Start again", "/"], isFinal: true },
};

// The backend's own two calls take up to 3 s each.
const TIMEOUT_MS = 8000;
const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 60_000;
const LONGEST_WAIT_IN_OUTAGE_MS = 8000;
const POLLS_BEFORE_DOUBT = 30;

const status = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));

async function ask() {
  try {
    const reply = await fetch(`/standing${location.search}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const standing = await reply.text();
    return reply.ok && Object.hasOwn(VIEWS, standing) ? VIEWS[standing] : VIEWS.unreachable;
  } catch {
    return VIEWS.unreachable;
  }
}

/**
 * Changes the page in one step, so that a screen reader announces it once.
 * @param {View} view
 */
function show({ heading, advice, link }) {
  const element = (/** @type {string} */ tag, /** @type {object} */ fields) => Object.assign(document.createElement(tag), fields);
  const parts = [element("h1", { textContent: heading }), element("p", { textContent: advice })];
  if (link) parts.push(element("a", { textContent: link[0], href: link[1] }));
  status.replaceChildren(...parts);
}

/** @param {number} ms */
async function pause(ms) {
  await new Promise((done) => setTimeout(done, ms));
  if (document.hidden) await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
}

let shown = VIEWS.confirming;
let pollsUnconfirmed = 0;
let waitMs = FIRST_WAIT_MS;

for (;;) {
  let view = await ask();
  if (view === VIEWS.confirming && ++pollsUnconfirmed > POLLS_BEFORE_DOUBT) view = VIEWS.unconfirmed;

  if (view !== shown) {
    show(view);
    shown = view;
    waitMs = FIRST_WAIT_MS;
  } else if (view !== VIEWS.confirming) {
    waitMs = Math.min(2 * waitMs, view === VIEWS.unreachable ? LONGEST_WAIT_IN_OUTAGE_MS : LONGEST_WAIT_MS);
  }
  if (view.isFinal) break;
  await pause(waitMs);
}
