// What the supervisor and smith say to each other, beside MCP. src/protocol.rs is the other end, and explains each message.

/** Raise it with every change to a message, here and there. */
export const VERSION = 5;

export const SETUP = "smith/setup";
export const RELAY = "smith/relay";
export const LOOKUP = "smith/lookup";
export const HOLD = "smith/hold";
export const CALL = "smith/call";
export const OVERFLOW = "smith/overflow";
export const OFFER = "smith/offer";
export const APPROVED = "smith/approved";
export const TOKEN = "smith/token";
export const COMMAND = "smith/command";
export const SHORTCUT = "smith/shortcut";
export const RELOAD = "smith/reload";
export const END = "smith/end";
export const FOLLOW_LISTS = "smith/follow-lists";

/** These are keys: in the `_meta` of a request, of its progress and of its result, and in the data of an error. */
export const REQUEST = "smith/request";
export const PRINTED = "smith/printed";
export const REPORT = "smith/report";
export const FAILURE = "smith/failure";
export const QUESTION_CODE = -31001;

/** On stderr, a number and a line break follow it. */
export const STDERR_MARK = "\x1esmith/mark ";

/** Whether smith has started this container. Without it, the supervisor gives notices and redacts secrets itself. */
export const isUnderSmith = Boolean(process.env.SMITH_SETUP);
