// `fetch` for the SDK's HTTP transports, which use the built-in JSON and so would round long numbers.
// Between the network and the SDK, each such number is a marked string.
import { isIP } from "node:net";
import { attempt } from "../attempt.mjs";
import { markNumbers, parseMessage, unmarkNumbers } from "../json.mjs";
import { MAX_MESSAGE_BYTES } from "./child-transport.mjs";

/** @import { Surroundings } from "../setup.mjs" */

/** @returns {typeof import("./http-client.mjs")} */
const libraries = () => require(`${__dirname}/http-client.cjs`);

/**
 * @param {URL} url
 * @param {Surroundings} surroundings
 * @param {string} [alias] The name under which the sandbox reaches the URL's host, if that is an address off loopback.
 * @returns {(url: string | URL, init?: RequestInit) => Promise<Response>}
 */
export function exactFetch(url, surroundings, alias) {
  const dispatcher = dispatcherFor(url, surroundings, alias);
  return async (target, init) => {
    const body = typeof init?.body === "string" ? unmarkNumbers(init.body) : init?.body;
    const reply = await fetch(target, /** @type {RequestInit} */ ({ ...init, body, dispatcher }));
    if (!reply.ok || !reply.body) return reply;
    const marking = reply.headers.get("content-type")?.includes("text/event-stream") ? markingEvents() : markingBody();
    const text = reply.body.pipeThrough(new TextDecoderStream()).pipeThrough(marking);
    return new Response(text.pipeThrough(new TextEncoderStream()), reply);
  };
}

/**
 * @param {URL} url
 * @param {Surroundings} surroundings
 * @param {string} [alias]
 */
function dispatcherFor(url, { ca, smith }, alias) {
  const { Agent, buildConnector, EnvHttpProxyAgent } = libraries();
  // Imported at the top, it would slow the start of every tool.
  const { checkServerIdentity, rootCertificates } = require("node:tls");
  const trust = ca ? { ca: [...rootCertificates, ca] } : {};
  // `limits.timeout` keeps the time.
  const patience = { headersTimeout: 0, bodyTimeout: 0 };
  const address = url.hostname.replace(/[[\]]/g, "");
  const needsAlias = isIP(address) && !address.startsWith("127.");
  if (!(alias && smith && needsAlias)) {
    const options = { ...patience, connect: trust, requestTls: trust };
    return smith ? new Agent(options) : new EnvHttpProxyAgent(options);
  }
  const connect = buildConnector({ ...trust, checkServerIdentity: (_, peer) => checkServerIdentity(address, peer) });
  return new Agent({ ...patience, connect: (options, done) => connect({ ...options, hostname: alias }, done) });
}

/** @param {string} json Text that is no JSON stays as it is, for the SDK to refuse. */
const marked = (json) => attempt(() => JSON.stringify(markNumbers(parseMessage(json)))) ?? json;

/** @param {number} length */
function checkSize(length) {
  if (length > MAX_MESSAGE_BYTES) throw new RangeError(`a message is over ${MAX_MESSAGE_BYTES >> 20} MiB`);
}

/** @returns {TransformStream<string, string>} */
function markingBody() {
  let body = "";
  return new TransformStream({
    transform: (chunk) => checkSize((body += chunk).length),
    flush: (output) => output.enqueue(marked(body)),
  });
}

/** @returns {TransformStream<string, string>} */
function markingEvents() {
  let unfinished = 0;
  /** @type {{ feed(chunk: string): void }} */
  let parser;
  return new TransformStream({
    start(output) {
      parser = libraries().createParser({
        onRetry: (delay) => output.enqueue(`retry: ${delay}\n`),
        onEvent({ id, event, data }) {
          const lines = marked(data).replaceAll("\n", "\ndata: ");
          output.enqueue(`${id ? `id: ${id}\n` : ""}event: ${event ?? "message"}\ndata: ${lines}\n\n`);
          unfinished = 0;
        },
      });
    },
    transform(chunk) {
      checkSize((unfinished += chunk.length));
      parser.feed(chunk);
    },
  });
}
