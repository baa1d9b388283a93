//! The manual for a reader who has only the gateway. Each link becomes the call that follows it.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use regex::{Captures, Regex};

use crate::{
    error::{Kind, Result},
    text,
};

static PAGES: Dir = include_dir!("$CARGO_MANIFEST_DIR/docs");
pub const REFERENCE: &str = "spec";

/// Gives the page `PAGE` or its section `PAGE#SECTION`. A link's own target, such as `servers.md#narrowing`, does too.
pub fn read(topic: &str) -> Result<String> {
    let topic = topic.trim().to_lowercase();
    let (name, anchor) = topic.split_once('#').map_or((&*topic, None), |(name, anchor)| (name, Some(anchor)));
    let name = name.trim_start_matches("docs/").trim_end_matches(".md");
    let page = page(name).ok_or_else(|| {
        let error = Kind::NotFound.error(format!("the manual has no page `{}`", text::head(name, 80)));
        error.hint(format!("it has {}", names().collect::<Vec<_>>().join(", ")))
    })?;
    let Some(anchor) = anchor else { return Ok(with_calls_for_links(page, name)) };
    let section = section(page, anchor).ok_or_else(|| {
        let error = Kind::NotFound.error(format!("the page {name} has no section `{}`", text::head(anchor, 80)));
        error.hint(format!("it has {}", headings(page).map(|heading| heading.anchor).collect::<Vec<_>>().join(", ")))
    })?;
    Ok(with_calls_for_links(section, name))
}

fn names() -> impl Iterator<Item = &'static str> {
    PAGES.files().filter_map(|file| file.path().to_str()?.strip_suffix(".md"))
}

fn page(name: &str) -> Option<&'static str> {
    PAGES.get_file(format!("{name}.md"))?.contents_utf8()
}

struct Heading {
    offset: usize,
    level: usize,
    /// As GitHub makes it.
    anchor: String,
}

fn headings(page: &str) -> impl Iterator<Item = Heading> {
    let mut end = 0;
    let mut is_in_code = false;
    page.split_inclusive('\n').filter_map(move |line| {
        let offset = end;
        end += line.len();
        is_in_code ^= line.starts_with("```");
        let title = line.trim_start_matches('#');
        let level = line.len() - title.len();
        let plain = title.trim().to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        (level > 0 && !is_in_code).then(|| Heading { offset, level, anchor: plain.replace(' ', "-") })
    })
}

fn section<'a>(page: &'a str, anchor: &str) -> Option<&'a str> {
    let mut headings = headings(page);
    let own = headings.find(|heading| heading.anchor == anchor)?;
    Some(&page[own.offset..headings.find(|next| next.level <= own.level).map_or(page.len(), |next| next.offset)])
}

/// A link to another file of the repository leaves only its words.
fn with_calls_for_links(text: &str, own_page: &str) -> String {
    static LINK: LazyLock<Regex> = LazyLock::new(|| text::regex(r"\[([^\]\n]+)\]\(([\w./-]*)(#[\w-]+)?\)"));
    let replace = |link: &Captures| {
        let name = if link[2].is_empty() { own_page } else { link[2].trim_end_matches(".md") };
        let anchor = link.get(3).map_or("", |anchor| anchor.as_str());
        match page(name) {
            Some(_) => format!(r#"{} (smith_find {{topic: "{name}{anchor}"}})"#, &link[1]),
            None => link[1].to_owned(),
        }
    };
    LINK.replace_all(text, replace).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_topic_that_a_page_names_can_be_read() {
        let named = text::regex(r#"\{topic: "([^"]+)"\}"#);
        let mut count = 0;
        for name in names() {
            let page = read(name).unwrap();
            assert!(!text::regex(r"\]\([^h]|\]\(h[^t]").is_match(&page), "{name} has a link that leads nowhere");
            for topic in named.captures_iter(&page) {
                read(&topic[1]).unwrap_or_else(|error| panic!("in {name}: {error}"));
                count += 1;
            }
        }
        assert!(count > 100, "only {count} links were found");
    }

    #[test]
    fn a_section_ends_at_the_next_heading_of_its_level() {
        let page = "# A\n## The `b`'s end\n```sh\n# comment\n```\n### C\nd\n## E\n";
        assert_eq!(section(page, "the-bs-end"), Some("## The `b`'s end\n```sh\n# comment\n```\n### C\nd\n"));
        assert_eq!(section(page, "comment"), None);
    }

    /// Of the command line, its reader can only pass on to the user what grants a permission or stores a secret.
    #[test]
    fn the_reference_names_no_command_that_its_reader_would_have_to_run() {
        let reference = read(REFERENCE).unwrap();
        let commands = text::regex(r"`smith (\w+)");
        let named: Vec<_> = commands.captures_iter(&reference).map(|command| command[1].to_owned()).collect();
        assert_eq!(named, ["approve", "secret"]);
    }
}
