// The chosen tool and operation are in the address, as `#NAME/OPERATION`, so that a reload and the Back button keep them.

/** @typedef {{ name: string, operation?: string }} Place The overview has an empty name. */

/** @param {Place} place */
export const addressOf = ({ name, operation }) =>
  `#${encodeURIComponent(name)}${operation ? `/${encodeURIComponent(operation)}` : ""}`;

/** @returns {Place} */
export function placeInAddress() {
  try {
    const [name, operation] = location.hash.slice(1).split("/").map(decodeURIComponent);
    return { name, operation };
  } catch {
    return { name: "" };
  }
}

/** @param {Place} place */
export const titleOf = ({ name, operation }) => (!operation || operation === name ? name : `${name} / ${operation}`);
