// A newsletter's backend. It alone holds the API key, and it takes Hookbook's notices.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { verifyNotice } from "../snippets/hookbook.js";
import { featuresOf, standing, takeNotice } from "./billing.js";

/** @typedef {import("node:http").IncomingMessage} Request */
/** @typedef {{status: number, body?: string | Buffer, type?: string}} Answer */

// A real app takes this from its own session.
const SIGNED_IN_USER = "user_1";
const MAX_NOTICE_BYTES = 1 << 20;

const PUBLIC_FILES = new Map([
  ["/", "index.html"],
  ["/return", "return.html"],
  ["/return.js", "return.js"],
  ["/style.css", "style.css"],
]);
const TYPES = new Map([
  ["html", "text/html"],
  ["js", "text/javascript"],
  ["css", "text/css"],
]);

/**
 * @param {number} status
 * @param {string} name
 * @returns {Promise<Answer>}
 */
async function file(status, name) {
  return { status, body: await readFile(new URL(name, import.meta.url)), type: TYPES.get(name.split(".")[1]) };
}

async function archive() {
  const features = await featuresOf(SIGNED_IN_USER).catch((error) => console.error(error.message));
  if (!features) return file(503, "unavailable.html");
  return features.archive ? file(200, "archive.html") : file(403, "locked.html");
}

/**
 * Stops reading, and returns null, as soon as the body is known to be too long.
 * @param {Request} request
 */
async function bodyOf(request) {
  if (Number(request.headers["content-length"]) > MAX_NOTICE_BYTES) return null;
  const chunks = [];
  let length = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    length += chunk.length;
    if (length > MAX_NOTICE_BYTES) return null;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/**
 * @param {Request} request
 * @returns {Promise<Answer>}
 */
async function receiveNotice(request) {
  const body = await bodyOf(request);
  if (!body) return { status: 413, body: "The body is too long" };
  let notice;
  try {
    notice = verifyNotice(body, request.headers);
  } catch {
    return { status: 401, body: "The signature does not hold" };
  }
  takeNotice(notice);
  return { status: 204 };
}

/**
 * @param {Request} request
 * @returns {Promise<Answer>}
 */
async function answer(request) {
  const url = new URL(request.url ?? "/", "http://localhost");
  if (url.pathname === "/hookbook") return receiveNotice(request);
  if (url.pathname === "/archive") return archive();
  if (url.pathname === "/standing") return { status: 200, body: await standing(url.searchParams.get("session_id") ?? "") };
  const name = PUBLIC_FILES.get(url.pathname);
  return name ? file(200, name) : { status: 404, body: "Not found" };
}

const server = createServer(async (request, response) => {
  const { status, body, type = "text/plain" } = await answer(request).catch((error) => {
    console.error(error.message);
    return /** @type {Answer} */ ({ status: 503, body: "Try again" });
  });
  // The rest of a body that is too long is never read, so its connection cannot be used again.
  if (status === 413) response.setHeader("connection", "close");
  response.writeHead(status, { "content-type": `${type}; charset=utf-8`, "cache-control": "no-store" }).end(body);
});
const port = Number(process.env.PORT ?? 3000);
server.listen(port, "127.0.0.1", () => console.log(`The newsletter is at http://127.0.0.1:${port}`));
