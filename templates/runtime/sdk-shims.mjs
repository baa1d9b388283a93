// Replaces the SDK's Node shims, which load Ajv. The SDK needs a validator only for elicitation, which is unused.
export { default as process } from "node:process";

export class DefaultJsonSchemaValidator {}
