// What the supervisor of a wrapped server has to do with the smith that started it.
import { parse, stringify } from "../json.mjs";
import { APPROVED, OFFER, TOKEN } from "../protocol.mjs";
import { wellFormed } from "../results.mjs";
import { Failure } from "./failure.mjs";

/**
 * @import { Json } from "../json.mjs"
 * @import { Link } from "../link.mjs"
 */

export class Smith {
  /** @type {Set<string>} The access tokens that smith has given, to be kept out of errors. */
  tokens = new Set();
  /** Hears that the user has approved tools of a list that was judged before. */
  onApproval = () => {};

  #link;
  /** @type {Map<number, () => void>} */
  #awaitingVerdict = new Map();
  /** @type {Set<string>} */
  #approved = new Set();
  #reason = "";
  #lastList = 0;
  /** @type {string | undefined} */
  #token;

  /**
   * @param {Link} link
   * @param {Json} recorded What the server offered when it was tested.
   */
  constructor(link, recorded) {
    this.#link = link;
    this.recorded = recorded;
    link.onControl(APPROVED, ({ list, tools, reason }) => {
      if (!this.#awaitingVerdict.has(list) && tools.length !== this.#approved.size) this.onApproval();
      this.#approved = new Set(tools);
      this.#reason = reason ?? "smith cannot read its listing";
      this.#awaitingVerdict.get(list)?.();
      this.#awaitingVerdict.delete(list);
    });
  }

  /**
   * @param {Json} changes The parts of the server's offer that are new.
   * @returns {Promise<void>} If they hold its tools, it resolves once smith has said which are approved.
   */
  async report(changes) {
    const list = changes.tools && ++this.#lastList;
    void this.#link.tell(OFFER, { changes: parse(wellFormed(stringify(changes))), list });
    if (list) await new Promise((resolve) => this.#awaitingVerdict.set(list, () => resolve(list)));
  }

  /**
   * @param {string} tool
   * @returns {string | undefined}
   */
  whyWithheld(tool) {
    return this.#approved.has(tool) ? undefined : `${tool} waits for approval: ${this.#reason}`;
  }

  /** The token of `smith login`, as the SDK wants it. smith renews it, so the refresh token never comes here. */
  login = {
    token: () => this.#askForToken(),
    onUnauthorized: async () => void (await this.#askForToken(this.#token)),
  };

  /** @param {string} [rejected] */
  async #askForToken(rejected) {
    const { token, error } = await new Promise((resolve) => this.#link.ask(TOKEN, { rejected }, resolve));
    if (error) throw new Failure(error.message, error.hint && { text: error.hint });
    if (token) this.tokens.add(token);
    return (this.#token = token);
  }
}
