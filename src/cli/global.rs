//! The options that every command takes.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Global {
    /// The project's folder [default: the nearest with .aiwg/, else the git root, else this one]
    #[arg(long, global = true, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// Print exactly one JSON value, also on failure
    #[arg(long, global = true)]
    pub json: bool,
    /// Also print the engine's calls with their timings, and the causes of an error
    #[arg(long, short, global = true)]
    pub verbose: bool,
}
