//! All that a request to a webhook is made from, with its secrets and credentials opened.

use crate::engine::cipher::Cipher;
use crate::engine::sql::{Row, SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::damage::isolate;
use crate::tx::store::Store;
use crate::tx::{Tx, to_json};
use crate::webhooks::secrets::Secrets;
use hookstep_core::destination::Destination;
use hookstep_core::id::{OrgId, OrgKey, Slug, WebhookId, WebhookKey};
use hookstep_core::options::{Credentials, CredentialsPatch, Options};
use ipnet::IpNet;

pub struct Target {
    pub org: OrgKey,
    pub id: WebhookId,
    pub org_id: OrgId,
    pub org_slug: Option<Slug>,
    pub url: Destination,
    pub options: Options,
    pub secrets: Secrets,
    pub credentials: Credentials,
    /// Ranges that are open to its organisation alone.
    pub allowed_networks: Vec<IpNet>,
}

impl Target {
    /// Of `webhooks w` and `orgs o`.
    pub(crate) const COLUMNS: &str =
        "w.org, w.id, o.id, o.slug, w.url, w.options, w.secrets, w.headers, o.allowed_networks";

    pub(crate) fn read(row: &mut Row<'_>, cipher: &Cipher) -> Result<Self> {
        Ok(Self {
            org: row.get()?,
            id: row.parse()?,
            org_id: row.get()?,
            org_slug: row.parse_optional()?,
            url: row.parse()?,
            options: row.json()?,
            secrets: Secrets::open(&row.get::<Vec<u8>>()?, cipher)?,
            credentials: open_credentials(&row.get::<Vec<u8>>()?, cipher)?,
            allowed_networks: row.json()?,
        })
    }
}

impl AsRef<Options> for Target {
    fn as_ref(&self) -> &Options {
        &self.options
    }
}

impl Store {
    pub async fn target(&self, org: OrgKey, id: WebhookId) -> Result<Target> {
        self.read_for(org, move |tx| tx.webhook_key(org, id).and_then(|key| tx.target(key))).await
    }
}

impl Tx<'_> {
    pub(crate) fn target(&mut self, webhook: WebhookKey) -> Result<Target> {
        let select =
            format!("SELECT {} FROM webhooks w JOIN orgs o ON o.key = w.org WHERE w.key = ?1", Target::COLUMNS);
        let cipher = self.cipher;
        let target = self.sql.one(&select, &params![webhook], |row| Target::read(row, cipher));
        let target = target.map_err(|error| error.in_row(format_args!("row {} of `webhooks`", webhook.0)))?;
        target.ok_or(Error::NotFound("webhook"))
    }

    pub(crate) fn options(&mut self, webhook: WebhookKey) -> Result<Options> {
        let options =
            self.sql.one("SELECT options FROM webhooks WHERE key = ?1", &params![webhook], |row| row.json())?;
        options.ok_or(Error::NotFound("webhook"))
    }

    /// They are sealed in the column `headers`, which is empty if there are none. Any that are damaged are replaced.
    pub(super) fn change_credentials(&mut self, webhook: WebhookKey, patch: CredentialsPatch) -> Result<()> {
        let sealed = self.sql.one("SELECT headers FROM webhooks WHERE key = ?1", &params![webhook], |row| row.get())?;
        let old = isolate(open_credentials(&sealed.unwrap_or_else(Vec::new), self.cipher))?;
        let credentials = patch.apply(old.unwrap_or_default());
        let sealed = match to_json(&credentials)?.as_str() {
            "{}" => Vec::new(),
            json => self.cipher.seal(json.as_bytes())?,
        };
        let update = "UPDATE webhooks SET credentials_summary = ?2, headers = ?3 WHERE key = ?1";
        self.sql.execute(update, &params![webhook, &to_json(&credentials.summary())?, &sealed[..]]).map(drop)
    }
}

fn open_credentials(sealed: &[u8], cipher: &Cipher) -> Result<Credentials> {
    if sealed.is_empty() {
        return Ok(Credentials::default());
    }
    serde_json::from_slice(&cipher.open(sealed)?).map_err(|_| Error::damaged("header"))
}
