//! The editor tool, through the gateway.
