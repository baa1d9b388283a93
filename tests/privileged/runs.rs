//! One-off runs where only root can set the scene.

use std::fs;

use crate::support::*;

/// Two runs take turns in one container, and the second finds nothing of the first. `shell` runs a line in the project.
pub fn exercise_runs(shell: impl Fn(&str) -> Ran) {
    let script = "cat /etc/hostname >>out/hosts; ! cat /proc/1/environ && ! ls /tmp/left && touch /tmp/left && whoami";
    let line = format!("smith exec --write out -- sh -c '{script}'");
    shell(&line).expect(7);
    shell("smith approve smith.exec --yes").expect(0);
    for _ in 0..2 {
        assert_eq!(shell(&line).expect(0).stdout, "smith\n");
    }
    assert_eq!(shell("smith stop --warm >&2 && uniq -c out/hosts | wc -l").expect(0).stdout, "1\n");
}

/// A tool's image has its code and its packages in that folder.
#[test]
fn a_project_at_app_has_its_own_path_and_a_runs_packages() {
    struct Made;
    impl Drop for Made {
        fn drop(&mut self) {
            let _ = fs::remove_dir_all("/app");
        }
    }
    let _app = fs::create_dir("/app").map(|()| Made).expect("this test needs /app for itself");
    let mut project = Project::new().with_runs_approved();
    project.root = "/app".into();
    project.write("python/a.toml", "n = 7");
    let script = r#"python3 -c 'import tomli; print(tomli.load(open("/app/python/a.toml", "rb")))' | node -p 'require("yaml").parse(fs.readFileSync(0, "utf8")).n'"#;
    assert_eq!(project.exec(&["--with=tomli", "--with=npm:yaml", "sh", "-c", script]).expect(0).stdout, "7\n");
}
