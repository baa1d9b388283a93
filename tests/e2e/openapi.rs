//! An imported tool sends what its document means, and the import names whatever else it found.

use crate::support::*;

/// An imported tool, whose API tells what it was sent.
struct Imported {
    project: Project,
    name: &'static str,
    notes: String,
    server: Peer,
    upstream: Local,
}

impl Imported {
    fn new(project: Project, name: &'static str, document: &str, flags: &[&str]) -> Self {
        let api = Local::api();
        let base_url = format!("http://localhost:{}", api.port);
        let import = ["import", "openapi", document, "--name", name, "--base-url", &base_url];
        let notes = project.json(&[&import, flags].concat(), 0)["notes"].to_string();
        project.json(&["create", name, "--grant"], 0);
        let server = Peer::spawn(&mut project.command(&["run", name]));
        Self { project, name, notes, server, upstream: api }
    }

    #[track_caller]
    fn sent(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.server.call(tool, arguments);
        assert_ne!(result["isError"], true, "{result}");
        result["structuredContent"].take()
    }

    #[track_caller]
    fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.server.call(tool, arguments);
        assert_eq!(result["isError"], true, "{result}");
        text(&result)
    }

    #[track_caller]
    fn sent_from_shell(&self, words: &[&str]) -> Value {
        self.project.data(&[&[self.name], words].concat())
    }
}

fn fixture(name: &str) -> String {
    repo(&format!("tests/fixtures/openapi/{name}"))
}

#[test]
fn swagger_is_sent_as_it_is_meant() {
    let project =
        Project::new().with_env("DEPOT_LOGIN", "my-login-of-the-tests").with_env("DEPOT_X_KEY", "my-key-of-the-tests");
    project.write("crate.tar", [0, 0xff, 0xfe, b'\n']);
    let mut api = Imported::new(project, "depot", &fixture("depot.yaml"), &["--auth", "header:X-Key"]);

    assert_eq!(api.sent_from_shell(&["dropParcel", "id=1234567890123456789"])["url"], "/parcels/1234567890123456789");
    assert_eq!(api.upstream.received("/parcels/1234567890123456789")["headers"]["x-key"], "my-key-of-the-tests");
    api.sent_from_shell(&["say", "stamp=1700000000.000100"]);
    let said = api.upstream.received("/say");
    assert_eq!(said["url"], "/say?token=my-login-of-the-tests&stamp=1700000000.000100");
    assert_eq!(said["headers"]["authorization"], "Bearer my-login-of-the-tests");
    assert_has(&api.notes, "`token` is taken to be the credential DEPOT_LOGIN, so it is not an input (in say)");
    assert_eq!(api.sent("nextPage", json!({ "token": "p2" }))["url"], "/pages?token=p2");

    assert_has(&api.notes, "nested lists");
    let filters = json!({ "Packed_lt": "b", "Packed_gt": "a", "tabs": ["x", "y"], "version": "1.10" });
    assert_eq!(api.sent("listCrates", filters)["url"], "/crates?Packed%3C=b&Packed%3E=a&tabs=x%09y&version=1.10");
    assert_eq!(api.sent("readFile", json!({ "path": "docs/a b?.md" }))["url"], "/files/docs/a%20b%3F.md");
    assert_has(api.refusal("readFile", json!({ "path": "docs/../../say" })), "`path` cannot be");

    let loaded = api.sent_from_shell(&["loadCrate", "body=@crate.tar"]);
    assert_eq!(loaded, json!({ "type": "application/x-tar", "hex": "00fffe0a" }));
    let labelled = api.sent_from_shell(&["addLabel", "image=@crate.tar", "sizes=1", "sizes=2", "extras=AA=="]);
    assert_eq!(
        labelled["parts"],
        json!([
            ["sizes", "1,2"],
            ["image", "crate.tar", "application/octet-stream", "00fffe0a"],
            ["extras", "extras", "application/octet-stream", "00"]
        ])
    );
    assert_has(api.refusal("loadCrate", json!({ "body": "crate.tar" })), "`body` is not base64");
    assert_has(api.refusal("loadCrate", json!({ "body": "@crate.tar" })), "permissions.mounts");
    assert_eq!(api.sent("lookUp", json!({ "shelf": "top", "q": "a" }))["url"], "/shelves/top?view=short&q=a");
    api.project.write("large.tar", vec![0; 12 << 20]);
    for (file, complaint) in [("body=@absent.tar", "absent.tar"), ("body=@large.tar", "limit of 11 MiB")] {
        assert_has(&api.project.json(&["call", "depot", "loadCrate", file], 2)["error"]["message"], complaint);
    }
}

#[test]
fn openapi_three_is_sent_as_it_is_meant() {
    let (project, other) = (Project::new().with_env("GARDEN_AUTHORIZATION", "Token mine"), Local::api());
    let project = project
        .with_env("GARDEN_APP_KEY", "the-app-of-the-tests")
        .with_env("GARDEN_APP_KEY_2", "the-user-of-the-tests");
    let other_host = format!("localhost:{}", other.port);
    project.write("api.yaml", project.read(fixture("garden.yaml")).replace("OTHER", &format!("http://{other_host}")));
    project.write("photos/rose.png", [0x89, 0]);
    std::os::unix::fs::symlink("/proc/self/environ", project.root.join("photos/link")).unwrap();
    let mut api = Imported::new(project, "garden", "api.yaml", &["--mount", "photos:/photos"]);

    let queries = [
        (json!({ "extra": { "colour": "red" } }), "colour=red"),
        (
            json!({ "where": { "age": { "gt": 3 }, "in": [1, 2] } }),
            "where%5Bage%5D%5Bgt%5D=3&where%5Bin%5D%5B%5D=1&where%5Bin%5D%5B%5D=2",
        ),
        (json!({ "near": { "x": 1 } }), "near=%7B%22x%22%3A1%7D"),
        (json!({ "size": 2 }), "size=2"),
        (json!({ "link": "a/b:c&d" }), "link=a/b:c%26d"),
    ];
    for (arguments, query) in queries {
        assert_eq!(api.sent("find", arguments)["url"], format!("/plants?{query}"));
    }
    assert_eq!(api.sent("find", json!({ "row": "1; admin=1" }))["headers"]["cookie"], "row=1%3B%20admin=1");
    api.sent("seeds", json!({ "kind": "pea" }));
    let seeds = api.upstream.received("/seeds");
    assert_eq!((&seeds["url"], &seeds["headers"]["authorization"]), (&json!("/seeds?kind=pea"), &json!("Token mine")));
    let order = json!({ "address": { "a": 1 }, "meta": { "b": 2 }, "tags": ["c", "d,e"] });
    assert_eq!(api.sent("order", order)["body"], "address=%7B%22a%22%3A1%7D&meta%5Bb%5D=2&tags=c,d%2Ce");

    let edited = api.sent("editBed", json!({ "label": null }));
    let headers = &api.upstream.received(edited["url"].as_str().unwrap())["headers"];
    assert_eq!(
        [&edited["body"], &headers["x-app"], &headers["x-user"]],
        [r#"{"label":null}"#, "the-app-of-the-tests", "the-user-of-the-tests"]
    );
    assert_eq!(
        api.sent("addBed", json!({ "body": { "kind": "pond", "depth": 2 } }))["body"],
        r#"{"kind":"pond","depth":2}"#
    );

    let searched = api.sent("search", json!({ "words": "rose" }));
    assert_eq!((&searched["method"], &searched["body"]), (&json!("QUERY"), &json!(r#"{"words":"rose"}"#)));
    assert_eq!(api.sent("clone", json!({}))["method"], "COPY");
    for (tool, url, is_elsewhere) in [
        ("viaPath", "/by-path/shed", true),
        ("viaOperation", "/by-operation/shed", true),
        ("viaRelative", "/v2/shed", false),
    ] {
        let sent = api.sent(tool, json!({}));
        assert_eq!((&sent["url"], sent["headers"]["host"] == other_host), (&json!(url), is_elsewhere));
    }
    for note in [
        "left out `webhooks`",
        "left out TRACE /plants",
        "`not` is checked only by the API (in search)",
        "the secret GARDEN_AUTHORIZATION",
        "which --base-url does not replace",
    ] {
        assert_has(&api.notes, note);
    }

    let note = json!({ "title": "crème\nbrûlée", "meta": { "a": 1 }, "photo": "@rose.png", "more": ["AP8=", "/photos/rose.png"], "scan": "AA==", "either": "AA==" });
    let parts = json!([
        ["title", "crème\nbrûlée"],
        ["meta", r#"{"a":1}"#],
        ["photo", "rose.png", "image/png", "8900"],
        ["more", "more", "application/octet-stream", "00ff"],
        ["more", "rose.png", "application/octet-stream", "8900"],
        ["scan", "scan", "application/octet-stream", "00"],
        ["either", "either", "application/octet-stream", "00"],
    ]);
    assert_eq!(api.sent("addNote", note)["parts"], parts);
    for outside in ["@/proc/self/environ", "@../app/tool/manifest.json", "@link", "@."] {
        assert_has(api.refusal("addNote", json!({ "title": "x", "photo": outside })), "is not a file in a mount");
    }
    assert_eq!(api.sent("post", json!({ "body": "@rose.png" }))["hex"], "8900");
    assert_eq!(api.sent("write", json!({ "body": "crème" }))["hex"], "6372e86d65");
    assert_has(api.refusal("write", json!({ "body": "日本" })), "cannot be sent as iso-8859-1");
}

/// The rows are those of "Style Examples" in OpenAPI 3.1.1: a string, a list and an object.
#[test]
fn every_style_gives_the_text_in_the_specifications_table() {
    let table = [
        ("path", "matrix", false, [";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"]),
        ("path", "matrix", true, [";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"]),
        ("path", "label", false, [".blue", ".blue,black,brown", ".R,100,G,200,B,150"]),
        ("path", "label", true, [".blue", ".blue.black.brown", ".R=100.G=200.B=150"]),
        ("path", "simple", false, ["blue", "blue,black,brown", "R,100,G,200,B,150"]),
        ("path", "simple", true, ["blue", "blue,black,brown", "R=100,G=200,B=150"]),
        ("header", "simple", false, ["blue", "blue,black,brown", "R,100,G,200,B,150"]),
        ("header", "simple", true, ["blue", "blue,black,brown", "R=100,G=200,B=150"]),
        ("query", "form", false, ["color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"]),
        ("query", "form", true, ["color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"]),
        ("query", "spaceDelimited", false, ["", "color=blue%20black%20brown", "color=R%20100%20G%20200%20B%20150"]),
        ("query", "pipeDelimited", false, ["", "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200%7CB%7C150"]),
        ("query", "deepObject", true, ["", "", "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"]),
    ];
    let values = [
        (json!({ "type": "string" }), json!("blue")),
        (json!({ "type": "array", "items": { "type": "string" }, "minItems": 2 }), json!(["blue", "black", "brown"])),
        (json!({ "type": "object" }), json!({ "R": 100, "G": 200, "B": 150 })),
    ];
    let (mut paths, mut calls) = (json!({}), Vec::new());
    for (place, style, explode, texts) in table {
        for ((schema, value), expected) in values.iter().zip(texts).filter(|(_, text)| !text.is_empty()) {
            let id = format!("{place}_{style}_{explode}_{}", schema["type"].as_str().unwrap());
            let parameter = json!({ "name": "color", "in": place, "style": style, "explode": explode, "required": true, "schema": schema });
            let path = format!("/{id}/{}", if place == "path" { "{color}" } else { "" });
            paths[path] = json!({ "get": { "operationId": id, "parameters": [parameter] } });
            calls.push((id, value, expected));
        }
    }
    let project = Project::new().with_env("STYLES_BASIC", "me:my-long-password");
    project.write("api.json", json!({ "openapi": "3.1.1", "paths": paths }).to_string());
    let mut api = Imported::new(project, "styles", "api.json", &["--auth", "basic"]);
    for (id, value, expected) in calls {
        let sent = api.sent(&id, json!({ "color": value }));
        let in_url = sent["url"].as_str().unwrap()[id.len() + 2..].trim_start_matches('?');
        assert_eq!(sent["headers"]["color"].as_str().unwrap_or(in_url), expected, "{id}");
    }
    let received = api.upstream.received("/path_simple_false_string/blue");
    assert_eq!(received["headers"]["authorization"], "Basic bWU6bXktbG9uZy1wYXNzd29yZA==");
}

#[test]
fn a_credential_that_a_form_must_hold_is_not_bound() {
    let project = Project::new().with_env("CHAT_TOKEN", "my-token");
    let token =
        json!({ "name": "token", "in": "formData", "type": "string", "required": true, "description": "Auth token" });
    let paths = json!({ "/say": { "post": { "operationId": "say", "parameters": [token] } } });
    project.write("api.json", json!({ "swagger": "2.0", "paths": paths }).to_string());
    let mut api = Imported::new(project, "chat", "api.json", &["--auth", "bearer"]);
    assert_has(&api.notes, "CHAT_TOKEN is not bound");
    assert_eq!(api.sent("say", json!({}))["body"], "token=my-token");
}

#[test]
fn references_are_followed_to_files_beside_the_document_and_no_further() {
    let project = Project::new().with_env("HARBOUR_TOKEN", "my-token-of-the-tests");
    let mut api = Imported::new(project, "harbour", &fixture("split/api.yaml"), &["--auth", "bearer"]);
    let added = api.sent("addBoat", json!({ "name": "Tern", "length": 9 }));
    assert_eq!(added["body"], r#"{"name":"Tern","length":9}"#);
    assert_eq!(api.upstream.received("/boats")["headers"]["authorization"], "Bearer my-token-of-the-tests");
    assert_has(api.refusal("addBoat", json!({ "length": 2 })), "`name` is required; `length`: 2 is less than 3");
    assert_eq!(api.sent("readBerth", json!({ "berth": "b1", "day": 2 }))["url"], "/berths/b1?day=2");
    for note in [
        "left out DELETE /boats: there is no file absent.yaml",
        "left out PUT /boats: there is no file ../depot.yaml in the document's folder",
        "left out PATCH /boats: https://example.invalid/boats.yaml is not a file",
        "left out GET /boats: the reference #/paths/~1boats/get leads in a circle",
        "parts/shared.json#/Nobody leads to nothing, so any value is accepted in its place (in addBoat)",
    ] {
        assert_has(&api.notes, note);
    }
}

/// In hexadecimal. It is no UTF-8, and its base64, `+/8=`, differs between the two alphabets.
const SCAN: &str = "fbff";
const OCTETS: &str = "application/octet-stream";

fn with_scan() -> Project {
    let project = Project::new();
    project.write("in/a.png", [0xfb, 0xff]);
    project
}

fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn every_spelling_of_a_file_is_sent_as_a_file_part() {
    let file = json!({ "$ref": "#/components/schemas/File" });
    let raw = json!({ "type": "string", "format": "binary" });
    let spellings = [
        (json!({ "type": "string", "contentEncoding": "binary" }), None, OCTETS),
        (json!({ "type": ["string", "null"], "contentEncoding": "binary" }), None, OCTETS),
        (json!({ "type": "string", "format": "binary", "nullable": true }), None, OCTETS),
        (json!({ "contentMediaType": "image/png" }), None, "image/png"),
        (json!({ "type": "string", "contentMediaType": "image/png", "contentEncoding": "binary" }), None, "image/png"),
        // Node's parser decodes a part as its Content-Transfer-Encoding says.
        (json!({ "type": "string", "contentEncoding": "base64" }), None, OCTETS),
        (json!({ "type": "string", "format": "byte" }), None, OCTETS),
        (json!({ "type": "string" }), Some("image/svg+xml"), "image/svg+xml"),
        (json!({}), Some("text/csv"), "text/csv"),
        (raw.clone(), Some("image/gif, image/png"), "image/png"),
        (json!({ "allOf": [file, { "description": "A scan" }] }), None, OCTETS),
        (json!({ "oneOf": [{ "type": "null" }, file] }), None, OCTETS),
        (json!({ "anyOf": [{ "type": "array", "items": file }, file] }), None, OCTETS),
        (json!({ "type": ["array", "null"], "items": { "anyOf": [raw, { "type": "null" }] } }), None, OCTETS),
        (json!({ "type": "array", "format": "binary", "items": { "type": "string" } }), None, OCTETS),
    ];
    let wide: Value = (0..2100).map(|index| (format!("p{index}"), json!({ "type": "string" }))).collect();
    let mut properties = json!({ "wide": { "properties": wide } });
    let mut encoding = json!({});
    let mut words = vec!["send".to_owned()];
    let mut expected = Vec::new();
    for (index, (schema, content_type, sent_as)) in spellings.into_iter().enumerate() {
        let name = format!("file{index}");
        properties[&name] = schema;
        encoding[&name] = content_type.map_or(json!({}), |named| json!({ "contentType": named }));
        words.push(format!("{name}=@in/a.png"));
        expected.push(json!([name, "a.png", sent_as, SCAN]));
    }
    words.extend(["file14=AA==".into(), "file14=@in/b.txt".into()]);
    expected.extend([json!(["file14", "file14", OCTETS, "00"]), json!(["file14", "b.txt", OCTETS, "62"])]);

    let content = json!({ "multipart/form-data": { "schema": { "properties": properties }, "encoding": encoding } });
    let paths = json!({ "/bytes": { "post": { "operationId": "send", "requestBody": { "content": content } } } });
    let components = json!({ "schemas": { "File": { "type": "string", "contentEncoding": "binary" } } });
    let project = with_scan();
    project.write("in/b.txt", "b");
    project.write("api.json", json!({ "openapi": "3.0.3", "paths": paths, "components": components }).to_string());
    let api = Imported::new(project, "spellings", "api.json", &[]);
    assert_eq!(api.sent_from_shell(&words.iter().map(String::as_str).collect::<Vec<_>>())["parts"], json!(expected));
}

#[test]
fn a_swagger_form_with_a_list_of_files_is_multipart() {
    let parameters = json!([
        { "name": "scans", "in": "formData", "type": "array", "items": { "type": "string", "format": "binary" } },
        { "name": "seal", "in": "formData", "type": "string", "format": "byte" },
    ]);
    let paths = json!({ "/bytes": { "post": { "operationId": "send", "parameters": parameters } } });
    let project = with_scan();
    project.write("api.json", json!({ "swagger": "2.0", "paths": paths }).to_string());
    let api = Imported::new(project, "old-forms", "api.json", &[]);
    let sent = api.sent_from_shell(&["send", "scans=@in/a.png", "seal=@in/a.png"]);
    assert_eq!(sent["parts"], json!([["scans", "a.png", OCTETS, SCAN], ["seal", "+/8="]]));
}

#[test]
fn a_call_is_multipart_if_it_has_a_file_and_otherwise_json() {
    let mut api = Imported::new(with_scan(), "post-office", &fixture("post-office.yaml"), &["--mount", "in:/in"]);
    let scan = |name: &str| json!([name, "a.png", OCTETS, SCAN]);
    for (tool, arguments, parts) in [
        ("card", json!({ "words": "hi", "scans_0": "@a.png" }), json!([["words", "hi"], scan("scans[0]")])),
        ("wrapped", json!({ "words": null, "scan": "@a.png" }), json!([["about", r#"{"words":null}"#], scan("scan")])),
        ("either", json!({ "body": { "code": 7 }, "scan": "@a.png" }), json!([["code", "7"], scan("scan")])),
        ("stamp", json!({ "picture": "@a.png" }), json!([scan("picture")])),
        ("restamp", json!({ "picture": "@a.png", "extra": "x" }), json!([["extra", "x"], scan("picture")])),
        ("source", json!({ "body": { "kind": "scan", "from": "@a.png" } }), json!([["kind", "scan"], scan("from")])),
        ("source", json!({ "body": { "kind": "link", "from": "@ada" } }), json!([["kind", "link"], ["from", "@ada"]])),
        ("sack", json!({ "body": { "a": "b" }, "files": { "c": "@a.png" } }), json!([["a", "b"], scan("c")])),
    ] {
        assert_eq!(api.sent(tool, arguments)["parts"], parts, "{tool}");
    }
    assert_eq!(api.sent_from_shell(&["source", "from=@in/a.png"])["parts"], json!([scan("from")]));

    api.project.write("in/photo.png", [0xff, 0xd8, 0xff]);
    let photo = |media_type: &str| json!([["photo", "photo.png", media_type, "ffd8ff"]]);
    assert_eq!(api.sent("photo", json!({ "photo": "@photo.png" }))["parts"], photo("image/jpeg"));
    let named = json!({ "photo": "@photo.png", "photo_content_type": "image/x-mine" });
    assert_eq!(api.sent("photo", named)["parts"], photo("image/x-mine"));

    let json = "application/json";
    for (tool, arguments, media_type, bytes) in [
        ("card", json!({ "words": null, "urgent": true }), json, hex(r#"{"words":null,"urgent":true}"#)),
        ("wrapped", json!({ "words": "@a.png" }), json, hex(r#"{"words":"@a.png"}"#)),
        ("either", json!({ "body": { "code": 7 } }), json, hex(r#"{"code":7}"#)),
        ("stamp", json!({ "picture_text": "AgAD" }), json, hex(r#"{"picture":"AgAD"}"#)),
        ("restamp", json!({ "picture": null }), json, hex(r#"{"picture":null}"#)),
        ("inline", json!({ "plain": "@a.png", "safe": "@a.png" }), json, hex(r#"{"plain":"+/8=","safe":"-_8="}"#)),
        ("form", json!({ "raw": "@a.png" }), "application/x-www-form-urlencoded", hex("raw=%FB%FF")),
        ("whole", json!({ "body": "@a.png" }), "text/csv", SCAN.into()),
        ("wholeJson", json!({ "body": "@a.png" }), json, SCAN.into()),
        ("wholeBase64", json!({ "body": "@a.png" }), "text/plain", hex("+/8=")),
    ] {
        assert_eq!(api.sent(tool, arguments), json!({ "type": media_type, "hex": bytes }), "{tool}");
    }

    let both = api.refusal("stamp", json!({ "picture": "@a.png", "picture_text": "AgAD" }));
    assert_has(both, "`picture_text` cannot be sent together with `picture`");
    assert_has(api.refusal("card", json!({ "words": null, "scans_0": "@a.png" })), "`words` cannot be null");
}
