// A command may run a script where it lies in the mounted project. What runs must still be what was tested.
import { existsSync, readFileSync } from "node:fs";
import { TOOL_DIR } from "../manifest.mjs";

/**
 * @param {import("../manifest.mjs").Manifest} manifest
 * @returns {string | undefined} Why the command must not run.
 */
export function whyNotInPlace({ name, inPlace }) {
  if (!inPlace) return undefined;
  const changed = inPlace.files.find((file) => {
    const mounted = `${inPlace.mount}/${file}`;
    return !existsSync(mounted) || !readFileSync(mounted).equals(readFileSync(`${TOOL_DIR}/src/${file}`));
  });
  return changed && `${inPlace.mount}/${changed} is not the file that was tested. Run \`smith create ${name}\`.`;
}
