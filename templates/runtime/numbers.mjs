// Numbers that keep their digits, such as a 64-bit id or a price that ends in a zero.
import { compareNumber, isInteger, splitNumber } from "lossless-json";

/** `1e999999999` is a whole number too, but writing it out would fill the memory. */
const MAX_WRITTEN_EXPONENT = 1000;

/** Arithmetic sees the nearest `number`. Text and smith's JSON see the digits as they were written. */
export class ExactNumber extends Number {
  #digits;

  /** @param {string} digits */
  constructor(digits) {
    super(digits);
    this.#digits = digits;
  }

  toString() {
    return this.#digits;
  }
}

/**
 * A plain number wherever that would be written the same.
 * @param {string} digits
 * @returns {number | ExactNumber}
 */
export function readNumber(digits) {
  const number = Number(digits);
  const isHeld = String(number) === digits && (Number.isSafeInteger(number) || !isInteger(digits));
  return isHeld ? number : new ExactNumber(digits);
}

/**
 * The number as digits × 10 ^ scale, with no sign and no zero at the end of the digits.
 * @param {string} number
 */
function scaled(number) {
  const { digits, exponent } = splitNumber(number);
  return { digits, scale: exponent - digits.length + 1 };
}

/** @param {string} number */
export const isWhole = (number) => scaled(number).scale >= 0;

/**
 * `5.0` as `5`, and `1e3` as `1000`. A number that is not whole stays as it is.
 * @param {string} number
 */
export function asInteger(number) {
  const { digits, scale } = scaled(number);
  if (scale < 0 || scale > MAX_WRITTEN_EXPONENT) return number;
  return `${splitNumber(number).sign}${digits}${"0".repeat(scale)}`;
}

/**
 * @param {string} number
 * @param {string} divisor
 */
export function isMultiple(number, divisor) {
  const [above, below] = [scaled(number), scaled(divisor)];
  if (above.digits === "0" || below.digits === "0") return above.digits === "0";
  // Further tens cannot help: the divisor has fewer than four twos or fives for each of its digits.
  const tens = Math.min(above.scale - below.scale, 4 * below.digits.length);
  return tens >= 0 && (BigInt(above.digits) * 10n ** BigInt(tens)) % BigInt(below.digits) === 0n;
}

/**
 * What a Node handler gets: a number if that has the same value, and otherwise a BigInt if it is whole.
 * @param {number | ExactNumber} exact
 * @returns {number | bigint | ExactNumber}
 */
export function toNative(exact) {
  if (typeof exact === "number") return exact;
  const [digits, number] = [String(exact), Number(exact)];
  const isHeld = isInteger(digits)
    ? Number.isSafeInteger(number)
    : Number.isFinite(number) && compareNumber(String(number), digits) === 0;
  if (isHeld) return number;
  return isInteger(asInteger(digits)) ? BigInt(asInteger(digits)) : exact;
}
