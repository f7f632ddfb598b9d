//! The changes to a line that Hookstep reports with events of its own.

use crate::event::EventType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    Failing,
    Recovered,
    Paused,
    Disabled,
    DeliveryExhausted,
    DeliveriesExpired,
}

impl Notice {
    pub const ALL: [Self; 6] = [
        Self::Failing,
        Self::Recovered,
        Self::Paused,
        Self::Disabled,
        Self::DeliveryExhausted,
        Self::DeliveriesExpired,
    ];

    pub fn event_type(self) -> EventType {
        EventType::own(match self {
            Self::Failing => "failing",
            Self::Recovered => "recovered",
            Self::Paused => "paused",
            Self::Disabled => "disabled",
            Self::DeliveryExhausted => "delivery_exhausted",
            Self::DeliveriesExpired => "deliveries_expired",
        })
    }
}
