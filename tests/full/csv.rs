//! `csv-query` on its largest input.

use std::{fmt::Write, fs};

use crate::support::*;

#[test]
fn csv_query_takes_100_mb_and_refuses_more_than_its_limit() {
    let project = Project::new();
    project.json(&["create", "csv-query", "--grant"], 0);
    let mut csv = String::from("Sales\n\nid,customer,zip,amount,day\n");
    let (mut rows, mut cents) = (0_u64, 0);
    while csv.len() < 100_000_000 {
        rows += 1;
        let (thousands, units, quarters) = (rows % 997 + 1, rows % 1000, rows % 4 * 25);
        cents += (thousands * 1000 + units) * 100 + quarters;
        let day = format!("{} {} {}", rows % 28 + 1, ["Mar", "Nov", "Sep"][rows as usize % 3], 2000 + rows % 25);
        let amount = format!("\"${thousands},{units:03}.{quarters:02}\"");
        writeln!(csv, "{rows},The customer who placed order {rows},{:05},{amount},{day}", rows % 99_991).unwrap();
    }
    project.write("big.csv", csv + "0,Zoë,01067,n/a,1 Jan 2001\n");
    let sql = "sql=SELECT count(*), CAST(sum(amount) * 100 AS INTEGER), max(day), min(zip), max(customer) FROM big";
    assert_eq!(
        project.data(&["csv-query", "paths=big.csv", sql])["rows"],
        json!([[rows + 1, cents, "2024-11-28", "00000", "Zoë"]])
    );

    fs::File::create(project.root.join("more.csv")).unwrap().set_len(40_000_000).unwrap();
    assert_has(project.call_error(&["csv-query", "paths=big.csv", "paths=more.csv", sql]), "more than 128 MiB");
}
