// Loading the SDK takes a third of the supervisor's start, so a Node that starts from the image's snapshot has it already.

/** @type {typeof import("./sdk-server.mjs")} */
export const sdk = Reflect.get(globalThis, "smithSdk") ?? require("./sdk-server.mjs");
