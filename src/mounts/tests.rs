use std::{fs, path::PathBuf};

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use walkdir::WalkDir;

use super::{State, View};
use crate::{
    host::Host,
    sandbox::{Bind, Mount, Settings},
    store::Project,
};

struct Mounted {
    _folder: tempfile::TempDir,
    root: PathBuf,
    view: View,
}

impl Mounted {
    async fn new(folder: tempfile::TempDir) -> Self {
        let top = folder.path().canonicalize().unwrap();
        let root = top.join("project");
        fs::create_dir_all(root.join("a/b")).unwrap();
        let mut host = Host::default();
        host.state_dir = top.join("state");
        host.config_dir = top.join("config");
        let project = Project::find(&host, Some(&root)).unwrap();
        let mount = Mount { source: root.clone(), target: "/work".into(), ..Mount::default() };
        let binds = vec![Bind { source: root.clone(), target: "/work".into(), write: false }];
        let mut settings = Settings { binds, ..Settings::default() };
        let view = View::open(&[mount], &mut settings, &host, &project).await.unwrap().unwrap();
        Self { _folder: folder, root, view }
    }

    fn folder(&self, which: &Index) -> PathBuf {
        let all = WalkDir::new(&self.root).sort_by_file_name().into_iter().flatten();
        let folders: Vec<_> = all.filter(|entry| entry.file_type().is_dir()).map(|entry| entry.into_path()).collect();
        which.get(&folders).clone()
    }

    /// Some of these fail, as a move of a folder into itself does, and then change nothing.
    fn change_harmlessly(&self, kind: u8, first: &Index, second: &Index) {
        let name = ["a", "b", "c"][second.index(3)];
        let folder = self.folder(first);
        let _ = match kind {
            0 => fs::create_dir_all(folder.join(name).join("b")),
            1 => fs::write(folder.join("notes.txt"), name),
            2 => fs::rename(folder.join(name), self.folder(second).join("c")),
            3 => fs::remove_dir_all(folder.join(name)).and_then(|()| fs::create_dir(folder.join(name))),
            _ => fs::remove_dir_all(folder.join(name)),
        };
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 200, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_new_credential_is_found_in_any_folder_however_the_folders_have_changed(
        changes in prop::collection::vec((0..5u8, any::<Index>(), any::<Index>(), any::<bool>()), 0..25),
        place in any::<Index>(),
    ) {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let mounted = Mounted::new(tempfile::tempdir().unwrap()).await;
            for (kind, first, second, is_followed_by_call) in &changes {
                mounted.change_harmlessly(*kind, first, second);
                if *is_followed_by_call {
                    assert_eq!(mounted.view.catch_up().await, State::Current);
                }
            }
            let credential = mounted.folder(&place).join(".env");
            fs::write(&credential, "").unwrap();
            assert_eq!(mounted.view.catch_up().await, State::Outdated(credential));
        });
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_credential_is_found_in_shared_memory_too() {
    let mounted = Mounted::new(tempfile::tempdir_in("/dev/shm").unwrap()).await;
    let credential = mounted.root.join("a/.env");
    fs::write(&credential, "").unwrap();
    assert_eq!(mounted.view.catch_up().await, State::Outdated(credential));
}
