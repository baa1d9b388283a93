//! What smith and the supervisor in an image say to each other, beside MCP. `templates/runtime/protocol.mjs` is the other end.
//!
//! Both ends always have the same [`VERSION`], since an image of another is rebuilt before it runs.

use std::collections::BTreeMap;

use rmcp::{
    ServiceError,
    model::{CallToolResult, ClientCapabilities, ProgressNotificationParam, RequestMetaObject},
};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Map, Value, json};

/// Raise it with every change to this file's messages, here and in `protocol.mjs`.
pub const VERSION: u32 = 5;

/// The request that has a wrapped server report its prompts and resources, now and when they change.
pub const FOLLOW_LISTS: &str = "smith/follow-lists";
/// On stderr, the number of a [`RequestNote::stderr_mark`] and a line break follow it.
pub const STDERR_MARK: &str = "\x1esmith/mark ";
const REQUEST_KEY: &str = "smith/request";
const PRINTED_KEY: &str = "smith/printed";
const REPORT_KEY: &str = "smith/report";
const FAILURE_KEY: &str = "smith/failure";
const QUESTION_CODE: i32 = -31001;

/// What tells a request, a notification and a reply apart.
#[derive(Deserialize)]
pub struct Envelope {
    pub id: Option<Value>,
    pub method: Option<String>,
    pub result: Option<IgnoredAny>,
}

impl Envelope {
    pub fn of(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    /// A lone `tools/call` is one, whatever a lax server makes of its missing ID.
    pub fn is_request(&self) -> bool {
        self.method.as_ref().is_some_and(|method| !method.starts_with("notifications/"))
    }
}

/// smith's notifications.
#[derive(Serialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum ToSupervisor {
    /// The first message. No handler loads before it.
    #[serde(rename = "smith/setup")]
    Setup(Setup),
    #[serde(rename = "smith/relay")]
    Relay { id: i64, event: Inward },
    /// The address of a name, if the tool may reach it. The supervisor first opens the `listeners` there.
    #[serde(rename = "smith/lookup")]
    LookedUp { id: u64, address: Option<String>, listeners: Vec<NewListener> },
    /// A call has begun or ceased to wait for the user. No timeout runs while any does.
    #[serde(rename = "smith/hold")]
    Hold { is_held: bool },
    /// The outcome of a handler's call to another tool.
    #[serde(rename = "smith/call")]
    Called {
        id: u64,
        /// The supervisor keeps every digit of the numbers under this key.
        #[serde(rename = "structuredContent")]
        value: Option<Value>,
        /// The result's blocks, if one of them is an image, audio or a file.
        parts: Vec<Value>,
        error: Option<String>,
    },
    #[serde(rename = "smith/token")]
    Token { id: u64, token: Option<String>, error: Option<Value> },
    /// Which tools of a wrapped server may be listed and called, and why the others are withheld.
    /// `list` is the number of the server's list that this judges. The supervisor offers none of a list before.
    #[serde(rename = "smith/approved")]
    Approved { list: u64, tools: Vec<String>, reason: Option<String> },
    #[serde(rename = "smith/command")]
    Command(ToCommand),
    /// The last message on stdin. All further ones come through [`Setup::shortcut`].
    #[serde(rename = "smith/shortcut")]
    TakeShortcut,
    /// A mount has changed. A handler may have read it as it loaded, so the next call loads the handler afresh.
    #[serde(rename = "smith/reload")]
    Reload,
    /// No more requests will come, though stdin stays open.
    #[serde(rename = "smith/end")]
    End,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    pub protocol: u32,
    #[serde(serialize_with = "crate::files::base64_tree::serialize")]
    pub files: crate::files::Tree,
    /// The folders that stand in for read-only mounts.
    pub read_only: Vec<String>,
    /// Where the files are copied to, as `{from, to}`.
    pub mirrors: Vec<Value>,
    /// The addresses at which the relay takes connections.
    pub listeners: Vec<Value>,
    /// Whether it has no network, and so answers the lookups of names itself.
    pub answers_lookups: bool,
    pub ca: Option<String>,
    pub exits_with_input: bool,
    /// What a wrapped server was approved to offer.
    pub recorded: Option<Value>,
    pub may_call: bool,
    /// Whether its handlers load only when the first call comes.
    pub waits_for_call: bool,
    /// A socket for it to connect to, if it can. All its output then goes there.
    pub shortcut: Option<&'static str>,
    /// Present if it takes one-off runs: the folders to empty after each.
    pub scratch: Option<Vec<String>>,
}

#[derive(Serialize)]
pub struct NewListener {
    pub port: u16,
    /// What [`Outward::Open`] calls it.
    pub index: usize,
}

/// The arguments of `run`, which is the only tool of a container that takes one-off runs.
#[derive(Serialize)]
#[serde(untagged)]
pub enum RunRequest<'a> {
    /// If it fails, its result's `structuredContent` is a [`FailedCommand`].
    Command { cwd: &'a str, command: Streamed<'a> },
    /// `files` are the `tool/` folder of the tool that the code would become.
    Code { cwd: &'a str, files: BTreeMap<String, String>, args: Map<String, Value> },
}

#[derive(Serialize)]
pub struct Streamed<'a> {
    pub words: &'a [String],
    #[serde(flatten)]
    pub outputs: Outputs,
}

/// Where the output of `smith exec` leads.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// Whether stdout and stderr are the same file. All output then comes as stdout, in its order.
    pub is_merged: bool,
    pub is_at_terminal: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct FailedCommand {
    pub status: u8,
    /// What a shell would say, as when there is no such program.
    pub remark: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    Stdout,
    Stderr,
}

/// What `smith exec` tells its command. It begins once the command has asked for input.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ToCommand {
    /// One chunk for each request. An empty one ends the input.
    Input(#[serde(with = "base64_bytes")] Vec<u8>),
    /// In place of the first chunk. The command asks for the next only once it has begun to read this one.
    Offer(#[serde(with = "base64_bytes")] Vec<u8>),
    /// One chunk has been written, so another may come.
    Taken(Stream),
    /// Nobody reads this stream any more.
    Closed(Stream),
    Signal(i32),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FromCommand {
    WantsInput,
    Output(Stream, #[serde(with = "base64_bytes")] Vec<u8>),
}

mod base64_bytes {
    use base64::prelude::*;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

/// What happens to a relayed connection, as smith tells it.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Inward {
    Open,
    /// That many bytes follow the message's line, as they are.
    Bytes(usize),
    Ack,
    End,
    Close,
    Reset,
}

/// What happens to a relayed connection, as the supervisor tells it.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outward {
    /// The index of the listener that took it.
    Open(usize),
    /// In base64.
    Data(String),
    Ack,
    End,
    Close,
}

/// The supervisor's notifications, and those of a wrapped server that belong to no request.
#[derive(Deserialize)]
#[serde(tag = "method", content = "params")]
pub enum FromSupervisor {
    #[serde(rename = "smith/relay")]
    Relay { id: i64, event: Outward },
    /// A name that is not in the container's `hosts` file.
    #[serde(rename = "smith/lookup")]
    Lookup { id: u64, name: String },
    /// A handler's call to another tool. The request is JSON in a string, so that one which cannot be read can still be
    /// answered. Without one, the call `id` is cancelled.
    #[serde(rename = "smith/call")]
    Call { id: u64, parent: Option<u64>, request: Option<String> },
    /// A piece of a large result, in base64.
    #[serde(rename = "smith/overflow")]
    Overflow { id: u64, data: String },
    /// The parts of a wrapped server's offer that are new. Each list of tools has a number, from 1.
    #[serde(rename = "smith/offer")]
    Offer { changes: Map<String, Value>, list: Option<u64> },
    #[serde(rename = "smith/token")]
    Token { id: u64, rejected: Option<String> },
    #[serde(rename = "smith/command")]
    Command(FromCommand),
    #[serde(rename = "notifications/resources/updated")]
    ResourceUpdated { uri: String },
    #[serde(rename = "notifications/message")]
    Log(Map<String, Value>),
}

impl ToSupervisor {
    /// Gives the JSON-RPC message, with its line break.
    pub fn line(&self) -> Vec<u8> {
        let mut message = json!(self);
        message["jsonrpc"] = "2.0".into();
        format!("{message}\n").into()
    }
}

/// What smith adds to the `_meta` of a request.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestNote<'a> {
    pub overflow: Option<OverflowWanted>,
    /// Without one, a wrapped server's questions are refused.
    pub caller: Option<&'a Caller>,
    /// The number by which a handler's own calls to other tools are known to come from this one.
    pub parent: Option<u64>,
    /// Asks for the lines that a command prints while it runs. [`printed_in`] finds them.
    pub wants_printed: bool,
    /// Asks for a mark on stderr once the call has ended, since the engine may deliver stderr later than the reply.
    pub stderr_mark: Option<u64>,
}

/// Gives the lines that `update` carries in place of progress, if it is such a one.
pub fn printed_in(update: &ProgressNotificationParam) -> Option<&str> {
    update.meta.as_ref()?.get(PRINTED_KEY)?.as_str()
}

/// Asks for a large result in pieces. Otherwise it is cut or refused.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OverflowWanted {
    pub id: u64,
    /// A result up to this size, or up to the tool's `limits.output` if that is more, comes as usual.
    pub inline_bytes: u64,
}

impl RequestNote<'_> {
    pub fn into_meta(self) -> Option<RequestMetaObject> {
        serde_json::from_value(json!({ REQUEST_KEY: self })).ok()
    }
}

/// What there is to say about a call beside its result, in whose `_meta` it travels. smith alone puts it into words.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report {
    pub is_redacted: bool,
    /// Whether the handler returned while some of its calls to other tools were open.
    pub has_cancelled_calls: bool,
    /// Whether the call was refused, since its tool is withheld.
    pub is_withheld: bool,
    /// How often the worker or the wrapped server has lost its state.
    pub restarts: u64,
    pub overflow: Option<Pieces>,
    /// Whether a run has left something that cannot be removed, so that its container must take no other.
    pub is_spent: bool,
}

/// What the pieces of a large result were.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Pieces {
    pub parts: Vec<PartSummary>,
    #[serde(default)]
    pub cut: bool,
    pub limit: u64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PartSummary {
    pub bytes: u64,
    pub mime_type: Option<String>,
}

impl Report {
    pub fn take_from(result: &mut CallToolResult) -> Self {
        let report = result.meta.as_mut().and_then(|meta| meta.remove(REPORT_KEY));
        result.meta.take_if(|meta| meta.is_empty());
        report.and_then(|report| serde_json::from_value(report).ok()).unwrap_or_default()
    }

    pub fn put_into(self, result: &mut CallToolResult) {
        result.meta.get_or_insert_default().insert(REPORT_KEY.into(), json!(self));
    }

    /// False for most lines, which then need not be parsed to find out.
    pub fn may_be_in(line: &[u8]) -> bool {
        bstr::ByteSlice::contains_str(line, REPORT_KEY)
    }
}

/// The client on whose behalf smith makes a request.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    pub id: String,
    pub capabilities: Option<ClientCapabilities>,
    pub log_level: Option<Value>,
    pub answer: Option<Answer>,
}

/// A wrapped server's request to a client.
///
/// It ends smith's request with an error. smith repeats the request with the answer, and the supervisor takes it up
/// where it was. So nothing in smith waits while a client of the stateless era thinks.
#[derive(Clone, Debug, Deserialize)]
pub struct Question {
    /// Names the request that waits for the answer.
    pub state: String,
    pub request: Asked,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "method", content = "params")]
pub enum Asked {
    #[serde(rename = "elicitation/create")]
    Elicitation(Map<String, Value>),
    #[serde(rename = "sampling/createMessage")]
    Sampling(Map<String, Value>),
}

/// With neither a result nor an error, it cancels the request.
#[derive(Clone, Default, Serialize)]
pub struct Answer {
    pub state: String,
    pub result: Option<Value>,
    pub error: Option<Value>,
}

impl Question {
    pub fn in_error(error: &ServiceError) -> Option<Self> {
        let ServiceError::McpError(error) = error else { return None };
        Self::deserialize(error.data.as_ref().filter(|_| error.code.0 == QUESTION_CODE)?).ok()
    }
}

/// Why a wrapped server cannot be reached or started.
#[derive(Clone, Debug, Deserialize, derive_more::Display, derive_more::Error)]
#[display("{cause}")]
pub struct ServerFailure {
    pub cause: String,
    pub remedy: Option<String>,
    /// The key of the spec that the remedy is about.
    pub key: Option<String>,
}

impl ServerFailure {
    pub fn in_error(error: &ServiceError) -> Option<Self> {
        let ServiceError::McpError(error) = error else { return None };
        Self::deserialize(error.data.as_ref()?.get(FAILURE_KEY)?).ok()
    }
}
