//! Secrets in a real Secret Service: GNOME's, on a bus of the test's own. `secret-tool` says what it holds.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use crate::support::*;

struct Desktop {
    project: Project,
    keyring: Owned,
    _bus: Owned,
}

impl Desktop {
    fn start() -> Self {
        let project = Project::new();
        let (home, socket) = (project.outside("desktop"), project.outside("desktop/bus"));
        let address = format!("unix:path={}", socket.display());
        // It names no services, so the bus never starts one by itself.
        let policy = r#"<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>"#;
        let config =
            project.write(home.join("bus.conf"), format!("<busconfig><listen>{address}</listen>{policy}</busconfig>"));
        let bus = Owned::spawn(Command::new("dbus-daemon").arg("--config-file").arg(config).stderr(Stdio::null()));
        eventually("the bus listens", || socket.exists());

        let mut daemon = Command::new("gnome-keyring-daemon");
        daemon.args(["--foreground", "--unlock", "--components=secrets"]).env_clear();
        daemon.env("HOME", &home).env("XDG_RUNTIME_DIR", &home).env("DBUS_SESSION_BUS_ADDRESS", &address);
        let mut keyring = Owned::spawn(daemon.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()));
        keyring.0.stdin.take().unwrap().write_all(b"login password").unwrap();

        let project = project.with_env("DBUS_SESSION_BUS_ADDRESS", &address).with_env("SMITH_SECRET_STORE", "");
        let desktop = Self { project, keyring, _bus: bus };
        eventually("the keyring is open", || desktop.secret_tool(&["store", "--label=probe", "a", "b"]).code == 0);
        desktop
    }

    fn secret_tool(&self, args: &[&str]) -> Ran {
        run(self.project.with_own_settings(Command::new("secret-tool").args(args)), "probe")
    }

    fn values(&self) -> Vec<String> {
        let found = self.secret_tool(&["search", "--all", "service", "smith"]).stdout;
        found.lines().filter_map(|line| Some(line.strip_prefix("secret = ")?.into())).collect()
    }

    /// Returns where smith says that it went.
    fn set(&self, name: &str, value: &str, store: &str) -> Value {
        let mut set = self.project.command(&["secret", "set", name, "--json"]);
        run(set.env("SMITH_SECRET_STORE", store), value).expect(0).json()["store"].take()
    }

    /// Runs smith while the keyring does not answer, as when it shows a dialog, and lets that go on once smith says so.
    #[track_caller]
    fn assert_tells_of_wait(&self, args: &[&str]) {
        let signal = |name| exec("sh", &["-c", &format!("kill -{name} {}", self.keyring.0.id())]);
        signal("STOP");
        let mut smith = self.project.command(args);
        let mut smith = smith.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let stderr = BufReader::new(smith.stderr.take().unwrap());
        let (told, telling) = mpsc::channel();
        thread::spawn(move || {
            let waits = stderr.lines().map_while(Result::ok).filter(|line| line.contains("Waiting for the keychain"));
            waits.for_each(|line| _ = told.send(line));
        });
        let has_told = telling.recv_timeout(Duration::from_secs(60)).is_ok();
        signal("CONT");
        assert_eq!((has_told, smith.wait().unwrap().success()), (true, true), "{args:?}");
    }
}

#[test]
fn a_secret_goes_into_the_keychain_and_one_in_the_file_keeps_working() {
    if lacks(Need::Keyring) {
        return;
    }
    let mut desktop = Desktop::start();
    let project = &desktop.project;
    let file = || project.read(project.outside("state/smith/secrets.json"));
    project.write(
        project.outside("state/smith/secrets.json"),
        r#"{ "format": 1, "secrets": { "OLD": "from-the-file" } }"#,
    );
    let spec =
        node_spec("keychained", "`${process.env.OLD} ${process.env.NEW}`", "permissions: { secrets: [OLD, NEW] }");
    project.create(&spec, &["--grant"], 0);

    assert_eq!(desktop.set("NEW", "first välue", ""), "keychain");
    assert_eq!(desktop.values(), ["first välue"]);
    assert!(!file().contains("first"), "{}", file());
    assert_eq!(project.json(&["secret", "list"], 0)["secrets"], json!(["NEW", "OLD"]));
    let mut gateway = project.serve(&[]);
    assert_eq!(text(&gateway.call("keychained", json!({}))), "from-the-file first välue");

    // Setting a secret again moves it, and a warm tool gets the new value.
    assert_eq!([desktop.set("NEW", "second", "file"), desktop.set("OLD", "moved", "")], ["file", "keychain"]);
    assert_eq!(desktop.values(), ["moved"]);
    assert!(!file().contains("from-the-file"), "{}", file());
    assert_eq!(text(&gateway.call("keychained", json!({}))), "moved second");
    desktop.set("OLD", "replaced", "");
    assert_eq!(text(&gateway.call("keychained", json!({}))), "replaced second");
    project.json(&["secret", "remove", "OLD"], 0);
    assert_eq!(desktop.values(), [""; 0]);

    desktop.set("OLD", "out of reach", "");
    desktop.keyring.stop();
    let error = &desktop.project.json(&["call", "keychained"], 2)["error"];
    assert_has(&error["message"], "the system's keychain did not give");
    assert_has(&error["hint"], "SMITH_SECRET_STORE=file");
    assert_eq!(desktop.set("OLD", "headless", ""), "file");
    assert_eq!(desktop.project.call(&["keychained"]), "headless second");
}

#[test]
fn a_wait_for_the_keychain_is_told_also_from_the_background() {
    if lacks(Need::Keyring) {
        return;
    }
    let desktop = Desktop::start();
    desktop.set("SLOW", "a value", "");
    desktop.project.create(&node_spec("patient", "1", "permissions: { secrets: [SLOW] }"), &["--grant"], 0);
    desktop.assert_tells_of_wait(&["call", "patient"]);
    // A new value needs a new container.
    desktop.set("SLOW", "another value", "");
    desktop.assert_tells_of_wait(&["call", "--warm", "patient"]);
    desktop.assert_tells_of_wait(&["secret", "remove", "SLOW"]);
}
