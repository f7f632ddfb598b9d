//! The question before something that cannot be undone. One handler asks it and, once it is answered, acts.

use super::form::Form;
use super::frame::Frame;
use super::opened::{Fact, Opened, Stamp, ask_again};
use super::words::AboutWebhook;
use super::{Result, show};
use crate::console::failure::Failure;
use askama::Template;
use axum::extract::{FromRequest, Request};
use axum::http::Method;
use hookstep_store::Webhook;
use serde::Deserialize;

/// The button's press, or `None` for a request that only asks for the page.
pub(super) struct Answer(Option<Stamp>);

impl Answer {
    pub(super) fn is_given(&self) -> bool {
        self.0.is_some()
    }
}

impl<S: Sync> FromRequest<S> for Answer {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        #[derive(Deserialize)]
        struct NoFields {}
        if request.method() != Method::POST {
            return Ok(Self(None));
        }
        Form::from_request(request, state).await.map(|Form(NoFields {}, stamp)| Self(Some(stamp)))
    }
}

/// What it would be done to.
pub(super) struct Subject {
    /// As people know it.
    pub name: String,
    /// What tells it from another of that name.
    pub detail: Option<String>,
}

impl Subject {
    pub(super) fn of(webhook: &Webhook) -> Self {
        Self { name: webhook.name().into(), detail: Some(webhook.url.clone()).filter(|url| url != webhook.name()) }
    }
}

#[derive(Template)]
#[template(path = "confirm.html")]
pub(super) struct Confirm {
    frame: Frame,
    question: String,
    subject: Subject,
    button: &'static str,
    /// Where "Cancel" leads.
    back: String,
    opened: Opened,
    /// How many it affects.
    extent: String,
    consequence: &'static str,
    warning: Option<&'static str>,
}

impl Confirm {
    pub(super) fn new(
        frame: Frame,
        question: impl Into<String>,
        subject: Subject,
        button: &'static str,
        back: &str,
    ) -> Self {
        let opened = Opened::on([Fact::unseen("What it is about", (&subject.name, &subject.detail))]);
        let (question, back) = (question.into(), back.into());
        Self { frame, question, subject, button, back, opened, extent: String::new(), consequence: "", warning: None }
    }

    /// Has it asked again if this changes meanwhile, as it is if the subject does.
    pub(super) fn given(self, fact: Fact) -> Self {
        Self { opened: self.opened.and(fact), ..self }
    }

    /// `None` if it is confirmed as it stands.
    pub(super) fn unless(mut self, answer: &Answer) -> Option<Self> {
        let Answer(Some(stamp)) = answer else { return Some(self) };
        self.opened.compare(stamp);
        self.opened.has_changed().then_some(self)
    }

    pub(super) fn warning(self, warning: Option<&'static str>) -> Self {
        Self { warning, ..self }
    }

    pub(super) fn ask(self, extent: String, consequence: &'static str) -> Result {
        let page = Self { extent, consequence, ..self };
        if page.opened.has_changed() { ask_again(page) } else { show(page) }
    }
}
