//! A Python package of the project itself. No build back end runs, so smith writes what an editable install would.

use serde_json::Value;

use super::{formats::texts, manifests::folder_at};
use crate::{
    files::Tree,
    json::{fields, items},
    text::{self, regex},
};

/// Only a build back end knows a dynamic version.
const UNKNOWN_VERSION: &str = "0+unknown";

#[derive(Clone, Debug)]
pub struct OwnPackage {
    name: String,
    version: String,
    /// The project's folders that hold its modules.
    roots: Vec<String>,
    /// Each has a group, a name and such as `module:function`.
    entry_points: Vec<[String; 3]>,
}

impl OwnPackage {
    /// Gives `None` if the `pyproject.toml` in `folder` describes no package.
    pub(super) fn of(folder: &str, pyproject: &Value) -> Option<Self> {
        let tool = &pyproject["tool"];
        let field = |key: &str| pyproject["project"].get(key).unwrap_or(&tool["poetry"][key]);
        let word = |key: &str| field(key).as_str().filter(|word| text::is_word(word, "._+!-"));

        let setuptools = &tool["setuptools"];
        let named = [
            &setuptools["package-dir"][""],
            &tool["uv"]["build-backend"]["module-root"],
            &tool["maturin"]["python-source"],
        ];
        let named = named.into_iter().chain(items(&tool["poetry"]["packages"]).map(|package| &package["from"]));
        let mut roots: Vec<_> = named.filter_map(Value::as_str).map(String::from).collect();
        roots.extend(texts(&setuptools["packages"]["find"]["where"]));
        roots.extend(["src".into(), ".".into()]);

        let others = fields(field("entry-points")).chain(fields(&tool["poetry"]["plugins"]));
        let groups =
            [("console_scripts", field("scripts"))].into_iter().chain(others.map(|(group, all)| (&**group, all)));
        let target = regex(r"^[\w.]+(:[\w.]+)?$");
        let entry_points = groups.flat_map(|(group, all)| {
            fields(all).filter_map(move |(name, to)| Some([group.into(), name.clone(), to.as_str()?.replace(' ', "")]))
        });
        let is_sound = |[group, name, to]: &[String; 3]| {
            text::is_word(group, "._-") && text::is_word(name, "._-") && target.is_match(to)
        };
        Some(Self {
            name: word("name")?.into(),
            version: word("version").unwrap_or(UNKNOWN_VERSION).into(),
            roots: roots.iter().filter_map(|root| folder_at(folder, root)).collect(),
            entry_points: entry_points.filter(is_sound).collect(),
        })
    }

    /// Gives its files in `site/` and `bin/`, for a project that lies at `place`. `python` runs its scripts.
    pub fn files(&self, place: &str, python: &str) -> Tree {
        let Self { name, version, .. } = self;
        let stem = name.to_lowercase().replace(['-', '.'], "_");
        let info = format!("site/{stem}-{version}.dist-info");
        let mut listing = String::new();
        let mut files = Tree::new();
        for in_group in self.entry_points.chunk_by(|one, next| one[0] == next[0]) {
            listing += &format!("[{}]\n", in_group[0][0]);
            listing.extend(in_group.iter().map(|[_, name, to]| format!("{name} = {to}\n")));
        }
        for [_, script, to] in self.entry_points.iter().filter(|[group, ..]| group == "console_scripts") {
            let start = format!(
                "#!{python}\nimport sys\nfrom pkgutil import resolve_name\n\nsys.exit(resolve_name(\"{to}\")())\n"
            );
            files.insert(format!("bin/{script}"), start.into());
        }
        let search_path: String = self.roots.iter().map(|root| format!("{place}/{root}\n")).collect();
        files.insert(format!("site/{stem}.pth"), search_path.into());
        files.insert(
            format!("{info}/METADATA"),
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n").into(),
        );
        files.insert(format!("{info}/entry_points.txt"), listing.into());
        files
    }
}
