// Loading this lets a Node process import TypeScript.
import nodeModule from "node:module";
import { pathToFileURL } from "node:url";

const HOOKS = `${__dirname}/typescript-hooks.cjs`;

// Node 22.15 brought hooks that need no thread of their own, and later versions deprecate the older kind.
const { registerHooks } = /** @type {{ registerHooks?: (hooks: object) => void }} */ (nodeModule);
if (registerHooks) registerHooks(require(HOOKS));
else nodeModule.register(pathToFileURL(HOOKS));
