//! What becomes a secret, and what stays in a spec.

use std::collections::HashMap;

use indexmap::IndexMap;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{credentials::Credentials, harmless, url};
use crate::spec::placeholder;

fn none_stored(_: &str) -> Option<String> {
    None
}

/// The value as the spec has it, and the secrets with their values.
fn variable(name: &str, value: &str) -> (String, Value) {
    let mut credentials = Credentials::new("shop", IndexMap::new(), &none_stored);
    (credentials.of_variable(name, value), json!(credentials.secrets))
}

#[test]
fn a_literal_that_is_not_plainly_harmless_becomes_a_secret_whatever_its_name() {
    for value in [
        "abc",
        "swordfish",
        "two words",
        "ada:swordfish",
        "ada@example.com",
        "root:swordfish@tcp(db:3306)/shop",
        "Server=db;Pwd=swordfish",
        "info,swordfish",
        "Bearer swordfish",
        r#"{"a": "swordfish"}"#,
        "/sword+fish=",
        "/usr/bin/login swordfish",
        "$WORDFISH1",
        "replace-me-now",
        "{{env.HOME}}",
        "postgres://ada:swordfish@db/shop",
        "postgres://db/shop?password=swordfish",
        "redis://:swordfish@db",
        "tgram://swordfish",
        "https://swordfish@shop.example",
        "https://shop.example/hooks/swordfish",
        "https://shop.example/swordfish.json",
        "https://shop.example/?swordfish",
        "https://shop.example/?c=swordfish",
        "https://shop.example/#swordfish",
    ] {
        for name in ["SETTING", "SMTP_PW", "REGION", "LOG_LEVEL", "DB_PORT", "DB_HOST", "MODEL", "API_URL", "KEY_FILE"]
        {
            assert_eq!(
                variable(name, value),
                (format!("{{{{env.{name}}}}}"), json!({ name: value })),
                "{name}={value}"
            );
        }
    }
    for (name, value) in [("PIN", "4821"), ("PASSPORT", "48213"), ("DB_PASSWORD", "postgres"), ("DB_PW", "a.example")] {
        assert_eq!(variable(name, value).1, json!({ name: value }));
    }
}

#[test]
fn an_ordinary_setting_stays_as_it_is() {
    for (name, value) in [
        ("TOKEN", ""),
        ("DEBUG", "1"),
        ("USE_AUTH", "False"),
        ("FASTMCP_LOG_LEVEL", "ERROR"),
        ("NODE_ENV", "production"),
        ("PGPORT", "5433"),
        ("MAX_TOKENS", "4096"),
        ("REQUEST_TIMEOUT", "300s"),
        ("VIEWPORT_SIZE", "1280x720"),
        ("AWS_REGION", "eu-west-1"),
        ("TZ", "America/New_York"),
        ("LANG", "en_US.UTF-8"),
        ("OPENAI_MODEL", "gpt-4o-mini"),
        ("API_VERSION", "2022-11-28"),
        ("SMTP_HOST", "mail.example.com:587"),
        ("BIND", "0.0.0.0:7000"),
        ("ALLOWED", "*"),
        ("ALLOWED_HOSTS", "a.example, b.example"),
        ("PLUGIN", "@scope/shop-tools@latest"),
        ("OUTPUT_DIR", "shots/today"),
        ("STORE", "/var/lib/shop"),
        ("STORE", r"C:\Users\ada\shop"),
        ("STORE", "data/memory.json"),
        ("AUTH_URL", "https://login.example.com/oauth2"),
        ("BASE_URL", "http://localhost:11434/api/v1/?format=json"),
        ("DATABASE_URL", "postgres://db:5432/shop?sslmode=require"),
        ("DATABASE_URL", "sqlite:///shop.db"),
    ] {
        assert_eq!(variable(name, value), (value.into(), json!({})), "{name}");
    }
}

#[test]
fn an_option_is_told_from_a_value_that_begins_with_a_dash() {
    for option in ["-p", "-vv", "--headless", "--api-key", "--connectionString", "--baseURL", "--s3-bucket"] {
        assert!(harmless::is_option(option), "{option}");
    }
    for value in ["-pswordfish", "--hunter2", "--xKqZTbwRa", "--key swordfish", "--key:swordfish", "word"] {
        assert!(!harmless::is_option(value), "{value}");
    }
}

#[test]
fn a_reference_or_a_stand_in_becomes_a_secret_with_no_value() {
    for (value, expected, secret) in [
        ("${OTHER}", "{{env.OTHER}}", "OTHER"),
        ("${env:OTHER}", "{{env.OTHER}}", "OTHER"),
        ("Bearer $OTHER_KEY", "Bearer {{env.OTHER_KEY}}", "OTHER_KEY"),
        ("Authorization: Bearer ${OTHER}", "Authorization: Bearer {{env.OTHER}}", "OTHER"),
        ("session=${OTHER}", "session={{env.OTHER}}", "OTHER"),
        ("https://shop.example/${OTHER}/v1", "https://shop.example/{{env.OTHER}}/v1", "OTHER"),
        ("${input:shop-key}", "{{env.SHOP_KEY}}", "SHOP_KEY"),
        ("<YOUR_TOKEN>", "{{env.TOKEN}}", "TOKEN"),
        ("your-token-here", "{{env.TOKEN}}", "TOKEN"),
    ] {
        assert_eq!(variable("TOKEN", value), (expected.into(), json!({ secret: null })));
    }
    assert_eq!(variable("REGION", "${REGION:-eu}"), ("eu".into(), json!({})));
    assert_eq!(variable("TOKEN", "${TOKEN:-abc}"), ("{{env.TOKEN}}".into(), json!({ "TOKEN": "abc" })));
}

#[test]
fn the_text_around_a_reference_is_stored_and_not_lost() {
    let template = "{{env.SHOP_DB_PART}}{{env.DB_HOST}}{{env.SHOP_DB_PART_2}}";
    let secrets = json!({ "SHOP_DB_PART": "mysql://ada:swordfish@", "DB_HOST": null, "SHOP_DB_PART_2": "/stock" });
    assert_eq!(variable("DB", "mysql://ada:swordfish@${DB_HOST}/stock"), (template.into(), secrets));
}

#[test]
fn a_secret_takes_no_name_that_means_something_else() {
    let stored = |name: &str| (name == "API_KEY").then(|| "first".to_owned());
    let variables = [("SHOP_PW".to_owned(), "third".to_owned())].into();
    let mut credentials = Credentials::new("shop", variables, &stored);
    let placeholders = ["first", "second"].map(|value| credentials.of_variable("API_KEY", value));
    assert_eq!(placeholders, ["{{env.API_KEY}}", "{{env.SHOP_API_KEY}}"]);
    assert_eq!(credentials.of_setting("pw", "fourth"), "{{env.SHOP_PW_2}}");
    assert_eq!(credentials.of_variable("USER", "ada"), "{{env.SHOP_USER}}");
    assert_eq!(credentials.of_variable("NODE_OPTIONS", "--inspect"), "{{env.SHOP_NODE_OPTIONS}}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 500, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_around_an_unknown_word_is_hidden_and_comes_back_whole(
        name in prop::sample::select(vec!["SETTING", "LOG_LEVEL", "PORT", "REGION", "Authorization"]),
        before in prop::collection::vec(piece(), 0..4),
        after in prop::collection::vec(piece(), 0..4),
    ) {
        let value = format!("{}sword!fish{}", before.concat(), after.concat());
        let mut credentials = Credentials::new("shop", IndexMap::new(), &none_stored);
        let templates = [credentials.of_variable(name, &value), credentials.of_setting(name, &value), credentials.of_segment(&value)];
        let values: HashMap<_, _> = credentials.secrets.iter().map(|(name, value)| (format!("env.{name}"), value.as_deref().unwrap_or("${OTHER}"))).collect();
        for template in templates {
            prop_assert!(!template.to_lowercase().contains("fish"), "{template}");
            prop_assert_eq!(&placeholder::fill(&template, |name| values.get(name).copied()), &value);
        }
    }
}

fn piece() -> impl Strategy<Value = &'static str> {
    let pieces =
        ["https://a.example", "Bearer ", "${OTHER}", "/tmp", "/", ",", "?a=", "{{", "}}", "\\", " ", "\n", "é", "1"];
    prop::sample::select(pieces.to_vec())
}

fn import(url: &str) -> crate::error::Result<super::Imported> {
    url::import(url::Request { url: url.into(), ..Default::default() }, &none_stored, &none_stored)
}

/// The URL and the `env` of a server whose client has `value` in every variable.
fn with_variable(url: &str, value: &str) -> Value {
    let headers = [("X-Site".into(), "${SITE}".into())].into();
    let request = url::Request { url: url.into(), name: Some("shop".into()), headers, ..Default::default() };
    let spec = url::import(request, &none_stored, &|_| Some(value.into())).unwrap().source.spec;
    json!([spec.url(), spec.env])
}

#[test]
fn a_variable_before_a_urls_path_is_a_setting_and_no_secret() {
    for (url, value, expected, env) in [
        ("https://${SITE}/mcp", "a.example", "https://{{env.SITE}}/mcp", json!({ "SITE": "a.example" })),
        ("https://$SITE:81/mcp", "10.0.0.5", "https://{{env.SITE}}:81/mcp", json!({ "SITE": "10.0.0.5" })),
        ("https://${input:my-site}.example/", "", "https://{{env.MY_SITE}}.example/", json!({ "MY_SITE": "" })),
        ("http://${HOST}:${PORT}", "", "http://{{env.MCP_HOST}}:{{env.PORT}}", json!({ "MCP_HOST": "", "PORT": "" })),
        ("${env:SITE}", "http://a.example/mcp", "{{env.SITE}}", json!({ "SITE": "http://a.example/mcp" })),
        ("${SITE:-https://a.example}/mcp", "", "https://a.example/mcp", json!({})),
        ("https://ada:swordfish@${SITE}/${KEY}", "", "https://{{env.SITE}}/{{env.KEY}}", json!({ "SITE": "" })),
        // These values may be credentials, so they stay out of the spec.
        ("${SITE}", "https://a.example/swordfish", "{{env.SITE}}", json!({ "SITE": "" })),
        ("https://${SITE}/", "ada:swordfish@a.example", "https://{{env.SITE}}/", json!({ "SITE": "" })),
        ("https://${API_KEY}.example/", "swordfish", "https://{{env.API_KEY}}.example/", json!({ "API_KEY": "" })),
    ] {
        assert_eq!(with_variable(url, value), json!([expected, env]), "{url}");
    }
}

#[test]
fn a_url_gives_a_name_and_one_network_permission() {
    for (url, name, allowed) in [
        ("http://127.0.0.1:8790/mcp", "localhost-8790", "127.0.0.1:8790"),
        (" https://mcp.shop.example/mcp\n", "shop", "mcp.shop.example:443"),
        ("http://10.0.0.5/mcp", "10-0-0-5", "server=10.0.0.5:80"),
    ] {
        let spec = import(url).unwrap().source.spec;
        assert_eq!((spec.name.as_str(), spec.url()), (name, Some(url.trim())));
        assert_eq!(json!(spec.permissions())["network"], json!([allowed]));
    }
    for url in ["localhost:8790", "ftp://shop.example", "https://${USER}@shop.example/mcp", ""] {
        assert!(import(url).is_err(), "{url}");
    }
}

#[test]
fn no_credential_of_a_url_reaches_the_spec() {
    let imported = import("https://ada:p%40ss@shop.example/s/swordfish/mcp?c=abc&mode=fast&dHVuYQ==&pike").unwrap();
    let url = "https://shop.example/s/{{env.SHOP_PATH}}/mcp?c={{env.SHOP_C}}&mode=fast&{{env.SHOP_QUERY}}&{{env.SHOP_QUERY_2}}";
    assert_eq!(imported.source.spec.url(), Some(url));
    // The last is `printf ada:p@ss | base64`.
    let values: Vec<_> = imported.secrets.into_values().flatten().collect();
    assert_eq!(values, ["swordfish", "abc", "dHVuYQ==", "pike", "YWRhOnBAc3M="]);
    assert!(values.iter().all(|value| !imported.source.document.text.contains(value)));
}

fn secrets_of(permissions: impl serde::Serialize) -> Vec<Value> {
    let secrets = json!(permissions)["secrets"].as_array().unwrap().clone();
    secrets.iter().map(|secret| json!([secret["hosts"], secret["query"]])).collect()
}

#[test]
fn a_credential_of_a_url_is_bound_where_the_relay_can_put_it() {
    let unbound = json!([null, null]);
    for (url, expected) in [
        ("https://ada:pass-word@shop.example/mcp", json!([["shop.example:443"], null])),
        ("https://shop.example/mcp?api_key=aB3xK9mQ", json!([["shop.example:443"], ["api_key"]])),
        ("https://shop.example/mcp?api_key=admin", unbound.clone()),
        ("http://ada:pass-word@10.0.0.5:81/mcp", json!([["http://server:81"], null])),
        ("http://ada:pass-word@127.0.0.1:81/mcp", json!([["127.0.0.1:81"], null])),
        ("https://shop.example/mcp?api_key=a%2Bc", unbound.clone()),
        ("https://shop.example/mcp?team=sales", unbound.clone()),
        ("https://shop.example/9f86d081884c7d659a2f/mcp", unbound),
    ] {
        let imported = import(url).unwrap().without_weak_bindings(&|_| None).unwrap();
        assert_eq!(secrets_of(imported.source.spec.permissions()), [expected], "{url}");
    }
}

#[test]
fn a_secret_is_not_bound_if_its_stored_value_can_occur_by_chance() {
    for (stored, is_bound) in [(None, true), (Some("aB3xK9mQ"), true), (Some("1234"), false)] {
        let imported = import("https://shop.example/mcp?key=${KEY}").unwrap();
        let imported = imported.without_weak_bindings(&|_| stored.map(Into::into)).unwrap();
        assert_eq!(imported.source.document.text.contains("hosts"), is_bound, "{stored:?}");
        assert_eq!(imported.notes.iter().any(|note| note.starts_with("KEY is not bound")), !is_bound);
    }
}

#[test]
fn the_secret_of_a_program_is_bound_if_it_reaches_only_web_servers() {
    for (network, secret, binds_secrets, is_bound) in [
        (&["api.test", "cdn.test:443"][..], "TOKEN", true, true),
        (&["api.test"], "TOKEN", false, false),
        (&["api.test"], "WEBHOOK_URL", true, false),
        (&["api.test", "localhost:5432"], "PGPASSWORD", true, false),
        (&["open"], "TOKEN", true, false),
        (&[], "TOKEN", true, false),
    ] {
        let hosts = network.iter().map(|&host| host.into()).collect();
        let asks =
            super::Asks { network: hosts, mounts: Vec::new(), secrets: vec![secret.into()], no_bind: !binds_secrets };
        assert_eq!(
            secrets_of(asks.permissions().0),
            [json!([is_bound.then_some(network), null])],
            "{network:?} {secret}"
        );
    }
}
