//! Where search's model comes from, when it is loaded, and what happens without it.

use std::{fs, path::PathBuf};

use crate::support::*;

/// Where Hugging Face's own clients keep this revision, below their cache.
const SNAPSHOT: &str = "models--Xenova--all-MiniLM-L6-v2/snapshots/751bff37182d3f1213fa05d7196b954e230abad9";

fn hub() -> Local {
    Local::start("hub.cjs", &[&installed("model")])
}

fn online(hub: &Local, mirror: &str) -> Project {
    Project::new()
        .with_env("HF_HUB_OFFLINE", "")
        .with_env("HF_ENDPOINT", &format!("http://127.0.0.1:{}/{mirror}/", hub.port))
}

fn files_in(folder: PathBuf) -> Vec<String> {
    let all = walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter().flatten();
    all.filter(|entry| entry.file_type().is_file()).map(|entry| entry.file_name().display().to_string()).collect()
}

#[test]
fn the_model_is_fetched_once_and_again_when_it_is_damaged() {
    let hub = hub();
    let project = online(&hub, "good").with_env("HF_TOKEN", "hf_token");
    let by_words = project.smith(&["search", "html to markdown", "--json"]).expect(0);
    assert_eq!([&by_words.json()["ranked_by"], &by_words.json()["tools"][0]["name"]], ["words", "html-to-markdown"]);
    assert_has(&by_words.json()["note"], "smith search --fetch-model");
    assert_has(&by_words.stderr, "note: this search went by words alone");

    let fetched = [0, 1].map(|_| project.json(&["search", "--fetch-model"], 0));
    assert_eq!([&fetched[0]["downloaded"], &fetched[1]["downloaded"]], [true, false]);
    let folder = project.outside("huggingface/hub").join(SNAPSHOT);
    assert_eq!(files_in(folder.clone()), ["model_quantized.onnx", "tokenizer.json"]);

    fs::write(folder.join("tokenizer.json"), "{}").unwrap();
    assert_has(&project.json(&["search", "pdf"], 0)["note"], "tokenizer.json is not the one of");
    let found = project.json(&["search", "--fetch-model", "pdf"], 0);
    assert_eq!((&found["ranked_by"], &found["note"]), (&json!("hybrid"), &Value::Null));

    let tokens: Vec<_> = hub.process.finish().1.into_iter().map(|request| request["authorization"].clone()).collect();
    assert_eq!(tokens, vec![[json!("Bearer hf_token"), Value::Null]; 3].concat(), "a redirect gets no token");
}

#[test]
fn a_failed_download_names_its_cause_and_leaves_nothing() {
    let hub = hub();
    for (mirror, cause) in [("altered", "pinned SHA-256"), ("empty", "404"), ("silent", "timeout")] {
        let project =
            online(&hub, mirror).with_env("HF_HUB_DOWNLOAD_TIMEOUT", if mirror == "silent" { "1" } else { "" });
        assert_has(&project.json(&["search", "--fetch-model"], 1)["error"]["message"], cause);
        assert_eq!(files_in(project.outside("huggingface")), [""; 0]);
    }
    let offline = online(&hub, "good").with_env("HF_HUB_OFFLINE", "True");
    assert_has(&offline.json(&["search", "--fetch-model"], 2)["error"]["message"], "HF_HUB_OFFLINE");
}

#[test]
fn a_gateway_fetches_the_model_unless_the_settings_say_otherwise() {
    let (wanted, unwanted) = (hub(), hub());
    let turned_off = online(&unwanted, "good");
    turned_off.configure("search: words");
    let others = [turned_off, online(&unwanted, "good").with_env("SMITH_MODEL_DIR", "nowhere")];
    let query = json!({ "query": "pdf" });
    let search = |peer: &mut Peer| peer.call("smith_find", query.clone())["structuredContent"].take();
    let mut peers = others.each_ref().map(|project| project.serve(&[]));

    let project = online(&wanted, "good");
    let cache = project.outside("elsewhere");
    let project = project.with_env("HF_HUB_CACHE", cache.to_str().unwrap());
    let mut pair = [project.serve(&[]), project.serve(&[])];
    eventually("the model is there", || cache.join(SNAPSHOT).join("onnx/model_quantized.onnx").exists());
    assert_eq!(search(&mut pair[0])["ranked_by"], "hybrid");
    assert_eq!(wanted.process.finish().1.len(), 4, "two files, each with a redirect");

    let [off, missing] = peers.each_mut().map(search);
    assert_eq!(
        (&off["ranked_by"], &off["note"], &missing["ranked_by"]),
        (&json!("words"), &Value::Null, &json!("words"))
    );
    assert_has(&missing["note"], "nowhere/onnx/model_quantized.onnx is missing");
    assert_eq!(unwanted.process.finish().1, [""; 0]);
    assert_has(&Project::new().with_env("SMITH_SEARCH", "word").json(&["list"], 2)["error"]["hint"], "`words`");
}

#[test]
fn the_model_is_loaded_only_to_search_and_a_text_is_embedded_once() {
    let project = Project::new().with_model();
    let log = |args: &[&str], input: &str| run(project.command(args).arg("--verbose"), input).expect(0).stderr;
    let listing = request(1, "tools/list", modern(json!({}))).to_string() + "\n";
    for unrelated in [log(&["list", "--all"], ""), log(&["serve"], &listing)] {
        assert!(!unrelated.contains("search model"), "{unrelated}");
    }

    let embedded = |animal: &str| {
        project.write(format!("{MCPSMITH}/catalog.yaml"), format!("tools: [{{ name: zoo, description: {animal} }}]"));
        let log = log(&["search", "striped horse"], "");
        assert_has(&log, "load the search model");
        log.split("debug: embed ").nth(1).map_or(0, |rest| rest.split(' ').next().unwrap().parse().unwrap())
    };
    assert!(embedded("okapi") > 100);
    assert_eq!([embedded("okapi"), embedded("zebra")], [0, 1]);

    let state = fs::read_dir(project.outside("state/smith/projects")).unwrap().next().unwrap().unwrap().path();
    let (path, before) = (state.join("search-vectors"), project.json(&["search", "striped horse"], 0));
    let mut content = fs::read(&path).unwrap();
    content[100..200].fill(0x40);
    fs::write(&path, &content[..content.len() - 1]).unwrap();
    assert_eq!(embedded("zebra"), 2, "the altered vector and the cut one");
    assert_eq!((&before["tools"][0]["name"], &before), (&json!("zoo"), &project.json(&["search", "striped horse"], 0)));
}
