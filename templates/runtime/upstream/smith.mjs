// What the supervisor of a wrapped server has to do with the smith that started it.
import { parse, stringify } from "../json.mjs";
import { wellFormed } from "../results.mjs";
import { Failure } from "./failure.mjs";

/**
 * @import { Json } from "../json.mjs"
 * @import { Link } from "../link.mjs"
 */

export class Smith {
  /** @type {Set<string>} The access tokens that smith has given, to be kept out of errors. */
  tokens = new Set();

  #link;
  /** @type {Map<number, (reply: Json) => void>} */
  #awaitingToken = new Map();
  #lastId = 0;
  /** @type {string | undefined} */
  #token;

  /**
   * @param {Link} link
   * @param {Json} recorded What the server offered when it was tested.
   */
  constructor(link, recorded) {
    this.#link = link;
    this.recorded = recorded;
    link.onControl("smith/token", (reply) => this.#awaitingToken.get(reply.id)?.(reply));
  }

  /** @param {Json} changes The parts of the server's offer that are new. */
  report(changes) {
    void this.#link.send({ jsonrpc: "2.0", method: "smith/offer", params: parse(wellFormed(stringify(changes))) });
  }

  /** The token of `smith login`, as the SDK wants it. smith renews it, so the refresh token never comes here. */
  login = {
    token: () => this.#askForToken(),
    onUnauthorized: async () => void (await this.#askForToken(this.#token)),
  };

  /** @param {string} [rejected] */
  async #askForToken(rejected) {
    const id = ++this.#lastId;
    void this.#link.send({ jsonrpc: "2.0", method: "smith/token", params: { id, rejected } });
    const { token, error } = await new Promise((resolve) => this.#awaitingToken.set(id, resolve));
    this.#awaitingToken.delete(id);
    if (error) throw new Failure(error.message, error.hint && { text: error.hint });
    if (token) this.tokens.add(token);
    return (this.#token = token);
  }
}
