//! `handler.sql`: one fixed query, which only reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{placeholder, scope::Scope};
use crate::{text::regex, yaml::Fault};

/// What SQL takes as text, a quoted name, a comment or a cast, and then a parameter.
const PARAMETER: &str = r#"'[^']*'|"[^"]*"|--.*|/\*(?s:.*?)\*/|\$\$(?s:.*?)\$\$|::|:([A-Za-z_]\w*)"#;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sql {
    /// A SQLite file in the first mount, or such as `postgresql://reader@localhost:5432/shop`.
    pub database: String,
    /// Each `:name` is an input, which the database gets apart from the query.
    pub query: String,
}

impl Sql {
    pub(super) fn validate(&self, at: &str, scope: Scope) -> Result<(), Fault> {
        let (database, query) = (format!("{at}.database"), format!("{at}.query"));
        if placeholder::inputs(&self.database).next().is_some() {
            return Err(Fault::at(database, "an input cannot choose the database", "name it here, or in `env`"));
        }
        if url::Url::parse(&self.database).is_ok_and(|url| url.password().is_some()) {
            return Err(Fault::at(
                database,
                "the URL holds a password",
                "ask for `secrets: [PGPASSWORD]` in its place",
            ));
        }
        scope.check(&database, &self.database)?;
        if let Some(name) = placeholder::inputs(&self.query).find(|name| scope.inputs.contains_key(name)) {
            return Err(Fault::at(query, "an input inside the query would run as SQL", format!("write `:{name}`")));
        }
        let parameter = regex(PARAMETER);
        let mut names = parameter.captures_iter(&self.query).filter_map(|found| found.get(1));
        names.try_for_each(|name| scope.input(&query, name.as_str()).map(drop))
    }
}
