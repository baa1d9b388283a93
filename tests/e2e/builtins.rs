//! The built-in tools, created and called.
