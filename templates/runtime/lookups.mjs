// The name server of a container that has no network. smith says which names have an address, and hears of all others.
import { createSocket } from "node:dgram";
import { hostname } from "node:os";
import { LOOKUP } from "./protocol.mjs";

/**
 * @import { Link } from "./link.mjs"
 * @import { Relay } from "./relay.mjs"
 */

const HEADER_BYTES = 12;
const [TYPE_A, TYPE_AAAA] = [1, 28];
/** The flags of an authoritative reply from a server that recurses, and the code for a name that does not exist. */
const [REPLY, NO_SUCH_NAME] = [0x8580, 3];
/** An answer up to its address: a pointer to the question's name, type A, class IN, a minute to live, and four bytes. */
const ANSWER = [0xc0, HEADER_BYTES, 0, TYPE_A, 0, 1, 0, 0, 0, 60, 0, 4];

/**
 * @param {Link} link
 * @param {Relay} relay
 * @returns {Promise<void>} Resolves once it listens, or has said why it cannot.
 */
export function answerLookups(link, relay) {
  /** @type {Map<string, Promise<string | null>>} A name's second lookup must not be answered before its first. */
  const pending = new Map();
  /** @param {string} name */
  const lookUp = async (name) => {
    const { address, listeners } = await new Promise((resolve) => link.ask(LOOKUP, { name }, resolve));
    const listen = (/** @type {{ port: number, index: number }} */ { port, index }) =>
      relay.listenAt({ host: address, port }, index);
    await Promise.all(listeners.map(listen)).catch((error) => console.error(`smith: cannot relay ${name}: ${error}`));
    pending.delete(name);
    return address;
  };

  const socket = createSocket("udp4", async (query, sender) => {
    const question = questionIn(query);
    if (!question) return;
    const { name, type } = question;
    // Programs look up the container's own name, and the names of addresses, with no wish to connect.
    const isOfHost = (type === TYPE_A || type === TYPE_AAAA) && name !== hostname();
    if (isOfHost && !pending.has(name)) pending.set(name, lookUp(name));
    const address = isOfHost ? await pending.get(name) : null;
    socket.send(replyTo(query, question, address), sender.port, sender.address);
  });
  return new Promise((resolve) => {
    socket.on("error", (error) => resolve(console.error(`smith: names cannot be looked up: ${error.message}`)));
    socket.bind(53, "127.0.0.1", resolve).unref();
  });
}

/**
 * Reads the first question, as RFC 1035 lays it out.
 * @param {Buffer} query
 * @returns {{ name: string, type: number, end: number } | undefined}
 */
export function questionIn(query) {
  const labels = [];
  let at = HEADER_BYTES;
  for (; query[at] > 0 && query[at] < 64; at += query[at] + 1) {
    labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
  }
  if (query[at] !== 0 || at + 5 > query.length) return undefined;
  return { name: labels.join(".").toLowerCase(), type: query.readUInt16BE(at + 1), end: at + 5 };
}

/**
 * A name that has an address has no other kind of record.
 * @param {Buffer} query
 * @param {{ type: number, end: number }} question
 * @param {string | null | undefined} address
 */
export function replyTo(query, { type, end }, address) {
  const answer = address && type === TYPE_A ? [...ANSWER, ...address.split(".").map(Number)] : [];
  const reply = Buffer.concat([query.subarray(0, end), Buffer.from(answer)]).fill(0, 2, HEADER_BYTES);
  reply.writeUInt16BE(REPLY | (address ? 0 : NO_SUCH_NAME), 2);
  reply.writeUInt16BE(1, 4);
  reply.writeUInt16BE(answer.length > 0 ? 1 : 0, 6);
  return reply;
}
