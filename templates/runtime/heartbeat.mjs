// Progress for a call that reports none, since many clients give up after a minute without news.

/** @typedef {{ progress: number, total?: number, message?: string }} Update */

const INTERVAL_MS = 5000;
/** The protocol wants progress to rise with every update. This is too little to show. */
const LEAST_STEP = 1e-6;

/**
 * @template T
 * @param {(update: Update) => void} send
 * @param {(report: (update: Update) => void) => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function withHeartbeat(send, work) {
  /** @type {Update} */
  let last = { progress: -Infinity };
  const report = (/** @type {Update} */ update) => {
    last = update.progress > last.progress ? update : { ...update, progress: last.progress + LEAST_STEP };
    timer.refresh();
    send(last);
  };
  const timer = setInterval(() => report({ progress: 0, total: last.total, message: "Still working" }), INTERVAL_MS);
  try {
    return await work(report);
  } finally {
    clearInterval(timer);
  }
}
