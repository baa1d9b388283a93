//! `tasks`: the project's own commands.

mod as_tools;
mod programs;

pub use programs::programs_of;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::yaml::Scalar;

/// Where a task runs. The supervisor keeps a copy of the project there, with the image's packages in it.
pub const WORKING_COPY: &str = "/tmp/workspace";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// The program and its arguments. The caller's `args` follow them.
    #[schemars(with = "Vec<Scalar>")]
    run: Vec<String>,
    description: Option<String>,
    /// The project's folder in which it runs.
    folder: Option<String>,
}
