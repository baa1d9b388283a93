//! Four everyday jobs, written from the spec reference alone.

use crate::support::*;

#[track_caller]
fn create(project: &Project, job: &str) {
    project.json(&["create", &repo(&format!("tests/fixtures/jobs/{job}.yaml")), "--grant"], 0);
}

#[track_caller]
fn store(project: &Project, secret: &str, value: &str) {
    run(&mut project.command(&["secret", "set", secret]), value).expect(0);
}

#[test]
fn queries_postgres_with_a_stored_password() {
    let database =
        Postgres::start("create table pets (name text, age int); insert into pets values ('Rex', 3), ('Tom', 9)");
    let project = Project::new();
    project.configure(&format!("env: {{ pg-query: {{ PGPORT: '{}' }} }}", database.port));
    store(&project, "PGPASSWORD", Postgres::PASSWORD);
    create(&project, "pg-query");

    let result = project.json(&["call", "pg-query", "sql=select * from pets where age > $1", "params=5"], 0);
    assert_eq!(result["structuredContent"], json!({ "rows": [{ "name": "Tom", "age": 9 }] }));
    assert_has(project.call_error(&["pg-query", "sql=delete from pets"]), "read-only transaction");

    store(&project, "PGPASSWORD", "not-the-one");
    assert_has(project.call_error(&["pg-query", "sql=select 1"]), "password authentication failed");
}

#[test]
fn posts_with_a_bearer_token_and_optional_fields() {
    let (api, project, token) = (Local::api(), Project::new(), "tok-123456");
    let host = format!("127.0.0.1:{}", api.port);
    project.configure(&format!("env: {{ post-note: {{ API: 'http://{host}', API_HOST: '{host}' }} }}"));
    store(&project, "NOTES_TOKEN", token);
    create(&project, "post-note");
    let note = ["post-note", "project=a/b", "title=Hi"];
    let post = |more: &[&str]| -> Value { serde_json::from_str(&project.call(&[&note, more].concat())).unwrap() };

    let sent = post(&[]);
    assert_eq!(sent["method"], "POST");
    assert_eq!(sent["url"], "/projects/a%2Fb/notes");
    assert_eq!(sent["headers"]["authorization"], format!("Bearer {token}"));
    assert_eq!(sent["body"], r#"{"title":"Hi"}"#);
    assert_eq!(
        post(&["labels=x", "labels=y", "priority=2"])["body"],
        r#"{"title":"Hi","labels":["x","y"],"priority":2}"#
    );

    let refused = project.smith(&[&["call"], &note[..], &["status=422"]].concat()).expect(1);
    let printed = refused.stdout + &refused.stderr;
    assert_has(&printed, "answered 422");
    assert_has(&printed, r#""authorization":"Bearer [redacted]""#);
    assert!(!printed.contains(token), "{printed}");
}

#[test]
fn searches_the_repository_with_ripgrep() {
    let (project, shell) = (Project::new(), "$(touch x); --pre=sh");
    project.write("a.rs", "// One\nfn one() -> u8\n");
    project.write("b.txt", format!("a -> b\n{shell}\n"));
    create(&project, "repo-grep");
    let grep = |args: &[&str]| project.call(&[&["repo-grep"], args].concat()).trim_end().to_owned();

    assert_eq!(grep(&["pattern=->"]), "./a.rs:2:fn one() -> u8\n./b.txt:1:a -> b");
    assert_eq!(grep(&["pattern=->", "globs=*.rs", "context=1"]), "./a.rs-1-// One\n./a.rs:2:fn one() -> u8");
    assert_eq!(grep(&["pattern=FN", "ignore_case=true"]), "./a.rs:2:fn one() -> u8");
    assert_eq!(grep(&["pattern=FN", "ignore_case=false"]), "");

    let failure = project.call_error(&["repo-grep", "pattern=("]);
    assert_has(&failure, "exited with status 2");
    assert_has(&failure, "unclosed group");

    // Each matches only if it reaches ripgrep whole, and as the pattern.
    for pattern in [shell, "--pre=sh"] {
        assert_eq!(grep(&[&format!("pattern={pattern}"), "fixed=true"]), format!("./b.txt:2:{shell}"));
    }
}

#[test]
fn charts_a_workbook_with_pinned_python_packages() {
    let project = Project::new();
    project.write("data/q1.xlsx", std::fs::read(repo("tests/fixtures/jobs/sales.xlsx")).unwrap());
    create(&project, "xlsx-chart");

    project.smith(&["call", "xlsx-chart", "path=data/q1.xlsx", "--output", "chart.png"]).expect(0);
    let png = std::fs::read(project.root.join("chart.png")).unwrap();
    assert!(png.starts_with(b"\x89PNG\r\n\x1a\n") && png.ends_with(b"IEND\xaeB`\x82"));
    assert_eq!(png[16..24], [600u32, 400].map(u32::to_be_bytes).concat(), "width and height");

    let requirements = project.read(format!("{MCPSMITH}/implementations/xlsx-chart/requirements.txt"));
    let pinned: Vec<_> = requirements.lines().map(|line| line.split_once("==").expect(line).0).collect();
    // The spec names only the first two.
    for package in ["matplotlib", "openpyxl", "numpy", "pillow"] {
        assert!(pinned.contains(&package), "{package} is not in:\n{requirements}");
    }
}

#[test]
fn git_and_dotenv_work_in_a_mount_that_hides_their_credentials() {
    let project = Project::new();
    project.write("notes.txt", "first");
    project.commit();
    project.git(&["remote", "add", "origin", "https://ada:LEAK@git.test/app.git"]);
    project.write(".env", "TOKEN=LEAK\n");
    project.write("notes.txt", "second");
    let spec = "name: in-repository\ndescription: x\ninputs: [{ name: line, type: string }]
docker: { dependencies: [python-dotenv>=1], packages: [git] }
handler:
  python: |
    import subprocess
    def handle(args): return subprocess.getoutput(args['line'])
permissions: { mounts: [{ source: ., target: /work }] }
tests: [{ input: { line: git --version }, expect_contains: git }]";
    project.create(spec, &["--grant"], 0);
    for (line, expected) in [
        ("git remote get-url origin", "https://git.test/app.git"),
        ("git log --format=%s; git diff --name-only", "tools\nnotes.txt"),
        ("python3 -c 'import dotenv; print(dict(dotenv.dotenv_values(\".env\")))'", "{}"),
    ] {
        assert_eq!(project.call(&["in-repository", &format!("line={line}")]).trim(), expected);
    }
}
