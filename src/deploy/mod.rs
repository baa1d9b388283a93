//! Kubernetes manifests for a pushed tool. Pure, and within the `restricted` Pod Security level.

mod network_policy;

use serde_json::{Value, json};

use crate::{
    error::{Kind, Result},
    sandbox::{Profile, TOOL_USER},
    spec::Route,
    text, yaml,
};

pub struct Target<'a> {
    pub profile: &'a Profile,
    /// By digest.
    pub image: &'a str,
    /// That of the image. An earlier smith did not record it.
    pub architecture: Option<&'a str>,
    pub port: u16,
    pub namespace: Option<String>,
    pub replicas: Option<u32>,
}

pub struct Manifests {
    pub objects: Vec<Value>,
    /// What the user must supply, and where this differs from the sandbox.
    pub notes: Vec<String>,
}

impl Manifests {
    pub fn to_yaml(&self) -> String {
        let is_unprintable = |c: char| c.is_control() || !c.is_ascii();
        let notes = self.notes.iter().map(|note| format!("# {}\n", note.replace(is_unprintable, " ")));
        notes.chain(self.objects.iter().map(|object| format!("---\n{}", yaml::to_string(object)))).collect()
    }
}

impl Target<'_> {
    pub fn service(&self) -> Result<Manifests> {
        let name = self.name();
        let routes = self.routes()?;
        let mut notes = self.notes();
        let replicas = self.replicas.unwrap_or(if self.profile.stateful { 1 } else { 2 });
        if self.profile.stateful && replicas > 1 {
            notes.push("The tool is stateful, and each replica has a state of its own.".into());
        }
        let mut volumes = Vec::new();
        for volume in self.volume_names() {
            let claim = format!("{name}-{volume}");
            notes.push(format!("Create the PersistentVolumeClaim {claim:?}."));
            volumes.push(json!({ "name": volume, "persistentVolumeClaim": { "claimName": claim } }));
        }

        let selector = self.labels();
        let mut pod = self.pod(volumes);
        pod["hostAliases"] = network_policy::host_aliases(&routes).into();
        // The pod's own first process then reaps what handlers leave behind.
        pod["shareProcessNamespace"] = true.into();
        let deployment = json!({ "replicas": replicas, "selector": { "matchLabels": selector }, "template": { "metadata": { "labels": selector }, "spec": pod } });
        let service =
            json!({ "selector": selector, "ports": [{ "name": "mcp", "port": self.port, "targetPort": "mcp" }] });
        let is_open = self.profile.permissions.has_open_network();
        let policy = network_policy::spec(&selector, self.port, is_open, &routes, &mut notes);
        let objects = [
            ("apps/v1", "Deployment", deployment),
            ("v1", "Service", service),
            ("networking.k8s.io/v1", "NetworkPolicy", policy),
        ];
        Ok(Manifests { objects: objects.map(|(version, kind, spec)| self.object(version, kind, spec)).into(), notes })
    }

    /// A pod that is valid as it stands, whose container and volumes are meant to go into the user's own.
    pub fn sidecar(&self) -> Result<Manifests> {
        self.routes()?;
        let mut notes = self.notes();
        let note =
            "Copy the container and the volumes into your pod, and mount the shared volumes in your own container too.";
        notes.push(note.into());
        notes.push("Wider than its permissions: a sidecar has the whole network of its pod.".into());
        let volumes = self.volume_names().map(|volume| json!({ "name": volume, "emptyDir": {} })).collect();
        Ok(Manifests { objects: vec![self.object("v1", "Pod", self.pod(volumes))], notes })
    }

    /// A Service's name must be a DNS label that starts with a letter.
    fn name(&self) -> String {
        let name = self.profile.name.replace('_', "-");
        if name.starts_with(|c: char| c.is_ascii_digit()) { format!("mcp-{name}") } else { name }
    }

    fn routes(&self) -> Result<Vec<Route>> {
        let permissions = &self.profile.permissions;
        if !permissions.sockets.is_empty() {
            return Err(Kind::Usage
                .error(format!("{} uses a socket of your machine, which a cluster cannot reach", self.profile.name))
                .hint("run it with `smith serve`"));
        }
        let env = &self.profile.env;
        Ok(self.profile.permissions_with(env).and_then(|asked| asked.routes(env)).unwrap_or_default())
    }

    fn notes(&self) -> Vec<String> {
        let keys: String = self.profile.secrets().map(|secret| format!(" --from-file={}=FILE", secret.name)).collect();
        let namespace = self.namespace.as_ref().map(|name| format!(" --namespace={}", text::shell_word(name)));
        let namespace = namespace.unwrap_or_default();
        let secret = format!(
            "Create its Secret: kubectl create secret generic {}{namespace} --from-file=SMITH_TOKEN=FILE{keys}",
            self.name()
        );
        let mut notes = vec![secret];
        if self.profile.permissions.gpus.as_deref() == Some("all") {
            notes.push("Kubernetes cannot ask for all GPUs, so this asks for one.".into());
        }
        if self.profile.permissions.mounts.iter().any(|mount| mount.write) {
            notes.push(
                "Wider than the sandbox: .git and other protected paths of a writable volume are writable.".into(),
            );
        }
        let ruled = self.routes().unwrap_or_default().into_iter().filter(|route| route.rules.is_some());
        notes.extend(
            ruled.map(|route| format!("Wider than the sandbox: nothing holds its requests to {route} to their rules.")),
        );
        let bound = self.profile.secrets().filter(|secret| secret.hosts.is_some());
        notes.extend(bound.map(|secret| format!("Wider than the sandbox: the tool can read {}.", secret.name)));
        notes
    }

    /// One for each mount, named after its target's last step.
    fn volume_names(&self) -> impl Iterator<Item = String> {
        self.profile.permissions.mounts.iter().enumerate().map(|(index, mount)| {
            let step = mount.target.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            let plain: String = step.to_lowercase().chars().filter(char::is_ascii_alphanumeric).take(40).collect();
            if index == 0 && !plain.is_empty() { plain } else { format!("{plain}{index}-data") }
        })
    }

    fn labels(&self) -> Value {
        json!({ "app.kubernetes.io/name": self.name(), "app.kubernetes.io/managed-by": "smith" })
    }

    fn object(&self, api_version: &str, kind: &str, spec: Value) -> Value {
        let mut metadata = json!({ "name": self.name(), "labels": self.labels() });
        self.namespace.iter().for_each(|namespace| metadata["namespace"] = json!(namespace));
        without_empty_lists(json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec }))
    }

    fn pod(&self, mut volumes: Vec<Value>) -> Value {
        volumes.push(json!({ "name": "smith-tmp", "emptyDir": { "medium": "Memory", "sizeLimit": quantity(self.profile.limits.memory.0 / 4) } }));
        let mut pod = json!({
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "securityContext": { "fsGroup": TOOL_USER.1 },
            "containers": [self.container()],
            "volumes": volumes,
        });
        self.architecture.inspect(|architecture| pod["nodeSelector"] = json!({ "kubernetes.io/arch": architecture }));
        pod
    }

    fn container(&self) -> Value {
        let (Profile { limits, permissions, .. }, name) = (self.profile, self.name());
        let from_secret = |key: &str, optional: bool| json!({ "name": key, "valueFrom": { "secretKeyRef": { "name": name, "key": key, "optional": optional } } });
        let names = ["", ".$(SMITH_NAMESPACE)", ".$(SMITH_NAMESPACE).svc", ".$(SMITH_NAMESPACE).svc.cluster.local"]
            .map(|suffix| format!("{name}{suffix}"));
        let own = [
            from_secret("SMITH_TOKEN", false),
            json!({ "name": "SMITH_NAMESPACE", "valueFrom": { "fieldRef": { "fieldPath": "metadata.namespace" } } }),
            json!({ "name": "SMITH_ALLOWED_HOSTS", "value": names.join(",") }),
        ];
        let mounts = permissions.mounts.iter().zip(self.volume_names());
        let mounts = mounts
            .map(|(mount, volume)| json!({ "name": volume, "mountPath": mount.target, "readOnly": !mount.write }));
        let millicpus = (limits.cpus * 1000.0).round() as u64;
        let mut resources = json!({
            "requests": { "cpu": format!("{}m", millicpus.min(100)), "memory": quantity(limits.memory.0.min(128 << 20)) },
            "limits": { "cpu": format!("{millicpus}m"), "memory": quantity(limits.memory.0) },
        });
        if let Some(gpus) = &permissions.gpus {
            resources["limits"]["nvidia.com/gpu"] = gpus.parse::<u32>().unwrap_or(1).into();
        }
        let health = json!({ "path": "/healthz", "port": "mcp" });
        json!({
            "name": name,
            "image": self.image,
            "ports": [{ "name": "mcp", "containerPort": self.port }],
            "env": own.into_iter().chain(self.profile.secrets().map(|secret| from_secret(&secret.name, secret.optional))).collect::<Value>(),
            "readinessProbe": { "httpGet": health, "periodSeconds": 5 },
            "livenessProbe": { "httpGet": health, "periodSeconds": 10, "timeoutSeconds": 5 },
            "resources": resources,
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": TOOL_USER.0,
                "runAsGroup": TOOL_USER.1,
                "readOnlyRootFilesystem": true,
                "allowPrivilegeEscalation": false,
                "capabilities": { "drop": ["ALL"] },
                "seccompProfile": { "type": "RuntimeDefault" },
            },
            "volumeMounts": mounts.chain([json!({ "name": "smith-tmp", "mountPath": "/tmp" })]).collect::<Value>(),
        })
    }
}

fn quantity(bytes: u64) -> String {
    format!("{}Mi", bytes.div_ceil(1 << 20))
}

fn without_empty_lists(value: Value) -> Value {
    let Value::Object(mut fields) = value else { return value };
    fields.retain(|_, value| *value != json!([]));
    fields.into_iter().map(|(key, value)| (key, without_empty_lists(value))).collect()
}
