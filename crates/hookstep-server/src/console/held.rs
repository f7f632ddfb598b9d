//! A form that could not be carried out, shown with all that was typed and ready to be sent again.

use super::failure::Refusal;
use super::form::{Faults, filled};
use super::{Result, once, public, words::sentence};
use crate::ops::{App, Error};
use askama::Template;
use axum::http::{StatusCode, Uri, header::CONTENT_LENGTH};
use axum::response::{Html, IntoResponse, Response};

/// The field in which this page asks for a key.
const KEY: &str = "sign_in_key";
/// Fields that nobody typed.
const UNSEEN: [&str; 3] = ["opened", "intent", "attempts"];

pub(super) struct Held {
    pub address: String,
    pub nonce: String,
    fields: Vec<(String, String)>,
}

#[derive(Template)]
#[template(path = "held.html")]
struct Page {
    form: Held,
    refusal: Refusal,
    is_signed_out: bool,
    faults: Faults,
}

impl Held {
    /// `None` for a form without a nonce, such as the one that signs in.
    pub(super) fn of(uri: &Uri, mut fields: Vec<(String, String)>) -> Option<Self> {
        let nonce = take(&mut fields, "nonce")?;
        Some(Self { address: public(uri.path_and_query()?), nonce, fields })
    }

    pub(super) fn take_key(&mut self) -> Option<String> {
        take(&mut self.fields, KEY).filter(|key| filled(key).is_some())
    }

    pub(super) fn content(&self) -> String {
        serde_html_form::to_string(&self.fields).unwrap_or_default()
    }

    /// Each value that is not empty, under its field's name in words.
    fn typed(&self) -> Vec<(String, &str)> {
        let typed =
            self.fields.iter().filter(|(name, value)| !UNSEEN.contains(&name.as_str()) && filled(value).is_some());
        typed.map(|(name, value)| (sentence(name.replace('_', " ")).replace('.', ""), value.as_str())).collect()
    }

    /// `wrong_key` is why the key that was just given is of no use.
    pub(super) fn signed_out(self, app: &App, wrong_key: Option<Error>) -> Result {
        let (status, mut faults) = (StatusCode::FORBIDDEN, Faults::default());
        wrong_key.into_iter().for_each(|error| faults.add(KEY, error));
        let refusal =
            Refusal { status, title: "Your sign-in has ended", cause: "So this request was not carried out.".into() };
        Ok((status, Page { form: self, refusal, is_signed_out: true, faults }.within_budget(app)?).into_response())
    }

    /// Passes on any answer but a page that would only say why the form failed.
    pub(super) fn beside(self, app: &App, mut answer: Response) -> Result {
        let Some(refusal) = answer.extensions_mut().remove() else { return Ok(answer) };
        // Sending it again is a new decision.
        let form = Self { nonce: once::nonce().to_string(), ..self };
        let page = Page { form, refusal, is_signed_out: false, faults: Faults::default() }.within_budget(app)?;
        answer.headers_mut().remove(CONTENT_LENGTH);
        Ok((answer.into_parts().0, page).into_response())
    }
}

impl Page {
    /// Anyone can have it rendered, at many times the size of a form.
    fn within_budget(self, app: &App) -> Result<impl IntoResponse + use<>> {
        Ok(Html(app.forms.hold(self.render()?.into()).map_err(|_| Error::Busy("large forms"))?))
    }
}

fn take(fields: &mut Vec<(String, String)>, name: &str) -> Option<String> {
    fields.extract_if(.., |(field, _)| field == name).last().map(|(_, value)| value)
}
