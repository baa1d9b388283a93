//! Engines over TLS and over ssh, each on loopback with a real daemon.

use std::{
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use crate::{
    daemon::{Daemon, exercise},
    support::*,
};

#[test]
fn an_engine_over_tls() {
    let keys = Project::new();
    let (folder, url) = (keys.outside("tls"), format!("tcp://127.0.0.1:{}", free_port()));
    issue_certificate(&folder, "IP:127.0.0.1");
    let [ca, cert, key] = ["ca", "cert", "key"].map(|name| format!("{}/{name}.pem", folder.display()));
    let _daemon = Daemon::start(&["-H", &url, "--tlsverify", "--tlscacert", &ca, "--tlscert", &cert, "--tlskey", &key]);

    let project = Project::new().with_env("DOCKER_HOST", &url);
    project.json(&["prune"], 3);
    let project = project.with_env("DOCKER_TLS_VERIFY", "1").with_env("DOCKER_CERT_PATH", folder.to_str().unwrap());
    exercise(&project);
    assert_has(&project.json(&["call", "far-away", "url=x"], 2)["error"]["message"], "is remote");

    let strangers = keys.outside("strangers");
    issue_certificate(&strangers, "IP:127.0.0.1");
    assert_has(run(project.command(&["prune"]).env("DOCKER_CERT_PATH", strangers), "").expect(3).stderr, "certificate");

    let by_context =
        Project::new().with_docker_config(&json!({})).with_env("DOCKER_HOST", "").with_env("DOCKER_CONTEXT", "far");
    let endpoint = format!("host={url},ca={ca},cert={cert},key={key}");
    run(
        Command::new("docker")
            .args(["context", "create", "far", "--docker", &endpoint])
            .env("DOCKER_CONFIG", by_context.outside("docker")),
        "",
    )
    .expect(0);
    by_context.create(&node_spec("by-context", "1", ""), &[], 0);
    assert_eq!(image_id("aiwg-mcp/by-context:1.0.0"), None, "it is on the other engine");
}

#[test]
fn an_engine_over_ssh() {
    let (keys, daemon, port) = (Project::new(), Daemon::start_with_own_loopback(), free_port());
    let [host_key, user_key] = ["host", "user"].map(|name| {
        let path = keys.outside(name).display().to_string();
        exec("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f", &path]);
        path
    });
    std::fs::create_dir_all("/run/sshd").unwrap();
    let options = [
        format!("ListenAddress=127.0.0.1:{port}"),
        format!("HostKey={host_key}"),
        format!("AuthorizedKeysFile={user_key}.pub"),
        "StrictModes=no".into(),
        "PidFile=none".into(),
        "UsePAM=yes".into(),
    ];
    let _sshd = Owned::spawn(
        Command::new("/usr/sbin/sshd")
            .args(["-D", "-f", "/dev/null"])
            .args(options.map(|option| format!("-o{option}")))
            .stderr(Stdio::null()),
    );
    eventually("sshd listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

    // Stands in for the user's own ~/.ssh/config.
    let script = format!(
        "#!/bin/sh\nexec /usr/bin/ssh -F /dev/null -i {user_key} -oBatchMode=yes -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null \"$@\""
    );
    std::fs::set_permissions(keys.write(keys.outside("bin/ssh"), script), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", keys.outside("bin").display(), std::env::var("PATH").unwrap());
    let as_user = |user: &str| {
        Project::new()
            .with_env("PATH", &path)
            .with_env("DOCKER_HOST", &format!("ssh://{user}@127.0.0.1:{port}{}", daemon.socket.display()))
    };

    assert_has(&as_user("no-such-user").json(&["prune"], 3)["error"]["message"], "Permission denied");
    let project = as_user("root");
    exercise(&project);
    assert_has(&project.json(&["call", "far-away", "url=x"], 2)["error"]["message"], "is remote");

    // A port that is free here may be taken there.
    project.create(&node_spec("far-away-second", "1", "docker: { transport: http }"), &[], 0);
    let first = project.json(&["start", "far-away-http", "--grant"], 0)["port"].take();
    assert_ne!(project.json(&["start", "far-away-second", "--grant"], 0)["port"], first);
    assert_has(
        &project.json(&["start", "far-away-second", "--port", &first.to_string()], 2)["error"]["message"],
        "is taken",
    );
}
