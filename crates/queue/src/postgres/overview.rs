//! Reads what `status` shows of a queue. Looking changes nothing.

use std::time::Duration;

use folkways_core::Result;
use sqlx::{Connection, PgConnection};

use super::address::Address;
use super::database::{Failure, connect, runtime, within};
use super::{Capability, Task};
use crate::overview::{Overview, RunState, WorkerState};

const TIMEOUT: Duration = Duration::from_secs(20);

type WorkerRow = (String, Vec<String>, i64, i64, f64, Option<String>);
type RunRow = (String, String, bool, i64, i64, i64);

impl Overview {
    pub fn read(address: &Address) -> Result<Self> {
        let read = runtime()?.block_on(async {
            let (mut connection, is_set_up) = connect(address).await?;
            let rows = if is_set_up { within(TIMEOUT, rows(&mut connection)).await? } else { Default::default() };
            within(TIMEOUT, connection.close()).await?;
            Ok(rows)
        });
        let (workers, runs) = read.map_err(|failure: Failure| failure.at(address))?;
        let runs = Vec::from_iter(runs.into_iter().filter_map(run_state));
        Ok(Self {
            address: address.shown().into(),
            depth: runs.iter().map(|run| run.depth).sum(),
            in_flight: runs.iter().map(|run| run.in_flight).sum(),
            workers: workers.into_iter().map(worker_state).collect(),
            runs,
        })
    }
}

async fn rows(connection: &mut PgConnection) -> sqlx::Result<(Vec<WorkerRow>, Vec<RunRow>)> {
    let workers =
        "SELECT name, skills, (SELECT count(*) FROM folkways.leases WHERE worker = id), answered, per_minute, trouble
                   FROM folkways.workers w WHERE folkways.is_alive(w) ORDER BY name";
    let runs = "SELECT dataset, skill, folkways.is_running(r), waiting, working, uncollected
                FROM folkways.runs r, folkways.depth(r.id) ORDER BY dataset, skill";
    Ok((sqlx::query_as(workers).fetch_all(&mut *connection).await?, sqlx::query_as(runs).fetch_all(connection).await?))
}

fn worker_state((name, capabilities, in_flight, answered, per_minute, trouble): WorkerRow) -> WorkerState {
    let capabilities = Vec::from_iter(capabilities.iter().filter_map(|capability| Capability::parse(capability)));
    WorkerState {
        name,
        model: capabilities
            .iter()
            .find(|capability| capability.task == Task::Chat)
            .map(|capability| capability.model.clone()),
        tasks: capabilities.iter().map(|capability| capability.task).collect(),
        in_flight: in_flight.cast_unsigned(),
        answered: answered.cast_unsigned(),
        requests_per_minute: (per_minute * 10.0).round() / 10.0,
        trouble,
    }
}

fn run_state((dataset, capability, active, depth, in_flight, uncollected): RunRow) -> Option<RunState> {
    let Capability { task, model } = Capability::parse(&capability)?;
    let [depth, in_flight, uncollected] = [depth, in_flight, uncollected].map(i64::cast_unsigned);
    // A stage that is busy with something else, or has died between requests, is of no interest.
    (active || depth + in_flight + uncollected > 0).then_some(RunState {
        dataset,
        task,
        model,
        active,
        depth,
        in_flight,
        uncollected,
    })
}
