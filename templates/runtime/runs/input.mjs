// A command's stdin. Its first bytes are only an offer, which smith takes from its own input once the command reads.
import { closeSync, readSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { attempt } from "../attempt.mjs";

const FIRST_LOOK_MS = 1;
const MAX_LOOK_MS = 20;

export class Input {
  #ends;
  #pipe;
  #askForMore;
  /** @type {{ length: number, reader: number, timer?: NodeJS.Timeout } | undefined} */
  #offer;

  /**
   * @param {import("./pipes.mjs").Ends} ends
   * @param {() => void} askForMore
   */
  constructor(ends, askForMore) {
    this.#ends = ends;
    this.#pipe = new Socket({ fd: ends.writer, readable: false }).on("error", () => {});
    this.#askForMore = askForMore;
  }

  /** @param {string} base64 It ends the input if it is empty. */
  write(base64) {
    if (base64) this.#pipe.write(base64, "base64", (error) => error || this.#askForMore());
    else this.#pipe.destroy();
  }

  /** @param {string} base64 */
  offer(base64) {
    const reader = this.#ends.openReader();
    const length = writeSync(this.#ends.writer, Buffer.from(base64, "base64"));
    const look = (/** @type {number} */ pauseMs) => {
      if (this.#offer)
        this.#offer.timer = setTimeout(() => (this.#look(), look(Math.min(pauseMs + 1, MAX_LOOK_MS))), pauseMs);
    };
    this.#offer = { length, reader };
    look(FIRST_LOOK_MS);
  }

  /** Call it once the command has ended. */
  close() {
    this.#look();
    this.#forgetOffer();
    this.#pipe.destroy();
  }

  /** Node cannot ask a pipe how much it holds, so this takes all of it out and puts it back. */
  #look() {
    if (!this.#offer) return;
    const { length, reader } = this.#offer;
    const bytes = Buffer.alloc(length);
    const left = attempt(() => readSync(reader, bytes)) ?? 0;
    writeSync(this.#ends.writer, bytes, 0, left);
    if (left === length) return;
    this.#forgetOffer();
    this.#askForMore();
  }

  #forgetOffer() {
    clearTimeout(this.#offer?.timer);
    if (this.#offer) closeSync(this.#offer.reader);
    this.#offer = undefined;
  }
}
