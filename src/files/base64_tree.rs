//! Stores a [`Tree`] in JSON, for `#[serde(with)]`.

use std::collections::BTreeMap;

use base64::prelude::*;
use serde::{Deserialize, Deserializer, Serializer, de::Error};

use super::Tree;

pub fn serialize<S: Serializer>(files: &Tree, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(files.iter().map(|(path, content)| (path, BASE64_STANDARD.encode(content))))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tree, D::Error> {
    let encoded = BTreeMap::<String, String>::deserialize(deserializer)?.into_iter();
    encoded.map(|(path, content)| Ok((path, BASE64_STANDARD.decode(content).map_err(D::Error::custom)?))).collect()
}
