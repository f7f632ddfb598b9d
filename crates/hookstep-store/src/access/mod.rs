//! Who may come in: organisations, their keys, and sign-ins to the console.

pub(crate) mod api_keys;
pub(crate) mod lookups;
pub(crate) mod operator_key;
pub(crate) mod orgs;
pub(crate) mod rotating;
pub(crate) mod sign_ins;
pub(crate) mod sources;
