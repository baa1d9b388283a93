// The clock of calls' timeouts. It stands still while smith waits for the user to confirm something.

/** How often a timer that is due looks whether the clock runs again. */
const RECHECK_MS = 100;

let holds = 0;
let heldSince = 0;
let heldMs = 0;

/** @param {{ isHeld: boolean }} change */
export function hold({ isHeld }) {
  if (isHeld && holds++ === 0) heldSince = performance.now();
  if (!isHeld && --holds === 0) heldMs += performance.now() - heldSince;
}

export const now = () => (holds > 0 ? heldSince : performance.now()) - heldMs;

/**
 * @param {number} delayMs
 * @param {() => void} onDue
 * @returns {{ refresh(): void, clear(): void }} `refresh` starts the delay anew.
 */
export function startTimer(delayMs, onDue) {
  let began = now();
  const check = () => {
    const leftMs = began + delayMs - now();
    if (leftMs > 0) timer = setTimeout(check, holds > 0 ? Math.max(leftMs, RECHECK_MS) : leftMs);
    else onDue();
  };
  let timer = setTimeout(check, delayMs);
  return { refresh: () => void (began = now()), clear: () => clearTimeout(timer) };
}
