//! The `pg` backend: a row for each workspace, locked with PostgreSQL's advisory locks.

mod connection;
mod tls;

use std::sync::Arc;
use std::time::{Duration, Instant};

use postgres::Client;

use self::connection::Parameters;
use crate::lock::{LockError, LockInfo};
use crate::settings::Settings;
use crate::store::{Failure, Service, Store, explain};

/// What Terraform locks while a workspace has no row.
const TERRAFORM_CREATION_KEY: i64 = -1;

/// Every run in the database holds the creation keys for a moment, which is no reason for another to fail.
const CREATION_PATIENCE: Duration = Duration::from_secs(1);

/// Keeps racing first runs from colliding as they create the table.
const SETUP_KEY: i64 = -2;

#[derive(Clone)]
pub struct Pg(Arc<Layout>);

struct Layout {
    parameters: Parameters,
    schema: String,
    table: String,
    index: String,
    creates_schema: bool,
    creates_table: bool,
    creates_index: bool,
}

impl Pg {
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let variable = |name: &str| format!("PG_{}", name.to_uppercase());
        let text =
            |name, default: &str| settings.text_or_env(name, &[&variable(name)]).unwrap_or_else(|| default.into());
        let unless = |name| !settings.flag_or_env(name, &[&variable(name)]);
        Ok(Self(Arc::new(Layout {
            parameters: Parameters::parse(&text("conn_str", ""))?.with_environment(),
            schema: text("schema_name", "terraform_remote_state"),
            table: text("table_name", "states"),
            index: text("index_name", "states_by_name"),
            creates_schema: unless("skip_schema_creation"),
            creates_table: unless("skip_table_creation"),
            creates_index: unless("skip_index_creation"),
        })))
    }
}

impl Layout {
    fn qualified_table(&self) -> String {
        format!("{}.{}", quoted(&self.schema), quoted(&self.table))
    }

    /// Connects, and creates whatever is missing. Asking first lets a role without the right to create use it.
    fn connect(&self) -> Result<Client, Failure> {
        let mut client = self.parameters.connect()?;
        let (schema, table, index) = (quoted(&self.schema), self.qualified_table(), quoted(&self.index));
        let missing = "SELECT to_regnamespace($1) IS NULL, to_regclass($2) IS NULL, to_regclass($3) IS NULL";
        let missing = client.query_one(missing, &[&schema, &table, &format!("{schema}.{index}")]).map_err(failure)?;
        let statements = [
            (self.creates_schema, format!("CREATE SCHEMA IF NOT EXISTS {schema};")),
            (
                self.creates_table,
                format!(
                    "CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint;
                     CREATE TABLE IF NOT EXISTS {table} (
                         id bigint NOT NULL DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY,
                         name text UNIQUE,
                         data text);"
                ),
            ),
            (self.creates_index, format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {table} (name);")),
        ];
        let needed =
            statements.into_iter().enumerate().filter(|(column, (allowed, _))| *allowed && missing.get(*column));
        let setup: String = needed.map(|(_, (_, statement))| statement).collect();
        if !setup.is_empty() {
            client.batch_execute(&format!("SELECT pg_advisory_xact_lock({SETUP_KEY}); {setup}")).map_err(failure)?;
        }
        Ok(client)
    }

    /// The peers use different keys while a workspace has no row, so excluding both takes both.
    fn creation_keys(&self) -> [i64; 2] {
        let name = self.schema.bytes().chain([0]).chain(self.table.bytes());
        let fnv1 = name.fold(0x811c_9dc5_u32, |hash, byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte));
        [TERRAFORM_CREATION_KEY, -i64::from(fnv1)]
    }
}

impl Service for Pg {
    fn workspaces(&self) -> Result<Vec<String>, Failure> {
        let rows = self.0.connect()?.query(&format!("SELECT name FROM {}", self.0.qualified_table()), &[]);
        Ok(rows.map_err(failure)?.iter().filter_map(|row| row.try_get(0).ok()).collect())
    }

    fn store(&self, workspace: &str) -> Result<Box<dyn Store>, Failure> {
        Ok(Box::new(Row { layout: self.0.clone(), name: workspace.into(), client: None, held: Vec::new() }))
    }

    fn delete_workspace(&self, workspace: &str) -> Result<(), Failure> {
        let delete = format!("DELETE FROM {} WHERE name = $1", self.0.qualified_table());
        self.0.connect()?.execute(&delete, &[&workspace]).map(drop).map_err(failure)
    }
}

struct Row {
    layout: Arc<Layout>,
    name: String,
    /// The locks end with this connection, so it is never replaced: a write must not outlive them.
    client: Option<Client>,
    held: Vec<i64>,
}

impl Row {
    fn client(&mut self) -> Result<&mut Client, Failure> {
        let client = self.client.take().map_or_else(|| self.layout.connect(), Ok)?;
        Ok(self.client.insert(client))
    }

    fn select<T: postgres::types::FromSqlOwned>(&mut self, column: &str) -> Result<Option<T>, Failure> {
        let (select, name) =
            (format!("SELECT {column} FROM {} WHERE name = $1", self.layout.qualified_table()), self.name.clone());
        let row = self.client()?.query_opt(&select, &[&name]).map_err(failure)?;
        row.map_or(Ok(None), |row| row.try_get(0).map_err(failure))
    }

    fn try_take(&mut self, key: i64) -> Result<bool, Failure> {
        let row = self.client()?.query_one("SELECT pg_try_advisory_lock($1)", &[&key]).map_err(failure)?;
        let taken: bool = row.try_get(0).map_err(failure)?;
        self.held.extend(taken.then_some(key));
        Ok(taken)
    }

    fn take(&mut self, key: i64, patience: Duration) -> Result<(), LockError> {
        let started = Instant::now();
        while !self.try_take(key)? {
            if started.elapsed() >= patience {
                let holder = self.holder(key);
                self.release(|_| true)?;
                return Err(LockError::held_by_process(holder));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    /// Trades the creation keys, which stop every other state in the database, for the key of a row that now exists.
    fn narrow_lock(&mut self) -> Result<(), Failure> {
        if self.held.contains(&TERRAFORM_CREATION_KEY)
            && let Some(id) = self.select::<i64>("id::bigint")?
            && self.try_take(id)?
        {
            self.release(|key| key != id)?;
        }
        Ok(())
    }

    /// No record is stored with a lock, but the server knows the connection that has it.
    fn holder(&mut self, key: i64) -> Option<LockInfo> {
        let query =
            "SELECT pid::text, concat(usename, '@', coalesce(host(client_addr), 'the server')), application_name,
                            to_char(backend_start AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"')
                     FROM pg_locks JOIN pg_stat_activity USING (pid)
                     WHERE locktype = 'advisory' AND granted AND datname = current_database()
                       AND classid::bigint = $1 AND objid::bigint = $2 AND objsubid = 1";
        let row =
            self.client().ok()?.query_opt(query, &[&((key >> 32) & 0xffff_ffff), &(key & 0xffff_ffff)]).ok()??;
        let text = |column: usize| row.try_get::<_, String>(column).unwrap_or_default();
        let info = format!("PostgreSQL session {} {}", text(0), text(2));
        Some(LockInfo { who: text(1), created: text(3), info, ..LockInfo::default() })
    }

    fn release(&mut self, which: impl Fn(i64) -> bool) -> Result<(), Failure> {
        for key in self.held.extract_if(.., |key| which(*key)).collect::<Vec<_>>() {
            self.client()?.execute("SELECT pg_advisory_unlock($1)", &[&key]).map_err(failure)?;
        }
        Ok(())
    }
}

impl Store for Row {
    fn location(&self) -> String {
        let Layout { parameters, schema, table, .. } = &*self.layout;
        format!("{} ({schema}.{table}, row {:?})", parameters.describe(), self.name)
    }

    fn read(&mut self) -> Result<Vec<u8>, Failure> {
        Ok(self.select::<String>("data")?.unwrap_or_default().into_bytes())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let (table, name) = (self.layout.qualified_table(), self.name.clone());
        let upsert =
            format!("INSERT INTO {table} (name, data) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET data = $2");
        let text = str::from_utf8(bytes).map_err(|error| error.to_string())?;
        self.client()?.execute(&upsert, &[&name, &text]).map_err(failure)?;
        // The state is stored, and if this fails, the wider lock still holds.
        let _ = self.narrow_lock();
        Ok(())
    }

    fn lock(&mut self, _: &LockInfo) -> Result<(), LockError> {
        // The row is sought only under the creation keys, or it could appear between the look and the lock.
        self.layout.creation_keys().into_iter().try_for_each(|key| self.take(key, CREATION_PATIENCE))?;
        if let Some(id) = self.select::<i64>("id::bigint")? {
            self.take(id, Duration::ZERO)?;
            self.release(|key| key != id)?;
        }
        Ok(())
    }

    fn unlock(&mut self, _: &LockInfo) -> Result<(), Failure> {
        // If the connection is broken, the locks are gone with it.
        let _ = self.release(|_| true);
        Ok(())
    }

    fn force_unlock(&mut self, _: &str) -> Result<(), Failure> {
        Err("a PostgreSQL lock ends with its holder's connection; \"pg_terminate_backend\" ends one that is stuck"
            .into())
    }
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

/// A server's detail can quote the row, so only its message is kept.
fn failure(error: postgres::Error) -> Failure {
    error.as_db_error().map_or_else(|| explain(&error), |error| format!("PostgreSQL answered: {}", error.message()))
}
