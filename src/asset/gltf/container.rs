//! Gets the JSON, and the binary chunk if any, out of a `.gltf` or `.glb`.

use serde_json::error::Category;

use super::LONGEST_QUOTED;
use super::schema::Document;
use crate::asset::import::Source;
use crate::error::{Error, Result, bail, ensure};
use crate::text::shortened;

const GLB_HEADER: usize = 12;
const CHUNK_HEADER: usize = 8;

pub(super) fn open<'a>(bytes: &'a [u8], source: &Source) -> Result<(Document, Option<&'a [u8]>)> {
    let is_glb = bytes.starts_with(b"glTF") || b"glTF".starts_with(bytes);
    let (json, binary) = if is_glb { chunks(bytes)? } else { (bytes, None) };
    let is_json = crate::text::beginning(json).starts_with('{');
    ensure!(is_json, "not a glTF file: it starts with neither \"glTF\" nor a JSON object");
    let text = crate::text::decode(json)?;
    // Two bytes of JSON can stand for a large struct.
    let count = |wanted: u8| text.bytes().filter(|&byte| byte == wanted).count();
    source.reserve(count(b'{'), 256)?;
    source.reserve(count(b',') + count(b'['), 32)?;

    // Some writers pad the chunk with zeros, not spaces.
    let text = text.trim_end_matches('\0');
    let document: Document = serde_json::from_str(text).map_err(|error| match version_of(text) {
        Some(version) if !version.starts_with('2') => wrong_version(&version),
        _ => explain(&error, is_glb),
    })?;
    let Some(asset) = &document.asset else { bail!("not a glTF file: its JSON has no \"asset\"") };
    if !asset.version.0.is_empty() && !asset.version.0.starts_with('2') {
        return Err(wrong_version(&asset.version.0));
    }
    Ok((document, binary))
}

fn chunks(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let word = |at: usize| bytes.get(at..).and_then(<[u8]>::first_chunk).map(|word| u32::from_le_bytes(*word) as usize);
    let (Some(version), Some(length)) = (word(4), word(8)) else {
        bail!("the file is cut short (truncated) inside its GLB header");
    };
    if version != 2 {
        return Err(wrong_version(&version.to_string()));
    }
    let size = bytes.len();
    ensure!(length <= size, "the file is cut short (truncated): its header says {length} bytes, but it has {size}");
    let (mut json, mut binary) = (None, None);
    let mut at = GLB_HEADER;
    while let Some(chunk_length) = word(at).filter(|_| at + CHUNK_HEADER <= length && binary.is_none()) {
        let Some(chunk) = bytes[at + CHUNK_HEADER..].get(..chunk_length) else {
            bail!("the file is damaged: the chunk at byte {at} runs past its end");
        };
        match &bytes[at + 4..at + CHUNK_HEADER] {
            b"JSON" => json = json.or(Some(chunk)),
            b"BIN\0" => binary = Some(chunk),
            _ => {}
        }
        at += CHUNK_HEADER + chunk_length;
    }
    Ok((json.ok_or_else(|| Error::new("the file is damaged: it has no JSON chunk"))?, binary))
}

/// The version alone, for a document that does not parse as glTF 2.
fn version_of(text: &str) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        asset: super::schema::Asset,
    }
    serde_json::from_str(text).ok().map(|Versioned { asset }| asset.version.0).filter(|version| !version.is_empty())
}

fn wrong_version(version: &str) -> Error {
    Error::new(format!("it is glTF version {version}, but Sinew reads version 2; export it again"))
}

fn explain(error: &serde_json::Error, is_glb: bool) -> Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let cause = shortened(cause, LONGEST_QUOTED).replace("f64", "a number").replace("f32", "a number");
    let what = match error.classify() {
        Category::Eof => "the JSON is cut short (truncated)",
        Category::Data => "the JSON is not valid glTF",
        Category::Syntax | Category::Io => "the JSON is damaged",
    };
    let explained = Error::new(format!("{what}: {cause}, at column {}", error.column()));
    if is_glb { explained } else { explained.at_line(error.line() as u32) }
}
