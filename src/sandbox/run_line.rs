//! The `docker run` line that people can paste.

use super::{Access, DATA_FOLDER, GpuRequest, Network, Passthrough, WITHOUT_SELINUX, cdi_devices};
use crate::text;

/// Gives a line with the tool's data `volume` and the names of its secrets, or `None` if only smith can hold the tool
/// to `access`. That is so for any mount, since a file to hide may appear in it at any time.
pub fn docker_line(image: &str, access: &Access, volume: Option<String>, passthrough: Passthrough) -> Option<String> {
    let Access {
        network,
        mounts,
        secrets,
        bindings,
        sockets,
        gpus,
        tools,
        outside: _,
        image: _,
        docker_network: _,
        project_files: _,
    } = access;
    let is_relayed = matches!(network, Network::Hosts(_)) || !bindings.is_empty() || !sockets.is_empty();
    if is_relayed || !mounts.is_empty() || !tools.is_empty() {
        return None;
    }
    let mut words: Vec<String> = ["docker", "run", "-i", "--rm"].map(Into::into).into();
    let mut option = |name: &str, value: String| words.extend([name.to_owned(), value]);
    if *network != Network::Open {
        option("--network", "none".into());
    }
    if passthrough.has_selinux && gpus.is_some() {
        option("--security-opt", WITHOUT_SELINUX.into());
    }
    if let Some(volume) = volume {
        option("-v", format!("{volume}:{DATA_FOLDER}"));
    }
    for secret in secrets {
        option("-e", secret.clone());
    }
    match (gpus, passthrough.gpus) {
        (Some(gpus), GpuRequest::Count) => option("--gpus", gpus.clone()),
        (Some(gpus), GpuRequest::Cdi) => cdi_devices(gpus).into_iter().for_each(|device| option("--device", device)),
        (None, _) => {}
    }
    words.push(image.into());
    Some(text::shell_line(words))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn line(access: Value) -> Option<String> {
        let passthrough = Passthrough { user_is_root: true, has_selinux: true, gpus: GpuRequest::Cdi };
        docker_line("image", &from_value(access).unwrap(), None, passthrough)
    }

    #[test]
    fn the_line_opens_only_what_is_asked() {
        assert_eq!(line(json!({})).unwrap(), "docker run -i --rm --network none image");
        assert_eq!(line(json!({ "network": "open", "secrets": ["A"] })).unwrap(), "docker run -i --rm -e A image");
        assert_eq!(
            line(json!({ "gpus": "all" })).unwrap(),
            "docker run -i --rm --network none --security-opt label=disable --device nvidia.com/gpu=all image"
        );
    }

    #[test]
    fn there_is_no_line_for_what_only_smith_can_enforce() {
        for access in [
            json!({ "network": ["example.com"] }),
            json!({ "network": "open", "secrets": ["A"], "bindings": { "A": { "hosts": [], "query": [] } } }),
            json!({ "mounts": [{ "source": "/a", "target": "/b", "write": false }] }),
            json!({ "sockets": [{ "source": ["/a"], "target": "/b/c" }] }),
        ] {
            assert_eq!(line(access.clone()), None, "{access}");
        }
    }
}
