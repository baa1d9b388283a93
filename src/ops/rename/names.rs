//! Where a tool's name stands in a spec, in code and in a grant, and what it becomes. Everything here is pure.

use std::{path::Path, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;

use crate::{
    error::{Kind, Result},
    files::Tree,
    revision::{Draft, Origin},
    spec::{Code, Folder, Source, Spec, ToolName, relative_path},
    text::regex,
    yaml::{self, Document, KEY, Or},
};

const CODE_EXTENSIONS: [&str; 6] = ["mjs", "js", "cjs", "ts", "mts", "py"];

/// Its groups are the call up to its quote, the tool, the operation if it is whole, and what follows.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"(\bctx\s*\.\s*call\s*\(\s*(?:name\s*=\s*)?f?["'`]+)([a-z0-9_-]+)(?:/([\w.-]+))?(["'`/])"#)
});
static USUAL_EXPORT: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(export\s+default|def\s+handle)\b"));

#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// Whether the tool's one operation bears its name, and so changes with it.
    pub renames_operation: bool,
}

impl Names<'_> {
    pub fn name<'n>(&'n self, name: &'n str) -> &'n str {
        if name == self.old { self.new } else { name }
    }

    pub fn tool(&self, tool: &ToolName) -> ToolName {
        if tool.name != self.old {
            return tool.clone();
        }
        let operation = tool.operation.as_ref().map(|operation| self.operation(operation).into());
        ToolName { name: self.new.into(), operation }
    }

    /// For an operation of the tool that is renamed.
    pub fn operation<'n>(&'n self, operation: &'n str) -> &'n str {
        if self.renames_operation { self.name(operation) } else { operation }
    }

    /// Gives `code` with the new name in each `ctx.call` that spells the old one out.
    fn in_code(&self, code: &str) -> String {
        let renamed = |call: &Captures| {
            let tool = ToolName { name: call[2].into(), operation: call.get(3).map(|one| one.as_str().into()) };
            format!("{}{}{}", &call[1], self.tool(&tool), &call[4])
        };
        CALL.replace_all(code, renamed).into()
    }

    /// Whether a caller's code quotes the old name, which [`Self::caller`] changes only in a `ctx.call`.
    pub fn is_quoted_in(&self, caller: &Source) -> bool {
        let quoted = regex(&format!(r#"["'`]{}["'`/]"#, regex::escape(self.old)));
        let inline = caller.spec.handlers().filter_map(|(_, handler)| match handler.code()? {
            Or::Short(code) => Some(code.as_str()),
            Or::Long(_) => None,
        });
        let files = caller.files.iter().chain(&caller.project_files().files);
        inline.chain(files.filter_map(|(path, content)| as_code(path, content))).any(|code| quoted.is_match(code))
    }

    /// Gives a tool that calls the renamed one.
    pub fn caller(&self, source: &Source) -> Result<Source> {
        let change = |path: &[&str], text: &str| match path {
            ["permissions", "tools"] | ["permissions", "tools", _] | ["tests", _, "calls", KEY] => {
                self.tool(&text.to_owned().into()).to_string()
            }
            ["handler", "node" | "python"] | ["tools", _, "handler", "node" | "python"] => self.in_code(text),
            _ => text.into(),
        };
        let mut source = source.clone();
        let project_files = source.project.iter_mut().flat_map(|project| &mut project.files);
        for (path, content) in source.files.iter_mut().chain(project_files) {
            if let Some(code) = as_code(path, content) {
                *content = self.in_code(code).into();
            }
        }
        rewritten(&source, &edited(&source.document, &change)?, source.files.clone())
    }

    /// Gives the renamed tool itself.
    pub fn own(&self, draft: &Draft) -> Result<Source> {
        let source = &draft.written;
        let renames_operation = renames_operation(draft);
        let change = |path: &[&str], text: &str| match path {
            ["name"] => self.new.into(),
            ["tests", _, "tool"] if renames_operation => self.name(text).into(),
            ["handler", "node" | "python", "file"]
            | ["tools", _, "handler", "node" | "python", "file"]
            | ["include", _]
            | ["include", _, "file"]
            | ["tests", _, "files", _, "file"] => self.file(&source.spec, text),
            _ => text.into(),
        };
        let mut text = edited(&source.document, &change)?;
        if has_default_operation(&source.spec) && !renames_operation {
            let mut wanted: Value = Document::parse(&source.document.label, text.as_bytes())?.decode()?;
            wanted["mcp"]["tool_name"] = self.old.into();
            text = yaml::updated(&text, &wanted);
        }
        let files = source.files.iter().map(|(path, content)| (self.file(&source.spec, path), content.clone()));
        rewritten(source, &text, files.collect())
    }

    /// Gives the path by which `spec` names one of its files afterwards.
    /// An included file keeps its name, since code or a command refers to it by that.
    pub fn file(&self, spec: &Spec, path: &str) -> String {
        let Some(plain) = relative_path(path) else { return path.into() };
        let Some(rest) = plain.strip_prefix(self.old) else { return path.into() };
        let is_module = || {
            let mut modules = spec.handlers().filter_map(|(_, handler)| file_of(handler.code()?));
            modules.any(|module| module == plain) && spec.own_includes().all(|included| included != plain)
        };
        let is_extension = rest.strip_prefix('.').is_some_and(|extension| CODE_EXTENSIONS.contains(&extension));
        if rest.is_empty() || rest.starts_with('/') || (is_extension && is_module()) {
            return format!("{}{rest}", self.new);
        }
        path.into()
    }
}

/// The operation keeps its name where the code has to know it: in a hand-written server, or as a function's name.
pub fn renames_operation(draft: &Draft) -> bool {
    let source = &draft.written;
    let module = source.spec.handler.as_ref().and_then(|handler| match handler.code()? {
        Or::Short(code) => Some(code.as_str()),
        named @ Or::Long(_) => {
            let path = file_of(named)?;
            as_code(&path, source.files.get(&path).or(source.project_files().files.get(&path))?)
        }
    });
    let function = regex(&format!(r"\b(def|function|const)\s+{}\b", regex::escape(&draft.name().replace('-', "_"))));
    let is_found_by_name = module.is_some_and(|code| function.is_match(code) && !USUAL_EXPORT.is_match(code));
    has_default_operation(&source.spec) && draft.build.origin != Origin::HandWritten && !is_found_by_name
}

fn has_default_operation(spec: &Spec) -> bool {
    spec.tools.is_empty() && spec.server().is_none() && spec.mcp.tool_name.is_none()
}

fn file_of(code: &Code) -> Option<String> {
    if let Or::Long(file) = code { relative_path(file.path()) } else { None }
}

fn as_code<'c>(path: &str, content: &'c [u8]) -> Option<&'c str> {
    let extension = Path::new(path).extension()?.to_str()?;
    str::from_utf8(content).ok().filter(|_| CODE_EXTENSIONS.contains(&extension))
}

fn edited(document: &Document, change: &dyn Fn(&[&str], &str) -> String) -> Result<String> {
    yaml::with_texts(document, change).ok_or_else(|| {
        let error = Kind::Usage.error(format!("the name cannot be changed in place in {}", document.label));
        error.hint("write the name out wherever an alias or an escape stands for it")
    })
}

fn rewritten(source: &Source, text: &str, files: Tree) -> Result<Source> {
    let parsed = Source::parse(&source.document.label, text.as_bytes(), &Folder::Memory(files))?;
    Ok(Source { document: parsed.document, spec: parsed.spec, files: parsed.files, path: None, ..source.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{host::Host, revision::Build};

    const NAMES: Names = Names { old: "old", new: "new", renames_operation: true };
    const REST: &str = "description: old\ntests: [{ tool: old, expect_contains: old }]\n";

    fn source(text: &str, files: &[(&str, &str)]) -> Source {
        let files = files.iter().map(|&(path, content)| (path.into(), content.into()));
        Source::parse("spec", text.as_bytes(), &Folder::Memory(files.collect())).unwrap()
    }

    fn own(text: &str, files: &[(&str, &str)]) -> Source {
        let draft = Draft::new(source(text, files), Build::default(), &Host::default(), Path::new("/")).unwrap();
        NAMES.own(&draft).unwrap()
    }

    #[test]
    fn only_a_call_to_that_very_tool_changes() {
        for (code, expected) in [
            ("ctx.call('old', {})", "ctx.call('new', {})"),
            ("ctx\n  .call(\n  \"old/old\")", "ctx\n  .call(\n  \"new/new\")"),
            ("ctx.call('old/older')", "ctx.call('new/older')"),
            ("ctx.call(`old/${op}`)", "ctx.call(`new/${op}`)"),
            ("ctx.call(f'old/old{n}')", "ctx.call(f'new/old{n}')"),
        ] {
            assert_eq!(NAMES.in_code(code), expected);
        }
        for code in ["ctx.call('old-2')", "ctx.call('other/old')", "subprocess.call('old')", "ctx.call(`old${n}`)"] {
            assert_eq!(NAMES.in_code(code), code);
        }
        assert_eq!(Names { renames_operation: false, ..NAMES }.in_code("ctx.call('old/old')"), "ctx.call('new/old')");
    }

    #[test]
    fn a_caller_changes_in_its_permissions_fixtures_and_code() {
        let spec = |name: &str| {
            format!(
                "name: a # old\ndescription: old\nhandler: {{ node: 'ctx.call(''{name}'')' }}\ninclude: [b.py, c.txt]\npermissions: {{ tools: [{name}/{name}, older] }}\ntests: [{{ calls: {{ {name}: {{ text: old }} }}, expect_contains: old }}]\n"
            )
        };
        let code = "ctx.call('old')";
        let before = source(&spec("old"), &[("b.py", code), ("c.txt", code)]);
        let after = NAMES.caller(&before).unwrap();
        assert_eq!(after.document.text, spec("new"));
        assert_eq!(after.files, source(&spec("new"), &[("b.py", "ctx.call('new')"), ("c.txt", code)]).files);
        assert_eq!([NAMES.is_quoted_in(&before), NAMES.is_quoted_in(&after)], [true, false]);
    }

    #[test]
    fn a_module_and_a_folder_take_the_new_name_and_an_included_file_does_not() {
        let text = format!("name: old\nhandler: {{ node: {{ file: old.mjs }} }}\ninclude: [old/data, old.py]\n{REST}");
        let renamed = own(&text, &[("old.mjs", "export default 1"), ("old/data/a", ""), ("old.py", "")]);
        assert_eq!(Vec::from_iter(renamed.files.keys()), ["new.mjs", "new/data/a", "old.py"]);
        assert_eq!(renamed.spec.tools()[0].name, "new");
    }

    #[test]
    fn an_operation_that_is_found_by_its_name_keeps_it() {
        let renamed = own(&format!("name: old\nhandler: {{ python: 'def old(args, ctx): pass' }}\n{REST}"), &[]);
        assert_eq!([renamed.spec.name.as_str(), renamed.spec.tools()[0].name], ["new", "old"]);
    }
}
