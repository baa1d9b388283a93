//! The smalltalk tool, through the gateway.
