//! The stylesheet, the scripts and the icon, embedded in the binary.

use super::Routes;
use crate::brand::{self, Brand};
use axum::body::Bytes;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

const STYLES: &str = concat!(
    include_str!("../../assets/theme.css"),
    include_str!("../../assets/layout.css"),
    include_str!("../../assets/controls.css"),
    include_str!("../../assets/content.css"),
    include_str!("../../assets/charts.css"),
);

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Each with its name and its media type.
static ASSETS: LazyLock<Vec<(&str, &str, Bytes)>> = LazyLock::new(|| {
    let Brand { logo, color, .. } = brand::get();
    let colors = color
        .as_ref()
        .map(|color| format!(":root {{ --brand: {color}; }}\n{}", include_str!("../../assets/brand.css")));
    let own_icon = ("image/svg+xml", include_str!("../../assets/icon.svg").into());
    let (icon_type, icon) = logo.as_ref().map_or(own_icon, |logo| (logo.media_type, logo.bytes.clone().into()));
    vec![
        ("console.css", "text/css; charset=utf-8", format!("{STYLES}{}", colors.unwrap_or_default()).into()),
        ("console.js", SCRIPT, include_str!("../../assets/console.js").into()),
        ("live.js", SCRIPT, include_str!("../../assets/live.js").into()),
        ("patch.js", SCRIPT, include_str!("../../assets/patch.js").into()),
        ("preview.js", SCRIPT, include_str!("../../assets/preview.js").into()),
        ("zone.js", SCRIPT, include_str!("../../assets/zone.js").into()),
        ("icon.svg", icon_type, icon),
    ]
});

/// Changes whenever an asset does. Pages put it in each asset's path, where a script's imports find it too,
/// so browsers may keep them for good.
pub(super) fn version() -> u64 {
    static VERSION: LazyLock<u64> = LazyLock::new(|| {
        let mut hasher = DefaultHasher::new();
        ASSETS.hash(&mut hasher);
        hasher.finish()
    });
    *VERSION
}

pub(super) fn routes() -> Routes {
    ASSETS.iter().fold(Routes::new(), |routes, (name, media_type, bytes)| {
        let headers = [(CONTENT_TYPE, *media_type), (CACHE_CONTROL, "max-age=31536000, immutable")];
        routes.route(&format!("/console/assets/{{version}}/{name}"), get(async move || (headers, bytes.clone())))
    })
}
