//! The workspace tool, through the gateway.
