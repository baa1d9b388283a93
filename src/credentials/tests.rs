use std::{fs, path::Path, process::Command};

use super::{Credentials, GitFile};

const PRIVATE: &str = "-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----\n";
const PUBLIC: &str = "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----\n";

fn write(root: &Path, path: &str, content: &str) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), content).unwrap();
}

fn git(root: &Path, words: &[&str]) -> String {
    let output = Command::new("git").args(words).current_dir(root).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn holds_credentials(path: &str, content: &str) -> bool {
    // The folders above the project must make no difference.
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap().join("node_modules/.secrets/project");
    write(&root, path, content);
    Credentials::of(&root, None).are_in(&root.join(path))
}

#[test]
fn a_name_tells_a_credential_from_an_example_a_public_key_and_source_code() {
    let hidden = ".env a/b/.env.local .ENV prod.env .env~ #.env# .env.example.local .envrc id_ed25519 keys/id_rsa.bak \
        deploy_rsa deploy.pem api.example.com.key example.p12 ca.key .npmrc web/.npmrc.orig .netrc .pypirc .pgpass \
        .git-credentials .aws/config .ssh/work .docker/config.json gcp-credentials.json client_secret_1.json \
        service-account.json terraform.tfstate terraform.tfstate.backup prod.auto.tfvars .terraform/terraform.tfstate \
        .streamlit/secrets.toml vendor/lib/.env .prod.env.swp .npmrc.swo ..env.un~ .deploy.pem.swp .secrets.yaml.swp \
        secrets.prod.yaml docker.env.prod env.local .env.js .git/config.bak";
    let shown = ".env.example .env.sample .env.local.template .env.dist example.env secrets.example.yaml \
        terraform.tfvars.example id_rsa.pub .ssh/id.pub ca.pem fullchain.pem server.crt env.py credentials.py \
        src/secrets/mod.rs environment .docker/Dockerfile config.json main.tf .env/bin/python node_modules/a/.env \
        node_modules/a/test/key.pem .venv/lib/python3.13/site-packages/a/.aws/credentials my.ssh/notes \
        vite.env.d.ts .notes.txt.swp .mcp.json id_rsa.md";
    hidden.split_whitespace().for_each(|path| assert!(holds_credentials(path, "text"), "{path}"));
    for copy in [".env 2", ".env copy 2", "credentials (1).json", "secrets - Copy.yaml"] {
        assert!(holds_credentials(copy, "text"), "{copy}");
    }
    shown.split_whitespace().for_each(|path| assert!(!holds_credentials(path, "text"), "{path}"));
}

#[test]
fn the_content_tells_a_private_key_from_a_certificate() {
    for name in ["server.pem", "cert.pem", "tls.key", "tls.crt", "shop-3f2a1b9c0d4e.json"] {
        assert!(!holds_credentials(name, PUBLIC), "{name}");
        assert!(holds_credentials(name, PRIVATE), "{name}");
        assert!(holds_credentials(name, &format!("{PUBLIC}{PRIVATE}")), "{name}");
    }
    assert!(!holds_credentials("talk.key", "PK\x03\x04"));
}

#[test]
fn a_clients_config_is_a_credential_only_if_it_has_one_as_a_value() {
    for (server, expected) in [
        (r#""env": { "GITHUB_TOKEN": "ghp_abcdef" }"#, true),
        (r#""headers": { "Authorization": "Bearer abcdef" }"#, true),
        (r#""args": ["--api-key", "abcdef"]"#, true),
        (r#""args": ["postgres://me:pass@db/app"]"#, true),
        (r#""url": "https://example.com/mcp?token=abcdef""#, true),
        (r#""env": { "GITHUB_TOKEN": "${GITHUB_TOKEN}" }, "headers": { "Authorization": "Bearer ${TOKEN}" }"#, false),
        (r#""command": "smith", "args": ["serve", "--max-result", "40000"]"#, false),
    ] {
        assert_eq!(holds_credentials(".cursor/mcp.json", &format!("{{ {server} }}")), expected, "{server}");
    }
}

#[test]
fn a_tracked_file_is_shared_and_a_repository_that_a_tool_may_have_made_must_prove_the_content() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let older_state = Path::new(env!("CARGO_MANIFEST_DIR"));
    git(&root, &["init", "-q"]);
    for name in [".env.test", ".env.edited", ".env"] {
        write(&root, name, name);
    }
    git(&root, &["add", "-f", ".env.test", ".env.edited"]);
    write(&root, ".env.edited", "TOKEN=1");
    let hidden = |state| {
        let credentials = Credentials::of(&root, state);
        [".env.test", ".env.edited", ".env"].map(|name| credentials.are_in(&root.join(name)))
    };
    assert_eq!(hidden(None), [false, false, true]);
    assert_eq!(hidden(Some(older_state)), [false, true, true]);
}

#[test]
fn git_reads_a_cleaned_config_with_all_but_its_credentials() {
    let config = r#"[core]
	bare = false
[remote "origin"]
	url = https://me:LEAK@example.com/a.git
	pushurl = "https://LEAK@example.com/b.git?private_token=LEAK"
#	url = https://old:LE\
AK@example.com/a.git
[remote "ssh"]
	url = ssh://git:LEAK@example.com/a.git
	url = git@example.com:a.git
[url "https://x:LEAK@example.com/"]
	insteadOf = ex:
[http "https://example.com/"] extraHeader = AUTHORIZATION: basic \
LEAK
[http]
	proxy = me:LEAK@proxy:8080
[credential]
	helper = "!f() { echo password=LEAK; }; f"
	helper = store
[github]
	; token = LEAK
	oauth-token = LEAK
[sendemail]
	smtpPass = LEAK
[alias]
	api = !curl -H 'Authorization: token LEAK' example.com
[branch "token"]
	merge = refs/heads/token
[user]
	signingKey = ABCD
"#;
    let kept = "core.bare=false\nremote.origin.url=https://example.com/a.git\nremote.origin.pushurl=https://example.com/b.git\n\
        remote.ssh.url=ssh://git@example.com/a.git\nremote.ssh.url=git@example.com:a.git\n\
        url.https://example.com/.insteadof=ex:\ncredential.helper=store\nbranch.token.merge=refs/heads/token\n\
        user.signingkey=ABCD\n";
    for config in [config.to_owned(), config.replace('\n', "\r\n")] {
        let cleaned =
            String::from_utf8(GitFile::parse_config(config.as_bytes()).without_credentials().unwrap()).unwrap();
        assert!(!cleaned.contains("LEAK"), "{cleaned}");
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), "config", &cleaned);
        assert_eq!(git(folder.path(), &["config", "--file", "config", "--list"]), kept);
        assert_eq!(GitFile::parse_config(cleaned.as_bytes()).without_credentials(), None);
    }
}
