//! Primitives that share one list of vertices, as Unity's and VRoid's exporters write them.
//!
//! Each keeps only the vertices that its indices name, read straight from the buffer. So loading, skinning bounds and
//! drawing cost what the primitive uses, however long the list is.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Reader;
use super::accessor::{Component, Integers};
use super::schema::{Document, Link, Primitive};
use crate::error::{Result, bail};

/// Some vertices of a list.
pub(super) struct Subset {
    /// Ascending, so that they keep the file's order.
    pub vertices: Vec<u32>,
}

impl Subset {
    /// The vertices that `indices` name, out of `count`. The indices are rewritten to count within the subset.
    pub fn named_by(indices: &mut [u32], count: usize) -> Result<Self> {
        if let Some(index) = indices.iter().find(|&&index| index as usize >= count) {
            bail!("index {index} is out of range: there are {count} vertices");
        }
        let mut vertices = indices.to_vec();
        vertices.sort_unstable();
        vertices.dedup();
        indices.iter_mut().for_each(|index| *index = vertices.partition_point(|vertex| vertex < index) as u32);
        Ok(Self { vertices })
    }
}

/// The values of a sparse accessor, by element.
type SparseValues = BTreeMap<u32, [f32; 4]>;

/// Which vertex lists of a document are shared.
#[derive(Default)]
pub(super) struct SharedLists {
    /// How many primitives take their positions from each place in the buffers.
    users: FxHashMap<(Option<usize>, usize), usize>,
    /// By accessor, so that each is decoded once.
    sparse: RefCell<FxHashMap<usize, Rc<SparseValues>>>,
}

impl SharedLists {
    pub fn of(document: &Document) -> Self {
        let mut lists = Self::default();
        let primitives = document.meshes.iter().flat_map(|mesh| &mesh.primitives);
        for start in primitives.filter_map(|primitive| list_start(document, primitive)) {
            *lists.users.entry(start).or_default() += 1;
        }
        lists
    }
}

/// The buffer view and offset of an indexed primitive's positions. Some exporters repeat the accessor for each user.
fn list_start(document: &Document, primitive: &Primitive) -> Option<(Option<usize>, usize)> {
    let index = primitive.attribute("POSITION")?.0?;
    let accessor = document.accessors.get(index)?;
    let offset = if accessor.buffer_view.0.is_some() { accessor.byte_offset.0 } else { index };
    (primitive.indices.0.is_some() && primitive.extensions.draco.is_none()).then_some((accessor.buffer_view.0, offset))
}

impl Reader<'_> {
    pub fn shares_vertices(&self, primitive: &Primitive) -> bool {
        let users = list_start(self.document, primitive).and_then(|start| self.shared.users.get(&start));
        users.is_some_and(|&users| users > 1)
    }

    /// The elements of an accessor that are in a subset, each of `width` numbers, up to 4. The caller has reserved room.
    pub fn floats_in(&self, subset: &Subset, link: Link, width: usize, integers: Integers) -> Result<Vec<f32>> {
        let accessor = self.accessor(link)?;
        accessor.check_width(width)?;
        let mut numbers = match accessor.buffer_view.0 {
            Some(_) => {
                let component = Component::from_code(accessor.component_type.0)?;
                let elements =
                    self.elements(accessor.buffer_view, accessor.byte_offset.0, accessor.count.0, width, component)?;
                elements.decode(subset.vertices.iter().map(|&vertex| vertex as usize))
            }
            None => vec![0.0; subset.vertices.len() * width],
        };
        for (vertex, value) in self.sparse_in(subset, link, width)? {
            numbers[vertex as usize * width..][..width].copy_from_slice(&value[..width]);
        }
        accessor.normalize(&mut numbers, integers)?;
        Ok(numbers)
    }

    /// The values, as stored, that an accessor's sparse part gives to a subset, by ascending vertex of the subset.
    pub fn sparse_in(&self, subset: &Subset, link: Link, width: usize) -> Result<Vec<(u32, [f32; 4])>> {
        let accessor = self.accessor(link)?;
        let (Some(index), Some(sparse)) = (link.0, &accessor.sparse) else { return Ok(Vec::new()) };
        let known = self.shared.sparse.borrow().get(&index).cloned();
        let values = match known {
            Some(values) => values,
            None => {
                self.source.reserve(sparse.count.0, 2 * size_of::<(u32, [f32; 4])>())?;
                let (elements, numbers) = self.sparse::<f32>(accessor, sparse, width)?;
                let padded =
                    numbers.chunks(width).map(|value| std::array::from_fn(|at| *value.get(at).unwrap_or(&0.0)));
                let values: Rc<SparseValues> = Rc::new(elements.into_iter().zip(padded).collect());
                self.shared.sparse.borrow_mut().insert(index, values.clone());
                values
            }
        };
        // Walking the shorter of the two keeps the time within what is reserved.
        let vertices = &subset.vertices;
        self.source.reserve(vertices.len().min(values.len()), size_of::<u32>())?;
        Ok(if vertices.len() < values.len() {
            (0..).zip(vertices).filter_map(|(own, vertex)| Some((own, *values.get(vertex)?))).collect()
        } else {
            values
                .iter()
                .filter_map(|(vertex, &value)| Some((vertices.binary_search(vertex).ok()? as u32, value)))
                .collect()
        })
    }
}
