//! The moment between the user's replacing a protected file and the end of the container that can then write to it.

use std::path::Path;

use super::content::Content;
use crate::files::Identity;

/// Gives the present content of the file at `path`, if it is written to in place before `end`.
pub async fn overwritten_before(path: &Path, end: impl Future<Output = ()>) -> Option<Content> {
    let identity = Identity::of(path);
    let before = Content::at(path);
    end.await;
    // A file that was empty was still being saved, and another inode is the user's next save.
    let before = before.filter(|content| content.bytes().is_some_and(|bytes| !bytes.is_empty()))?;
    (Identity::of(path) == identity && Content::at(path)? != before).then_some(before)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::{Content, overwritten_before};

    #[tokio::test]
    async fn only_a_write_into_a_whole_file_is_taken_for_the_tools() {
        let folder = tempfile::tempdir().unwrap();
        let [path, draft] = [".mcp.json", "draft"].map(|name| folder.path().join(name));
        let overwrite = || fs::write(&path, "later").unwrap();
        let save_again = || fs::write(&draft, "later").and_then(|()| fs::rename(&draft, &path)).unwrap();
        let cases: [(&str, &dyn Fn(), bool); 4] = [
            ("mine", &overwrite, true),
            ("", &overwrite, false),
            ("mine", &save_again, false),
            ("mine", &|| (), false),
        ];
        for (number, (first, meanwhile, is_undone)) in cases.into_iter().enumerate() {
            fs::write(&path, first).unwrap();
            let found = overwritten_before(&path, async { meanwhile() }).await;
            assert_eq!(
                matches!(found, Some(Content::File { bytes, .. }) if bytes == b"mine"),
                is_undone,
                "case {number}"
            );
        }
    }
}
