//! One connection to the database, which both asks and listens, and is made again whenever it breaks.

use std::io;
use std::time::{Duration, Instant};

use folkways_core::setting::QUEUE;
use folkways_core::{Control, Error, Result};
use pgmq::{PGMQueueExt, PgmqError};
use sqlx::postgres::{PgListener, PgPoolOptions};
use sqlx::{Acquire, Connection, Executor, PgConnection, PgPool};
use tokio::runtime::Runtime;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::address::Address;

/// Changes with schema.sql, and with the layout of any request or reply.
const FORMAT: i32 = 1;
/// Half of a lease, so that a worker whose connection has gone silent makes another in time.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// `folkways.read` keeps to the same.
pub const CALL_BYTES: usize = 1 << 20;
const SETUP_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a database that has never answered is waited for. One that has is waited for without end.
const FIRST_CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_millis(500);
/// The tables are nearly all dead rows, which only a plain index scan learns to skip. A lease that a crash
/// rolled back would be bought twice. The rest frees a dead client's locks.
const SESSION: &str = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; \
    SET default_transaction_isolation = 'read committed'; SET synchronous_commit = on; \
    SET tcp_user_timeout = 15000; SET tcp_keepalives_idle = 30; SET idle_in_transaction_session_timeout = 60000";

/// How many messages of these lengths one call can carry within its timeout, on a slow line too.
pub fn fitting(most: usize, lengths: impl Iterator<Item = usize>) -> usize {
    let starts = lengths.scan(0, |bytes, length| Some(std::mem::replace(bytes, *bytes + length)));
    starts.take(most).take_while(|&start| start < CALL_BYTES).count()
}

pub struct Database {
    runtime: Runtime,
    address: Address,
    control: Control,
    channels: Vec<String>,
    /// And when it was made.
    connection: Option<(PgListener, Instant)>,
    /// Why there is none, and when to try again.
    outage: Option<(String, Instant)>,
}

pub(super) enum Failure {
    Transient(String),
    Permanent(String),
}

impl Database {
    /// Connects, and sets the database up if nobody has.
    pub fn open(address: &Address, channels: Vec<String>, control: &Control) -> Result<Self> {
        let (address, control) = (address.clone(), control.clone());
        let mut database = Self { runtime: runtime()?, address, control, channels, connection: None, outage: None };
        let started = Instant::now();
        while database.call(async |_| Ok(()))?.is_none() {
            database.control.check()?;
            if let Some((cause, _)) = database.outage.take_if(|_| started.elapsed() > FIRST_CONNECT_TIMEOUT) {
                return Err(Failure::Transient(cause).at(&database.address));
            }
            database.wait(RETRY / 5, None);
        }
        Ok(database)
    }

    /// How long the connection has lasted.
    pub fn age(&self) -> Option<Duration> {
        self.connection.as_ref().map(|connection| connection.1.elapsed())
    }

    /// `None` while the database is away. `work` may then have been done or not, so it must be safe to repeat.
    pub fn call<T>(&mut self, work: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>) -> Result<Option<T>> {
        if self.outage.as_ref().is_some_and(|outage| Instant::now() < outage.1) {
            return Ok(None);
        }
        let outcome = self.runtime.block_on(async {
            let (mut listener, since) = match self.connection.take() {
                Some(connection) => connection,
                None => (listen(&self.address, &self.channels).await?, Instant::now()),
            };
            let value = within(CALL_TIMEOUT, async { work(listener.acquire().await?).await }).await?;
            self.connection = Some((listener, since));
            Ok(value)
        });
        let place = self.address.shown();
        match outcome {
            Ok(value) => {
                if self.outage.take().is_some() {
                    self.control.notice(format!("the queue at {place} answers again"));
                }
                Ok(Some(value))
            }
            Err(Failure::Transient(cause)) => {
                if self.outage.is_none() {
                    self.control.notice(format!("cannot reach the queue at {place} ({cause}); trying again"));
                }
                self.outage = Some((cause, Instant::now() + RETRY));
                Ok(None)
            }
            Err(permanent) => Err(permanent.at(&self.address)),
        }
    }

    /// The same, but waits until the database is back.
    pub fn call_until_done<T>(&mut self, work: impl AsyncFn(&mut PgConnection) -> sqlx::Result<T>) -> Result<T> {
        loop {
            if let Some(value) = self.call(&work)? {
                return Ok(value);
            }
            self.control.check()?;
            self.wait(RETRY / 5, None);
        }
    }

    /// Waits for a notification or for `wakeup`, and gives the channels that were notified.
    pub fn wait(&mut self, most: Duration, wakeup: Option<&Notify>) -> Vec<String> {
        self.runtime.block_on(async {
            let woken = async {
                match wakeup {
                    Some(wakeup) => drop(timeout(most, wakeup.notified()).await),
                    None => tokio::time::sleep(most).await,
                }
            };
            let Some((listener, _)) = &mut self.connection else {
                woken.await;
                return Vec::new();
            };
            let heard = tokio::select! {
                biased;
                heard = listener.try_recv() => heard,
                () = woken => return Vec::new(),
            };
            let Ok(Some(first)) = heard else {
                self.connection = None;
                return Vec::new();
            };
            let all = std::iter::once(first).chain(std::iter::from_fn(|| listener.next_buffered()));
            all.map(|notification| notification.channel().to_owned()).collect()
        })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // Dropping a listener spawns a task on the runtime.
        let _context = self.runtime.enter();
        self.connection = None;
    }
}

pub(super) fn runtime() -> Result<Runtime> {
    let built = tokio::runtime::Builder::new_current_thread().enable_all().build();
    built.map_err(|error| Error::service(format!("cannot start the queue's client: {error}")).with_source(error))
}

/// Also says whether the database is set up.
pub(super) async fn connect(address: &Address) -> Result<(PgConnection, bool), Failure> {
    let mut connection = within(CALL_TIMEOUT, PgConnection::connect_with(address.options())).await?;
    match within(CALL_TIMEOUT, format_of(&mut connection)).await? {
        Some(other) if other != FORMAT => Err(Failure::Permanent(format!(
            "another version of Folkways set it up (format {other}; this version has format {FORMAT}). \
             Run one version on all machines, or name another database"
        ))),
        format => Ok((connection, format.is_some())),
    }
}

async fn listen(address: &Address, channels: &[String]) -> Result<PgListener, Failure> {
    // A pool hides why it cannot connect, so a plain connection goes first.
    let (plain, is_set_up) = connect(address).await?;
    within(CALL_TIMEOUT, plain.close()).await?;
    let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None);
    let pool = pool.connect_lazy_with(address.options().clone());
    tracing::debug!(queue = address.shown(), is_set_up, "connected");
    if !is_set_up {
        within(SETUP_TIMEOUT, set_up(&pool)).await?;
    }
    within(CALL_TIMEOUT, async {
        let mut listener = PgListener::connect_with(&pool).await?;
        listener.eager_reconnect(false);
        listener.execute(SESSION).await?;
        for channel in channels {
            listener.listen(channel).await?;
        }
        Ok(listener)
    })
    .await
}

async fn format_of(connection: &mut PgConnection) -> sqlx::Result<Option<i32>> {
    let exists = "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'folkways' AND tablename = 'format')";
    if !sqlx::query_scalar::<_, bool>(exists).fetch_one(&mut *connection).await? {
        return Ok(None);
    }
    sqlx::query_scalar("SELECT version FROM folkways.format").fetch_one(connection).await.map(Some)
}

/// Many may try at once. Both steps take a lock, and then look whether they are still needed.
async fn set_up(pool: &PgPool) -> sqlx::Result<()> {
    let has_pgmq = "SELECT to_regprocedure('pgmq.pop(text, integer)') IS NOT NULL";
    if !sqlx::query_scalar::<_, bool>(has_pgmq).fetch_one(pool).await? {
        let pgmq = PGMQueueExt::new_with_pool(pool.clone()).await;
        pgmq.install_sql_from_embedded().await.map_err(|error| match error {
            PgmqError::DatabaseError(error) => error,
            other => sqlx::Error::Configuration(other.into()),
        })?;
    }
    let mut transaction = pool.begin().await?;
    transaction.execute("SELECT pg_advisory_xact_lock(hashtext('folkways.format'))").await?;
    if format_of(&mut transaction).await?.is_none() {
        transaction.execute(include_str!("schema.sql")).await?;
        sqlx::query("INSERT INTO folkways.format VALUES ($1)").bind(FORMAT).execute(&mut *transaction).await?;
    }
    transaction.commit().await
}

pub(super) async fn within<T>(most: Duration, work: impl Future<Output = sqlx::Result<T>>) -> Result<T, Failure> {
    let silent = |_| Failure::Transient(format!("no answer in {} s", most.as_secs()));
    timeout(most, work).await.map_err(silent)?.map_err(Failure::from)
}

impl From<sqlx::Error> for Failure {
    fn from(error: sqlx::Error) -> Self {
        const TLS: &str = "Check sslmode, that sslrootcert is the authority which signed the server's certificate, \
                           and that the certificate names this host";
        let permanent = |cause: &dyn std::fmt::Display, hint: &str| Self::Permanent(format!("{cause}. {hint}"));
        match &error {
            sqlx::Error::Database(refusal) => match refusal.code().unwrap_or_default().as_bytes() {
                [b'2', b'8', ..] => permanent(&refusal.message(), "Check the user and the password, and pg_hba.conf"),
                b"3D000" => permanent(&refusal.message(), "Create it with `createdb`"),
                b"42501" => permanent(&refusal.message(), "Connect everywhere as the user who owns the database"),
                // The tables have been dropped, and the next connection makes them again.
                b"3F000" | b"42P01" => Self::Transient(refusal.message().into()),
                [b'0', b'A', ..] | [b'2', b'2' | b'3', ..] | [b'4', b'2', ..] | [b'P', ..] => permanent(
                    &refusal.message(),
                    "The queue needs PostgreSQL 13 or newer, and is best given an empty database",
                ),
                _ => Self::Transient(refusal.message().into()),
            },
            sqlx::Error::Io(cause) if cause.kind() == io::ErrorKind::InvalidData => permanent(cause, TLS),
            sqlx::Error::Tls(cause) => permanent(cause, TLS),
            sqlx::Error::Io(cause) => Self::Transient(cause.to_string()),
            sqlx::Error::PoolTimedOut | sqlx::Error::Protocol(_) => Self::Transient(error.to_string()),
            _ => Self::Permanent(error.to_string()),
        }
    }
}

impl Failure {
    pub(super) fn at(self, address: &Address) -> Error {
        let told = match self {
            Self::Transient(cause) => {
                format!("{cause}. Check {QUEUE}, and that PostgreSQL is running and can be reached")
            }
            Self::Permanent(told) => told,
        };
        Error::service(format!("cannot use the queue at {}: {told}", address.shown()))
    }
}
