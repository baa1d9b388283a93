//! One-off runs, and the specs that they become.

use super::{MCPSMITH, Project, Ran, Value};

impl Project {
    /// Lets any run read and write the project.
    pub fn with_runs_approved(self) -> Self {
        self.configure("approve: { mounts: [{ source: ., write: true }] }");
        self
    }

    pub fn exec(&self, args: &[&str]) -> Ran {
        self.smith(&[&["exec"], args].concat())
    }

    #[track_caller]
    pub fn spec(&self, name: &str) -> Value {
        serde_yaml::from_str(&self.read(format!("{MCPSMITH}/tools/{name}.yaml"))).unwrap()
    }
}
