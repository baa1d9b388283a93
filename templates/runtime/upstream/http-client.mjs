// A bundle of its own, so that only a server at a URL loads these.
export { createParser } from "eventsource-parser";
export { Agent, buildConnector, EnvHttpProxyAgent } from "undici";
