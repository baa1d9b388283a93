//! Calls and undos on real folders. A shell line stands for the tool.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    process::Command,
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::{
    History, Record, Site,
    copy::Area,
    history::new_id,
    objects::id_of,
    running::Call,
    shelf::Shelf,
    state::{MAX_FILE_BYTES, now},
    tidy,
    watch::Watch,
};
use crate::{changed::Changed, error::Result, host::Host, sandbox::Mount, store::Project};

struct Scene {
    _home: tempfile::TempDir,
    site: Arc<Site>,
    mount: Mount,
}

impl Scene {
    /// The project is writable, and `setup` has run in it.
    fn new(setup: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let top = home.path().canonicalize().unwrap();
        let root = top.join("project");
        fs::create_dir(&root).unwrap();
        let mut host = Host::default();
        host.state_dir = top.join("state");
        host.config_dir = top.join("config");
        host.home = top;
        let project = Project::find(&host, Some(&root)).unwrap();
        let mount = Mount { source: root, write: true, ..Mount::default() };
        let scene = Self { _home: home, site: Site { host, project }.into(), mount };
        scene.sh(setup);
        scene
    }

    fn mounting(mut self, source: &str) -> Self {
        self.mount.source = self.site.project.root.join(source).canonicalize().unwrap();
        self
    }

    #[track_caller]
    fn sh(&self, line: &str) -> String {
        let ran = Command::new("sh").args(["-ec", line]).current_dir(&self.site.project.root).output().unwrap();
        assert!(ran.status.success(), "{line}: {}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8_lossy(&ran.stdout).trim().into()
    }

    fn begin(&self) -> Watch {
        // A fresh stamp is not trusted, and most of a user's files are old.
        std::thread::sleep(Duration::from_millis(30));
        let areas = Area::all_of(std::slice::from_ref(&self.mount));
        let call =
            Call { id: new_id().unwrap(), tool: "t".into(), title: "t".into(), process: 0, started: now(), areas };
        Watch::begin(Arc::clone(&self.site), call, |_| false).unwrap().unwrap()
    }

    #[track_caller]
    fn call(&self, line: &str) -> Changed {
        let watch = self.begin();
        self.sh(line);
        finish(watch)
    }

    fn history(&self) -> History {
        History::read(Arc::clone(&self.site), false).unwrap()
    }

    fn undo_with(&self, id: &str, force: bool) -> Result<Record> {
        let history = self.history();
        history.undo(history.find(Some(id))?, &[], force)
    }

    #[track_caller]
    fn undo(&self, id: &str) -> String {
        self.undo_with(id, false).unwrap().id
    }

    /// Gives the message of an undo that must change nothing.
    #[track_caller]
    fn refusal(&self, id: &str, force: bool) -> String {
        let before = self.files();
        let error = self.undo_with(id, force).err().expect("it is refused");
        assert_eq!(self.files(), before);
        error.message
    }

    /// The names of the files in the newest record.
    fn changed(&self) -> String {
        let history = self.history();
        let names = history.records[0].files().into_iter().map(|change| self.site.project.label(change.path()));
        names.collect::<Vec<_>>().join(" ")
    }

    fn has_copy_of(&self, content: &str) -> bool {
        self.shelf().objects().reader().unwrap().get(&id_of(content.as_bytes())).is_some()
    }

    fn shelf(&self) -> Shelf {
        Shelf::of(&self.site.project)
    }

    /// The mode and the content or target of all that is in the project and beside it.
    fn files(&self) -> BTreeMap<PathBuf, String> {
        let Host { home, state_dir, .. } = &self.site.host;
        let entries = walkdir::WalkDir::new(home).into_iter().filter_entry(|entry| entry.path() != state_dir);
        let describe = |entry: walkdir::DirEntry| {
            let content = entry.file_type().is_file().then(|| id_of(&fs::read(entry.path()).unwrap()));
            let mode = entry.metadata().unwrap().mode();
            (entry.path().into(), format!("{mode:o} {:?} {content:?}", fs::read_link(entry.path()).ok()))
        };
        entries.map(|entry| describe(entry.unwrap())).collect()
    }

    /// Checks that the call is undone exactly, and that the undo is too.
    #[track_caller]
    fn round_trip(&self, line: &str) -> String {
        let before = self.files();
        let report = self.call(line);
        let changed = self.changed();
        let after = self.files();
        let undo = self.undo(&report.id);
        assert_eq!(self.files(), before, "{line}");
        let redo = self.undo(&undo);
        assert_eq!(self.files(), after, "{line}");
        self.undo(&redo);
        changed
    }
}

#[track_caller]
fn finish(mut watch: Watch) -> Changed {
    let (report, problems) = watch.finish(None);
    assert!(problems.is_empty(), "{problems:?}");
    report.unwrap_or_default()
}

#[test]
fn every_kind_of_change_is_undone_and_redone_without_a_repository() {
    let scene = Scene::new(
        "mkdir -p d/e empty ro; echo 1 >a; echo 2 >d/b; echo 3 >d/e/c; echo 4 >ro/f; ln -s a link; chmod 600 d/b
         chmod 555 ro; echo 5 >'-a \"b\"\n*'",
    );
    for (line, changed) in [
        ("echo 9 >a", "a"),
        ("touch -r a ../time; echo 8 >a; touch -r ../time a; rm ../time", "a"),
        ("chmod 640 a; chmod 700 d", "a d"),
        ("rm -r d; rmdir empty", "d/b d/e/c empty"),
        ("mkdir -p n/m o; : >n/m/new", "n/m/new o"),
        ("rm a; mkdir a; echo 1 >a/a", "a a/a"),
        ("rm -r d; echo 1 >d", "d d/b d/e/c"),
        ("rm link; ln -s gone link; rm a; ln -s d/b a", "a link"),
        ("mv d moved", "d/b d/e/c moved/b moved/e/c"),
        ("chmod 755 ro; rm ro/f; rmdir ro", "ro/f"),
        ("rm ./-a*", "-a \"b\"\n*"),
        #[cfg(target_os = "linux")]
        ("echo 1 >$(printf '\\377')", "\u{fffd}"),
    ] {
        assert_eq!(scene.round_trip(line), changed);
    }
    assert_eq!(scene.call("touch a; cp d/b x; cat x >d/b; rm x").count, 0);
}

#[test]
fn what_git_ignores_is_left_out_unless_git_tracks_it() {
    let scene = Scene::new(
        "git init -q; mkdir out sub; printf 'out/\\n*.log\\n' >.gitignore; echo '!b.log' >sub/.gitignore
         echo local >.git/info/exclude; echo personal >../rules; git config core.excludesFile \"$PWD/../rules\"
         touch out/kept out/other a.log; git add -f out/kept",
    );
    let edit = "for file in out/kept out/other a.log sub/b.log local personal; do echo 1 >>$file; done";
    scene.call(edit);
    assert_eq!(scene.changed(), "out/kept sub/b.log");
    assert_eq!(scene.call("touch out/new").count, 0);
    scene.sh("git add -f a.log");
    scene.call(edit);
    assert_eq!(scene.changed(), "a.log out/kept sub/b.log");
    scene.sh("echo '*.log' >.gitignore");
    scene.call(edit);
    assert_eq!(scene.changed(), "a.log out/kept out/other sub/b.log");
}

#[test]
fn a_tool_cannot_hide_its_work_by_editing_the_rules() {
    let scene = Scene::new("git init -q; mkdir out; echo out >.gitignore; touch a out/old");
    let line = "echo '*' >.gitignore; echo 1 >a; mkdir d; echo '*' >d/.gitignore; touch b d/c";
    assert_eq!(scene.round_trip(line), ".gitignore a b d/.gitignore d/c");
}

#[test]
fn a_nested_repository_has_its_own_rules_and_its_git_folder_is_never_written() {
    let scene = Scene::new(
        "git init -q; echo '*.txt' >.gitignore; git init -q nested; echo '*.log' >nested/.gitignore
         git init -q --separate-git-dir .git/module module; touch module/a; git -C module add a",
    );
    assert_eq!(scene.round_trip("echo 1 >nested/a.txt; echo 1 >module/a"), "module/a nested/a.txt");
    assert_eq!(scene.call("touch nested/a.log nested/.git/b").count, 0);
    assert_eq!(scene.call("rm -rf nested").not_kept, ["nested/.git (git's or a client's own)"]);
}

#[test]
fn a_mount_may_be_a_file_a_subfolder_or_outside_the_project() {
    let setup = "git init -q; mkdir sub ../other; echo '*.log' >.gitignore; touch a sub/b ../other/c";
    let line = "for file in a sub/b sub/b.log ../other/c; do echo 1 >$file; done";
    for (source, file) in [("a", "a"), ("sub", "sub/b"), ("../other", "../other/c"), ("../other/c", "../other/c")] {
        let scene = Scene::new(setup).mounting(source);
        assert_eq!(scene.call("true").count, 0);
        let report = scene.call(line);
        scene.undo(&report.id);
        assert_eq!((report.count, &*scene.sh("find a sub ../other -type f -size 0")), (1, file));
    }
}

#[test]
fn credentials_and_hidden_files_are_named_and_never_copied() {
    let mut scene = Scene::new(
        "git init -q; mkdir .ssh private; echo env >.env; echo ssh >.ssh/config; echo hidden >private/a
         echo linked >values; ln -s values .env.local; echo .env.local >.gitignore; echo plain >plain; echo rc >.npmrc",
    );
    scene.mount.hide = vec!["private".into()];
    scene.mount.reveal = vec![scene.mount.source.join(".env")];
    let report = scene.call("echo revealed >.env; echo new >id_rsa; echo 1 >plain");
    assert_eq!(report.not_kept, [".env (hidden or a credential)", "id_rsa (hidden or a credential)"]);
    for content in ["env\n", "ssh\n", "hidden\n", "linked\n", "revealed\n", "new\n", "rc\n"] {
        assert!(!scene.has_copy_of(content), "{content}");
    }
    scene.undo(&report.id);
    assert_eq!(scene.sh("cat .env id_rsa plain"), "revealed\nnew\nplain");
    scene.sh("git add .npmrc");
    assert_eq!(scene.round_trip("echo 1 >.npmrc"), ".npmrc");
}

#[test]
fn a_large_file_is_named_if_it_was_there_and_undone_if_it_is_new() {
    let grow = |file: &str| format!("head -c {} /dev/zero >{file}", MAX_FILE_BYTES + 1);
    let scene = Scene::new(&format!("echo 1 >small; {}", grow("large")));
    assert_eq!(scene.round_trip(&grow("small")), "small");
    assert_eq!(scene.call("mv large moved").not_kept_count, 2);
    scene.sh("mv moved large");
    let report = scene.call("echo 1 >large; mkfifo pipe");
    assert_eq!(report.not_kept, ["large (over 16 MiB)", "pipe (not a regular file)"]);
}

#[test]
fn an_ignored_file_that_a_tool_has_moved_is_not_removed() {
    let scene = Scene::new("echo '*.log' >.gitignore; echo only >a.log");
    let report = scene.call("mv a.log a.txt; touch b");
    assert_eq!(report.not_kept, ["a.txt (moved from a place that is not kept)"]);
    scene.undo(&report.id);
    assert_eq!(scene.sh("ls"), "a.txt");
}

#[test]
fn an_undo_follows_no_link() {
    let scene = Scene::new("mkdir d ../other; echo mine >d/a; echo mine >b; echo theirs >../other/a");
    assert_eq!(scene.round_trip("rm -r d b; ln -s ../other d; ln -s ../other/a b"), "b d d/a");
    assert!(!scene.has_copy_of("theirs\n"));
    let report = scene.call("echo theirs >d/a");
    scene.call("rm -r d; ln -s ../other d");
    assert_eq!(scene.refusal(&report.id, true), "nothing is undone: d/a has lost its folder");
}

#[test]
fn a_later_edit_refuses_the_undo_and_force_keeps_a_copy_of_it() {
    let scene = Scene::new("echo 1 >a; echo 1 >b; echo 1 >c");
    let report = scene.call("echo 2 >a; echo 2 >b; rm c; echo 2 >d");
    scene.sh("chmod +x b; echo mine >c; echo mine >d");
    let edited = scene.files();
    let expected = "nothing is undone: b was edited since, c was edited since, d was edited since";
    assert_eq!(scene.refusal(&report.id, false), expected);
    let forced = scene.undo_with(&report.id, true).unwrap();
    assert_eq!(scene.sh("cat *"), "1\n1\n1");
    scene.undo(&forced.id);
    assert_eq!(scene.files(), edited);
}

#[test]
fn a_new_folder_stays_for_the_files_that_others_have_put_there() {
    let scene = Scene::new("touch file");
    let report = scene.call("mkdir -p a/b; touch a/b/c");
    scene.sh("touch a/b/mine");
    scene.undo(&report.id);
    assert_eq!(scene.sh("find a -type f"), "a/b/mine");
    let report = scene.call("rm file; mkdir file");
    scene.sh("touch file/mine");
    assert_eq!(scene.refusal(&report.id, true), "nothing is undone: file is now a folder with other files in it");
}

#[test]
fn a_file_that_changed_during_two_calls_is_not_taken_for_the_work_of_either() {
    let scene = Scene::new("touch a b");
    let long = scene.begin();
    let short = scene.call("echo 1 >a");
    assert!(short.overlapped);
    assert!(scene.refusal(&short.id, false).contains("a changed while"));
    scene.sh("echo 1 >b");
    let long = finish(long);
    assert!(long.overlapped);
    let expected = format!("nothing is undone: a changed while {} ran too, and may be its work", short.id);
    assert_eq!(scene.refusal(&long.id, false), expected);
    assert!(!scene.call("echo 2 >b").overlapped);
}

#[test]
fn what_changed_long_after_smith_was_killed_is_not_taken_for_the_calls_work() {
    let scene = Scene::new("touch a");
    drop(scene.begin());
    scene.sh("echo mine >a");
    let folder = crate::files::children(&scene.shelf().running()).next().unwrap();
    fs::File::open(folder.join("call")).unwrap().set_modified(SystemTime::now() - Duration::from_mins(1)).unwrap();
    // A process that another test is starting holds a copy of the lock for a moment.
    let id = (0..1000).find_map(|_| scene.history().records.pop()).unwrap().id;
    assert!(scene.refusal(&id, false).contains("a changed some time after smith was stopped"));
}

#[test]
fn repeated_undos_go_further_back() {
    let scene = Scene::new("echo 0 >a");
    let ids = ["echo 1 >a", "echo 2 >a"].map(|line| scene.call(line).id);
    let next = || scene.history().find(None).map(|record| record.id.clone()).ok();
    scene.undo(&ids[1]);
    assert_eq!(next().as_ref(), Some(&ids[0]));
    let last = scene.undo(&ids[0]);
    assert_eq!((next(), &*scene.sh("cat a")), (None, "0"));
    scene.undo(&last);
    assert_eq!(next().as_ref(), Some(&ids[0]));
}

#[test]
fn tidying_drops_old_versions_and_keeps_those_of_a_running_call() {
    let scene = Scene::new("echo first >a");
    let id = scene.call("echo second >a").id;
    let mut record = scene.history().records.remove(0);
    record.ended -= Duration::from_hours(8 * 24).as_nanos() as i64;
    scene.shelf().put(&record).unwrap();
    scene.sh("echo third >a");
    let running = scene.begin();
    scene.shelf().forget_listings();
    tidy::tidy(&scene.shelf()).unwrap();
    assert!(
        scene.history().find(Some(&id)).is_err() && !scene.has_copy_of("first\n") && !scene.has_copy_of("second\n")
    );
    scene.sh("echo fourth >a");
    scene.undo(&finish(running).id);
    assert_eq!(scene.sh("cat a"), "third");
}

#[test]
fn a_damaged_store_refuses_the_undo_and_mends_itself_and_a_newer_one_is_named() {
    let scene = Scene::new("echo 1 >a; echo 1 >b");
    let report = scene.call("echo 2 >a");
    scene.shelf().objects().pack_files().iter().for_each(|path| fs::remove_file(path).unwrap());
    assert!(scene.refusal(&report.id, true).ends_with("a is damaged, so nothing is undone"));
    scene.round_trip("rm b");
    tidy::tidy(&scene.shelf()).unwrap();

    fs::write(scene.shelf().records_folder().join("newer"), [2, 0]).unwrap();
    assert!(scene.shelf().records().err().unwrap().message.contains("has format version 2"));
}
