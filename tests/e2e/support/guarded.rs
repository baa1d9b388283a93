//! An API that wants a token, on loopback and with a certificate for `api.test` and `other.test`.

use super::{Local, Project, issue_certificate, run};

/// It has characters that URLs and JSON escape.
pub const TOKEN: &str = "s3cr3t/7Qz+Lm\"9w=";

impl Project {
    /// With the secret `TOKEN` stored, and the authority of [`Self::guarded_api`] trusted beside those that builds need.
    pub fn with_token(self) -> Self {
        issue_certificate(&self.outside("tls"), "DNS:api.test,DNS:other.test,DNS:localhost");
        let for_builds = std::env::var("SMITH_CA_FILE").map(|path| self.read(path)).unwrap_or_default();
        let trusted = self.write(self.outside("trusted.pem"), for_builds + &self.read(self.outside("tls/ca.pem")));
        run(&mut self.command(&["secret", "set", "TOKEN"]), TOKEN).expect(0);
        self.with_env("SMITH_CA_FILE", trusted.to_str().unwrap())
    }

    /// It serves the bare repository `repo.git` beside the project too.
    pub fn guarded_api(&self) -> Local {
        let [certificate, repository] = ["tls", "repo.git"].map(|path| self.outside(path).display().to_string());
        Local::start("guarded.cjs", &[&certificate, TOKEN, &repository])
    }
}

/// No run of the token's letters and digits may be there, so that no escaping of the rest can hide it.
#[track_caller]
pub fn assert_no_token(text: impl ToString) {
    let text = text.to_string();
    assert!(!text.contains("s3cr3t") && !text.contains("7Qz"), "the token is in:\n{text:.6000}");
}
