//! The two ways in which a tool's request can fail on its way through smith.

use std::{fmt::Display, io};

use hyper::StatusCode;

/// Why a request was not sent, or its reply not passed on. The tool gets it as a reply from smith.
#[derive(Debug)]
pub struct Refusal(pub StatusCode, pub String);

pub enum Failure {
    Refused(Refusal),
    /// The tool's connection is closed, as it would have been without smith.
    Broken(io::Error),
}

pub fn broken(host: impl Display, cause: impl Display) -> Failure {
    Failure::Broken(io::Error::other(format!("the connection to {host} failed: {cause}")))
}
