//! The wire format of Hookstep deliveries.
