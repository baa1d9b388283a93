//! When a live test that has passed is run again.

use crate::support::*;

struct Mailer {
    name: &'static str,
    project: Project,
    api: Local,
}

impl Mailer {
    /// Its live test has passed once.
    fn new(name: &'static str) -> Self {
        let mut mailer = Self { name, project: Project::new(), api: Local::api() };
        mailer.project.create(&mailer.spec("First", "one"), &["--grant"], 0);
        assert_eq!(mailer.sent(), ["/one"]);
        mailer
    }

    fn spec(&self, description: &str, path: &str) -> String {
        let (name, port) = (self.name, self.api.port);
        format!(
            "name: {name}\ndescription: {description}\ninputs: [{{ name: dry, type: boolean, description: {description} }}]
permissions: {{ network: ['localhost:{port}'] }}
handler: {{ node: \"export default async ({{ dry }}) => (dry || await fetch('http://localhost:{port}/{path}'), 'ok')\" }}
tests: [{{ name: sends, live: true, expect: ok }}, {{ name: dry, input: {{ dry: true }}, expect: ok }}]"
        )
    }

    fn edit(&self, description: &str, path: &str) {
        self.project.write(format!("{MCPSMITH}/tools/{}.yaml", self.name), self.spec(description, path));
    }

    /// The paths that have been asked for since the last time.
    fn sent(&mut self) -> Vec<String> {
        exec("node", &["-e", &format!("fetch('http://127.0.0.1:{}/mark')", self.api.port)]);
        self.api.received("/mark");
        let requests = std::mem::take(&mut self.api.process.unread);
        requests.iter().map(|request| request["path"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    fn assert_passed_earlier(&mut self) {
        assert_eq!(self.sent(), [""; 0]);
        let expected = json!({ "passed": 2, "failed": 0, "names": ["sends", "dry"], "passed_earlier": ["sends"] });
        assert_eq!(self.project.json(&["show", self.name], 0)["tests"], expected);
    }
}

#[test]
fn new_descriptions_send_nothing_through_approval_sync_rename_and_rollback() {
    let mut mailer = Mailer::new("described");
    let waiting = mailer.project.create(&mailer.spec("Second", "one"), &[], 0);
    assert_eq!(waiting["tests"], json!({ "passed": 2, "failed": 0, "passed_earlier": ["sends"] }));
    mailer.project.json(&["approve", "described", "--any-revision", "--yes"], 0);
    mailer.assert_passed_earlier();

    mailer.edit("Third", "one");
    mailer.project.smith(&["sync"]).expect(0);
    assert_has(
        mailer.project.smith(&["create", mailer.name]).expect(0).stdout,
        "`sends` passed earlier, and was not run again",
    );
    mailer.assert_passed_earlier();

    mailer.project.json(&["rename", "described", "redescribed"], 0);
    mailer.name = "redescribed";
    mailer.assert_passed_earlier();
    // A rename leaves the earlier revisions with no image, so this builds one.
    mailer.project.json(&["rollback", "redescribed"], 0);
    assert_eq!(mailer.project.json(&["show", "redescribed"], 0)["description"], "Second");
    mailer.assert_passed_earlier();

    mailer.project.json(&["test", "redescribed"], 0);
    assert_eq!(mailer.sent(), ["/one"]);
    assert_eq!(
        mailer.project.create(&mailer.spec("Fourth", "two"), &[], 0)["tests"],
        json!({ "passed": 2, "failed": 0 })
    );
    assert_eq!(mailer.sent(), ["/two"]);
}

#[test]
fn an_edit_keeps_a_pass_only_if_it_changes_no_behaviour() {
    let mut mailer = Mailer::new("edited-mailer");
    mailer.project.json(&["approve", "edited-mailer", "--any-revision", "--yes"], 0);
    mailer.edit("Second", "one");
    let called = mailer.project.smith(&["call", "edited-mailer", "dry=true"]).expect(0);
    assert!(!called.stderr.contains("without its live tests"), "{}", called.stderr);
    mailer.project.json(&["create", "edited-mailer"], 0);
    mailer.assert_passed_earlier();

    // The new code has never passed, and a new description does not change that.
    mailer.edit("Second", "two");
    mailer.project.call(&["edited-mailer", "dry=true"]);
    mailer.project.create(&mailer.spec("Third", "two"), &[], 0);
    assert_eq!(mailer.sent(), ["/two"]);
    // The image that the call has built is reused, with the pass that came after it.
    mailer.project.json(&["rollback", "edited-mailer"], 0);
    mailer.assert_passed_earlier();
}
