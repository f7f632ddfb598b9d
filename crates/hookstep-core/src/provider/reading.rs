//! What a verified request says of itself. Whatever is missing or unusable is left out, and refuses nothing.

use super::{Place, Provider, Recipe};
use crate::event::Object;
use crate::extras::SourceHeaders;
use crate::json::find;
use crate::options::is_reserved;
use crate::text::Name;
use http::HeaderMap;
use std::borrow::Cow;
use url::form_urlencoded;

const MAX_HEADER_BYTES: usize = 256;

#[derive(Debug, thiserror::Error)]
#[error("the body is not UTF-8 text")]
pub struct Unreadable;

pub struct Reading<'a> {
    /// The request's own, but for GitHub's form encoding.
    pub body: Cow<'a, str>,
    pub id: Option<String>,
    pub r#type: Option<String>,
    pub object: Option<Object>,
    pub headers: SourceHeaders,
    /// What Slack wants back when it tries the URL. Such a request is no event.
    pub challenge: Option<String>,
}

impl Recipe {
    /// `signed_id` is what [`Recipe::verify`] returned.
    pub fn read<'a>(
        &self,
        signed_id: Option<String>,
        headers: &HeaderMap,
        body: &'a [u8],
    ) -> Result<Reading<'a>, Unreadable> {
        let body = match form_urlencoded::parse(body) {
            mut form if self.provider == Provider::Github && body.starts_with(b"payload=") => {
                form.next().ok_or(Unreadable)?.1
            }
            _ => str::from_utf8(body).or(Err(Unreadable))?.into(),
        };
        let (row, request) = (self.provider.row(), Request { headers, json: body.trim_start_matches('\u{feff}') });
        let id = request.first(self.id_from.iter().chain(row.id)).or(signed_id);
        let r#type = request.first(self.type_from.iter().chain(row.r#type));
        let action = request.first(row.action).map(|action| format!(".{action}")).unwrap_or_default();
        let object = row
            .object
            .iter()
            .find_map(|(r#type, id)| Some(Object { r#type: request.name(r#type)?, id: request.name(id)? }));
        let is_trial =
            self.provider == Provider::Slack && request.text("/type").is_some_and(|it| it == "url_verification");
        let challenge = is_trial.then(|| request.text("/challenge").unwrap_or_default());

        let own = self.id_from.iter().chain(&self.type_from).filter_map(|place| match place {
            Place::Header(name) if !is_reserved(name) => Some(&**name),
            _ => None,
        });
        let kept = row.headers.iter().copied().chain(own).filter_map(|name| {
            Some((name.to_owned(), request.header(name).filter(|value| value.len() <= MAX_HEADER_BYTES)?))
        });
        let headers = kept.collect();
        Ok(Reading { id, r#type: r#type.map(|r#type| r#type + &action), object, headers, challenge, body })
    }
}

struct Request<'a> {
    headers: &'a HeaderMap,
    json: &'a str,
}

impl Request<'_> {
    fn first<'p>(&self, places: impl IntoIterator<Item = &'p Place>) -> Option<String> {
        places.into_iter().find_map(|place| match place {
            Place::Header(name) => self.header(name),
            Place::Pointer(pointer) => self.text(pointer),
        })
    }

    fn header(&self, name: &str) -> Option<String> {
        Some(self.headers.get(name)?.to_str().ok()?.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// A string's text, or a number's digits.
    fn text(&self, pointer: &str) -> Option<String> {
        let json = find(self.json, pointer)?;
        let is_number = json.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        if is_number {
            Some(json.to_owned())
        } else {
            serde_json::from_str(json).ok().filter(|text: &String| !text.is_empty())
        }
    }

    fn name(&self, pointer: &str) -> Option<String> {
        Name::try_from(self.text(pointer)?).ok().map(String::from)
    }
}
