// node stand_in.js: a GitHub Enterprise on loopback. Its first line of output is its URL.
//
// Each call must fit the descriptions of both github.com and Enterprise Server, with no parameter
// or key that they lack. Each answer is the description's own example, with this request's facts.
// The trial sets those with `PUT /trial`, and reads what has happened with `GET /trial`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Ajv from "ajv";

const descriptions = ["api.github.com", "ghes-3.19"].map((name) => {
  const file = new URL(`node_modules/@octokit/openapi/generated/${name}.json`, import.meta.url);
  return JSON.parse(readFileSync(file, "utf8"));
});
const ajv = new Ajv({ strict: false });
const state = { head: "", base: "", reviews: [], comments: [], statuses: [], calls: [], faults: [] };

function resolve(description, value) {
  const names = value.$ref?.split("/").slice(1);
  return names ? names.reduce((parent, name) => parent[name], description) : value;
}

/** The schema, refusing any key that it does not list. */
function closed(schema) {
  if (schema.items) return { ...schema, items: closed(schema.items) };
  if (!schema.properties) return schema;
  const members = Object.entries(schema.properties).map(([name, member]) => [name, closed(member)]);
  return { ...schema, properties: Object.fromEntries(members), additionalProperties: false };
}

function check(schema, value, what) {
  assert(ajv.validate(closed(schema), value), `${what}: ${ajv.errorsText()}`);
}

/** The operation that a call is for. It throws unless the call fits. */
function operationOf(description, method, url, body) {
  for (const [template, methods] of Object.entries(description.paths)) {
    const names = [...template.matchAll(/{(.+?)}/g)].map((found) => found[1]);
    const values = url.pathname.match(`^/api/v3${template.replace(/{.+?}/g, "([^/]+)")}$`);
    const operation = values && methods[method.toLowerCase()];
    if (!operation) continue;
    const parameters = (operation.parameters ?? []).map((listed) => resolve(description, listed));
    for (const [name, text] of [...names.map((name, at) => [name, values[at + 1]]), ...url.searchParams]) {
      const parameter = parameters.find((listed) => listed.name === name);
      assert(parameter, `there is no parameter ${name}`);
      check(parameter.schema, parameter.schema.type === "integer" ? Number(text) : text, name);
    }
    if (body) check(operation.requestBody.content["application/json"].schema, body, "the body");
    return operation;
  }
  assert.fail("there is no such operation");
}

function answer(operation, url, body) {
  const [status, response] = Object.entries(operation.responses)[0];
  const [listed] = Object.values(response.content["application/json"].examples);
  const example = structuredClone(resolve(descriptions[0], listed).value);
  const user = { login: "reviewer" };
  const page = (rows) => {
    const size = Number(url.searchParams.get("per_page"));
    const start = (url.searchParams.get("page") - 1) * size;
    return rows.slice(start, start + size).map((row) => ({ ...example[0], ...row, user }));
  };
  const answers = {
    "users/get-authenticated": () => ({ ...example, ...user }),
    "pulls/get": () => {
      [example.head.sha, example.base.sha] = [state.head, state.base];
      return example;
    },
    "pulls/list-reviews": () => page(state.reviews),
    "pulls/list-review-comments": () => page(state.comments),
    "pulls/create-review": () => {
      state.reviews.push({ ...body, id: state.reviews.length + 1 });
      state.comments.push(...body.comments);
      return example;
    },
    "repos/create-commit-status": () => {
      state.statuses.push([url.pathname.split("/").at(-1), body.state]);
      return example;
    },
  };
  return [Number(status), answers[operation.operationId]()];
}

async function reply(request) {
  const url = new URL(request.url, "http://127.0.0.1");
  const body = request.method === "GET" ? undefined : await json(request);
  if (url.pathname === "/trial") return [200, Object.assign(state, body)];
  try {
    assert.equal(request.headers.authorization, "Bearer made-up-login");
    assert(request.headers["user-agent"], "GitHub requires a user agent");
    const [operation] = descriptions.map((each) => operationOf(each, request.method, url, body));
    state.calls.push(operation.operationId);
    return answer(operation, url, body);
  } catch (error) {
    state.faults.push(`${request.method} ${request.url}: ${error.message}`);
    return [400, { message: error.message }];
  }
}

const server = createServer(async (request, response) => {
  const [status, value] = await reply(request);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
