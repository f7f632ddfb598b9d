//! Authorise: a message goes with its webhook's client certificate and OAuth 2 token, if it has them.

use crate::egress::failure::Failure;
use crate::egress::oauth2::Tokens;
use crate::egress::sign::Signed;
use crate::egress::transport::{Access, Deadline, Response, Transport};
use hookstep_core::id::{WebhookId, WebhookKey};
use hookstep_core::options::{ClientTls, Credentials, OAuth2};
use hookstep_store::{ErrorCode, Target};
use parking_lot::Mutex;
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio::time::Instant;
use tokio_rustls::TlsConnector;

const LONGEST_UNUSED: Duration = Duration::from_hours(1);
const UNAUTHORIZED: u16 = 401;

/// What is made of one webhook's credentials, for as long as they stand.
struct Session {
    made_of: (Option<Box<OAuth2>>, Option<Box<ClientTls>>),
    tls: Option<TlsConnector>,
    tokens: Tokens,
}

/// Each with its last use.
#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<WebhookId, (Arc<Session>, Instant)>>);

impl Sessions {
    /// A token that the receiver refuses is replaced once, within the same deadline.
    pub(super) async fn send(
        &self,
        transport: &Transport,
        message: &Signed,
        (target, line): (&Arc<Target>, Option<WebhookKey>),
        deadline: Deadline,
    ) -> Result<Response, Failure> {
        let session = self.of(target, transport)?;
        let access = Access { tls: session.tls.as_ref(), authorization: None };
        let Some(oauth2) = &target.credentials.oauth2 else {
            return transport.send(message, target, access, line, deadline).await;
        };
        let mut refused = None;
        loop {
            let token = session.tokens.get(oauth2, refused.as_ref(), (transport, target, access), deadline).await?;
            let response = transport
                .send(message, target, Access { authorization: Some(&token.header), ..access }, line, deadline)
                .await?;
            if response.status != UNAUTHORIZED || refused.is_some() {
                let note = response.note.map(|note| token.conceal(&note));
                return Ok(Response { text: token.conceal(&response.text), note, ..response });
            }
            refused = Some(token);
        }
    }

    fn of(&self, target: &Target, transport: &Transport) -> Result<Arc<Session>, Failure> {
        let Credentials { oauth2, tls, .. } = &target.credentials;
        let is_current = |session: &Session| (&session.made_of.0, &session.made_of.1) == (oauth2, tls);
        let mut all = self.0.lock();
        let session = match all.get(&target.id) {
            Some((session, _)) if is_current(session) => session.clone(),
            _ => {
                let connector = tls.as_deref().map(|tls| transport.connector_for(tls)).transpose();
                let connector = connector.map_err(|cause| Failure::Receiver(ErrorCode::Tls, cause.0))?;
                Arc::new(Session { made_of: (oauth2.clone(), tls.clone()), tls: connector, tokens: Tokens::default() })
            }
        };
        all.insert(target.id, (session.clone(), Instant::now()));
        Ok(session)
    }

    pub(super) fn sweep(&self, now: Instant) {
        self.0.lock().retain(|_, (_, used_at)| now < *used_at + LONGEST_UNUSED);
    }
}
