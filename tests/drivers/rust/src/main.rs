//! A charging network's meter readings, through the scylla driver. `test_programs.py` runs it.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::ops::ControlFlow;
use std::time::Duration;
use std::{env, fs, io};

use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::errors::{DbError, ExecutionError, RequestAttemptError};
use scylla::response::PagingState;
use scylla::statement::batch::Batch;
use scylla::statement::prepared::PreparedStatement;
use scylla::value::{CqlDate, CqlTimestamp};
use scylla::{DeserializeRow, DeserializeValue, SerializeRow, SerializeValue};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const READING_COUNT: i32 = 250;
const DAYS_SINCE_1970: u32 = 20_148;
const DAY: CqlDate = CqlDate((1 << 31) + DAYS_SINCE_1970);
const INSERT: &str = "INSERT INTO readings (station, day, taken_at, energy, tags, phases, place) \
    VALUES (?, ?, ?, ?, ?, ?, ?)";
const SINCE: &str = "SELECT * FROM readings WHERE station = ? AND day = ? AND taken_at >= ?";

#[derive(Debug, PartialEq, SerializeValue, DeserializeValue)]
struct Location {
    site: String,
    bay: i32,
}

#[derive(Debug, PartialEq, SerializeRow, DeserializeRow)]
struct Reading {
    station: String,
    day: CqlDate,
    taken_at: CqlTimestamp,
    energy: f64,
    tags: BTreeSet<String>,
    phases: BTreeMap<String, i32>,
    place: Location,
}

fn reading_at(minute: i32) -> Reading {
    let minutes_since_1970 = i64::from(DAYS_SINCE_1970) * 24 * 60 + i64::from(minute);
    Reading {
        station: "CS-1".into(),
        day: DAY,
        taken_at: CqlTimestamp(minutes_since_1970 * 60_000),
        energy: f64::from(minute) / 2.0,
        tags: ["ac".into(), "público".into()].into(),
        phases: [("L1".into(), minute)].into(),
        place: Location { site: "depot".into(), bay: minute % 4 },
    }
}

async fn create_schema(session: &Session, keyspace: &str) -> Outcome {
    let replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}";
    let create = format!("CREATE KEYSPACE {keyspace} WITH replication = {replication}");
    session.query_unpaged(create, ()).await?;
    session.use_keyspace(keyspace, false).await?;
    for statement in fs::read_to_string("schema.cql")?.split("\n\n") {
        session.query_unpaged(statement, ()).await?;
    }
    Ok(())
}

fn check_metadata(session: &Session, keyspace: &str) {
    let cluster = session.get_cluster_state();
    let keyspace = cluster.get_keyspace(keyspace).expect("the new keyspace");
    let table = &keyspace.tables["readings"];
    assert_eq!(table.partition_key, ["station", "day"]);
    assert_eq!(table.clustering_key, ["taken_at"]);
    assert_eq!(table.columns.len(), 7);
    assert_eq!(keyspace.user_defined_types["location"].field_types.len(), 2);
}

/// Reads from minute 10 on, newest first, and returns the size of each page.
async fn check_readings(
    session: &Session,
    since: &PreparedStatement,
    newest_minute: i32,
) -> Outcome<Vec<usize>> {
    let values = ("CS-1", DAY, reading_at(10).taken_at);
    let mut page_sizes = Vec::new();
    let mut minute = newest_minute;
    let mut position = ControlFlow::Continue(PagingState::start());
    while let ControlFlow::Continue(state) = position {
        let (page, next) = session.execute_single_page(since, values, state).await?;
        let page = page.into_rows_result()?;
        for row in page.rows::<Reading>()? {
            assert_eq!(row?, reading_at(minute));
            minute -= 1;
        }
        page_sizes.push(page.rows_num());
        position = next.into_paging_control_flow();
    }
    assert_eq!(minute, 9);
    Ok(page_sizes)
}

async fn check_batch_and_condition(session: &Session, insert: &PreparedStatement) -> Outcome {
    let mut batch = Batch::default();
    batch.append_statement(insert.clone());
    batch.append_statement("INSERT INTO stations (id, owner) VALUES (?, ?)");
    session.batch(&batch, (reading_at(READING_COUNT), ("CS-1", "north"))).await?;

    let claim = "INSERT INTO stations (id, owner) VALUES (?, 'south') IF NOT EXISTS";
    let taken = session.query_unpaged(claim, ("CS-1",)).await?.into_rows_result()?;
    assert_eq!(taken.single_row::<(bool, &str, &str)>()?, (false, "CS-1", "north"));
    let free = session.query_unpaged(claim, ("CS-2",)).await?.into_rows_result()?;
    assert_eq!(free.single_row::<(bool,)>()?, (true,));
    Ok(())
}

async fn check_token(session: &Session, insert: &PreparedStatement) -> Outcome {
    let routed_to = insert.calculate_token(&reading_at(0))?.expect("a routing key");
    let select = "SELECT token(station, day) FROM readings LIMIT 1";
    let stored_at = session.query_unpaged(select, ()).await?.into_rows_result()?;
    assert_eq!(stored_at.single_row::<(i64,)>()?, (routed_to.value(),));
    Ok(())
}

async fn check_json_and_vectors(session: &Session) -> Outcome {
    let document = r#"{"camera": "a", "heat": [20.5, -1.0, 0.25]}"#;
    session.query_unpaged("INSERT INTO frames JSON ?", (document,)).await?;
    let rows = session.query_unpaged("SELECT heat FROM frames WHERE camera = 'a'", ()).await?;
    let (heat,) = rows.into_rows_result()?.single_row::<(Vec<f32>,)>()?;
    assert_eq!(heat, [20.5, -1.0, 0.25]);

    session.query_unpaged("INSERT INTO frames (camera, heat) VALUES ('b', ?)", (heat,)).await?;
    let rows = session.query_unpaged("SELECT JSON * FROM frames WHERE camera = 'b'", ()).await?;
    let (found,) = rows.into_rows_result()?.single_row::<(String,)>()?;
    assert_eq!(found, document.replace(r#""a""#, r#""b""#));
    Ok(())
}

async fn check_refusal(session: &Session) {
    match session.query_unpaged("SELECT * FROM readings WHERE energy > 1", ()).await {
        Err(ExecutionError::LastAttemptError(RequestAttemptError::DbError(code, message))) => {
            assert_eq!(code, DbError::Invalid);
            assert!(message.contains("ALLOW FILTERING"), "{message}");
        }
        other => panic!("not refused: {other:?}"),
    }
}

async fn await_restart(session: &Session) -> Outcome {
    println!("restart");
    tokio::task::spawn_blocking(|| io::stdin().read_line(&mut String::new())).await??;
    while session.query_unpaged("SELECT key FROM system.local", ()).await.is_err() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let arguments: Vec<String> = env::args().collect();
    let [_, host, port, keyspace] = arguments.as_slice() else {
        return Err("expected HOST PORT KEYSPACE".into());
    };
    let session = SessionBuilder::new().known_node(format!("{host}:{port}")).build().await?;
    create_schema(&session, keyspace).await?;
    check_metadata(&session, keyspace);

    let insert = session.prepare(INSERT).await?;
    let mut since = session.prepare(SINCE).await?;
    since.set_page_size(100);
    for minute in 0..READING_COUNT {
        session.execute_unpaged(&insert, reading_at(minute)).await?;
    }
    assert_eq!(check_readings(&session, &since, READING_COUNT - 1).await?, [100, 100, 40]);
    check_batch_and_condition(&session, &insert).await?;
    check_token(&session, &insert).await?;
    check_json_and_vectors(&session).await?;
    check_refusal(&session).await;

    await_restart(&session).await?;
    session.execute_unpaged(&insert, reading_at(READING_COUNT + 1)).await?;
    assert_eq!(check_readings(&session, &since, READING_COUNT + 1).await?, [100, 100, 42]);
    println!("done");
    Ok(())
}
