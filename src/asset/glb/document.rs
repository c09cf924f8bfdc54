//! A glTF file in the making: its JSON and its one buffer.
//!
//! The mannequin's generator and the benchmarks include this file too, so it uses nothing else of the crate.

use std::hash::BuildHasher;
use std::io::{self, Write};
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::{Value as Json, json};

pub(crate) struct Document {
    pub json: Json,
    bytes: Vec<u8>,
    /// Things that are written only once, by their list and their JSON.
    shared: FxHashMap<(&'static str, String), usize>,
    /// Where some bytes are, by their hash.
    stored: FxHashMap<u64, Range<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Usage {
    Positions,
    Attribute,
    Indices,
    Times,
    Other,
}

/// A number that an accessor can hold.
pub(crate) trait Component: Copy + Into<f64> {
    const CODE: u32;
    fn write(self, bytes: &mut Vec<u8>);
}

macro_rules! components {
    ($($kind:ty: $code:literal),*) => {$(
        impl Component for $kind {
            const CODE: u32 = $code;
            fn write(self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }
        }
    )*};
}
components!(u8: 5121, u16: 5123, u32: 5125, f32: 5126);

/// Adds to a list, which is made if it isn't there. Returns the item's index.
pub(crate) fn append(list: &mut Json, item: Json) -> usize {
    let mut items = if let Json::Array(items) = list.take() { items } else { Vec::new() };
    items.push(item);
    let index = items.len() - 1;
    *list = items.into();
    index
}

impl Default for Document {
    fn default() -> Self {
        let json = json!({ "asset": { "version": "2.0", "generator": concat!("Sinew ", env!("CARGO_PKG_VERSION")) } });
        Self { json, bytes: Vec::new(), shared: FxHashMap::default(), stored: FxHashMap::default() }
    }
}

impl Document {
    pub fn push(&mut self, list: &str, item: Json) -> usize {
        append(&mut self.json[list], item)
    }

    /// The index of an equal item, which is added if there is none.
    pub fn share(&mut self, list: &'static str, item: Json) -> usize {
        *self.shared.entry((list, item.to_string())).or_insert_with(|| append(&mut self.json[list], item))
    }

    /// Declares an extension, and gives its name back.
    pub fn uses(&mut self, extension: &'static str) -> &'static str {
        self.share("extensionsUsed", extension.into());
        extension
    }

    pub fn view(&mut self, bytes: &[u8], usage: Usage) -> usize {
        let hash = FxBuildHasher.hash_one((bytes, usage as u8));
        let known = self.stored.get(&hash).filter(|&range| self.bytes[range.clone()] == *bytes).cloned();
        let range = known.unwrap_or_else(|| {
            let start = self.bytes.len();
            self.bytes.extend(bytes);
            self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
            start..start + bytes.len()
        });
        let mut view = json!({ "buffer": 0, "byteOffset": range.start, "byteLength": range.len() });
        self.stored.insert(hash, range);
        match usage {
            Usage::Positions | Usage::Attribute => view["target"] = 34962.into(),
            Usage::Indices => view["target"] = 34963.into(),
            Usage::Times | Usage::Other => {}
        }
        // Vertex attributes that shared a view would have to state a stride.
        if view.get("target").is_some() { self.push("bufferViews", view) } else { self.share("bufferViews", view) }
    }

    fn numbers<T: Component>(&mut self, numbers: &[T], usage: Usage) -> usize {
        let mut bytes = Vec::with_capacity(size_of_val(numbers));
        numbers.iter().for_each(|number| number.write(&mut bytes));
        self.view(&bytes, usage)
    }

    pub fn accessor<T: Component, const WIDTH: usize>(&mut self, items: &[[T; WIDTH]], usage: Usage) -> usize {
        let mut json = describe(items.len(), items.iter().copied(), usage);
        json["bufferView"] = self.numbers(items.as_flattened(), usage).into();
        self.share("accessors", json)
    }

    /// `count` vectors that are zero but for those at `indices`, which ascend.
    pub fn sparse_accessor(&mut self, count: usize, indices: &[u32], items: &[[f32; 3]], usage: Usage) -> usize {
        if items.len() == count {
            return self.accessor(items, usage);
        }
        // The format allows an accessor with no data at all, but not every loader does.
        let (indices, items) = if items.is_empty() { (&[0][..], &[[0.0; 3]][..]) } else { (indices, items) };
        let mut json = describe(count, items.iter().copied().chain([[0.0; 3]]), usage);
        json["sparse"] = json!({
            "count": items.len(),
            "indices": { "bufferView": self.numbers(indices, Usage::Other), "componentType": u32::CODE },
            "values": { "bufferView": self.numbers(items.as_flattened(), Usage::Other) },
        });
        self.push("accessors", json)
    }

    pub fn write(mut self, out: &mut impl Write) -> io::Result<()> {
        const HEADERS: usize = 12 + 8 + 8;
        self.push("buffers", json!({ "byteLength": self.bytes.len() }));
        let mut text = serde_json::to_vec(&self.json)?;
        text.resize(text.len().next_multiple_of(4), b' ');
        let length = u32::try_from(HEADERS + text.len() + self.bytes.len())
            .map_err(|_| io::Error::other("it would be larger than 4 GiB, the limit of binary glTF"))?;
        out.write_all([*b"glTF", 2u32.to_le_bytes(), length.to_le_bytes()].as_flattened())?;
        for (kind, chunk) in [(b"JSON", &text), (b"BIN\0", &self.bytes)] {
            out.write_all([(chunk.len() as u32).to_le_bytes(), *kind].as_flattened())?;
            out.write_all(chunk)?;
        }
        Ok(())
    }
}

fn describe<T: Component, const WIDTH: usize>(
    count: usize,
    items: impl Iterator<Item = [T; WIDTH]> + Clone,
    usage: Usage,
) -> Json {
    let kind = match WIDTH {
        1 => "SCALAR".to_owned(),
        16 => "MAT4".to_owned(),
        _ => format!("VEC{WIDTH}"),
    };
    let mut json = json!({ "componentType": T::CODE, "type": kind, "count": count });
    if matches!(usage, Usage::Positions | Usage::Times) {
        for (key, pick) in [("min", f64::min as fn(f64, f64) -> f64), ("max", f64::max)] {
            json[key] = (0..WIDTH).map(|axis| items.clone().map(|item| item[axis].into()).reduce(pick)).collect();
        }
    }
    json
}
