// Scripted models behind an OpenAI-style endpoint on loopback.

import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";

export const APPROVAL = { verdict: "approved", summary: "It does what it says.", findings: [] };

/**
 * Makes a peer of each model. A model is a function from the request's text to a reply, or to a promise of one. The
 * reply is a string, an object to send as JSON, or an `Error` whose message is an API's error code.
 */
export async function serveModels(project, t, models, settings = {}) {
  const server = http.createServer(async (request, response) => {
    const body = await text(request);
    const reply = await models[JSON.parse(body).model](body);
    response.setHeader("content-type", "application/json");
    if (reply instanceof Error) {
      response.statusCode = 429;
      response.end(JSON.stringify({ error: { code: reply.message, message: reply.message } }));
      return;
    }
    const content = typeof reply === "string" ? reply : JSON.stringify(reply);
    const choices = [{ message: { content }, finish_reason: "stop" }];
    response.end(JSON.stringify({ choices, usage: { prompt_tokens: 4000, completion_tokens: 300 } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const base_url = `http://127.0.0.1:${server.address().port}/v1`;
  const each = (value) => Object.fromEntries(Object.keys(models).map((name) => [name, value(name)]));
  const peers = each((model) => ({ kind: "openai", base_url, model }));
  const prices = each(() => ({ input: 2, output: 8 }));
  project.write({ "../.config/gdd/config.json": JSON.stringify({ peers, prices, ...settings }) });
}

/** A model that is asked, and does not answer. */
export function silent() {
  return new Promise(() => {});
}
