name: json-fetcher
version: "1.0.0"
description: Fetches a URL and returns its parsed JSON

mcp:
  tool_name: fetch-json
  title: JSON Fetcher
  description: Sends a GET request to a URL and returns the reply's parsed JSON as `data`
annotations: { readOnlyHint: true, openWorldHint: true }

inputs:
  - { name: url, type: string, required: true, description: An http or https URL }
  - { name: headers, type: object, description: HTTP headers to send }
outputs:
  - { name: data, type: json, description: The parsed reply }

handler:
  node: |
    export default async ({ url, headers = {} }, ctx) => {
      if (!/^https?:\/\//i.test(url)) throw new Error("`url` must start with http:// or https://");
      const sent = new Headers(headers);
      if (!sent.has("accept")) sent.set("accept", "application/json");
      const reply = await fetch(url, { headers: sent, signal: ctx.signal });
      const body = await reply.text();
      if (!reply.ok) throw new Error(`The server answered ${reply.status} ${reply.statusText}: ${body.slice(0, 500)}`);
      try {
        return { data: ctx.json.parse(body) };
      } catch {
        throw new Error(`The reply is not JSON (${reply.headers.get("content-type")}): ${body.slice(0, 200)}`);
      }
    };

permissions:
  network: open

tests:
  - name: parses the reply
    mock:
      GET /posts/1: { json: { userId: 1, title: First } }
    input: { url: "{{mock}}/posts/1" }
    expect: { data: { userId: 1 } }
  - name: sends headers
    mock:
      GET /me: { request: { headers: { x-api-key: abc } }, json: [1, 2] }
    input: { url: "{{mock}}/me", headers: { X-Api-Key: abc } }
    expect: { data: [1, 2] }
  - name: reports a failing status
    mock:
      GET /gone: { status: 404, text: no such post }
    input: { url: "{{mock}}/gone" }
    expect_error: "404"
  - name: reports a reply that is not JSON
    mock:
      GET /page: { text: <html> }
    input: { url: "{{mock}}/page" }
    expect_error: not JSON

tags: [http, json, fetch, api, url, endpoint]
capabilities:
  - fetch and parse JSON from URLs
  - download JSON data or a feed from a web address, server or service
  - send a GET request, as a read-only HTTP client, to a REST API with custom headers, a bearer token or query params
  - query a public API such as GitHub and read the response body or payload
  - read a health, status, version, metadata or well-known endpoint, or an OpenAPI document
