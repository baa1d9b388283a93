//! A project as a git repository.

use std::process::Command;

use super::{Project, run};

impl Project {
    pub fn git_command(&self, args: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.root).args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args);
        git
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        run(&mut self.git_command(args), "").expect(0).stdout.trim().into()
    }

    pub fn commit(&self) {
        for args in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", "tools"]] {
            self.git(args);
        }
    }

    /// A teammate's copy, with a state folder of its own.
    pub fn git_clone(&self, options: &[&str]) -> Self {
        let clone = Self::new();
        std::fs::remove_dir(clone.root.join(".aiwg")).unwrap();
        clone.git(&[&["clone", "-q"], options, &[self.root.to_str().unwrap(), "."]].concat());
        clone
    }
}
