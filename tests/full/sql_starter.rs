//! The starter for a SQL query, on SQLite and on a real PostgreSQL.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use crate::support::*;

#[test]
fn the_sql_starter_queries_sqlite_in_every_mode_and_postgres() {
    const ORDERS: &str = "CREATE TABLE orders (id int, customer text, total int); INSERT INTO orders VALUES (1, 'Ada', 5), (2, 'Bo', 9);";
    let project = Project::new();
    project.json(&["new", "orders", "--handler", "sql"], 0);
    project.json(&["create", "orders", "--grant"], 0);
    let check = || {
        assert_eq!(project.call(&["orders", "customer=Ada"]), r#"{"rows":[{"id":1,"total":5}]}"#);
        assert_eq!(project.call(&["orders", "customer=' OR ''='"]), r#"{"rows":[]}"#);
    };

    // It holds the database open until its stdin closes, so the rows are only in the log.
    let writer = "import sqlite3, sys\nd = sqlite3.connect('shop.db')\nd.executescript(sys.argv[1])\nprint(flush=True)\nsys.stdin.read()\nd.close()";
    let mut python = Command::new("python3");
    python.args(["-c", writer, &format!("PRAGMA journal_mode = WAL; {ORDERS}")]).current_dir(&project.root);
    let mut open = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(open.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    check();
    std::fs::remove_file(project.root.join("shop.db-shm")).unwrap();
    check();
    open.wait().unwrap();
    assert!(!project.root.join("shop.db-wal").exists());
    check();

    let path = format!("{MCPSMITH}/tools/orders.yaml");
    let misspelt = project.read(&path).replace("ORDER BY id", "ORDER BY \"di\"");
    assert_has(project.create(&misspelt, &["--grant"], 5), "no such column");

    let postgres = Postgres::start(ORDERS);
    let url = format!("database: 'postgresql://postgres@localhost:{}/postgres'", postgres.port);
    let spec = project.read(&path).replace("database: shop.db", &url).replace("5432", &postgres.port.to_string());
    project.write(&path, spec.replace("\npermissions:", "\n#").replace("# permissions:", "permissions:"));
    run(&mut project.command(&["secret", "set", "PGPASSWORD"]), Postgres::PASSWORD).expect(0);
    project.json(&["create", "orders", "--grant"], 0);
    std::fs::remove_file(project.root.join("shop.db")).unwrap();
    check();
}
