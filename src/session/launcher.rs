//! Makes the sandbox for a tool of one project on one engine.

use std::path::Path;

use crate::{
    engine::{Engine, PROJECT_LABEL, TOOL_LABEL},
    error::{Kind, Result},
    host::Host,
    sandbox::{Access, Profile, Sandbox, create_missing, user_for},
    trust::Secrets,
};

pub struct Launcher<'a> {
    pub engine: &'a Engine,
    pub host: &'a Host,
    pub project_root: &'a Path,
    pub project_id: &'a str,
}

impl Launcher<'_> {
    /// Opens nothing, and so needs no grant.
    pub fn sealed(&self, image: &str, profile: &Profile) -> Sandbox {
        let mut sandbox = Sandbox::sealed(image, profile);
        sandbox
            .settings
            .labels
            .extend([(PROJECT_LABEL.into(), self.project_id.into()), (TOOL_LABEL.into(), profile.name.clone())]);
        sandbox
    }

    /// Opens `access`, which the caller has seen granted.
    pub async fn granted(&self, image: &str, profile: &Profile, access: &Access) -> Result<Sandbox> {
        let mut sandbox = self.sealed(image, profile);
        sandbox.settings.env.extend(profile.environment(self.host));
        create_missing(&access.mounts, self.project_root);
        sandbox.open(access, self.host, self.project_root)?;
        for (name, value) in Secrets::resolve(self.host, profile.secrets())? {
            sandbox.secrets.push(value.clone());
            sandbox.settings.env.insert(name, value);
        }
        if access.mounts.is_empty() && access.gpus.is_none() {
            return Ok(sandbox);
        }

        let (about, traits) = (&self.engine.about, self.engine.traits().await?);
        if access.gpus.is_some() && !traits.has_gpu_runtime {
            let error = Kind::Usage.error(format!(
                "{} asks for GPUs, and the engine at {} has no GPU runtime",
                profile.name, about.address
            ));
            return Err(error
                .hint("install the NVIDIA Container Toolkit on the engine's machine, or remove `permissions.gpus`"));
        }
        if let Some(mount) = access.mounts.first() {
            if !about.is_local {
                let source = mount.source.display();
                let error = Kind::Usage.error(format!(
                    "cannot mount {source}: the engine at {} is remote, and sees only its own machine's files",
                    about.address
                ));
                return Err(error.hint("use a local engine for tools that have mounts"));
            }
            // A rootless engine maps the container's root to the user.
            sandbox.settings.user = if traits.is_rootless { (0, 0) } else { user_for(&access.mounts, self.host) };
        }
        Ok(sandbox)
    }
}
