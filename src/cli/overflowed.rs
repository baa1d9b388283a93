//! Gives `smith call` all of a result that came in pieces: in a file, on stdout, or in the result itself.

use std::{
    io::{self, IsTerminal, Read, Write},
    path::Path,
};

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Map, Value, json};

use super::{output::print_from, output_file::OutputFile};
use crate::{
    error::{Kind, OnPath, Result},
    outcome::{MAX_OVERFLOW_BYTES, Overflowed, Part},
};

/// Refuses a result whose end is missing.
pub fn whole_parts(Overflowed { parts, is_cut, .. }: Overflowed) -> Result<Vec<Part>> {
    if !is_cut {
        return Ok(parts);
    }
    let error = Kind::Unexpected.error(format!("the result is over the limit of {} MiB", MAX_OVERFLOW_BYTES >> 20));
    Err(error.hint("ask for less, or let the tool write it to a mount"))
}

/// Saves the binary parts, or else the text, and returns the text that is left.
pub fn save(parts: Vec<Part>, output: &OutputFile) -> Result<Vec<ContentBlock>> {
    let (binaries, texts): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| part.mime.is_some());
    if binaries.is_empty() {
        return output.write_joined(texts.into_iter().map(|part| part.content)).map(|()| Vec::new());
    }
    output.write_apart(binaries.into_iter().map(|part| part.content))?;
    texts.into_iter().map(as_block).collect()
}

/// Prints the text, which so takes no memory, and returns the binary parts that [`print_bytes`] has left.
pub fn print(mut parts: Vec<Part>) -> Result<Vec<ContentBlock>> {
    if let [Part { mime: Some(_), content }] = &mut parts[..]
        && print_bytes(content)?
    {
        return Ok(Vec::new());
    }
    let (binaries, texts): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| part.mime.is_some());
    on_stdout(texts.into_iter().try_for_each(|part| print_from(part.content)))?;
    binaries.into_iter().map(as_block).collect()
}

/// For a result that is one binary part. Tells whether stdout has taken it, which a terminal does not.
pub fn print_bytes(mut content: impl Read) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    if stdout.is_terminal() {
        return Ok(false);
    }
    on_stdout(io::copy(&mut content, &mut stdout).and_then(|_| stdout.flush())).map(|()| true)
}

/// A reader such as `head` may leave early.
fn on_stdout(written: io::Result<()>) -> Result<()> {
    match written {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.on("write to", Path::new("stdout")),
    }
}

/// Makes `result` what it would be if it had been small. `output_schema` is null if the tool has none.
pub fn restore(parts: Vec<Part>, result: &mut CallToolResult, output_schema: &Value) -> Result<()> {
    let blocks: Vec<_> = parts.into_iter().map(as_block).collect::<Result<_>>()?;
    if result.is_error != Some(true) {
        let last_text = blocks.iter().rev().find_map(ContentBlock::as_text);
        result.structured_content = last_text.and_then(|block| structured(&block.text, output_schema));
    }
    result.content.splice(..0, blocks);
    Ok(())
}

fn as_block(part: Part) -> Result<ContentBlock> {
    part.into_block().on("read", Path::new("the result"))
}

/// Pieces carry only text. This reads it as `shape` in `results.mjs` reads a small result.
fn structured(text: &str, output_schema: &Value) -> Option<Value> {
    let outputs: Vec<_> = output_schema["properties"].as_object().into_iter().flatten().collect();
    let value = serde_json::from_str::<Value>(text).ok();
    let in_field = |name: &str, value| Value::Object(Map::from_iter([(name.into(), value)]));
    match (value, &outputs[..]) {
        (value, [(name, field)]) if field["type"] == "string" => {
            Some(value.filter(|value| value.get(name).is_some()).unwrap_or_else(|| in_field(name, text.into())))
        }
        (Some(object @ Value::Object(_)), _) => Some(object),
        (Some(value), [(name, _)]) => Some(in_field(name, value)),
        (Some(list @ Value::Array(_)), []) => Some(json!({ "result": list })),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::structured;

    #[test]
    fn long_text_gives_the_structured_content_that_short_text_would() {
        let one_output = |kind: &str| json!({ "properties": { "it": { "type": kind } } });
        for (text, schema, expected) in [
            ("1\n2\n", Value::Null, None),
            (r#"{"a":1}"#, Value::Null, Some(json!({ "a": 1 }))),
            ("[1]", Value::Null, Some(json!({ "result": [1] }))),
            ("[1]", one_output("array"), Some(json!({ "it": [1] }))),
            ("[1]", one_output("string"), Some(json!({ "it": "[1]" }))),
            (r#"{"it":"a"}"#, one_output("string"), Some(json!({ "it": "a" }))),
        ] {
            assert_eq!(structured(text, &schema), expected, "{text} for {schema}");
        }
    }
}
