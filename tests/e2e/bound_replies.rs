//! Binding a secret changes nothing about a reply but the secret.

use crate::support::*;

const SHAPES: usize = 250;
const CODINGS: [&str; 11] =
    ["none", "gzip", "members", "padded", "bodiless", "zlib", "raw", "br", "zstd", "layers", "label"];

/// The tool `fixtures/shaped-reader.yaml`, and `fixtures/shaped.cjs` as a bound and as an unbound host.
struct Hosts {
    gateway: Peer,
    bound: Local,
    unbound: Local,
    _project: Project,
}

impl Hosts {
    fn start() -> Self {
        let project = Project::new().with_token();
        let start = || Local::start("shaped.cjs", &[project.outside("tls").to_str().unwrap(), TOKEN]);
        let bound = start();
        let unbound = start();
        let network = format!("['api.test=localhost:{}', 'other.test=localhost:{}']", bound.port, unbound.port);
        let permissions =
            format!("permissions: {{ network: {network}, secrets: [{{ name: TOKEN, hosts: [api.test] }}] }}");
        project.create(&(project.read(repo("tests/fixtures/shaped-reader.yaml")) + &permissions), &["--grant"], 0);
        Self { gateway: project.serve(&[]), bound, unbound, _project: project }
    }

    /// What the tool gets from the bound host, and from the unbound one.
    fn read(&mut self, shape: &Value) -> [Value; 2] {
        let secret: String = TOKEN.bytes().map(|byte| format!("{byte:02x}")).collect();
        let bound = json!({ "url": format!("https://api.test:{}/{shape}", self.bound.port) });
        let unbound = json!({ "url": format!("https://other.test:{}/{shape}", self.unbound.port), "secret": secret });
        [bound, unbound].map(|arguments| {
            let mut result = self.gateway.call("shaped-reader", arguments);
            assert_ne!(result["isError"], true, "{shape} gave {result}");
            result["structuredContent"].take()
        })
    }
}

fn any_shape(random: &mut Seeded) -> Value {
    let mut one_of = |choices: Value| choices[random.below(choices.as_array().unwrap().len() as u64) as usize].clone();
    json!({
        "status": one_of(json!(["200 OK", "200 Fine", "404 No such shop", "503 Service Unavailable"])),
        "framing": one_of(json!(["length", "length", "chunks", "trailer", "end", "abrupt end"])),
        "closes": one_of(json!([true, false])),
        "coding": one_of(json!(CODINGS)),
        "head": one_of(json!(["usual", "many", "long", "repeated"])),
        "rows": one_of(json!([0, 1, 40, 1000, 12_000])),
        "hasSecret": one_of(json!([true, false])),
        "cut": one_of(json!([null, null, null, "connection", "content"])),
    })
}

/// Whether the framing or the packing shows that a part is missing. Unbound, `fetch` overlooks some of these.
fn is_visibly_cut(shape: &Value) -> bool {
    let is_framed = !shape["framing"].as_str().unwrap().ends_with("end");
    let is_packed = !["none", "label", "bodiless"].contains(&shape["coding"].as_str().unwrap());
    (is_framed && shape["cut"] == "connection") || (is_packed && !shape["cut"].is_null())
}

#[test]
fn any_reply_is_the_same_through_a_bound_and_an_unbound_host() {
    let mut hosts = Hosts::start();
    let mut random = Seeded(92);
    let mut differences = Vec::new();
    for _ in 0..SHAPES {
        let mut shape = any_shape(&mut random);
        // Half of next to nothing may be nothing, or end with a whole member of gzip.
        if shape["rows"].as_u64() < Some(40) || shape["coding"] == "bodiless" {
            shape["cut"] = Value::Null;
        }
        let [mut bound, mut unbound] = hosts.read(&shape);
        if shape["cut"].is_null() {
            assert!(unbound["https"].is_object(), "{shape} is no fair test: {unbound}");
        }
        if is_visibly_cut(&shape) {
            unbound = json!({ "fetch": "failed", "https": "failed" });
        }
        let is_repacked =
            shape["framing"] != "length" && !["none", "label"].map(Value::from).contains(&shape["coding"]);
        if shape["hasSecret"] == true || is_repacked {
            for https in [&mut bound, &mut unbound].into_iter().filter_map(|got| got["https"].as_object_mut()) {
                https.remove("bytes");
                https.get_mut("length").into_iter().for_each(|length| *length = "some".into());
            }
        }
        if bound != unbound {
            differences.push(format!("{shape}\n  bound:    {bound}\n  expected: {unbound}"));
        }
    }
    assert!(differences.is_empty(), "{} differ:\n{:.6000}", differences.len(), differences.join("\n"));

    // These are too long to be held.
    let mut long = any_shape(&mut random);
    for (key, value) in [("framing", json!("length")), ("closes", json!(true)), ("coding", json!("none"))] {
        long[key] = value;
    }
    long["rows"] = 300_000.into();
    for cut in [Value::Null, "connection".into()] {
        long["cut"] = cut;
        let [bound, unbound] = hosts.read(&long);
        assert_eq!(bound["fetch"] == "failed", !long["cut"].is_null());
        assert_eq!(bound["fetch"], unbound["fetch"]);
    }
}

#[test]
fn an_http_handler_sees_a_cut_on_an_unbound_host_too() {
    let project = Project::new().with_token();
    let server = Local::start("shaped.cjs", &[project.outside("tls").to_str().unwrap(), TOKEN]);
    let spec = format!(
        "name: shaped-http\ndescription: x\ninputs: [{{ name: shape, default: a }}]\nenv: {{ API: 'https://localhost:{}' }}
handler: {{ http: {{ url: '{{{{env.API}}}}/{{{{shape}}}}' }} }}\npermissions: {{ network: ['{{{{env.API}}}}'] }}
tests: [{{ env: {{ API: '{{{{mock}}}}' }}, mock: {{ GET /a: {{ text: a }} }}, expect: a }}]",
        server.port
    );
    project.create(&spec, &["--grant"], 0);
    let mut shape = json!({ "status": "200 OK", "framing": "chunks", "closes": true, "coding": "none", "head": "usual", "rows": 1000 });
    assert_eq!(project.call(&["shaped-http", &format!("shape={shape}")]).lines().count(), 1000);
    shape["cut"] = "connection".into();
    project.call_error(&["shaped-http", &format!("shape={shape}")]);
}
