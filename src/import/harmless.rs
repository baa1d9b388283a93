//! Decides which literals of a server's settings may be written into a spec.
//!
//! Any word may be a password, so free text never may. A value must be a word that is listed here, or have a form that
//! says what it is.

use std::{net::IpAddr, sync::LazyLock};

use heck::ToSnakeCase;
use regex::Regex;

use crate::text::regex;

/// These are harmless under any name: switches, log levels, transports, programs and subcommands.
const WORDS: &str = "true false yes no on off none null auto all always never enabled disabled \
    trace debug verbose info notice warn warning error critical fatal silent quiet \
    stdio sse http https streamable-http node python python3 mcp serve server start run readonly read-only localhost eu us uk en";
const USUAL_PORTS: &str = "443 3000 3001 3306 5000 5173 5432 6379 8000 8080 8081 8443 9000 9200 9222 27017";

/// The last words of the names that announce a kind of value.
const NUMBER_NAMES: &str = "age attempts bytes chars concurrency connections count days delay depth dimensions \
    duration height interval items kb length level limit lines max mb millis min minutes ms page pages pgport port \
    requests results retries rows sec seconds secs size temperature threads threshold timeout tokens ttl wait width \
    workers";
const CHOICE_NAMES: &str = "access auth backend browser caps channel charset driver encoding engine env environment \
    features format level log logging method mode output profile protocol provider pythonioencoding scheme sslmode \
    stage style theme transport type";
const HOST_NAMES: &str = "addr address domain domains endpoint host hostname hosts origin origins pghost server";
const FOLDER_NAMES: &str = "cwd dir directories directory dirs folder workdir";

const CREDENTIAL_ENDINGS: &str =
    "auth authorization code cookie credential credentials key password secret sig signature token";

/// What a name of `CHOICE_NAMES` may choose. Some are passwords too often to be harmless elsewhere.
const CHOICES: &str = "default development dev test testing staging production prod local remote cloud sandbox live \
    full minimal strict safe fast read write read-write restricted unrestricted disable allow prefer require \
    verify-ca verify-full json jsonl yaml xml csv text plain pretty markdown html pdf png jpeg utf-8 utf8 ascii gzip \
    light dark chrome chromium firefox webkit msedge headless vision basic bearer token oauth oauth2 tcp ws tls \
    file memory sqlite postgres postgresql mysql redis openai anthropic google azure aws ollama stable beta latest";
/// The words of a URL's path.
const ENDPOINT_WORDS: &str = "agent agents api app apps assistant auth authorize beta call callback chat connect core \
    data docs endpoint events gateway graphql health http index integrations issues json jsonrpc latest login mcp \
    mcps message messages oauth oauth2 openai openapi org orgs php project projects protocol proxy public query \
    readonly repos rest rpc s search server servers service services sse stream streamable streaming swagger token \
    tools transport users webhook wiki workspace workspaces wp ws x yaml";
/// The words that may stand between references, as in `Authorization: Bearer ${TOKEN}`.
const INTRODUCING_WORDS: &str = "api authorization basic bearer http https key session token x";

const WEB_SCHEMES: &str = "http https ws wss grpc tcp";
/// The path of such a URL is the name of a database.
const DATABASE_SCHEMES: &str = "postgres postgresql mysql mariadb mongodb mongodb+srv redis rediss bolt neo4j";
/// Base64 may begin with a slash too, so an absolute path must begin with one of these.
const ROOTS: &str = "absolute app bin cache code config data docs etc files home logs media mnt opt path private \
    projects repo repos root run src srv storage tmp usr var workspace workspaces Applications Library Users Volumes";
const EXTENSIONS: &str = "cfg cjs conf crt csv db duckdb html ini js json jsonl log md mjs parquet pem py sh sock sql \
    sqlite sqlite3 toml ts txt xml yaml yml";

/// The words of a name have no digits, but for a few that are well known.
const NAME_WORD: &str = "(?:[a-z]{1,16}|[A-Z]{1,16}|[A-Z][a-z]{1,15})(?:[A-Z][a-z]{1,15})*(?:API|ID|URL)?\
    |v[0-9]|s3|ipv[46]|http2|oauth2|utf8|base64|k8s|neo4j";

fn whole(pattern: &str) -> Regex {
    regex(&format!("^(?:{pattern})$"))
}

static NAME: LazyLock<Regex> = LazyLock::new(|| whole(&format!("(?:{NAME_WORD})(?:[-_.](?:{NAME_WORD}))*")));
/// A number too small to be a PIN, a little punctuation, a version, or the name of a package.
static TRIVIAL: LazyLock<Regex> = LazyLock::new(|| {
    whole(
        r"-?[0-9]{1,2}(\.[0-9]{1,2}){0,2}|[-*./:;|~ ]{0,3}|v[0-9]{1,2}((alpha|beta)[0-9]?)?|(@[a-z-]+/[a-z-]+|mcp-server-[a-z-]+|[a-z-]+-mcp(-server)?)(@latest|@[0-9.]{1,8})?",
    )
});
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| whole(r"-?[0-9]{1,9}(\.[0-9]{1,3}|[x,][0-9]{1,4})?(ms|[smhd%]|[kKmMgG]i?[bB]?)?"));
static DOMAIN: LazyLock<Regex> = LazyLock::new(|| whole(r"(\*\.)?([a-z0-9-]+\.)+[a-z]{2,12}"));
static PATH: LazyLock<Regex> = LazyLock::new(|| whole(r"([A-Za-z]:)?[\w./\\~-]+"));
static URL: LazyLock<Regex> =
    LazyLock::new(|| whole(r"([a-z0-9+]+)://(?:[A-Za-z0-9._-]+|\[[0-9a-f:]+\])(?::[0-9]{1,5})?(/[^?]*)?(?:\?(.*))?"));
/// The other names that announce a kind of value, each with the form of that.
static FORMS: LazyLock<[(&str, Regex); 6]> = LazyLock::new(|| {
    [
        ("region location zone", r"[a-z]{2}|global|(?:[a-z]{2}|asia|europe)(-gov)?-(north|south|east|west|central){1,2}-?[0-9](-?[a-f])?"),
        ("tz timezone zone", r"UTC|GMT|(Africa|America|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific|US)(/[A-Z][A-Za-z_-]+){1,2}"),
        ("lang language locale country", r"([a-z]{2}|[A-Z]{2}|C)([-_][A-Z]{2})?(\.UTF-8)?"),
        ("version", r"v?[0-9]{1,4}(\.[0-9]{1,4}){0,3}|[0-9]{4}-[0-9]{2}-[0-9]{2}(-preview)?|latest"),
        ("model", r"([a-z-]+/)?(claude|deepseek|gemini|gemma|gpt|grok|llama|mistral|o[0-9]|qwen|sonar|text-embedding)[0-9]?([-.:]([a-z]{1,8}|[0-9]{1,8}[a-z]?))*"),
        ("accept type", r"\*/\*|application/(json|xml)|text/(event-stream|html|markdown|plain)"),
    ]
    .map(|(names, form)| (names, whole(form)))
});

/// Whether `value` is plainly harmless as the variable, option, header or query parameter `name`, which may be empty.
pub fn is_value(name: &str, value: &str) -> bool {
    let name = name.to_snake_case();
    let kind = name.rsplit('_').next().unwrap_or_default();
    let is_harmless = |item: &str| needs_no_name(item) || is_of_kind(kind, item);
    is_harmless(value) || value.split(',').map(|item| item.trim_matches(' ')).all(is_harmless)
}

/// Whether it reads as the name of a setting or a program, and not as a value that stands in the place of one.
pub fn is_name(text: &str) -> bool {
    NAME.is_match(text)
}

/// Whether the name of a variable, a header or a query parameter announces a credential.
pub fn names_credential(name: &str) -> bool {
    CREDENTIAL_ENDINGS.split(' ').any(|ending| name.to_lowercase().ends_with(ending))
}

/// Whether it is an option alone. `-pword` is not, since a short option may have its value attached.
pub fn is_option(word: &str) -> bool {
    match word.strip_prefix("--") {
        Some(name) => is_name(name),
        None => word.strip_prefix('-').is_some_and(|name| (name.len() == 1 && is_name(name)) || is_in("vv vvv", name)),
    }
}

/// For the text between two slashes of a URL.
pub fn is_segment(segment: &str) -> bool {
    segment.split(['-', '_', '.']).all(|word| is_in(ENDPOINT_WORDS, word) || is_in(WORDS, word) || is_short(word))
}

/// For the text between two references.
pub fn is_joint(text: &str) -> bool {
    let mut words = text.split([' ', '-', '_', '.', ':', '/', '=', '@', ';', ',', '&', '?']);
    words.all(|word| word.is_empty() || is_in(INTRODUCING_WORDS, word))
}

/// Whether it has only the characters of an ordinary path.
pub fn is_spelled_as_path(text: &str) -> bool {
    PATH.is_match(text)
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

fn is_short(word: &str) -> bool {
    !word.contains("mcp") && TRIVIAL.is_match(word)
}

fn needs_no_name(value: &str) -> bool {
    let host = without_port(value);
    let is_address = host == "localhost" || host.parse::<IpAddr>().is_ok() || value == "::1";
    is_in(WORDS, value)
        || is_in(USUAL_PORTS, value)
        || TRIVIAL.is_match(value)
        || is_address
        || is_path(value)
        || is_url(value)
}

fn is_of_kind(kind: &str, value: &str) -> bool {
    (is_in(NUMBER_NAMES, kind) && NUMBER.is_match(value))
        || (is_in(CHOICE_NAMES, kind) && is_in(CHOICES, value))
        || (is_in(HOST_NAMES, kind) && DOMAIN.is_match(without_port(value)))
        || (is_in(FOLDER_NAMES, kind) && is_spelled_as_path(value))
        || (is_in("endpoint path prefix", kind) && value.split('/').all(is_segment))
        || FORMS.iter().any(|(names, form)| is_in(names, kind) && form.is_match(value))
}

fn without_port(address: &str) -> &str {
    address.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(address, |(host, _)| host)
}

fn is_path(value: &str) -> bool {
    let mut parts = value.split(['/', '\\']);
    let begins_as_path = match (parts.next(), parts.next()) {
        (Some(""), Some(root)) => is_in(ROOTS, root),
        (Some(first), Some(_)) => [".", "..", "~"].contains(&first) || first.ends_with(':'),
        _ => false,
    };
    let names_file = value.rsplit_once('.').is_some_and(|(_, extension)| is_in(EXTENSIONS, extension));
    is_spelled_as_path(value) && (begins_as_path || names_file)
}

fn is_url(value: &str) -> bool {
    if let Some(path) = value.strip_prefix("sqlite:///").or(value.strip_prefix("file://")) {
        return is_path(path);
    }
    let Some(parts) = URL.captures(value) else { return false };
    let part = |index| parts.get(index).map_or("", |found| found.as_str());
    let path = part(2).trim_start_matches('/');
    let has_plain_path = if is_in(DATABASE_SCHEMES, part(1)) {
        is_name(path) || is_segment(path)
    } else {
        is_in(WEB_SCHEMES, part(1)) && path.split('/').all(is_segment)
    };
    // A URL inside a query is not looked into, so that the nesting cannot be made deep.
    let is_plain_pair = |(key, value): (&str, &str)| is_name(key) && !value.contains("://") && is_value(key, value);
    has_plain_path && part(3).split_terminator('&').all(|pair| pair.split_once('=').is_some_and(is_plain_pair))
}
