//! The words of a notice. They are plain text, so nothing that a receiver answered can become markup.

use crate::brand;
use hookstep_core::destination::Destination;
use hookstep_store::{Mail, MailKind};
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
    let (happened, meaning) = words(mail.kind);
    let meaning = meaning.replace("Hookstep", brand::name());
    // The path and query are left out, since they often hold a token, and mail is passed around.
    let url: Destination = mail.url.parse()?;
    let (Mail { org, webhook, raised_at, .. }, origin) = (mail, url.origin());
    let last_answer = on_one_line(&url.conceal(&mail.last_answer));
    let facts = [
        ("Organisation", on_one_line(&org.name)),
        ("Webhook", format!("{origin} ({webhook})")),
        ("Description", on_one_line(mail.description.as_deref().unwrap_or_default())),
        ("Expired deliveries", if mail.count > 0 { mail.count.to_string() } else { String::new() }),
        (
            "Undelivered events",
            if mail.undelivered > 0 {
                format!("{}; its page offers to resend them", mail.undelivered)
            } else {
                String::new()
            },
        ),
        ("Time", format!("{:.19}Z", raised_at.to_string())),
        (
            if matches!(mail.kind, MailKind::Recovered | MailKind::StillPaused) { "Last answer" } else { "Last error" },
            last_answer,
        ),
    ];
    let facts = facts.iter().filter(|(_, fact)| !fact.is_empty()).map(|(label, fact)| format!("{label}: {fact}\n"));
    let link = format!("{public_url}/console/orgs/{}/webhooks/{webhook}", org.id.0);
    let body = format!("{meaning}\n\n{}\n{link}\n", String::from_iter(facts));
    let place = url.authority();
    let message = Message::builder().from(from).to(to.parse()?).subject(format!("Webhook {happened}: {place:.120}"));
    // Keeps out-of-office replies away.
    let automatic = HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".into());
    Ok(message.message_id(None).raw_header(automatic).header(ContentType::TEXT_PLAIN).body(body)?)
}

/// For the subject, and for the first paragraph.
fn words(news: MailKind) -> (&'static str, &'static str) {
    match news {
        MailKind::Failing => {
            ("failing", "Several attempts in a row have failed. Hookstep keeps trying, and new events wait their turn.")
        }
        MailKind::Paused => (
            "paused",
            "So many attempts in a row have failed that Hookstep has stopped sending. Events are still collected. \
             Mend the receiver, then resume the webhook, unless it is set to resume by itself.",
        ),
        MailKind::Disabled => (
            "disabled",
            "The receiver answered 410 Gone, so new events are no longer collected for it. \
             If that was a mistake, resume the webhook.",
        ),
        MailKind::Recovered => ("recovered", "The receiver is answering again."),
        MailKind::StillPaused => {
            ("still paused", "The receiver is answering again, but nothing more is sent until you resume the webhook.")
        }
        MailKind::PausedByDamage => (
            "paused",
            "Hookstep cannot read from its store what it was to send next. The receiver is not at fault, \
             and events are still collected.",
        ),
        MailKind::PausedByHand => (
            "paused",
            "An admin has paused the failing webhook, so Hookstep has stopped trying. Events are still collected.",
        ),
        MailKind::Resumed => ("resumed", "The webhook has been resumed, so Hookstep is sending to it again."),
        MailKind::DeliveriesExpired => (
            "deliveries expired",
            "Deliveries waited too long, and Hookstep has given up on them. The receiver will not get their events.",
        ),
    }
}

/// So that others' text cannot pass for a line of Hookstep's.
fn on_one_line(text: &str) -> String {
    Vec::from_iter(text.replace(char::is_control, " ").split_whitespace()).join(" ")
}
