//! The options that are a whole number within bounds.

/// Declares one, which reads alike from JSON and from a form.
macro_rules! bounded {
    ($(#[$about:meta])* $name:ident, $least:tt..=$most:tt) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[serde(try_from = "serde_json::Number")]
        #[schema(value_type = u32, minimum = $least, maximum = $most)]
        pub struct $name(u32);

        impl $name {
            pub fn new(number: i64) -> Option<Self> {
                number.try_into().ok().filter(|number| ($least..=$most).contains(number)).map(Self)
            }

            pub fn get(self) -> usize {
                self.0 as usize
            }

            fn of(number: Option<serde_json::Number>) -> Result<Self, $crate::Invalid> {
                let cause = concat!("must be a whole number from ", $least, " to ", $most);
                number.as_ref().and_then($crate::json::whole).and_then(Self::new).ok_or_else(|| $crate::Invalid::new(cause))
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Invalid;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Self::of($crate::json::typed_number(text))
            }
        }

        impl TryFrom<serde_json::Number> for $name {
            type Error = $crate::Invalid;

            fn try_from(number: serde_json::Number) -> Result<Self, Self::Error> {
                Self::of(Some(number))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}
pub(super) use bounded;
