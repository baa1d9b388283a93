// What a package's server and one at a URL have in common.

/**
 * @import { Client, Transport } from "@modelcontextprotocol/client"
 * @import { Handler, Manifest } from "../manifest.mjs"
 * @import { Surroundings } from "../setup.mjs"
 * @import { Remedy } from "./failure.mjs"
 *
 * @typedef {typeof import("./sdk-client.mjs")} Sdk
 * @typedef {(transport: (sdk: Sdk) => Transport, mode: "legacy" | "auto") => Promise<Client>} Connect
 * @typedef {(server: Handler, manifest: Manifest, surroundings: Surroundings) => Source} MakeSource
 *
 * @typedef {object} Source Where the server is: in a package, or at a URL.
 * @property {number} concurrency
 * @property {number} restartDelayMs How long a failed start stands for the next ones.
 * @property {number} listingLifetimeMs How long its tools may be taken as unchanged.
 * @property {(connect: Connect) => Promise<Client>} open
 * @property {(client: Client) => Promise<void>} close
 * @property {(client: Client) => boolean} remembers Whether its state ends with the connection.
 * @property {(error: any, client: Client) => boolean} mayRepeat Whether the request can safely be sent on a new connection.
 * @property {(error: any) => Error} explain
 * @property {(message: string) => Remedy | undefined} [remedyFor]
 */
