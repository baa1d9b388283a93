//! Reads the command line with which a client starts a server.

use indexmap::IndexMap;

use super::local::{self, Local};
use crate::{import::harmless, spec::Ecosystem, text};

/// Options of `npx` and `uvx` that change nothing about what runs.
const HARMLESS: [&str; 14] = [
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "--silent",
    "--no-install",
    "--prefer-online",
    "--prefer-offline",
    "--refresh",
    "--no-cache",
    "--isolated",
    "--native-tls",
    "--no-progress",
    "--",
];

#[derive(Debug, PartialEq)]
pub enum Launch {
    Package(Package),
    /// A file that an interpreter runs, which can be imported if the project holds it.
    Local(Local),
    /// `mcp-remote` only carries stdio to a URL, which smith does itself.
    Bridge {
        url: String,
        headers: IndexMap<String, String>,
        /// Patterns for the tools that it keeps from the client.
        ignored: Vec<String>,
    },
}

#[derive(Debug, PartialEq)]
pub struct Package {
    pub ecosystem: Ecosystem,
    /// As a spec's dependency is written.
    pub requirement: String,
    pub bin: Option<String>,
    pub dependencies: Vec<String>,
    pub args: Vec<String>,
    /// That of the Python which it asks for.
    pub image: Option<String>,
}

/// The error is why it cannot be imported. It quotes only names, since any other word may be a credential.
pub fn read(command: &str, args: Vec<String>) -> Result<Launch, String> {
    // Some clients take the whole line as the command.
    let is_whole_line = args.is_empty() && !command.contains('\\') && !command.starts_with('/');
    if is_whole_line && command.contains(['"', '\'']) {
        return Err("its command has quotes; put each of its arguments in `args`".into());
    }
    let words: Vec<_> = if is_whole_line { command.split_whitespace().collect() } else { vec![command] };
    let words: Vec<&str> = words.into_iter().chain(args.iter().map(String::as_str)).collect();
    let program = words.first().and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or_default();
    let program = program.trim_end_matches(".exe").trim_end_matches(".cmd");
    match (program, words.get(1..).unwrap_or_default()) {
        ("cmd", ["/c" | "/C", command, rest @ ..]) => read(command, rest.iter().map(|&word| word.into()).collect()),
        ("npx", ["tsx", rest @ ..] | ["-y", "tsx", rest @ ..]) => local::read("tsx", rest).map(Launch::Local),
        ("npx" | "bunx", rest) | ("pnpm" | "yarn", ["dlx", rest @ ..]) => package(Ecosystem::Npm, rest),
        ("uvx", rest) | ("uv", ["tool", "run", rest @ ..]) => package(Ecosystem::Pypi, rest),
        ("uv" | "poetry" | "node" | "tsx" | "ts-node", rest) => local::read(program, rest).map(Launch::Local),
        (_, rest) if program.starts_with("python") => local::read("python", rest).map(Launch::Local),
        ("smith", _) => Err("it is smith itself".into()),
        _ => {
            let is_program = words.first().is_some_and(|path| harmless::is_spelled_as_path(path));
            let named = if is_program { format!("`{program}`") } else { "another command".into() };
            Err(format!(
                "it runs {named}, and only `npx` and `uvx` commands, the project's Node and Python files, and URLs can be imported"
            ))
        }
    }
}

fn package(ecosystem: Ecosystem, words: &[&str]) -> Result<Launch, String> {
    let (mut words, mut packages, mut extra) = (words.iter().copied(), Vec::new(), Vec::new());
    let mut image = None;
    let command = loop {
        let word = words.next().ok_or("its command names no package")?;
        let (option, attached) = word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        match (option, ecosystem) {
            _ if !word.starts_with('-') => break word,
            _ if HARMLESS.contains(&word) => {}
            ("-p" | "--package", Ecosystem::Npm) | ("--from", Ecosystem::Pypi) => {
                packages.extend(attached.or_else(|| words.next()))
            }
            ("--with", Ecosystem::Pypi) => extra.extend(attached.or_else(|| words.next())),
            ("-p" | "--python", Ecosystem::Pypi) => image = Some(local::image_for(attached.or_else(|| words.next()))?),
            _ if harmless::is_option(option) => return Err(format!("smith has nothing like its option `{option}`")),
            _ => return Err("smith has nothing like one of the options before its package".into()),
        }
    };
    let bin = (!packages.is_empty()).then(|| command.to_owned());
    packages.extend(bin.is_none().then_some(command));
    let mut requirements: Vec<_> =
        packages.into_iter().chain(extra).map(|given| requirement(ecosystem, given)).collect();
    if requirements.iter().any(|one| !ecosystem.is_well_formed(one) || ecosystem.is_from_url(one)) {
        return Err("its package is a path or a URL, and not a name in the registry".into());
    }
    let has_more_words =
        |one: &String| one.split_whitespace().skip(1).any(|word| word.starts_with(char::is_alphabetic));
    if requirements.iter().any(has_more_words) || bin.as_ref().is_some_and(|bin| !text::consists_of(bin, "._-")) {
        return Err("its package or program is more than a name; put each of its arguments in `args`".into());
    }
    let (requirement, args) = (requirements.remove(0), words.map(str::to_owned).collect::<Vec<_>>());
    if ecosystem.split(&requirement).0 == "mcp-remote" {
        return bridge(&args);
    }
    Ok(Launch::Package(Package { ecosystem, requirement, bin, dependencies: requirements, args, image }))
}

/// uvx writes a version as npm does.
fn requirement(ecosystem: Ecosystem, given: &str) -> String {
    let given = given.trim_end_matches("@latest");
    match given.split_once('@').filter(|(_, version)| version.starts_with(|c: char| c.is_ascii_digit())) {
        Some((name, version)) if ecosystem == Ecosystem::Pypi => format!("{name}=={version}"),
        _ => given.into(),
    }
}

fn bridge(args: &[String]) -> Result<Launch, String> {
    let is_url = |word: &&String| ["http://", "https://", "${"].iter().any(|start| word.starts_with(start));
    let url = args.iter().find(is_url).ok_or("it gives mcp-remote no URL")?.clone();
    let values_of = |option: &'static str| args.windows(2).filter(move |pair| pair[0] == option).map(|pair| &pair[1]);
    let headers = values_of("--header").filter_map(|header| header.split_once(':'));
    Ok(Launch::Bridge {
        url,
        headers: headers.map(|(name, value)| (name.trim().into(), value.trim().into())).collect(),
        ignored: values_of("--ignore-tool").cloned().collect(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn launch(line: &str) -> Result<Launch, String> {
        let mut words = line.split(' ').map(str::to_owned);
        read(&words.next().unwrap(), words.collect())
    }

    #[test]
    fn the_package_is_told_from_the_runners_options_and_its_own_arguments() {
        for (line, expected) in [
            ("npx -y @scope/shop@latest -y .", json!(["@scope/shop", null, [], ["-y", "."]])),
            ("/opt/node/bin/npx --package=shop@2 shop-mcp", json!(["shop@2", "shop-mcp", [], []])),
            ("cmd /c npx.cmd shop", json!(["shop", null, [], []])),
            ("uvx --python 3.12 --with mcp<2 shop@1.2 --db x", json!(["shop==1.2", null, ["mcp<2"], ["--db", "x"]])),
            ("uv tool run --from shop[cli] serve", json!(["shop[cli]", "serve", [], []])),
        ] {
            let Ok(Launch::Package(package)) = launch(line) else { panic!("{line}") };
            assert_eq!(json!([package.requirement, package.bin, package.dependencies, package.args]), expected);
            assert_eq!(package.image.as_deref(), line.contains("--python").then_some("python:3.12-slim"));
            assert_eq!(package.ecosystem == Ecosystem::Pypi, line.starts_with("uv"));
        }
        assert_eq!(read("npx -y shop", Vec::new()), launch("npx shop"));
    }

    #[test]
    fn a_bridge_gives_its_url_its_headers_and_the_tools_that_it_ignores() {
        let (url, headers) = ("https://shop.example/mcp".into(), [("X-Key".into(), "${KEY}".into())].into());
        let line = "npx mcp-remote@0.1 https://shop.example/mcp --header X-Key:${KEY} --ignore-tool delete*";
        assert_eq!(launch(line), Ok(Launch::Bridge { url, headers, ignored: vec!["delete*".into()] }));
    }

    #[test]
    fn what_cannot_be_imported_has_a_reason_that_quotes_no_value() {
        for (line, reason) in [
            ("docker run -e KEY=hunter2 shop", "`docker`"),
            ("npx --registry=https://ada:hunter2@example.com shop", "`--registry`"),
            ("uvx --from git+https://hunter2@example.com/shop shop", "a path or a URL"),
            ("npx ./shop", "a path or a URL"),
            ("npx -y", "no package"),
            ("KEY=hunter2 npx shop", "another command"),
            ("npx -khunter2 shop", "one of the options"),
        ] {
            let given = launch(line).unwrap_err();
            assert!(given.contains(reason) && !given.contains("hunter2"), "{given}");
        }
        for (command, args) in [
            ("/opt/shop --key hunter2", &[][..]),
            ("npx shop --key 'a hunter2'", &[]),
            ("npx", &["-p", "shop", "shop hunter2"]),
            ("npx", &["shop@1 hunter2"]),
        ] {
            let given = read(command, args.iter().map(|&word| word.into()).collect()).unwrap_err();
            assert!(!given.contains("hunter2"), "{given}");
        }
    }
}
