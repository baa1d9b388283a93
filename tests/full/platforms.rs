//! Images for another architecture than the engine's.

use std::{fs, path::Path};

use sha2::{Digest, Sha256};

use crate::support::*;

const NATIVE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
const FOREIGN: &str = if cfg!(target_arch = "aarch64") { "amd64" } else { "arm64" };

/// The image's own word on what it is for, as the registry serves it.
fn architecture_in_registry(digest: &str) -> Value {
    let (place, digest) = digest.split_once('@').unwrap();
    let (address, repository) = place.split_once('/').unwrap();
    let get = |path: String| {
        let accepted =
            "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";
        let head = format!("authorization: Basic dGVhbTpyZWdpc3RyeS1wYXNz\r\naccept: {accepted}");
        let (_, reply) = exchange(address, &format!("GET /v2/{repository}/{path} HTTP/1.0\r\n{head}\r\n\r\n"));
        serde_json::from_str::<Value>(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
    };
    let manifest = get(format!("manifests/{digest}"));
    // Podman and others refuse a manifest that mixes Docker's types with OCI's.
    let is_oci = |part: &Value| part["mediaType"].as_str().unwrap().contains(".oci.");
    assert!(
        manifest["layers"].as_array().unwrap().iter().all(|layer| is_oci(layer) == is_oci(&manifest)),
        "{manifest}"
    );
    get(format!("blobs/{}", manifest["config"]["digest"].as_str().unwrap()))["architecture"].take()
}

/// A base that claims both architectures. Its programs are the engine's own in both, so nothing needs emulating.
/// Only the containerd store takes such an archive.
fn load_base_for_both(name: &str, folder: &Path) {
    fs::create_dir(folder).unwrap();
    exec("sh", &["-c", &format!("docker save node:24-alpine | tar -x -C {}", folder.display())]);
    let read = |path: &str| serde_json::from_slice::<Value>(&fs::read(folder.join(path)).unwrap()).unwrap();
    let blob = |kind: &str, content: Vec<u8>| {
        let (hex, size) = (format!("{:x}", Sha256::digest(&content)), content.len());
        fs::write(folder.join("blobs/sha256").join(&hex), content).unwrap();
        json!({ "mediaType": format!("application/vnd.oci.image.{kind}"), "digest": format!("sha256:{hex}"), "size": size })
    };
    let saved = &read("manifest.json")[0];
    let layers = saved["Layers"].as_array().unwrap().iter();
    let layers = Vec::from_iter(
        layers.map(|path| blob("layer.v1.tar+gzip", fs::read(folder.join(path.as_str().unwrap())).unwrap())),
    );
    let manifests = [NATIVE, FOREIGN].map(|architecture| {
        let mut config = read(saved["Config"].as_str().unwrap());
        config["architecture"] = architecture.into();
        let config = blob("config.v1+json", config.to_string().into());
        let mut manifest = blob(
            "manifest.v1+json",
            json!({ "schemaVersion": 2, "config": config, "layers": layers }).to_string().into(),
        );
        manifest["platform"] = json!({ "os": "linux", "architecture": architecture });
        manifest
    });
    let mut index = blob("index.v1+json", json!({ "schemaVersion": 2, "manifests": manifests }).to_string().into());
    index["annotations"] = json!({ "io.containerd.image.name": format!("docker.io/library/{name}") });
    fs::write(folder.join("index.json"), json!({ "schemaVersion": 2, "manifests": [index] }).to_string()).unwrap();
    exec("sh", &["-c", &format!("tar -c -C {} blobs index.json oci-layout | docker load", folder.display())]);
}

#[test]
fn a_tool_is_pushed_for_either_architecture_and_deploy_selects_it() {
    let (project, base) = (Project::new(), "node:24-both-alpine");
    let registry = Registry::shared();
    let project = registry.sign_in(project);
    load_base_for_both(base, &project.outside("base"));
    let base_id = image_id(base);
    let spec = format!(
        "name: for-a-cluster\ndescription: x\ndocker: {{ transport: http, base_image: '{base}' }}\n\
         handler: {{ node: 'export default () => `works`' }}\ntests: [{{ expect: works }}]"
    );
    project.create(&spec, &[], 0);

    for architecture in [NATIVE, FOREIGN] {
        let platform = format!("linux/{architecture}");
        let pushed = project.json(&["push", "for-a-cluster", &registry.address, "--platform", &platform], 0);
        assert_eq!(pushed["architecture"], architecture);
        assert_eq!(architecture_in_registry(pushed["digest"].as_str().unwrap()), architecture);
        let deployment = &project.json(&["deploy", "for-a-cluster"], 0)["items"][0];
        assert_eq!(
            deployment["spec"]["template"]["spec"]["nodeSelector"],
            json!({ "kubernetes.io/arch": architecture })
        );
    }
    assert_eq!(image_id(base), base_id);
    assert_eq!(project.call(&["for-a-cluster"]), "works");

    // Without emulation, a program for another architecture cannot be run. One that is missing stands in for that.
    let [pushed, broken] = ["1.0.0", "broken"].map(|tag| format!("{}/for-a-cluster:{tag}", registry.address));
    let script = format!(
        "id=$(docker create --platform linux/{FOREIGN} {pushed}) && docker commit -c 'ENTRYPOINT [\"/missing\"]' $id {broken} && docker rm $id && docker push {broken} && docker rmi {pushed} {broken}"
    );
    run(std::process::Command::new("sh").args(["-c", &script]).env("DOCKER_CONFIG", project.outside("docker")), "")
        .expect(0);
    let error = registry.sign_in(Project::new()).json(&["pull", &broken], 5)["error"].take();
    assert_has(&error["message"], &format!("is for {FOREIGN}, and does not pass on this {NATIVE} engine"));
    assert_has(&error["hint"], &format!("smith push --platform linux/{NATIVE}"));
}

#[test]
fn a_platform_that_the_base_lacks_is_refused() {
    let project = Project::new();
    project.create(&node_spec("for-no-machine", "'works'", ""), &[], 0);
    let push = |platform, code| {
        project.json(&["push", "for-no-machine", "127.0.0.1:1", "--force", "--platform", platform], code)
    };
    assert_has(&push("linux/amd64,linux/arm64", 2)["error"], "give one platform");
    assert_has(&push("linux/mips64le", 4)["error"]["hint"], "the base images must exist for linux/mips64le");
    assert_eq!(project.call(&["for-no-machine"]), "works");
}
