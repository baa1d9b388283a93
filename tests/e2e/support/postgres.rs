//! A real PostgreSQL on loopback, which takes only a password.

use std::{
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

use super::{eventually, exec, free_port, needs::on_path, run};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// The user and the database are both `postgres`.
pub struct Postgres {
    pub port: u16,
    server: Child,
    _folder: TempDir,
}

impl Postgres {
    pub const PASSWORD: &str = "p@ss w0rd/1";

    pub fn start(setup_sql: &str) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        std::fs::write(folder.path().join("password"), Self::PASSWORD).unwrap();
        if is_root {
            chown(folder.path(), Some(NOBODY), None).unwrap();
        }
        let program = |name: &str| {
            let mut command = Command::new(locate(name).expect(name));
            command.current_dir(folder.path()).envs([
                ("PGHOST", "127.0.0.1"),
                ("PGUSER", "postgres"),
                ("PGPASSWORD", Self::PASSWORD),
            ]);
            command.env("PGPORT", port.to_string());
            if is_root {
                command.uid(NOBODY);
            }
            command
        };
        run(
            program("initdb").args([
                "-D",
                "data",
                "-U",
                "postgres",
                "-A",
                "scram-sha-256",
                "--pwfile",
                "password",
                "--no-sync",
            ]),
            "",
        )
        .expect(0);
        let server = program("postgres")
            .args(["-D", "data", "-F", "-h", "127.0.0.1", "-k", ""])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually("PostgreSQL answers", || run(&mut program("pg_isready"), "").code == 0);
        run(program("psql").args(["-v", "ON_ERROR_STOP=1"]), setup_sql).expect(0);
        Self { port, server, _folder: folder }
    }
}

/// Debian keeps the server's programs off PATH.
pub fn locate(program: &str) -> Option<PathBuf> {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debians = versions.map(|version| version.path().join("bin").join(program));
    debians.filter(|path| path.exists()).max().or_else(|| on_path(program))
}

impl Drop for Postgres {
    fn drop(&mut self) {
        exec("sh", &["-c", &format!("kill -QUIT {}", self.server.id())]);
        self.server.wait().unwrap();
    }
}
