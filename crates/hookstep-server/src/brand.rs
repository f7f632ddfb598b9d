//! The name and look that pages and mail go by.
//!
//! It is the process's own, since a page that says why a request failed has no state at hand.

use hookstep_core::Invalid;
use std::{fmt, path::Path, str::FromStr, sync::OnceLock};

static BRAND: OnceLock<Brand> = OnceLock::new();

#[derive(Default)]
pub struct Brand {
    pub name: Option<String>,
    pub logo: Option<Logo>,
    pub color: Option<Color>,
}

#[derive(Clone)]
pub struct Logo {
    pub(crate) media_type: &'static str,
    pub(crate) bytes: Vec<u8>,
}

/// As CSS has it in hex.
#[derive(Clone)]
pub struct Color(String);

pub(crate) fn adopt(brand: Brand) {
    BRAND.get_or_init(|| brand);
}

pub(crate) fn get() -> &'static Brand {
    BRAND.get_or_init(Brand::default)
}

pub(crate) fn name() -> &'static str {
    get().name.as_deref().unwrap_or("Hookstep")
}

impl Logo {
    const MAX_BYTES: u64 = 1 << 20;

    pub fn read(path: &Path) -> Result<Self, Invalid> {
        let media_type = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => "image/svg+xml",
            Some("png") => "image/png",
            Some("jpg" | "jpeg") => "image/jpeg",
            Some("webp") => "image/webp",
            _ => return Err(Invalid::new("must be a file that ends in .svg, .png, .jpg or .webp")),
        };
        let unreadable = |error: std::io::Error| Invalid(format!("cannot be read: {error}"));
        if path.metadata().map_err(unreadable)?.len() > Self::MAX_BYTES {
            return Err(Invalid::new("is over the limit of 1 MiB"));
        }
        Ok(Self { media_type, bytes: std::fs::read(path).map_err(unreadable)? })
    }
}

impl FromStr for Color {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let digits = text.strip_prefix('#').unwrap_or(text);
        let is_hex = matches!(digits.len(), 3 | 6) && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hex.then(|| Self(digits.into())).ok_or_else(|| Invalid::new("must be a colour in hex, such as '#0a7d55'"))
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}
