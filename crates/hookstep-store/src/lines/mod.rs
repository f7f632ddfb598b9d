//! Each webhook's line: its state, the deliveries in it, and their attempts.

pub(crate) mod attempts;
pub(crate) mod census;
pub(crate) mod deliveries;
pub(crate) mod parked;
pub(crate) mod pending;
pub(crate) mod redeliveries;
pub(crate) mod sequences;
pub(crate) mod tallies;
pub(crate) mod undelivered;

use crate::engine::sql::{Row, SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::change::Change;
use crate::tx::damage::{isolate, pass_over};
use crate::tx::store::Store;
use crate::tx::{Tx, to_json};
use hookstep_core::id::{OrgKey, WebhookId, WebhookKey};
use hookstep_core::line::parking::{self, Touched};
use hookstep_core::line::{Extras, Line, LineState, Wait};
use hookstep_core::outgoing::Outgoing;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

pub(crate) const COLUMNS: &str = "l.webhook, l.org, l.version, l.status, l.failures, l.failing, l.next_sequence, \
    l.head, l.pending, l.parked, l.retry_set_at, l.retry_at, l.exhausted_from, \
    l.redeliveries, l.revision, l.url_revision, l.extras";

static SELECT: LazyLock<String> = LazyLock::new(|| format!("SELECT {COLUMNS} FROM lines l WHERE l.webhook = ?1"));

/// Reads the [`COLUMNS`].
pub(crate) fn read_line(row: &mut Row<'_>) -> Result<LineState> {
    let webhook: WebhookKey = row.get()?;
    read_rest(webhook, row).map_err(|error| error.in_row(format_args!("row {} of `lines`", webhook.0)))
}

fn read_rest(webhook: WebhookKey, row: &mut Row<'_>) -> Result<LineState> {
    Ok(LineState {
        webhook,
        org: row.get()?,
        version: row.get()?,
        line: Line {
            status: row.get()?,
            failures: row.get()?,
            failing: row.get()?,
            next_position: row.get()?,
            head: row.get()?,
            queued: row.get()?,
            parked: row.get()?,
            retry: row.get_optional()?.zip(row.get_optional()?).map(|(since, until)| Wait { since, until }),
            exhausted_from: row.get_optional()?,
            redeliveries: row.get()?,
            revision: row.get()?,
            url_revision: row.get()?,
            extras: row.json::<Option<Extras>>()?.unwrap_or_default(),
        },
    })
}

pub(crate) struct OpenLine {
    loaded: LineState,
    pub line: Line,
    pub joined: Vec<Outgoing>,
}

/// The lines that a transaction works on.
#[derive(Default)]
pub(crate) struct Lines(BTreeMap<WebhookKey, OpenLine>);

impl Lines {
    /// Loads those that are not loaded yet, leaving out any that was deleted or is damaged.
    pub(crate) fn load(&mut self, tx: &mut Tx<'_>, webhooks: impl IntoIterator<Item = WebhookKey>) -> Result<()> {
        let missing: BTreeSet<_> = webhooks.into_iter().filter(|webhook| !self.0.contains_key(webhook)).collect();
        for loaded in tx.lines(missing)? {
            self.0.insert(loaded.webhook, OpenLine { loaded, line: loaded.line, joined: Vec::new() });
        }
        Ok(())
    }

    pub(crate) fn get(&self, webhook: WebhookKey) -> Option<&Line> {
        self.0.get(&webhook).map(|open| &open.line)
    }

    pub(crate) fn get_mut(&mut self, webhook: WebhookKey) -> Option<&mut OpenLine> {
        self.0.get_mut(&webhook)
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Line> {
        self.0.values_mut().map(|open| &mut open.line)
    }

    /// Call after the deliveries are saved. See [`parking::settle`].
    pub(crate) fn settle(&mut self, tx: &mut Tx<'_>, touched: &[Touched]) -> Result<()> {
        if touched.is_empty() {
            return Ok(());
        }
        parking::settle(tx, &mut self.0.iter_mut().map(|(&webhook, open)| (webhook, &mut open.line)).collect(), touched)
    }

    /// Call after the lines' deliveries are saved.
    pub(crate) fn save(self, tx: &mut Tx<'_>) -> Result<()> {
        let mut changed = Vec::with_capacity(self.0.len());
        for OpenLine { loaded, mut line, joined } in self.0.into_values().filter(|open| open.line != open.loaded.line) {
            if line.head >= line.next_position && line.queued > 0 {
                let (webhook, lost) = (loaded.webhook.0, std::mem::take(&mut line.queued));
                tracing::error!(webhook, lost, "pending rows are missing from `deliveries`; replay to the webhook");
            } else if line.head != loaded.line.head && line.has_gaps() {
                // A head that cannot be found stays where it is, and the line stops there as damaged.
                let first = isolate(tx.pending(loaded.webhook, line.head, 1))?.ok().and_then(|mut first| first.pop());
                line.head = first.map_or(line.head, |first| first.progress.position);
            }
            changed.push((LineState { line, version: loaded.version + 1, ..loaded }, joined));
        }
        let extras = changed.iter().map(|(state, _)| Some(&state.line.extras).filter(|&it| *it != Extras::default()));
        let extras = extras.map(|extras| extras.map(to_json).transpose()).collect::<Result<Vec<_>>>()?;
        tx.sql.update_each(
            "lines",
            "version = ?2, status = ?3, failures = ?4, failing = ?5, next_sequence = ?6, head = ?7,
             pending = ?8, retry_at = ?9, redeliveries = ?10, revision = ?11, url_revision = ?12,
             parked = ?13, retry_set_at = ?14, exhausted_from = ?15, extras = ?16",
            "webhook = ?1",
            changed.iter().zip(&extras).map(|((LineState { webhook, version, line, .. }, _), extras)| {
                params![
                    *webhook,
                    *version,
                    line.status,
                    line.failures,
                    line.failing,
                    line.next_position,
                    line.head,
                    line.queued,
                    line.retry.map(|wait| wait.until),
                    line.redeliveries,
                    line.revision,
                    line.url_revision,
                    line.parked,
                    line.retry.map(|wait| wait.since),
                    line.exhausted_from,
                    extras.as_deref(),
                ]
            }),
        )?;
        tx.changes.extend(changed.into_iter().map(|(state, joined)| Change::Line(state, joined)));
        Ok(())
    }
}

impl Tx<'_> {
    /// The only way from a caller's id to a webhook, so no operation can reach another organisation's.
    pub(crate) fn webhook_key(&mut self, org: OrgKey, id: WebhookId) -> Result<WebhookKey> {
        let select = "SELECT key FROM webhooks WHERE org = ?1 AND id = ?2";
        self.sql.one(select, &params![org, &id.to_string()], |row| row.get())?.ok_or(Error::NotFound("webhook"))
    }

    pub(crate) fn line_of(&mut self, org: OrgKey, webhook: WebhookId) -> Result<LineState> {
        let key = self.webhook_key(org, webhook)?;
        self.line(key)?.ok_or(Error::NotFound("webhook"))
    }

    pub(crate) fn line(&mut self, webhook: WebhookKey) -> Result<Option<LineState>> {
        Ok(self.sql.query_each(&SELECT, [params![webhook]], read_line)?.pop())
    }

    /// Leaves out any that is damaged, since the others may be other organisations'.
    pub(crate) fn lines(&mut self, webhooks: impl IntoIterator<Item = WebhookKey>) -> Result<Vec<LineState>> {
        let keys = webhooks.into_iter().map(|webhook| params![webhook]);
        self.sql.query_each(&SELECT, keys, |row| isolate(read_line(row))).map(pass_over)
    }

    pub(crate) fn change_line<T>(
        &mut self,
        webhook: WebhookKey,
        change: impl FnOnce(&mut Self, &mut Line) -> Result<T>,
    ) -> Result<T> {
        let mut lines = Lines::default();
        lines.load(self, [webhook])?;
        let value = change(self, &mut lines.get_mut(webhook).ok_or(Error::NotFound("webhook"))?.line)?;
        lines.save(self)?;
        Ok(value)
    }
}

impl Store {
    /// Every line that has something to do, now or later.
    pub async fn busy_lines(&self) -> Result<Vec<LineState>> {
        let select = format!(
            "SELECT {COLUMNS} FROM lines l WHERE (pending + parked > 0 AND status = 0) OR redeliveries > 0
             OR (extras IS NOT NULL AND (failures > 0 OR status != 0))"
        );
        let lines = self.read(move |tx| tx.sql.all(&select, &[], |row| isolate(read_line(row))).map(pass_over)).await?;
        Ok(lines.into_iter().filter(|state| state.line.is_busy()).collect())
    }
}
