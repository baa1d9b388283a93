//! Text to vectors that lie close together when the meaning is alike, by all-MiniLM-L6-v2.

mod download;
mod files;
mod model;
#[cfg(test)]
pub mod tests;

pub use download::fetch;
pub use files::ModelFiles;
pub use model::{Embedding, Model};

pub const MODEL_NAME: &str = "Xenova/all-MiniLM-L6-v2";
/// A commit of the model's repository.
pub const MODEL_REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
pub const DIMENSIONS: usize = 384;

/// Of length 1.
pub type Vector = [f32; DIMENSIONS];

/// The cosine of their angle.
pub fn similarity(a: &Vector, b: &Vector) -> f64 {
    // With several sums, the processor need not finish one addition before it starts the next.
    let mut sums = [0.0; 4];
    for (a, b) in a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0) {
        sums = [sums[0] + a[0] * b[0], sums[1] + a[1] * b[1], sums[2] + a[2] * b[2], sums[3] + a[3] * b[3]];
    }
    sums.iter().sum::<f32>().into()
}
