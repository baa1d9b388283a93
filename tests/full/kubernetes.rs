//! `smith deploy` against a real API server.

use std::process::{Command, Stdio};

use crate::support::*;

#[test]
fn the_manifests_pass_a_server_dry_run_at_the_restricted_level() {
    let project = Project::new();
    let program = |name: &str| {
        let mut command = Command::new(installed(&format!("kubernetes/bin/{name}")));
        command
            .current_dir(project.outside("cluster"))
            .env("HOME", project.outside("cluster"))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    };
    issue_certificate(&project.outside("cluster"), "IP:127.0.0.1");
    project.write(project.outside("cluster/tokens"), "admin-token,admin,1,system:masters\n");
    let [client, peer] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
    let etcd = format!(
        "--listen-client-urls={client} --advertise-client-urls={client} --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
    );
    let _etcd = Owned::spawn(program("etcd").args(etcd.split(' ')));
    let port = free_port();
    let api = format!(
        "--etcd-servers={client} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --secure-port={port} \
         --tls-cert-file=cert.pem --tls-private-key-file=key.pem --token-auth-file=tokens --service-cluster-ip-range=10.0.0.0/24 \
         --service-account-issuer=test --service-account-key-file=cert.pem --service-account-signing-key-file=key.pem --disable-admission-plugins=ServiceAccount"
    );
    let mut api = Owned::spawn(program("kube-apiserver").args(api.split(' ')));
    let kubectl = |args: &str, input: &str| {
        let connection = format!(
            "--server=https://127.0.0.1:{port} --certificate-authority=ca.pem --token=admin-token --warnings-as-errors"
        );
        run(program("kubectl").args(connection.split(' ').chain(args.split(' '))), input)
    };
    eventually("the API server answers", || kubectl("create namespace tools", "").code == 0);
    kubectl("label namespace tools pod-security.kubernetes.io/enforce=restricted pod-security.kubernetes.io/warn=restricted", "").expect(0);

    let registry = Registry::shared();
    let tools = registry.sign_in(Project::new());
    let asks = "docker: { transport: http }\npermissions: { network: [api.example.com, 'db=10.0.0.5:5432'], secrets: [TOKEN], gpus: 1, mounts: [{ source: ., target: /data }] }";
    tools.create(&node_spec("3d_view", "1", asks), &[], 0);
    tools.json(&["create", "workspace"], 0);
    assert_has(&tools.json(&["deploy", "3d_view"], 2)["error"]["hint"], "smith push");
    let [service, sidecar] = [("3d_view", "--replicas=3"), ("workspace", "--sidecar")].map(|(name, option)| {
        tools.json(&["push", name, &registry.address], 0);
        tools.smith(&["deploy", name, option]).expect(0).stdout
    });

    let apply = |manifests: &str| kubectl("apply --dry-run=server --validate=strict -n tools -f -", manifests);
    assert_eq!(apply(&service).expect(0).stdout.lines().count(), 3);
    for wanted in [
        "3d_view@sha256:",
        "replicas: 3",
        "nvidia.com/gpu: 1",
        "key: TOKEN",
        "cidr: 10.0.0.5/32",
        "# Wider than its permissions: a NetworkPolicy cannot name api.example.com",
    ] {
        assert_has(&service, wanted);
    }
    apply(&sidecar).expect(0);
    let in_namespace = tools.smith(&["deploy", "workspace", "-n", "tools"]).expect(0).stdout;
    let create_secret = in_namespace.lines().find_map(|line| line.split_once("kubectl ")).unwrap().1;
    kubectl(&create_secret.replace("=FILE", "=ca.pem"), "").expect(0);
    kubectl("get secret workspace -n tools", "").expect(0);
    assert_has(&sidecar, "mountPath: /workspace");
    for manifests in [service, sidecar] {
        assert_has(
            apply(&manifests.replace("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true"))
                .expect(1)
                .stderr,
            "PodSecurity",
        );
    }
    api.0.kill().unwrap();
}
