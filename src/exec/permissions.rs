//! A run's permissions. They are a spec's, except that a mount needs no target: it then lies at its own path.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::tool::path_in_tool;
use crate::{
    error::{Error, Kind, Result},
    files::real_path,
    host::Host,
    sandbox::{Profile, Program, is_free_place},
    spec::{Limits, Mount, NetworkEntry, Permissions, Rule, RuledHost, Size, Span, project_is_writable},
    yaml::{List, Or},
};

/// Stands where a tool's name would, in grants, labels and the log. No tool can have it.
pub const RUN_NAME: &str = "smith.exec";
/// A run cannot ask for more, so it gets what a script on a laptop counts on.
const MEMORY: Size = Size(2 << 30);
const MAX_TIMEOUT: Span = Span(Duration::from_hours(24));

/// A mount at its own path has an empty target.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunPermissions(Permissions);

// The permissions as `smith exec` takes them. clap would show a doc comment as that command's description.
#[derive(Default, clap::Args)]
pub struct Flags {
    /// A folder or a file that it may write to
    #[arg(long, value_name = "PATH")]
    pub write: Vec<PathBuf>,
    /// A host that it may reach, or `open`. With a rule, such as 'GET host/path/**' or 'read host', only those requests
    #[arg(long, value_name = "HOST")]
    pub network: Vec<String>,
    /// A secret that it may read, or with a host only use there
    #[arg(long, value_name = "NAME[@HOST]")]
    pub secret: Vec<String>,
}

impl RunPermissions {
    pub fn parse(mut written: Value) -> Result<Self> {
        if let Some(access) = written.as_object_mut().and_then(|keys| keys.shift_remove("project")) {
            let project = json!({ "source": ".", "write": project_is_writable(access.as_str())? });
            match &mut written["mounts"] {
                Value::Array(mounts) => mounts.insert(0, project),
                none @ Value::Null => *none = json!([project]),
                _ => {}
            }
        }
        let mounts = written.get_mut("mounts").and_then(Value::as_array_mut);
        for mount in mounts.into_iter().flatten().filter_map(Value::as_object_mut) {
            mount.entry("target").or_insert("".into());
        }
        let permissions = Permissions::deserialize(written).map_err(|cause| {
            let error = Kind::Usage.error(format!("`permissions` cannot be read: {cause}"));
            error.hint("write them as a spec does, which smith_find {} describes").caused_by(cause)
        })?;
        // A path of this machine need not be one that a spec could have as a target.
        let mut as_spec = permissions.clone();
        for (index, mount) in as_spec.mounts.iter_mut().enumerate().filter(|(_, mount)| mount.target.is_empty()) {
            mount.target = format!("/own-path/{index}");
        }
        as_spec.validate(&IndexMap::new()).map(|()| Self(permissions)).map_err(Error::from)
    }

    /// They always have the project, which is read-only unless `flags` say otherwise. Their paths start from `folder`.
    pub fn of_flags(flags: &Flags, folder: &Path, project_root: &Path) -> Result<Self> {
        let mut written: Vec<_> = flags.write.iter().map(|path| real_path(&folder.join(path))).collect();
        if let Some(file) = written.iter().find(|path| !path.exists() && path.extension().is_some()) {
            let error = Kind::Usage.error(format!("{} does not exist, and may be a file or a folder", file.display()));
            return Err(error.hint("create it first, or give --write the folder that it goes into"));
        }
        written.sort();
        written.dedup_by(|later, earlier| later.starts_with(earlier));

        let mut mounts: Vec<_> = written.iter().map(|path| (path.as_path(), true)).collect();
        match mounts.iter().position(|(path, _)| project_root.starts_with(path)) {
            Some(place) => mounts.swap(0, place),
            None => mounts.insert(0, (project_root, false)),
        }
        let mounts =
            mounts.into_iter().map(|(path, write)| json!({ "source": source_of(path, project_root), "write": write }));
        Self::parse(
            json!({ "network": network_of(flags)?, "mounts": Value::from_iter(mounts), "secrets": secrets_of(flags) }),
        )
    }

    pub fn are_only_tools(&self) -> bool {
        self.without(|rest| rest.tools.0.clear())
    }

    /// Whether it could change nothing if its mounts were read-only, other than through tools.
    pub fn are_only_mounts_and_tools(&self) -> bool {
        self.without(|rest| (rest.mounts, rest.tools) = Default::default())
    }

    fn without(&self, leave_out: impl FnOnce(&mut Permissions)) -> bool {
        let mut rest = self.0.clone();
        if rest.network_is("none") {
            rest.network.0.clear();
        }
        leave_out(&mut rest);
        rest == Permissions::default()
    }

    /// Gives what a container for runs is started with.
    pub fn profile(&self, host: &Host, project_root: &Path) -> Result<Profile> {
        let cpus = std::thread::available_parallelism().map_or(1.0, |count| count.get() as f64);
        Ok(Profile {
            name: RUN_NAME.into(),
            permissions: self.on_machine(host, project_root)?,
            env: Default::default(),
            limits: Limits { timeout: MAX_TIMEOUT, memory: MEMORY, cpus, concurrency: 32, ..Limits::default() },
            stateful: false,
            program: Program::Handlers,
            http_port: None,
            outside: Vec::new(),
            pulled: None,
            requests: Default::default(),
        })
    }

    fn on_machine(&self, host: &Host, project_root: &Path) -> Result<Permissions> {
        let mut permissions = self.0.clone();
        for Mount { source, target, .. } in permissions.mounts.iter_mut().filter(|mount| mount.target.is_empty()) {
            let path = real_path(&host.locate(project_root, source));
            *target = path.to_str().filter(|_| is_free_place(&path)).map(Into::into).ok_or_else(|| {
                Kind::Usage
                    .error(format!(
                        "a run cannot have {} at that path, where its sandbox has a folder of its own",
                        path.display()
                    ))
                    .hint("work in a folder below it")
            })?;
        }
        Ok(permissions)
    }

    /// Gives them as a spec has them, with no path of the project's on this machine.
    pub fn of_tool(&self, project_root: &Path) -> Permissions {
        let mut permissions = self.0.clone();
        for Mount { source, target, .. } in permissions.mounts.iter_mut().filter(|mount| mount.target.is_empty()) {
            *target = path_in_tool(&real_path(&project_root.join(source)), project_root);
        }
        permissions
    }
}

fn source_of(path: &Path, project_root: &Path) -> String {
    match path.strip_prefix(project_root) {
        Ok(inside) if inside == "" => ".".into(),
        // A spec would take that for the home folder.
        Ok(inside) if inside.starts_with("~") => format!("./{}", inside.display()),
        Ok(inside) => inside.display().to_string(),
        Err(_) => path.display().to_string(),
    }
}

/// The rules for one host are joined.
fn network_of(flags: &Flags) -> Result<Vec<NetworkEntry>> {
    let mut ruled: IndexMap<_, Vec<_>> = IndexMap::new();
    let mut plain = Vec::new();
    for written in &flags.network {
        let Some((method, target)) = written.trim().split_once(' ') else {
            plain.push(Or::Short(written.clone()));
            continue;
        };
        let refusal =
            |problem| Kind::Usage.error(problem).hint("write such as --network 'GET api.example.com/items/*'");
        if target.contains("://") {
            return Err(refusal(format!("`{written}` has a scheme, and a rule holds for both")));
        }
        let target = target.trim_start();
        let (host, path) = target.find('/').map_or((target, "/**"), |slash| target.split_at(slash));
        ruled.entry(host).or_default().push(Rule::try_from(format!("{method} {path}")).map_err(refusal)?);
    }
    let ruled = ruled.into_iter().map(|(host, rules)| Or::Long(RuledHost { host: host.into(), allow: List(rules) }));
    Ok(plain.into_iter().chain(ruled).collect())
}

/// The hosts of one secret are joined. A name that also stands alone is left for the validation to refuse.
fn secrets_of(flags: &Flags) -> Vec<Value> {
    let mut bound: IndexMap<_, Vec<_>> = IndexMap::new();
    let mut plain = Vec::new();
    for written in &flags.secret {
        match written.split_once('@') {
            Some((name, host)) => bound.entry(name).or_default().push(host),
            None => plain.push(json!(written)),
        }
    }
    plain.into_iter().chain(bound.into_iter().map(|(name, hosts)| json!({ "name": name, "hosts": hosts }))).collect()
}
