//! What becomes a secret, and what stays in a spec.

use serde_json::{Value, json};

use super::{credentials::Credentials, url};

fn none_stored(_: &str) -> Option<String> {
    None
}

/// The value as the spec has it, and the secrets with their values.
fn variable(name: &str, value: &str) -> (String, Value) {
    let mut credentials = Credentials::new("shop", &none_stored);
    (credentials.of_variable(name, value), json!(credentials.secrets))
}

#[test]
fn a_credential_is_known_by_its_name_or_by_its_form() {
    for (name, value) in [
        ("SHOP_API_KEY", "abc"),
        ("PGPASSWORD", "hunter2"),
        ("GITHUB_PAT", "abc"),
        ("SETTING", "ghp_aaaaaaaaaaaa"),
        ("SETTING", "9f86d081884c7d659a2feaa0c55ad015"),
        ("SETTING", "123e4567-e89b-12d3-a456-426614174000"),
        ("DATABASE_URL", "postgres://ada:hunter2@db/shop"),
        ("CONNECTION", "Server=db;Password=hunter2"),
        ("AUTH_HEADER", "Bearer hunter2"),
        ("HEADERS", r#"{"Authorization": "Bearer abc"}"#),
    ] {
        assert_eq!(variable(name, value), (format!("{{{{env.{name}}}}}"), json!({ name: value })));
    }
}

#[test]
fn an_ordinary_setting_stays_as_it_is() {
    for (name, value) in [
        ("REGION", "eu-west-1"),
        ("AUTH_URL", "https://login.example.com/oauth2"),
        ("USE_AUTH", "false"),
        ("MAX_TOKENS", "4096"),
        ("DATABASE_URL", "postgres://db:5432/shop"),
        ("CHANNEL", "1234567890123456789"),
        ("PRICE", "5$ or US$ABC"),
    ] {
        assert_eq!(variable(name, value), (value.into(), json!({})), "{name}");
    }
    assert_eq!(variable("GREETING", "{{env.HOME}}").0, r"\{{env.HOME}}");
}

#[test]
fn a_reference_or_a_stand_in_becomes_a_secret_with_no_value() {
    for (value, expected, secret) in [
        ("${OTHER}", "{{env.OTHER}}", "OTHER"),
        ("${env:OTHER}", "{{env.OTHER}}", "OTHER"),
        ("Bearer $OTHER", "Bearer {{env.OTHER}}", "OTHER"),
        ("Authorization: Bearer ${OTHER}", "Authorization: Bearer {{env.OTHER}}", "OTHER"),
        ("session=${OTHER}", "session={{env.OTHER}}", "OTHER"),
        ("a=${OTHER}; session=hunter2", "{{env.TOKEN}}", "TOKEN"),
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
fn a_stored_secret_is_never_replaced() {
    let stored = |name: &str| (name == "API_KEY").then(|| "first".to_owned());
    let mut credentials = Credentials::new("shop", &stored);
    let placeholders = ["first", "second"].map(|value| credentials.of_variable("API_KEY", value));
    assert_eq!(placeholders, ["{{env.API_KEY}}", "{{env.SHOP_API_KEY}}"]);
}

fn import(url: &str) -> crate::error::Result<super::Imported> {
    url::import(url::Request { url: url.into(), ..Default::default() }, &none_stored)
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
    for url in ["localhost:8790", "ftp://shop.example", "https://${HOST}/mcp", ""] {
        assert!(import(url).is_err(), "{url}");
    }
}

#[test]
fn no_credential_of_a_url_reaches_the_spec() {
    let imported = import("https://ada:p%40ss@shop.example/s/9f86d081884c7d659a2f/mcp?api_key=abc&mode=fast").unwrap();
    let url = "https://shop.example/s/{{env.SHOP_TOKEN}}/mcp?api_key={{env.SHOP_API_KEY}}&mode=fast";
    assert_eq!(imported.source.spec.url(), Some(url));
    // The last is `printf ada:p@ss | base64`.
    let values: Vec<_> = imported.secrets.into_values().flatten().collect();
    assert_eq!(values, ["9f86d081884c7d659a2f", "abc", "YWRhOnBAc3M="]);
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
        ("https://ada:word@shop.example/mcp", json!([["shop.example:443"], null])),
        ("https://shop.example/mcp?api_key=abc", json!([["shop.example:443"], ["api_key"]])),
        ("http://ada:word@10.0.0.5:81/mcp", json!([["http://server:81"], null])),
        ("http://ada:word@127.0.0.1:81/mcp", json!([["127.0.0.1:81"], null])),
        ("https://shop.example/mcp?api_key=a%2Bc", unbound.clone()),
        ("https://shop.example/9f86d081884c7d659a2f/mcp", unbound),
    ] {
        assert_eq!(secrets_of(import(url).unwrap().source.spec.permissions()), [expected], "{url}");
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
        let asks = super::Asks { network: hosts, mounts: Vec::new(), secrets: vec![secret.into()], binds_secrets };
        assert_eq!(
            secrets_of(asks.permissions().0),
            [json!([is_bound.then_some(network), null])],
            "{network:?} {secret}"
        );
    }
}
