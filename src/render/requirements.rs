//! Dependencies for which smith keeps a lock file, since nothing else pins them.

use crate::{files::Tree, spec::Ecosystem, text};

/// In hexadecimal digits.
const HALF: usize = 32;

#[derive(Clone, Debug)]
pub struct Requirements {
    pub ecosystem: Ecosystem,
    pub lock_file: &'static str,
    /// The image whose package manager resolves them.
    pub image: String,
    pub wanted: Wanted,
    pub(super) digest: String,
    /// Whether they add to a lock of the project's. The second half of the digest is then that lock's.
    pub(super) extend_a_lock: bool,
}

#[derive(Clone, Debug)]
pub enum Wanted {
    /// A `package.json`, or one pip requirement a line.
    Listed { text: String, constraints: String },
    /// The project's manifests, with the script that runs its installer.
    ByInstaller(Tree),
}

impl Requirements {
    pub(super) fn listed(ecosystem: Ecosystem, text: String, constraints: String, image: &str) -> Self {
        // pip's answer depends on the Python version.
        let parts = [&*text, if ecosystem == Ecosystem::Pypi { image } else { "" }];
        let digest = text::digest(parts.into_iter().chain((!constraints.is_empty()).then_some(&*constraints)));
        let wanted = Wanted::Listed { text, constraints };
        Self { ecosystem, lock_file: ecosystem.lock_file(), image: image.into(), wanted, digest, extend_a_lock: false }
    }

    /// Changes exactly when the lock must be made again.
    pub fn digest(&self) -> String {
        self.digest.clone()
    }

    /// Takes the lock that was made for `digest` as its own.
    pub fn accept(&mut self, digest: &str) {
        self.digest = digest.into();
    }

    pub(super) fn extending(self, projects_lock: &[u8]) -> Self {
        let digest = [&self.digest[..HALF], &text::digest([projects_lock])[..HALF]].concat();
        Self { digest, extend_a_lock: true, ..self }
    }

    /// Whether a lock that was made for `digest` may give its versions to a new one. Those of the project come first.
    pub fn may_start_from(&self, digest: &str) -> bool {
        !self.extend_a_lock || digest.ends_with(&self.digest[HALF..])
    }
}
