// Lets requests run in order of arrival: a limited number at once, and only together with others of the same key.

export class Queue {
  #capacity;
  #running = 0;
  #key = "";
  /** @type {{ key: string, admit(): void }[]} */
  #waiting = [];

  /** @param {number} capacity */
  constructor(capacity) {
    this.#capacity = capacity;
  }

  /**
   * @template T
   * @param {string} key
   * @param {() => Promise<T>} work
   * @returns {Promise<T>}
   */
  async run(key, work) {
    await new Promise((admit) => {
      this.#waiting.push({ key, admit: () => admit(undefined) });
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
    for (let next; (next = this.#waiting[0]); this.#waiting.shift()) {
      if (this.#running > 0 && (this.#running >= this.#capacity || next.key !== this.#key)) return;
      this.#running++;
      this.#key = next.key;
      next.admit();
    }
  }
}
