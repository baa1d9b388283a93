//! A bound secret works in the usual clients and in wrapped servers, none of which knows of smith.

use crate::support::*;

fn permissions(api: &Local) -> String {
    let port = api.port;
    format!(
        "env: {{ API: 'https://api.test:{port}' }}
permissions: {{ network: ['api.test=localhost:{port}'], secrets: [{{ name: TOKEN, hosts: [api.test] }}] }}"
    )
}

#[test]
fn the_usual_clients_use_it_unchanged_and_stripes_is_told_how() {
    let project = Project::new().with_token();
    project.write(project.outside("source/hello.txt"), "from the repository");
    let script = "git init -q source && git -C source add . && git -C source -c user.name=a -c user.email=a@b commit -qm x \
        && git clone -q --bare source repo.git && git -C repo.git update-server-info";
    run(std::process::Command::new("sh").args(["-c", script]).current_dir(project.outside("")), "").expect(0);
    let api = project.guarded_api();
    let spec = r#"
name: usual-clients
description: x
inputs: [{ name: code, type: string }]
docker: { dependencies: [requests>=2, httpx>=0.28.1, httplib2>=0.22, stripe>=12], packages: [curl, git] }
handler:
  python: |
    import os, subprocess, urllib.request
    import httplib2, httpx, requests, stripe
    API, TOKEN = os.environ["API"], os.environ["TOKEN"]
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    def sh(line):
        return subprocess.run(line, shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
    def by_stripe():
        return stripe.RequestsClient().request("get", f"{API}/me", bearer)[0].decode()
    def handle(args):
        return eval(args["code"])
tests: [{ input: { code: "'ready'" }, expect: ready }]
"#;
    project.create(&(spec.to_owned() + &permissions(&api)), &["--grant"], 0);
    let mut peer = Peer::spawn(&mut project.command(&["run", "usual-clients"]));
    for (code, expected) in [
        ("requests.get(f'{API}/me', headers=bearer).text", "ada"),
        ("requests.get(f'{API}/me', auth=('ada', TOKEN)).text", "ada"),
        ("requests.get(f'{API}/gzip', headers=bearer).json()['sent'][:14]", "smith_stand_in"),
        ("httpx.get(f'{API}/me', headers=bearer).text", "ada"),
        ("httpx.post(f'{API}/upload', auth=('ada', TOKEN), content=iter([b'in ', b'chunks'])).text", "in chunks"),
        ("httplib2.Http().request(f'{API}/me', headers=bearer)[1].decode()", "ada"),
        ("urllib.request.urlopen(urllib.request.Request(f'{API}/me', headers=bearer)).read().decode()", "ada"),
        (r#"sh('curl -sS --compressed -H "x-key: $TOKEN" $API/me $API/me')"#, "adaada"),
        ("sh('head -c 3000000 /dev/zero | curl -sS -u ada:$TOKEN --data-binary @- $API/upload | wc -c')", "3000000\n"),
        ("sh('curl -sSI -u ada:$TOKEN $API/me | head -n 1')", "HTTP/1.1 200 OK\n"),
        (
            "sh(f'git clone -q {API.replace(\"//\", f\"//ada:{TOKEN}@\")}/repo.git && cat repo/hello.txt')",
            "from the repository",
        ),
    ] {
        assert_eq!(text(&peer.call("usual-clients", json!({ "code": code }))), expected, "{code}");
    }

    // Stripe's client reads no variable.
    assert_has(peer.call("usual-clients", json!({ "code": "by_stripe()" })), "or unbind TOKEN");
    let mended = "setattr(stripe, 'ca_bundle_path', os.environ['SSL_CERT_FILE']) or by_stripe()";
    assert_eq!(text(&peer.call("usual-clients", json!({ "code": mended }))), "ada");
}

#[test]
fn a_wrapped_package_uses_it_unchanged() {
    let project = Project::new().with_token();
    let api = project.guarded_api();
    let spec = project.server_spec("bound-package", "fetching.mjs", "", &permissions(&api));
    project.json(&["create", &spec, "--grant"], 0);
    assert_eq!(project.call(&["bound-package", "get", "path=/me"]), "ada");
    assert_no_token(project.call(&["bound-package", "get", "path=/echo"]));
}
