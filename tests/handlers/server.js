// Webhook handlers as teams write them, on the providers' own libraries. They know nothing of Hookbook.
// Each answers with what its library made of the request, or with 400.
import "@shopify/shopify-api/adapters/node";

import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import { createNodeMiddleware, Webhooks } from "@octokit/webhooks";
import { EventWebhook, EventWebhookHeader } from "@sendgrid/eventwebhook";
import { ApiVersion, LogSeverity, shopifyApi } from "@shopify/shopify-api";
import { basicAuthValidator } from "chargebee";
import { verifyKey } from "discord-interactions";
import * as gocardless from "gocardless-nodejs/webhooks";
import Stripe from "stripe";
import { Webhook } from "svix";
import twilio from "twilio";

const { PORT, SECRET } = process.env;

const shopify = shopifyApi({
  apiKey: "key",
  apiSecretKey: SECRET,
  apiVersion: Object.values(ApiVersion)[0],
  hostName: "localhost",
  isEmbeddedApp: false,
  logger: { level: LogSeverity.Error },
});

const handlers = {
  stripe: (request, body) => Stripe.webhooks.constructEvent(body, request.headers["stripe-signature"], SECRET).type,

  svix: (request, body) => new Webhook(SECRET).verify(body, request.headers).type,

  gocardless: (request, body) =>
    gocardless
      .parse(body, SECRET, request.headers["webhook-signature"])
      .map((event) => event.id)
      .join(),

  async shopify(request, body) {
    const result = await shopify.webhooks.validate({ rawBody: body, rawRequest: request });
    if (!result.valid) throw new Error(result.reason);
    return [result.webhookType, result.topic, result.domain, result.apiVersion, result.webhookId].join();
  },

  twilio(request, body) {
    const url = `http://${request.headers.host}${request.url}`;
    const signature = request.headers["x-twilio-signature"];
    const isJson = request.headers["content-type"] === "application/json";
    const fields = isJson ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
    const isValid = isJson
      ? twilio.validateRequestWithBody(SECRET, signature, url, body)
      : twilio.validateRequest(SECRET, signature, url, fields);
    if (!isValid) throw new Error("the signature does not hold");
    return fields.Body;
  },

  async discord({ headers }, body) {
    const isValid = await verifyKey(body, headers["x-signature-ed25519"], headers["x-signature-timestamp"], SECRET);
    if (!isValid) throw new Error("the signature does not hold");
    return JSON.parse(body).event.type;
  },

  sendgrid({ headers }, body) {
    const webhook = new EventWebhook();
    const signature = headers[EventWebhookHeader.SIGNATURE().toLowerCase()];
    const timestamp = headers[EventWebhookHeader.TIMESTAMP().toLowerCase()];
    const isValid = webhook.verifySignature(webhook.convertPublicKeyToECDSA(SECRET), body, signature, timestamp);
    if (!isValid) throw new Error("the signature does not hold");
    return JSON.parse(body)[0].sg_event_id;
  },

  // It quotes the password, as a careless handler might.
  async chargebee({ headers }) {
    await basicAuthValidator((user, password) => `${user}:${password}` === SECRET)(headers);
    return `hello, ${SECRET.replace(":", " with ")}`;
  },
};

// This library reads the request and answers it by itself.
const github = createNodeMiddleware(new Webhooks({ secret: SECRET }), { path: "/github" });

createServer(async (request, response) => {
  if (await github(request, response)) return;
  const name = new URL(request.url, "http://localhost").pathname.slice(1);
  try {
    response.end(await handlers[name](request, await text(request)));
  } catch (error) {
    response.writeHead(400).end(error.message);
  }
}).listen(Number(PORT), "127.0.0.1");
