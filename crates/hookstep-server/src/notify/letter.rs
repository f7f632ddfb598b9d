//! The words of a notice. They are plain text, so nothing that a receiver answered can become markup.

use hookstep_core::{destination::Destination, line::Notice};
use hookstep_store::Mail;
use lettre::Message;
use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use std::error::Error;

pub(super) fn write(
    mail: &Mail,
    from: Mailbox,
    to: &str,
    public_url: &str,
) -> Result<Message, Box<dyn Error + Send + Sync>> {
    let (happened, meaning) = match mail.notice {
        Notice::Failing | Notice::DeliveryExhausted => (
            "failing",
            "Several attempts in a row have failed. Hookstep keeps trying, and later events wait in order behind this one.",
        ),
        Notice::Paused => (
            "paused",
            "So many attempts in a row have failed that Hookstep has stopped trying. Events are still collected. \
             Mend the receiver, then resume the webhook.",
        ),
        Notice::Disabled => (
            "disabled",
            "The receiver answered 410 Gone, so new events are no longer collected for it. \
             If that was a mistake, resume the webhook.",
        ),
        Notice::Recovered => ("recovered", "The receiver is answering again."),
    };
    // The query is left out, since it often holds a token, and mail is passed around.
    let url: Destination = mail.url.parse()?;
    let place = format!("{}{}", url.authority(), url.target().split('?').next().unwrap_or_default());
    let Mail { org, webhook, raised_at, last_answer, .. } = mail;
    let label = if mail.notice == Notice::Recovered { "Last answer" } else { "Last error" };
    let body = format!(
        "{meaning}\n\nOrganisation: {}\nWebhook: {place} ({webhook})\nTime: {:.19}Z\n{label}: {}\n\n\
         {public_url}/console/orgs/{}/webhooks/{webhook}\n",
        on_one_line(&org.name),
        raised_at.to_string(),
        on_one_line(last_answer),
        org.id.0,
    );
    let message = Message::builder().from(from).to(to.parse()?).subject(format!("Webhook {happened}: {place:.120}"));
    // Keeps out-of-office replies away.
    let automatic = HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".into());
    Ok(message.message_id(None).raw_header(automatic).header(ContentType::TEXT_PLAIN).body(body)?)
}

/// So that others' text cannot pass for a line of Hookstep's.
fn on_one_line(text: &str) -> String {
    Vec::from_iter(text.replace(char::is_control, " ").split_whitespace()).join(" ")
}
