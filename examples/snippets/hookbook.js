import { Webhook } from "standardwebhooks";

const { HOOKBOOK_URL, HOOKBOOK_API_KEY, NOTICE_SECRET = "" } = process.env;

/**
 * Throws unless Hookbook signed these exact bytes.
 * @param {Buffer} body
 * @param {Record<string, any>} headers
 * @returns {any}
 */
export function verifyNotice(body, headers) {
  return new Webhook(NOTICE_SECRET).verify(body, headers);
}

/**
 * Throws unless Hookbook answers in time.
 * @param {string} path
 */
export async function read(path, timeoutMs = 3000) {
  const headers = { authorization: `Bearer ${HOOKBOOK_API_KEY}` };
  const reply = await fetch(`${HOOKBOOK_URL}/api/${path}`, { headers, signal: AbortSignal.timeout(timeoutMs) });
  if (!reply.ok) throw new Error(`Hookbook answered ${reply.status}`);
  return reply.json();
}

/**
 * Returns what the user may do: their `plan`, its `features`, and what is `pastDue`.
 * @param {string} userId
 */
export function access(userId, timeoutMs = 3000) {
  return read(`access?reference=${encodeURIComponent(userId)}`, timeoutMs);
}

/**
 * Tells whether the user has a live subscription. It knows nothing of purchases, grants or grace.
 * @param {string} userId
 */
export async function isEntitled(userId) {
  return (await read(`references?id=${encodeURIComponent(userId)}`)).entitled;
}
