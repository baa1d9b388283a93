use std::sync::LazyLock;

use super::*;
use crate::host::Host;

pub static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let files = ModelFiles::of(&Host::from_environment().unwrap());
    Model::load(&files).unwrap_or_else(|error| panic!("{error}: run the tests with scripts/test"))
});

/// The figures are of the model before quantising, run by ONNX Runtime 1.32 with Hugging Face's own tokenizer.
#[test]
fn vectors_are_those_of_the_reference_runtime() {
    let table = [
        ("Send a text message", [0.013, 0.013, 0.029], [1.0, 0.125]),
        ("deliver an SMS to a phone", [-0.007, 0.007, 0.034], [0.673, 0.097]),
        ("Crème brûlée, in CAFÉ-style!", [0.041, -0.041, 0.005], [0.125, 1.0]),
        ("CREME BRULEE in cafe style", [0.043, -0.055, -0.017], [0.115, 0.945]),
        ("kubectl rollout undo", [-0.038, 0.062, 0.034], [-0.048, 0.091]),
    ];
    let vectors = MODEL.embed_all(&table.map(|(text, ..)| text)).unwrap();
    for ((text, start, similarities), vector) in table.iter().zip(&vectors) {
        assert!(start.iter().zip(vector).all(|(expected, own)| (expected - own).abs() < 0.02), "{text}");
        let own = [&vectors[0], &vectors[2]].map(|other| similarity(vector, other));
        assert!(similarities.iter().zip(own).all(|(expected, own)| (expected - own).abs() < 0.03), "{text}: {own:?}");
    }
}

#[test]
fn any_text_has_a_vector_of_length_one() {
    for text in [String::new(), "\0\u{301}\u{feff}".into(), "İß→漢字🙂".into(), "x".repeat(500), "a ".repeat(1 << 20)]
    {
        let Embedding { whole, words } = MODEL.embed(&text).unwrap();
        let mut vectors = words.iter().map(|(_, vector)| vector).chain([&whole]);
        assert!(vectors.all(|vector| (similarity(vector, vector) - 1.0).abs() < 1e-4), "{text:.20}");
    }
}
