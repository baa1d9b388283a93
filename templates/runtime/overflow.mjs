// A result that is too large for one message goes to smith in pieces, before the result itself.

export const MAX_OVERFLOW_BYTES = 256 << 20;
/** Small enough that other calls' replies pass between the pieces. */
const PIECE_BYTES = 192 << 10;

export class Overflow {
  bytes = 0;
  /** Whether there was more than may be sent. */
  cut = false;

  #send;

  /** @param {(base64: string) => Promise<unknown>} send Resolves once the piece has left this process. */
  constructor(send) {
    this.#send = send;
  }

  /**
   * @param {Uint8Array} chunk
   * @returns {Promise<boolean>} Whether there is room for more.
   */
  async add(chunk) {
    const fitting = chunk.subarray(0, MAX_OVERFLOW_BYTES - this.bytes);
    for (let at = 0; at < fitting.length; at += PIECE_BYTES) {
      await this.#send(Buffer.from(fitting.subarray(at, at + PIECE_BYTES)).toString("base64"));
    }
    this.bytes += fitting.length;
    this.cut ||= fitting.length < chunk.length;
    return !this.cut;
  }

  /**
   * Encodes a piece at a time, since the text may take most of the tool's memory.
   * @param {string} text
   */
  async addText(text) {
    for (let at = 0, end; at < text.length && !this.cut; at = end) {
      end = at + PIECE_BYTES;
      // A character outside the basic plane is two code units, and must stay whole.
      if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
      await this.add(Buffer.from(text.slice(at, end)));
    }
  }

  /**
   * For all that was added, as one part.
   * @param {string} [mimeType]
   * @returns {import("./manifest.mjs").Outcome}
   */
  outcome(mimeType) {
    return { sent: [{ bytes: this.bytes, mimeType }], cut: this.cut };
  }
}
