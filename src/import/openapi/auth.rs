//! Security schemes to secrets.

use serde_json::Value;

use super::{operation::Operation, slug};

/// What each secret is in the generated tests.
pub const TEST_VALUE: &str = "test-secret";

pub struct Credential {
    pub secret: String,
    pub place: Place,
}

pub enum Place {
    /// With what stands before the secret in its value.
    Header(String, String),
    Query(String),
    Cookie(String),
    /// The secret is `user:password`.
    Basic,
}

/// The first of the operation's alternatives that can be sent. For OAuth, the secret is a token that the user has got.
pub fn credentials(operation: &Operation, spec_name: &str) -> Vec<Credential> {
    let document = operation.api.0;
    let alternatives = operation.node.get("security").unwrap_or(&document["security"]).as_array().into_iter().flatten();
    let credential = |name: &String| {
        let scheme = operation.api.follow(
            document["components"]["securitySchemes"].get(name).or(document["securityDefinitions"].get(name))?,
        )?;
        let secret = format!("{}_{}", slug(spec_name, "_"), slug(name, "_")).to_uppercase();
        let secret = if crate::spec::is_variable_name(&secret) { secret } else { format!("API_{secret}") };
        Some(Credential { secret, place: place(scheme)? })
    };
    let mut usable =
        alternatives.filter_map(|schemes| schemes.as_object()?.keys().map(credential).collect::<Option<Vec<_>>>());
    usable.find(|credentials| !credentials.is_empty()).unwrap_or_default()
}

fn place(scheme: &Value) -> Option<Place> {
    let name = || scheme["name"].as_str().map(str::to_owned);
    let http_scheme = scheme["scheme"].as_str().unwrap_or_default().to_lowercase();
    match (scheme["type"].as_str()?, scheme["in"].as_str(), http_scheme.as_str()) {
        ("apiKey", Some("header"), _) => Some(Place::Header(name()?.to_lowercase(), String::new())),
        ("apiKey", Some("query"), _) => Some(Place::Query(name()?)),
        ("apiKey", Some("cookie"), _) => Some(Place::Cookie(name()?)),
        ("basic", ..) | ("http", _, "basic") => Some(Place::Basic),
        ("oauth2" | "openIdConnect", ..) | ("http", _, "bearer") => {
            Some(Place::Header("authorization".into(), "Bearer ".into()))
        }
        _ => None,
    }
}
