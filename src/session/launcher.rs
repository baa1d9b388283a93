//! Makes the sandbox for a tool of one project on one engine.

use std::{
    os::unix::fs::{MetadataExt, chown},
    path::Path,
};

use crate::{
    engine::{Engine, Facts, PROJECT_LABEL, TOOL_LABEL},
    error::{Kind, Result},
    host::Host,
    progress::Progress,
    redact,
    sandbox::{BoundSecret, Mount, Profile, Sandbox, Volume},
    spec::Binding,
    store::{Project, Record, VolumeOwners},
    text,
    trust::{Authorized, Login, Secrets},
};

/// A tool that is approved and whose image is there.
pub struct Runnable {
    pub record: Record,
    pub authorized: Authorized,
}

pub struct Launcher<'a> {
    pub engine: &'a Engine,
    pub host: &'a Host,
    pub project: &'a Project,
    /// Makes every mount read-only, whatever was granted.
    pub read_only: bool,
    /// Hears what a launch waits for, such as the keychain.
    pub progress: Progress,
}

impl Launcher<'_> {
    pub fn telling(&self, progress: &Progress) -> Self {
        Self { progress: progress.clone(), ..*self }
    }

    /// `None` unless the tool is a server at a URL.
    pub fn login(&self, profile: &Profile) -> Option<Login> {
        Login::of(profile, self.host, self.project).map(|login| login.telling(&self.progress))
    }

    /// Opens nothing, and so needs no grant.
    pub fn sealed(&self, image: &str, profile: &Profile) -> Sandbox {
        let mut sandbox = Sandbox::sealed(image, profile);
        sandbox
            .settings
            .labels
            .extend([(PROJECT_LABEL.into(), self.project.id.clone()), (TOOL_LABEL.into(), profile.name.clone())]);
        sandbox
    }

    /// Unlike a test, a tool in use keeps its data.
    pub async fn for_use(&self, Runnable { record, authorized }: &Runnable) -> Result<Sandbox> {
        let mut sandbox = self.granted(&record.verified.image_id, &record.profile, authorized).await?;
        if let Some(name) = record.data_volume(self.project, authorized.access()) {
            self.project.claim_data(&Progress::silent()).await?;
            self.give_volume_to(&name, sandbox.settings.user).await?;
            sandbox.keep_data_in(Volume { name, write: !self.read_only });
        }
        Ok(sandbox)
    }

    /// A tool runs as the owner of its mounts, so a new mount would otherwise lock it out of its own files.
    async fn give_volume_to(&self, name: &str, user: (u32, u32)) -> Result<()> {
        let owners = VolumeOwners::of(self.host);
        if owners.get(name) == Some(user) {
            return Ok(());
        }
        self.engine.give_volume_to(name, user).await?;
        owners.set(name, user);
        Ok(())
    }

    /// The only way to a sandbox with real permissions.
    pub async fn granted(&self, image: &str, profile: &Profile, authorized: &Authorized) -> Result<Sandbox> {
        let mut access = authorized.access().clone();
        create_missing(&access.mounts, &self.project.root);
        access.mounts.iter_mut().for_each(|mount| mount.write &= !self.read_only);

        let mut sandbox = self.sealed(image, profile);
        sandbox.settings.env.extend(profile.environment(self.host));
        sandbox.open(&access, self.host, &self.project.root)?;
        for (name, value) in Secrets::resolve(self.host, profile.secrets(), &self.progress).await? {
            sandbox.secrets.push(value.clone());
            let Some(binding) = access.bindings.get(&name) else {
                sandbox.settings.env.insert(name, value);
                continue;
            };
            let secret = bind(name, value, binding, profile)?;
            sandbox.settings.env.insert(secret.name.clone(), secret.stand_in.clone());
            sandbox.bound_secrets.push(secret);
        }
        if access.gpus.is_some() {
            self.check_gpus(profile)?;
        }
        let about = &self.engine.about;
        if let Some(mount) = access.mounts.first() {
            if !about.is_local {
                let source = mount.source.display();
                let error = Kind::Usage.error(format!(
                    "cannot mount {source}: the engine at {} is remote, and sees only its own machine's files",
                    about.address
                ));
                return Err(error.hint("use a local engine for tools that have mounts"));
            }
            sandbox.settings.user = self.engine.capabilities().passthrough.user_for(&access.mounts, self.host);
        }
        Ok(sandbox)
    }

    fn check_gpus(&self, profile: &Profile) -> Result<()> {
        let about = &self.engine.about;
        // Docker's hook cannot be seen on another machine. If it is missing, Docker itself refuses.
        if self.engine.capabilities().has_gpu_runtime || (!about.is_local && !about.facts.is_podman) {
            return Ok(());
        }
        // The next attempt must see what the user installs now.
        Facts::forget(self.host);
        let fix = if about.facts.is_podman {
            "use a local Podman 5.4 or later, with the NVIDIA Container Toolkit and its CDI spec (`nvidia-ctk cdi generate`)"
        } else {
            "install the NVIDIA Container Toolkit on the engine's machine"
        };
        Err(Kind::Usage
            .error(format!("{} asks for GPUs, and the engine at {} has no GPU runtime", profile.name, about.address))
            .hint(format!("{fix}, or remove `permissions.gpus`")))
    }
}

fn bind(name: String, value: String, binding: &Binding, profile: &Profile) -> Result<BoundSecret> {
    if !profile.program.is_supervised() {
        return Err(Kind::Usage
            .error(format!("{} is hand-written, so smith cannot bind {name} to hosts for it", profile.name))
            .hint("remove the secret's `hosts`"));
    }
    if value.contains(char::is_control) {
        return Err(Kind::Usage
            .error(format!("the secret {name} holds a line break or another control character, which no header can"))
            .hint(format!("store it again with `smith secret set {name}`, or remove its `hosts`")));
    }
    if !redact::can_be_bound(&value) {
        return Err(Kind::Usage
            .error(format!("the value of {name} can occur in a reply by chance, where binding would replace it"))
            .hint(format!("choose a longer, random one and run `smith secret set {name}`, or remove its `hosts`")));
    }
    // It has only characters that no encoding of a URL or a cookie changes.
    let stand_in = format!("smith_stand_in_{}", &text::random_token()?[..32]);
    Ok(BoundSecret { name, value, stand_in, binding: binding.clone() })
}

/// Makes each missing folder that a tool may write and that lies in a folder of the project, with the project's owner.
/// One that cannot be made is reported when it is mounted.
fn create_missing(mounts: &[Mount], project_root: &Path) {
    let is_wanted = |mount: &&Mount| mount.write && mount.source.starts_with(project_root);
    for mount in mounts.iter().filter(is_wanted).filter(|mount| std::fs::create_dir(&mount.source).is_ok()) {
        let _ = project_root.metadata().and_then(|owner| chown(&mount.source, Some(owner.uid()), Some(owner.gid())));
    }
}
