//! What a path says about a file's content. Nothing here does I/O. Case makes no difference, as on macOS.

use std::{borrow::Cow, path::Path, sync::LazyLock};

use globset::{Glob, GlobSet};
use regex::Regex;

use crate::text::regex;

const CREDENTIAL_FILES: [&str; 7] = [
    // Env files.
    ".env .env.* .env-* .env_* *.env *.env.* env.local .envrc .envrc.* .flaskenv .dev.vars .dev.vars.* .renviron",
    // Private keys, and the stores that hold them.
    "id_rsa* id_dsa* id_ecdsa* id_ed25519* *_rsa *_dsa *_ecdsa *_ed25519 ssh_host_*_key deploy_key secring.gpg \
     *.ppk *.p8 *.p12 *.pfx *.pkcs12 *.jks *.keystore *.keytab *.kdbx *.ovpn",
    // Logins of package managers.
    ".npmrc .yarnrc .yarnrc.yml .pypirc .dockercfg auth.json auth.toml",
    // Logins of other programs.
    ".netrc _netrc .authinfo .git-credentials .htpasswd .pgpass .pg_service.conf .my.cnf .mylogin.cnf .sentryclirc \
     .vault-token .vault_pass* .vault-pass* oauth_creds.json token.json",
    // Clouds.
    ".boto .s3cfg .databrickscfg rclone.conf kubeconfig *.kubeconfig kubeconfig.yaml kubeconfig.yml *accesskeys.csv \
     client_secret*.json *service-account*.json *service_account*.json *serviceaccount*.json \
     *firebase-adminsdk*.json local.settings.json",
    // Terraform.
    "*.tfstate *.tfstate.* *.tfvars *.tfvars.json *.tfrc.json .terraformrc terraform.rc",
    // Names that say so.
    "credentials .credentials *credentials.json *credentials.csv credentials.yaml credentials.yml credentials.toml \
     credentials.ini credentials.txt .secret .secrets secrets.json secrets.yaml secrets.yml secrets.toml .secrets.json \
     .secrets.yaml .secrets.yml .secrets.toml secrets.*.json secrets.*.yaml secrets.*.yml secrets.*.toml",
];
/// Google names a downloaded key after its project and twelve digits of its ID.
const KEY_FILES: &str = "*.crt *.cer *.asc *key.json *-????????????.json";
/// MCP clients keep their servers' tokens in these, or only the names of variables.
const CLIENT_CONFIGS: [&str; 10] = [
    ".mcp.json",
    "mcp.json",
    "mcp_config.json",
    "mcp-config.json",
    "claude_desktop_config.json",
    ".claude.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".gemini/settings.json",
];
/// As in `vite.env.ts`. An env file that is itself a module begins with a dot.
const CODE_EXTENSIONS: [&str; 12] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "tsx", "py", "go", "rs", "md", "map"];
/// Each of these names is harmless in another folder.
const CREDENTIAL_PATHS: [&str; 6] = [
    ".docker/config.json",
    ".bundle/config",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".config/gh/hosts.yml",
    ".config/pip/pip.conf",
];
const CREDENTIAL_FOLDERS: [&str; 9] =
    [".ssh", ".gnupg", ".aws", ".azure", ".kube", ".config/gcloud", ".secrets", ".envs", ".password-store"];
const PACKAGE_FOLDERS: [&str; 9] = [
    "node_modules",
    "bower_components",
    "site-packages",
    "dist-packages",
    "vendor/bundle",
    ".cargo/registry",
    "go/pkg/mod",
    ".terraform/modules",
    ".terraform/providers",
];
const EXAMPLE_WORDS: [&str; 8] = ["example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"];
const PUBLIC_WORDS: [&str; 12] = [
    "ca",
    "cacert",
    "cacerts",
    "rootca",
    "cert",
    "certs",
    "certificate",
    "chain",
    "fullchain",
    "pub",
    "public",
    "pubkey",
];

static CREDENTIAL_NAMES: LazyLock<GlobSet> = LazyLock::new(|| glob_set(&CREDENTIAL_FILES.join(" ")));
static KEY_NAMES: LazyLock<GlobSet> = LazyLock::new(|| glob_set(KEY_FILES));
/// What editors, browsers and file managers add to the name of a copy, before its extension or at its end.
static COPY_MARK: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^#| -? ?copy(?: [0-9]+)?| \(?[0-9]+\)?|(?:\.(?:bak|backup|old|orig|save|sw[a-p]|un~)|[~#])+$")
});

#[derive(Debug, PartialEq)]
pub enum Sort {
    Harmless,
    Credential,
    /// A key or a certificate. The default is for a content that does not tell which.
    Key {
        is_private_by_default: bool,
    },
    /// It is a credential if it has one among its values.
    ClientConfig,
    /// git needs these two, and a part of them may be a credential.
    GitConfig,
    GitLog,
}

pub fn of_file(path: &Path) -> Sort {
    let path = lower_case(path);
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let sort = match (of_name(folder, name), COPY_MARK.replace_all(name, "")) {
        (Sort::Harmless, Cow::Owned(original)) => of_copy(folder, &original),
        (sort, _) => sort,
    };
    if sort != Sort::Harmless && lies_in(folder, &PACKAGE_FOLDERS) { Sort::Harmless } else { sort }
}

fn of_name(folder: &str, name: &str) -> Sort {
    let extension = name.rsplit_once('.').unwrap_or_default().1;
    let is_any_of = |paths: &[&str]| {
        paths.iter().map(|path| path.rsplit_once('/').unwrap_or(("", path))).any(|(their_folder, their_name)| {
            name == their_name && (their_folder.is_empty() || ends_with_steps(folder, their_folder))
        })
    };
    let is_code = !name.starts_with('.') && CODE_EXTENSIONS.contains(&extension);
    if extension == "pub" || name.starts_with("truststore") {
        Sort::Harmless
    } else if lies_in(folder, &CREDENTIAL_FOLDERS) {
        Sort::Credential
    } else if is_code {
        Sort::Harmless
    } else if matches!(extension, "pem" | "key") {
        let is_public = words(name).any(|word| PUBLIC_WORDS.contains(&word)) && !name.contains("priv");
        Sort::Key { is_private_by_default: !is_public || (extension == "key" && !name.contains("pub")) }
    } else if CREDENTIAL_NAMES.is_match(name) || is_any_of(&CREDENTIAL_PATHS) {
        Sort::Credential
    } else if KEY_NAMES.is_match(name) {
        Sort::Key { is_private_by_default: false }
    } else if is_any_of(&CLIENT_CONFIGS) {
        Sort::ClientConfig
    } else {
        of_git_file(folder, name)
    }
}

fn of_copy(folder: &str, original: &str) -> Sort {
    // Vim puts a dot before the name of its swap and undo files.
    let sort = match of_name(folder, original) {
        Sort::Harmless => of_name(folder, original.strip_prefix('.').unwrap_or(original)),
        sort => sort,
    };
    if sort == Sort::GitConfig { Sort::Credential } else { sort }
}

fn of_git_file(folder: &str, name: &str) -> Sort {
    // A bare repository's folder ends in `.git` too.
    let is_in_git = folder.ends_with(".git") || folder.contains(".git/");
    let is_config = (is_in_git || folder.ends_with("/.config/git")) && matches!(name, "config" | "config.worktree");
    if is_in_git && (lies_in(folder, &["logs/refs"]) || (folder.ends_with("/logs") && name == "head")) {
        Sort::GitLog
    } else if is_config || name.contains(".gitconfig") || name == ".gitmodules" {
        Sort::GitConfig
    } else {
        Sort::Harmless
    }
}

/// As `.env.example` and `sample.env` are. A key for `example.com` is no example.
pub fn is_example(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match Vec::from_iter(words(&name))[..] {
        [.., word, "env" | "json" | "yaml" | "yml" | "toml" | "tfvars"] | [.., word] => EXAMPLE_WORDS.contains(&word),
        [] => false,
    }
}

/// Whether it is such a folder, or lies in one.
pub fn is_credential_folder(path: &Path) -> bool {
    let path = lower_case(path);
    lies_in(&path, &CREDENTIAL_FOLDERS) && !lies_in(&path, &PACKAGE_FOLDERS)
}

/// Whether it is such a folder, or lies in one.
pub fn is_package_folder(path: &Path) -> bool {
    lies_in(&lower_case(path), &PACKAGE_FOLDERS)
}

fn glob_set(globs: &str) -> GlobSet {
    let globs = globs.split(' ').map(Glob::new).collect::<Result<Vec<_>, _>>();
    globs.and_then(GlobSet::new).expect("they are part of the binary")
}

/// With a slash before the first step too.
fn lower_case(path: &Path) -> String {
    format!("/{}", path.to_string_lossy().to_lowercase())
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['.', '-', '_'])
}

fn lies_in(folder: &str, names: &[&str]) -> bool {
    let mut ends = folder.match_indices('/').map(|(at, _)| at).chain([folder.len()]);
    ends.any(|end| names.iter().any(|name| ends_with_steps(&folder[..end], name)))
}

fn ends_with_steps(path: &str, steps: &str) -> bool {
    path.strip_suffix(steps).is_some_and(|rest| rest.ends_with('/'))
}
