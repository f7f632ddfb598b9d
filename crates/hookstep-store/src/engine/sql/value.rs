//! How Hookstep's types are written to columns. The numbers here are part of the stored format.

use hookstep_core::id::{DeliveryId, OrgId, OrgKey, WebhookKey};
use hookstep_core::line::{DeliveryStatus, Status};
use hookstep_core::time::Timestamp;

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Int(Option<i64>),
    Text(Option<&'a str>),
    Bytes(&'a [u8]),
}

/// A parameter that is an array.
pub(crate) enum Column<'a> {
    Ints(Vec<i64>),
    Texts(Vec<Option<&'a str>>),
    Bytes(Vec<&'a [u8]>),
}

impl<'a> Column<'a> {
    pub(crate) fn ints<R, T: Integer>(rows: &'a [R], value: impl Fn(&'a R) -> T) -> Self {
        Self::Ints(rows.iter().map(|row| value(row).to_int()).collect())
    }

    pub(crate) fn texts<R, T: Into<Option<&'a str>>>(rows: &'a [R], value: impl Fn(&'a R) -> T) -> Self {
        Self::Texts(rows.iter().map(|row| value(row).into()).collect())
    }

    pub(crate) fn bytes<R>(rows: &'a [R], value: impl Fn(&'a R) -> &'a [u8]) -> Self {
        Self::Bytes(rows.iter().map(value).collect())
    }
}

macro_rules! params {
    ($($value:expr),+ $(,)?) => { [$($crate::engine::sql::Value::from($value)),+] };
}
pub(crate) use params;

/// A type that is stored as an integer.
pub(crate) trait Integer: Sized {
    fn to_int(self) -> i64;
    fn from_int(int: i64) -> Option<Self>;
}

macro_rules! integer {
    ($($type:ty: $to:expr, $from:expr;)+) => {$(
        impl Integer for $type {
            fn to_int(self) -> i64 {
                let to: fn(Self) -> i64 = $to;
                to(self)
            }

            fn from_int(int: i64) -> Option<Self> {
                let from: fn(i64) -> Option<Self> = $from;
                from(int)
            }
        }
    )+};
}

integer! {
    i64: |int| int, Some;
    u32: i64::from, |int| int.try_into().ok();
    u16: i64::from, |int| int.try_into().ok();
    usize: |count| count.try_into().unwrap_or(i64::MAX), |int| int.try_into().ok();
    bool: i64::from, |int| Some(int != 0);
    Timestamp: Timestamp::micros, |int| Some(Timestamp::from_micros(int));
    OrgKey: |key| key.0, |int| Some(OrgKey(int));
    OrgId: |id| id.0, |int| Some(OrgId(int));
    WebhookKey: |key| key.0, |int| Some(WebhookKey(int));
    DeliveryId: |id| id.0, |int| Some(DeliveryId(int));
}

/// Stores an enum as the numbers that are given for its variants.
macro_rules! numbered {
    ($type:ty { $($variant:ident = $number:literal),+ }) => {
        impl $crate::engine::sql::Integer for $type {
            fn to_int(self) -> i64 {
                match self { $(Self::$variant => $number),+ }
            }

            fn from_int(int: i64) -> Option<Self> {
                match int { $($number => Some(Self::$variant),)+ _ => None }
            }
        }
    };
}
pub(crate) use numbered;

numbered!(Status { Active = 0, PausedByHand = 1, PausedByFailures = 2, Disabled = 3, PausedByDamage = 4, DisabledByHand = 5 });
numbered!(DeliveryStatus { Pending = 0, Succeeded = 1, Exhausted = 2, Skipped = 3, Expired = 4 });

impl<T: Integer> From<T> for Value<'_> {
    fn from(value: T) -> Self {
        Self::Int(Some(value.to_int()))
    }
}

impl<T: Integer> From<Option<T>> for Value<'_> {
    fn from(value: Option<T>) -> Self {
        Self::Int(value.map(T::to_int))
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<&'a String> for Value<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<Option<&'a str>> for Value<'a> {
    fn from(text: Option<&'a str>) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes)
    }
}
