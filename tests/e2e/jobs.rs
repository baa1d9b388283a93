//! Four everyday jobs, written from the spec reference alone.
