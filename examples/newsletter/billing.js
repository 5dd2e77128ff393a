// All that the newsletter knows of billing. It holds no prices, no statuses of invoices and no tables of exceptions.
import { access, read } from "../snippets/hookbook.js";

/**
 * The newest `access.changed` of each reader. A real app keeps this in its database.
 * @type {Map<string, {version: number, entitled: boolean, features: Record<string, any>}>}
 */
const readers = new Map();

/** The ids of the notices that a reminder has been sent for. */
const reminded = new Set();

/** @param {{type: string, id: string, data: any}} notice */
export function takeNotice({ type, id, data }) {
  if (type === "access.changed") takeAccess(data);
  if (type === "payment.failed" && !reminded.has(id)) {
    reminded.add(id);
    // A failure can come before the event that says which user the customer is.
    console.log("payment reminder for", JSON.stringify(data.reference ?? data.customer));
  }
}

/** @param {any} data */
function takeAccess(data) {
  const reader = JSON.stringify(data.reference);
  const known = readers.get(data.reference);
  // Notices come at least once and in any order.
  if (data.version <= (known?.version ?? 0)) return;
  readers.set(data.reference, data);
  if (data.entitled !== (known?.entitled ?? false)) console.log(data.entitled ? "welcome mail for" : "goodbye mail for", reader);
}

/**
 * While Hookbook cannot be reached, the last notice stands in. Without one, this throws.
 * @param {string} userId
 */
export async function featuresOf(userId) {
  try {
    return (await access(userId)).features;
  } catch (error) {
    const known = readers.get(userId);
    if (!known) throw error;
    return known.features;
  }
}

/**
 * Says in one word how a checkout stands, which is all that the browser learns of the books.
 * @param {string} session
 */
export async function standing(session) {
  if (!/^\w{1,255}$/.test(session)) return "confirming";
  const { state, subscription, reference } = await read(`checkouts/${session}`);
  if (state === "expired") return "expired";

  // Access comes before the checkout's state, since a payment that failed may have been made up for.
  const { features, entitled, sources } = reference ? await access(reference) : { features: {}, entitled: subscription?.entitled, sources: [] };
  if (features.archive) return "subscribed";
  if (entitled) return "withoutArchive";
  if (sources.some((/** @type {any} */ source) => source.id === session)) return "ended";
  const hasBegun = subscription && subscription.status !== "incomplete" && subscription.providerStatus !== "incomplete_expired";
  if (hasBegun) return subscription.status === "canceled" ? "canceled" : "lapsed";
  return state === "failed" ? "failed" : "confirming";
}
