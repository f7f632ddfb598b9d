//! JSON as people and other programs really write it.

mod canonical;
mod find;
mod members;
mod number;
mod syntax;

pub(crate) use canonical::canonical;
pub(crate) use find::find;
pub(crate) use members::Members;
pub use number::whole_number;
pub(crate) use number::{typed_number, whole};
pub use syntax::explain;
