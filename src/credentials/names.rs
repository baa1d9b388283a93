//! What a path says about a file's content. Nothing here does I/O. Case makes no difference, as on macOS.

use std::{path::Path, sync::LazyLock};

use globset::{Glob, GlobSet};

const CREDENTIAL_FILES: [&str; 7] = [
    // Env files.
    ".env .env.* .env-* .env_* *.env *.env.local .envrc .envrc.* .flaskenv .dev.vars .dev.vars.* .renviron",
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
     .secrets.yaml .secrets.yml .secrets.toml",
];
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
const BACKUP_ENDINGS: [&str; 8] = ["~", "#", ".bak", ".backup", ".old", ".orig", ".save", " copy"];

static CREDENTIAL_NAMES: LazyLock<GlobSet> = LazyLock::new(|| {
    let globs = CREDENTIAL_FILES.iter().flat_map(|group| group.split(' ')).map(Glob::new);
    globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).expect("they are part of the binary")
});

#[derive(Debug, PartialEq)]
pub enum Sort {
    Harmless,
    Credential,
    /// A key or a certificate. The default is for a content that does not tell which.
    Key {
        is_private_by_default: bool,
    },
    /// git needs it, and a part of it may be a credential.
    GitConfig,
}

pub fn of_file(path: &Path) -> Sort {
    let path = lower_case(path);
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let name = BACKUP_ENDINGS.iter().fold(name.trim_start_matches('#'), |name, end| name.trim_end_matches(end));
    let extension = name.rsplit_once('.').unwrap_or_default().1;
    let sort = if extension == "pub" || name.starts_with("truststore") {
        Sort::Harmless
    } else if lies_in(folder, &CREDENTIAL_FOLDERS) {
        Sort::Credential
    } else if matches!(extension, "pem" | "key") {
        let is_public = words(name).any(|word| PUBLIC_WORDS.contains(&word)) && !name.contains("priv");
        Sort::Key { is_private_by_default: !is_public || (extension == "key" && !name.contains("pub")) }
    } else if matches!(extension, "crt" | "cer" | "asc") {
        Sort::Key { is_private_by_default: false }
    } else if CREDENTIAL_NAMES.is_match(name) || CREDENTIAL_PATHS.iter().any(|end| ends_with_steps(&path, end)) {
        Sort::Credential
    } else if is_git_config(folder, name) {
        Sort::GitConfig
    } else {
        Sort::Harmless
    };
    if sort != Sort::Harmless && lies_in(folder, &PACKAGE_FOLDERS) { Sort::Harmless } else { sort }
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

fn is_git_config(folder: &str, name: &str) -> bool {
    // A bare repository's folder ends in `.git` too.
    let is_gits = folder.ends_with(".git") || folder.contains(".git/") || folder.ends_with("/.config/git");
    (is_gits && matches!(name, "config" | "config.worktree")) || name.contains(".gitconfig") || name == ".gitmodules"
}

/// With a slash before the first step too.
fn lower_case(path: &Path) -> String {
    format!("/{}", path.to_string_lossy().to_lowercase())
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['.', '-', '_'])
}

fn lies_in(folder: &str, names: &[&str]) -> bool {
    let ends = folder.match_indices('/').map(|(at, _)| at).chain([folder.len()]);
    ends.into_iter().any(|end| names.iter().any(|name| ends_with_steps(&folder[..end], name)))
}

fn ends_with_steps(path: &str, steps: &str) -> bool {
    path.strip_suffix(steps).is_some_and(|rest| rest.ends_with('/'))
}
