//! The living workers as a coordinator sees them, and what it says while none can do its work.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use folkways_core::Control;
use sqlx::PgConnection;

use super::{Skill, Task};

/// Workers that were started with the coordinator have joined by then.
const QUIET: Duration = Duration::from_secs(2);
const REMIND_EVERY: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct WorkerId(pub(super) i64);

struct Worker {
    id: WorkerId,
    name: String,
    skills: Vec<Skill>,
    trouble: Option<String>,
}

#[derive(Default)]
pub struct Roster(Vec<Worker>);

impl Roster {
    pub(super) async fn read(connection: &mut PgConnection) -> sqlx::Result<Self> {
        let sql = "SELECT id, name, skills, trouble FROM folkways.workers w WHERE folkways.is_alive(w) ORDER BY id";
        let rows: Vec<(i64, String, Vec<String>, Option<String>)> = sqlx::query_as(sql).fetch_all(connection).await?;
        let workers = rows.into_iter().map(|(id, name, skills, trouble)| {
            let skills = skills.iter().filter_map(|skill| Skill::parse(skill)).collect();
            Worker { id: WorkerId(id), name, skills, trouble }
        });
        Ok(Self(workers.collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn name(&self, id: WorkerId) -> Option<&str> {
        self.0.iter().find(|worker| worker.id == id).map(|worker| worker.name.as_str())
    }

    /// Those that offer `skill` and are not failing at it.
    pub fn able<'a>(&'a self, skill: &'a Skill) -> impl Iterator<Item = WorkerId> + 'a {
        let is_sound = move |worker: &&Worker| worker.trouble.is_none() || skill.task != Task::Chat;
        self.offering(skill).filter(is_sound).map(|worker| worker.id)
    }

    fn offering<'a>(&'a self, skill: &'a Skill) -> impl Iterator<Item = &'a Worker> {
        self.0.iter().filter(move |worker| worker.skills.contains(skill))
    }

    /// Why `skill` has to wait, if it does.
    fn want_of(&self, skill: &Skill, place: &str) -> Option<String> {
        if self.able(skill).next().is_some() {
            return None;
        }
        let model = &skill.model;
        if let Some(Worker { name, trouble: Some(trouble), .. }) = self.offering(skill).next() {
            return Some(format!("waiting: every worker for {model} is failing. {name} says: {trouble}"));
        }
        let offered = self.0.iter().flat_map(|worker| &worker.skills).filter(|other| other.task == skill.task);
        let others = Vec::from_iter(BTreeSet::from_iter(offered.map(|other| other.model.as_str()))).join(", ");
        let others = if others.is_empty() { others } else { format!(" There are workers for {others}.") };
        let flag = if skill.task == Task::Chat { format!(" --model {model}") } else { String::new() };
        Some(format!(
            "waiting: there is no worker for {model} at {place}.{others} Start one with `folkways worker --queue URL{flag}`"
        ))
    }
}

/// Tells the user of a wait for workers, when its reason changes and now and then.
#[derive(Default)]
pub struct WaitNotifier {
    since: Option<Instant>,
    told: Option<(String, Instant)>,
}

impl WaitNotifier {
    pub fn keep(&mut self, roster: &Roster, skill: &Skill, place: &str, control: &Control) {
        let Some(want) = roster.want_of(skill, place) else {
            if std::mem::take(self).told.is_some() {
                control.notice(format!("a worker for {} is ready", skill.model));
            }
            return;
        };
        let is_news = self.told.as_ref().is_none_or(|(told, when)| *told != want || when.elapsed() > REMIND_EVERY);
        if is_news && self.since.get_or_insert_with(Instant::now).elapsed() >= QUIET {
            control.notice(&want);
            self.told = Some((want, Instant::now()));
        }
    }
}
