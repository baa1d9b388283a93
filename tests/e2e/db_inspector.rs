//! `db-inspector`, on SQLite and on a real PostgreSQL.

use std::fs;

use crate::support::*;

#[test]
fn it_reads_sqlite_and_postgres_and_cannot_write() {
    if lacks(Need::Postgres) {
        return;
    }
    let postgres = Postgres::start(
        "CREATE TABLE users (id serial PRIMARY KEY, name text, balance numeric DEFAULT 1.10);
         CREATE TABLE orders (user_id int NOT NULL REFERENCES users);
         INSERT INTO users (name) VALUES ('Ada'), ('Grace'), ('Edsger');",
    );
    let project = Project::new();
    project.configure(&format!("env: {{ db-inspector: {{ PGPORT: {} }} }}", postgres.port));
    project.json(&["create", "db-inspector", "--grant"], 0);
    // Before any call, so that none can reach another server.
    assert_has(project.smith(&["show", "db-inspector"]).stdout, &format!("localhost:{}", postgres.port));

    takes_no_misspelt_name_for_a_string(&project);
    reads_sqlite_rows_that_are_still_in_the_log(&project);
    reads_postgres_and_cannot_write(&project);
}

fn takes_no_misspelt_name_for_a_string(project: &Project) {
    project.write("shop.db", fs::read(repo("catalog/db-inspector/shop.db")).unwrap());
    let query = |sql| ["db-inspector", "query", "path=shop.db", sql];
    assert_has(project.call_error(&query(r#"sql=SELECT count(*) FROM users WHERE "nope" = 1"#)), "no such column");
    assert_has(project.call(&query(r#"sql=SELECT "name" FROM users WHERE "id" = 2"#)), "Grace");
}

fn reads_sqlite_rows_that_are_still_in_the_log(project: &Project) {
    // Ends without closing the database, so that the log stays.
    let script = "import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.executescript('''PRAGMA journal_mode = WAL; CREATE TABLE t (n, b); INSERT INTO t VALUES (9007199254740993, x'ff')''')
os._exit(0)";
    exec("python3", &["-c", script, project.root.join("my #1.db").to_str().unwrap()]);
    let select = ["db-inspector", "query", "path=my #1.db", "sql=SELECT * FROM t"];
    assert_eq!(project.data(&select)["rows"], json!([["9007199254740993", "\\xff"]]));
    fs::remove_file(project.root.join("my #1.db-shm")).unwrap();
    assert_eq!(project.data(&select)["rows"], json!([["9007199254740993", "\\xff"]]));
    assert_has(project.call_error(&["db-inspector", "schema", "path=my #1.db", "table=u"]), "Choose from: t");
}

fn reads_postgres_and_cannot_write(project: &Project) {
    assert_has(project.call_error(&["db-inspector", "schema"]), "smith secret set PGPASSWORD");
    run(&mut project.command(&["secret", "set", "PGPASSWORD"]), Postgres::PASSWORD).expect(0);

    let tables = &project.data(&["db-inspector", "schema"])["tables"];
    assert_eq!(
        tables[0]["columns"],
        json!([{ "name": "user_id", "type": "integer", "nullable": false, "references": "users.id" }])
    );
    assert_has(&tables[1]["indexes"], "users_pkey");

    for (sql, refusal) in [
        ("DELETE FROM users", "only reads"),
        ("COMMIT; DROP TABLE users CASCADE", "only reads"),
        ("SELECT 1; COMMIT; DROP TABLE users CASCADE", "multiple commands"),
        ("SHOW port; COMMIT; DROP TABLE users CASCADE", "multiple commands"),
        ("EXPLAIN ANALYZE DELETE FROM users", "read-only transaction"),
        ("SELECT nextval('users_id_seq')", "read-only transaction"),
    ] {
        assert_has(project.call_error(&["db-inspector", "query", &format!("sql={sql}")]), refusal);
    }
    // PostgreSQL lets this one through a read-only transaction, and the rollback undoes it.
    project.smith(&["call", "db-inspector", "query", "sql=EXPLAIN ANALYZE CREATE TABLE copy AS SELECT 1"]);
    assert_eq!(&project.data(&["db-inspector", "schema"])["tables"], tables);

    let sql = "SELECT name, balance FROM users WHERE id > $1 AND name LIKE '%' ORDER BY id";
    let args = json!({ "sql": sql, "params": [1], "max_rows": 1 }).to_string();
    assert_eq!(
        project.data(&["db-inspector", "query", "--args", &args]),
        json!({ "columns": ["name", "balance"], "rows": [["Grace", "1.10"]], "truncated": true })
    );
    let exact = "sql=SELECT interval '1 month', '{\"a\": [12345678901234567.89, 1.5]}'::jsonb";
    let rows = project.data(&["db-inspector", "query", exact])["rows"].to_string();
    assert_eq!(rows, r#"[["1 mon",{"a":[12345678901234567.89,1.5]}]]"#);
    assert_has(project.call(&["db-inspector", "query", "sql=EXPLAIN SELECT * FROM users"]), "Seq Scan");
}
