// Which state each client has used, so that each is told once when that is lost. smith does this itself for its clients.

/** Nothing says when an HTTP client has gone, so beyond this the one that called longest ago is forgotten. */
const MAX_CLIENTS = 4096;
const MAX_NAME_LENGTH = 200;

export class StateUsers {
  /** @type {Map<string, number>} For each client, how many restarts it knows of. The latest caller is last. */
  #known = new Map();

  /**
   * For the start of a call, since one that is cancelled may have changed the state too.
   * @param {string} client
   * @param {number} restarts
   * @returns {(restarts: number) => boolean} For a result that the client will read: whether it must tell of a loss.
   */
  add(client, restarts) {
    const key = client.slice(0, MAX_NAME_LENGTH);
    const known = this.#known.get(key) ?? restarts;
    this.#known.delete(key);
    this.#known.set(key, known);
    const [oldest] = this.#known.keys();
    if (this.#known.size > MAX_CLIENTS) this.#known.delete(oldest);

    return (now) => {
      if (now <= (this.#known.get(key) ?? known)) return false;
      this.#known.set(key, now);
      return true;
    };
  }
}
