//! Runs the model in this process.

use std::{collections::HashMap, ops::Range};

use rten::{ModelOptions, RunOptions, ThreadPool, Value, op_registry};
use rten_text::{
    TokenId,
    models::{Model as _, WordPiece},
    normalizers::{self, BertOptions, Normalizer},
    pre_tokenizers::{self, PreTokenizer},
};
use serde::Deserialize;

use super::{
    DIMENSIONS, ModelFiles, Vector,
    files::{NETWORK, TOKENIZER},
    similarity,
};
use crate::{
    error::{Error, Kind, Result},
    task::in_parallel,
    text,
    timer::Timer,
};

/// The model was trained on texts of up to this many tokens. A longer one is cut.
const MAX_TOKENS: usize = 128;
/// That many tokens need fewer characters than this, so the rest of a text is not even read.
const MAX_CHARS: usize = 2000;
/// `[CLS]` and `[SEP]` in the vocabulary, which begin and end a text.
const START: TokenId = 101;
const END: TokenId = 102;

pub struct Model {
    network: rten::Model,
    /// The library's whole `Tokenizer` cannot be shared between threads, and its parts can.
    pieces: WordPiece,
}

pub struct Embedding {
    pub whole: Vector,
    /// Each word and punctuation mark in lower case, with its meaning in this text.
    pub words: Vec<(String, Vector)>,
}

#[derive(Deserialize)]
struct TokenizerFile {
    model: Vocabulary,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: HashMap<String, TokenId>,
}

struct Tokens {
    ids: Vec<TokenId>,
    /// Which of them each word became.
    words: Vec<(String, Range<usize>)>,
}

impl Model {
    pub fn load(files: &ModelFiles) -> Result<Self> {
        let _timer = Timer::start("load the search model");
        let network = files.read(&NETWORK)?;
        let TokenizerFile { model } = serde_json::from_slice(&files.read(&TOKENIZER)?).map_err(failed)?;
        // Naming the model's operators leaves all others out of the binary.
        #[rustfmt::skip]
        let operators = op_registry!(
            Add, Cast, Concat, DequantizeLinear, Div, DynamicQuantizeLinear, Erf, Gather, MatMul, MatMulInteger, Mul,
            Pow, ReduceMean, Reshape, Shape, Slice, Softmax, Sqrt, Sub, Transpose, Unsqueeze
        );
        Ok(Self {
            network: ModelOptions::with_ops(operators).prepack_weights(true).load(network).map_err(failed)?,
            pieces: WordPiece::from_vocab(model.vocab, Default::default()),
        })
    }

    pub fn embed(&self, text: &str) -> Result<Embedding> {
        let Tokens { ids, words } = self.tokenize(text)?;
        let by_token = self.run(&ids)?;
        let by_token = by_token.as_chunks().0;
        let words = words.into_iter().map(|(word, tokens)| (word, mean(&by_token[tokens]))).collect();
        Ok(Embedding { whole: mean(by_token), words })
    }

    /// On all cores, but each text alone: in a batch, the quantised model's vector for one would depend on the others.
    pub fn embed_all(&self, texts: &[&str]) -> Result<Vec<Vector>> {
        in_parallel(texts, |text| Ok(mean(self.run(&self.tokenize(text)?.ids)?.as_chunks().0))).into_iter().collect()
    }

    fn tokenize(&self, text: &str) -> Result<Tokens> {
        let normalizer = normalizers::Bert::new(BertOptions { lowercase: true, strip_accents: true });
        let (text, _) = normalizer.normalize(&text::head(text, MAX_CHARS)).map_err(failed)?;
        let (mut ids, mut words) = (vec![START], Vec::new());
        for word in pre_tokenizers::Bert::new().pre_tokenize(&text).map_err(failed)? {
            let pieces = self.pieces.encode(word).map_err(failed)?;
            if ids.len() + pieces.len() >= MAX_TOKENS {
                break;
            }
            words.extend((!pieces.is_empty()).then(|| (word.into(), ids.len()..ids.len() + pieces.len())));
            ids.extend(pieces);
        }
        ids.push(END);
        Ok(Tokens { ids, words })
    }

    /// [`DIMENSIONS`] numbers for each token.
    fn run(&self, tokens: &[TokenId]) -> Result<Vec<f32>> {
        let (count, ids) = (tokens.len(), tokens.iter().map(|&id| id as i32).collect());
        let node = |name| self.network.node_id(name).map_err(failed);
        let inputs = [("input_ids", ids), ("attention_mask", vec![1; count]), ("token_type_ids", vec![0; count])];
        let inputs = inputs
            .into_iter()
            .map(|(name, values)| Ok((node(name)?, Value::from_shape([1, count], values).map_err(failed)?.into())));
        // One short text gains nothing from more threads.
        let options = RunOptions::default().with_thread_pool(Some(ThreadPool::with_num_threads(1).into()));
        let (inputs, outputs) = (inputs.collect::<Result<_>>()?, [node("last_hidden_state")?]);
        let [output] = self.network.run_n(inputs, outputs, Some(options)).map_err(failed)?;
        Ok(output.into_shape_vec::<f32, 3>().map_err(failed)?.1)
    }
}

/// The direction of their mean.
fn mean(vectors: &[[f32; DIMENSIONS]]) -> Vector {
    let sum = std::array::from_fn(|dimension| vectors.iter().map(|vector| vector[dimension]).sum());
    let length = similarity(&sum, &sum).sqrt() as f32;
    sum.map(|value| value / length)
}

fn failed(cause: impl std::fmt::Display) -> Error {
    let error = Kind::Unexpected.error(format!("the search model failed: {cause}"));
    error.hint("`search: words` in smith's config turns it off")
}
