//! An operator's SQL can read the views, and do nothing else.

use serde_json::json;

use super::{PLANS, dev_with, story_of};
use crate::support::{Reports, Rig, read_text};

#[tokio::test]
async fn nothing_is_written_attached_set_or_loaded() {
    let rig = Rig::new("").await;
    rig.play("stripe", &story_of("ada")).await;
    let reports = Reports::new();
    let copy = reports.path().with_file_name("copy.db");
    let attach = format!("ATTACH '{}' AS other", copy.display());
    let vacuum = format!("VACUUM INTO '{}'", copy.display());
    for (query, cause) in [
        ("DELETE FROM entries RETURNING amount", "only one SELECT"),
        (
            "WITH x AS (SELECT 1) UPDATE entries SET amount = 0",
            "only one SELECT",
        ),
        ("CREATE TEMP TABLE t AS SELECT 1", "only one SELECT"),
        ("DROP VIEW ledger", "only one SELECT"),
        ("SELECT 1; DELETE FROM entries", "only one SELECT"),
        ("SELECT 1; SELECT 2", "only one SELECT"),
        ("PRAGMA query_only = OFF", "only one SELECT"),
        ("PRAGMA database_list", "only one SELECT"),
        ("COMMIT", "only one SELECT"),
        ("", "only one SELECT"),
        (&attach, "only one SELECT"),
        (&vacuum, "only one SELECT"),
        ("SELECT load_extension('x')", "not authorized"),
        ("SELECT readfile('x')", "no such function"),
        ("SELECT * FROM ledgers", "no such table: ledgers"),
        (
            "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n",
            "add a LIMIT",
        ),
    ] {
        let refused = reports
            .try_to_ask(&rig.engine, |file| file.sql(query))
            .await;
        let error = refused.err().unwrap().to_string();
        assert!(error.contains(cause), "{query}: {error}");
    }
    assert!(!copy.exists());
    reports.assert_equals_a_new_one(&rig.engine).await;
}

#[tokio::test]
async fn the_manual_has_every_column_and_its_queries_run() {
    let rig = Rig::new(PLANS).await;
    rig.play("stripe", &story_of("ada")).await;
    let reports = Reports::new();
    let manual = read_text("docs/reports.md");

    for view in [
        "customers",
        "subscriptions",
        "ledger",
        "mrr_changes",
        "events",
    ] {
        let line = manual
            .lines()
            .find(|line| line.starts_with(&format!("| `{view}` |")));
        let listed = line
            .unwrap()
            .rsplit('|')
            .nth(1)
            .unwrap()
            .replace(['`', ' '], "");
        let rows = reports
            .ask(&rig.engine, |file| {
                file.sql(&format!("SELECT * FROM {view}"))
            })
            .await;
        assert_eq!(rows.columns.join(","), listed);
        assert!(!rows.values.is_empty(), "{view}");
    }
    let blocks = manual.split("```sql\n").skip(1);
    let queries = Vec::from_iter(blocks.map(|block| block.split_once("```").unwrap().0));
    assert!(queries.len() >= 4);
    for query in queries {
        reports.rows(&rig.engine, query).await;
    }
}

#[tokio::test]
async fn the_command_gives_a_table_json_or_csv() {
    let dev = dev_with("", &story_of("ada")).await;
    let query = "-- a comment\nSELECT kind, amount, money(amount + 0.2, exponent) AS shown, day, '=1' AS text \
                 FROM ledger ORDER BY at;";
    let run = async |more: &[&str]| {
        dev.run_with_input(&[&["sql", query], more].concat(), "")
            .await
    };

    let rows: serde_json::Value = serde_json::from_str(&run(&["--json"]).await.stdout).unwrap();
    assert_eq!(
        rows[1],
        json!({"kind": "refund", "amount": -360, "shown": "-3.60", "day": "2026-01-01", "text": "=1"})
    );
    let csv = run(&["--csv", "--tz", "America/Lima"]).await.stdout;
    assert_eq!(
        csv.lines().last().unwrap(),
        "refund,-360,-3.60,2025-12-31,'=1"
    );
    assert!(run(&[]).await.stdout.starts_with("KIND "));

    let twice = dev
        .run_with_input(&["sql", "SELECT 1 AS n, 2 AS n", "--json"], "")
        .await;
    assert!(
        twice.code == 2 && twice.stderr.contains("rename one"),
        "{}",
        twice.stderr
    );
}
