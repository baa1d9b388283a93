//! The manifest that gives a project's commands their packages.

use serde_json::{Value, json};

use crate::{
    import::read_text,
    json::fields,
    spec::{DependenciesFrom, Ecosystem, Repository, beside},
    text::regex,
};

const REQUIREMENTS: [&str; 4] =
    ["requirements-dev.txt", "dev-requirements.txt", "requirements/dev.txt", "requirements.txt"];

/// Gives the nearest one to the file at `path`. If there are two, its `recipes` tell which language's they need.
pub fn nearest(path: &str, recipes: &str, repository: &Repository) -> Option<String> {
    let mentions = |pattern| regex(pattern).find_iter(recipes).count();
    let prefers_node =
        mentions(r"\b(npm|npx|pnpm|yarn|node)\b") > mentions(r"\b(python3?|uv|poetry|pip|pytest|ruff)\b");
    (0..path.split('/').count()).find_map(|levels| {
        let find = |name: &str| {
            beside(path, &format!("{}{name}", "../".repeat(levels))).filter(|path| repository.is_shared(path))
        };
        let pyproject = find("pyproject.toml").map(|path| (pyproject_beside(&path, repository), path));
        // It may hold nothing but the settings of linters.
        let pyproject = pyproject.filter(|(content, _)| {
            ["/project", "/dependency-groups", "/tool/poetry"].iter().any(|key| content.pointer(key).is_some())
        });
        let is_complete = pyproject.as_ref().is_some_and(|(content, _)| {
            find("uv.lock").or(find("poetry.lock")).is_some()
                || !groups_of(content).is_empty()
                || !extras_of(content).is_empty()
        });
        let requirements = REQUIREMENTS.into_iter().find_map(find).filter(|_| !is_complete);
        let (of_python, of_node) = (requirements.or(pyproject.map(|(_, path)| path)), find("package.json"));
        if prefers_node { of_node.or(of_python) } else { of_python.or(of_node) }
    })
}

/// Gives the `dependencies_from` of all that a project's own commands may need, with the manifest or lock at `path`.
pub fn all_dependencies_from(path: &str, repository: &Repository) -> Value {
    if DependenciesFrom::Short(path.into()).ecosystem() == Ecosystem::Npm {
        return json!({ "project": path, "groups": ["dev"] });
    }
    let has_groups = ["pyproject.toml", "uv.lock", "poetry.lock"].iter().any(|name| path.ends_with(name));
    let pyproject = if has_groups { pyproject_beside(path, repository) } else { Value::Null };
    json!({ "project": path, "groups": groups_of(&pyproject), "extras": extras_of(&pyproject) })
}

fn pyproject_beside(path: &str, repository: &Repository) -> Value {
    let text = beside(path, "pyproject.toml").and_then(|path| read_text(repository, &path));
    toml_edit::de::from_str(&text.unwrap_or_default()).unwrap_or_default()
}

fn groups_of(pyproject: &Value) -> Vec<&str> {
    let (uv, poetry) = (&pyproject["tool"]["uv"], &pyproject["tool"]["poetry"]);
    let mut groups: Vec<_> =
        fields(&pyproject["dependency-groups"]).chain(fields(&poetry["group"])).map(|(name, _)| &**name).collect();
    let has_older_dev = !uv["dev-dependencies"].is_null() || !poetry["dev-dependencies"].is_null();
    groups.extend((has_older_dev && !groups.contains(&"dev")).then_some("dev"));
    // Groups that conflict cannot all be installed.
    groups.retain(|name| uv["conflicts"].is_null() || *name == "dev");
    groups
}

/// Gives those that serve work on the project. The others are features, which may be large.
fn extras_of(pyproject: &Value) -> Vec<&str> {
    let is_for_work = regex(r"^(dev(elop(ment)?)?|test(s|ing)?|lint|typing|docs?)$");
    let extras = fields(&pyproject["project"]["optional-dependencies"]).map(|(name, _)| &**name);
    extras.filter(|name| is_for_work.is_match(name)).collect()
}
