//! The vectors of a catalog's texts, kept by content so that each is computed once.

use std::{
    collections::HashMap,
    path::Path,
    time::{Duration, Instant},
};

use sha2::{Digest, Sha256};

use crate::{
    embedding::{DIMENSIONS, MODEL_REVISION, Model, Vector, similarity},
    error::Result,
    files,
    progress::Progress,
    timer::Timer,
};

/// The file's first line. Records follow, each a key and then a vector's numbers in little-endian order.
const HEADER: &[u8] = b"smith vectors, format 1\n";
const RECORD_BYTES: usize = size_of::<Key>() + size_of::<Vector>();
const TEXTS_PER_STEP: usize = 500;
/// The most work that an interruption loses.
const SAVE_INTERVAL: Duration = Duration::from_secs(10);

type Key = [u8; 32];

pub struct Passage {
    text: String,
    key: Key,
}

#[derive(Default)]
pub struct Vectors(HashMap<Key, Box<Vector>>);

impl Passage {
    pub fn new(text: String) -> Self {
        Self { key: Sha256::new_with_prefix(MODEL_REVISION).chain_update(&text).finalize().into(), text }
    }
}

impl Vectors {
    /// Zero for a passage that has no vector yet.
    pub fn similarity(&self, passage: &Passage, other: &Vector) -> f64 {
        self.0.get(&passage.key).map_or(0.0, |vector| similarity(vector, other))
    }

    /// Each distinct passage that has no vector yet.
    pub fn missing<'a>(&self, passages: impl Iterator<Item = &'a Passage>) -> Vec<&'a Passage> {
        let mut missing: Vec<_> = passages.filter(|passage| !self.0.contains_key(&passage.key)).collect();
        missing.sort_by_key(|passage| passage.key);
        missing.dedup_by_key(|passage| passage.key);
        missing
    }

    /// Keeps the vectors of `passages` and no others, from memory and from the file. A damaged one is left out.
    pub fn load<'a>(&mut self, path: &Path, passages: impl Iterator<Item = &'a Passage>) {
        let content = files::read(path).ok().flatten().unwrap_or_default();
        let records = content.strip_prefix(HEADER).unwrap_or_default().as_chunks::<RECORD_BYTES>().0;
        let stored: HashMap<&Key, &[u8]> = records.iter().filter_map(|record| record.split_first_chunk()).collect();
        let mut kept = |key: Key| Some((key, self.0.remove(&key).or_else(|| decode(stored.get(&key)?))?));
        self.0 = passages.filter_map(|passage| kept(passage.key)).collect();
    }

    /// Computes the vectors of `missing`. If the file cannot be written, the next process computes them again.
    pub fn add(&mut self, missing: &[&Passage], model: &Model, path: &Path, progress: &Progress) -> Result<()> {
        let (_timer, mut saved) = (Timer::start(format!("embed {} texts", missing.len())), Instant::now());
        for (step, passages) in missing.chunks(TEXTS_PER_STEP).enumerate() {
            let done = step * TEXTS_PER_STEP;
            if missing.len() > TEXTS_PER_STEP {
                progress.step(&format!("Indexing the catalog: {done} of {} texts", missing.len()));
            }
            let vectors = model.embed_all(&passages.iter().map(|passage| &*passage.text).collect::<Vec<_>>())?;
            self.0.extend(passages.iter().map(|passage| passage.key).zip(vectors.into_iter().map(Box::new)));
            if done + passages.len() == missing.len() || saved.elapsed() > SAVE_INTERVAL {
                let _ = files::write_private(path, self.encode());
                saved = Instant::now();
            }
        }
        Ok(())
    }

    fn encode(&self) -> Vec<u8> {
        let mut content = HEADER.to_vec();
        for (key, vector) in &self.0 {
            content.extend(key);
            content.extend(vector.map(f32::to_le_bytes).as_flattened());
        }
        content
    }
}

fn decode(bytes: &[u8]) -> Option<Box<Vector>> {
    let numbers: &[[u8; 4]; DIMENSIONS] = bytes.as_chunks().0.try_into().ok()?;
    let vector = numbers.map(f32::from_le_bytes);
    ((similarity(&vector, &vector) - 1.0).abs() < 1e-3).then(|| vector.into())
}
