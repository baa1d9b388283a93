//! The moment between the user's replacing a protected file and the end of the container that can then write to it.

use std::path::Path;

use super::scan::{Content, inspect};
use crate::files::Identity;

/// Gives the present content of the file at `path`, if it is written to in place before `end`.
pub async fn overwritten_before(path: &Path, end: impl Future<Output = ()>) -> Option<Content> {
    let identity = Identity::of(path);
    let before = inspect(path);
    end.await;
    // A file that was empty was still being saved, and another inode is the user's next save.
    let before =
        before.filter(|found| matches!(&found.content, Some(Content::File { bytes, .. }) if !bytes.is_empty()))?;
    let is_overwritten = Identity::of(path) == identity && inspect(path)?.effect != before.effect;
    before.content.filter(|_| is_overwritten)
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
