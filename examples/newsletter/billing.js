// All that the newsletter knows of billing. It holds no prices, no statuses of invoices and no tables of exceptions.
import { access, read } from "../snippets/hookbook.js";

/**
 * The newest `access.changed` of each reader. A real app keeps this in its database.
 * @type {Map<string, {version: number, entitled: boolean, features: Record<string, any>}>}
 */
const readers = new Map();

/** @param {{type: string, data: any}} notice */
export function takeNotice({ type, data }) {
  const reader = JSON.stringify(data.reference);
  if (type === "payment.failed") console.log("payment reminder for", reader);
  if (type !== "access.changed") return;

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
  const isEntitled = reference ? (await access(reference)).entitled : subscription?.entitled;
  if (isEntitled) return "subscribed";
  const hasBegun = subscription && subscription.status !== "incomplete" && subscription.providerStatus !== "incomplete_expired";
  if (hasBegun) return subscription.status === "canceled" ? "canceled" : "lapsed";
  return state === "failed" ? "failed" : "confirming";
}
