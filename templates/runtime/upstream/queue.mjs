// Lets requests run in order of arrival: a limited number at once, and only together with others of the same key.

/** @typedef {{ key: string, isUrgent: boolean, admit(): void }} Entry */

/** After this long, an urgent request runs beside those of another key. */
const MAX_URGENT_WAIT_MS = 5000;

export class Queue {
  #capacity;
  #running = 0;
  #key = "";
  /** @type {Entry[]} */
  #waiting = [];

  /** @param {number} capacity */
  constructor(capacity) {
    this.#capacity = capacity;
  }

  /**
   * @template T
   * @param {string} key
   * @param {() => Promise<T>} work
   * @param {boolean} [isUrgent] Whether those that run may be waiting for it. It then goes first, and past the limit.
   * @returns {Promise<T>}
   */
  async run(key, work, isUrgent = false) {
    await new Promise((admit) => {
      const entry = { key, isUrgent, admit: () => admit(clearTimeout(timer)) };
      const timer = isUrgent ? setTimeout(() => this.#start(entry), MAX_URGENT_WAIT_MS) : undefined;
      if (isUrgent) this.#waiting.unshift(entry);
      else this.#waiting.push(entry);
      this.#admit();
    });
    try {
      return await work();
    } finally {
      this.#running--;
      this.#admit();
    }
  }

  #admit() {
    for (let next; (next = this.#waiting[0]); this.#start(next)) {
      const hasRoom = next.isUrgent || this.#running < this.#capacity;
      if (this.#running > 0 && !(hasRoom && next.key === this.#key)) return;
    }
  }

  /** @param {Entry} entry */
  #start(entry) {
    this.#waiting.splice(this.#waiting.indexOf(entry), 1);
    this.#running++;
    this.#key = entry.key;
    entry.admit();
  }
}
