//! Meshes: attributes, indices, skin weights and morph targets.

use std::collections::BTreeMap;

use glam::{Vec3, Vec4};

use super::accessor::{Integers, group};
use super::schema::{self, Link};
use super::subset::Subset;
use super::{Reader, compression, describe, pick_optional};
use crate::asset::import::{Influences, Repairs, check_morph_count};
use crate::asset::{Mesh, MorphTarget, Primitive, Topology};
use crate::error::{Error, Result, bail, ensure};

/// What a morph target keeps for each vertex of an attribute: an offset and an index.
const MORPH_BYTES: usize = 16;

impl schema::Mesh {
    pub fn morph_count(&self) -> usize {
        self.primitives.iter().map(|primitive| primitive.targets.len()).max().unwrap_or(0)
    }

    fn morph_names(&self) -> Vec<String> {
        // Blender writes them on the mesh, and Unity's exporters on its primitives.
        let mut extras = std::iter::once(&self.extras).chain(self.primitives.iter().map(|part| &part.extras));
        let names = extras.find_map(|extras| extras["targetNames"].as_array());
        let name = |index: usize| names.and_then(|names| names.get(index)?.as_str()).unwrap_or("").to_owned();
        (0..self.morph_count()).map(name).collect()
    }
}

impl schema::Primitive {
    pub fn attribute(&self, name: &str) -> Option<Link> {
        self.attributes.get(name).copied().filter(|link| link.0.is_some())
    }

    /// The bytes that a vertex takes once decoded, morph targets aside.
    fn vertex_size(&self) -> usize {
        self.attributes.keys().filter_map(|name| attribute_size(name)).sum()
    }
}

/// The bytes that a vertex of this attribute takes once decoded; none if it is not read.
fn attribute_size(name: &str) -> Option<usize> {
    match name {
        "POSITION" | "NORMAL" => Some(12),
        "TEXCOORD_0" | "TEXCOORD_1" => Some(8),
        _ => (name == "COLOR_0" || name.starts_with("JOINTS_") || name.starts_with("WEIGHTS_")).then_some(16),
    }
}

impl Reader<'_> {
    pub fn reserve_meshes(&self) -> Result<()> {
        self.each_mesh(|_, mesh| {
            let morphs = mesh.morph_count();
            check_morph_count(morphs)?;
            self.source.reserve(mesh.primitives.len(), size_of::<Primitive>() + morphs * size_of::<MorphTarget>())?;
            mesh.primitives.iter().try_for_each(|primitive| self.reserve_primitive(primitive))
        })
        .map(drop)
    }

    fn reserve_primitive(&self, primitive: &schema::Primitive) -> Result<()> {
        if let Some(indices) = primitive.indices.0.map(|_| primitive.indices).or(primitive.attribute("POSITION")) {
            let is_list = matches!(primitive.mode.0, None | Some(0 | 1 | 4));
            self.reserve_accessor(indices, if is_list { 4 } else { 12 })?;
        }
        if self.shares_vertices(primitive) {
            return Ok(());
        }
        for (name, &link) in primitive.attributes.iter().filter(|(_, link)| link.0.is_some()) {
            attribute_size(name).map_or(Ok(()), |size| self.reserve_accessor(link, size))?;
        }
        let offsets = primitive.targets.iter().flat_map(|target| [target.position, target.normal]);
        for link in offsets.filter(|link| link.0.is_some()) {
            let accessor = self.accessor(link)?;
            match accessor.only_sparse() {
                Some(sparse) => self.source.reserve(sparse.count.0, MORPH_BYTES)?,
                None if accessor.buffer_view.0.is_none() => {}
                None => self.reserve_accessor(link, MORPH_BYTES)?,
            }
        }
        Ok(())
    }

    pub fn meshes(&self) -> Result<Vec<Mesh>> {
        self.each_mesh(|index, mesh| {
            let name = if mesh.name.0.is_empty() { format!("Mesh{index}") } else { mesh.name.0.clone() };
            let morph_names = mesh.morph_names();
            let mut primitives = Vec::with_capacity(mesh.primitives.len());
            let mut repairs = Repairs::default();
            for (index, primitive) in mesh.primitives.iter().enumerate() {
                let read = self.primitive(primitive, &name, &mut repairs);
                let mut primitive = read.map_err(|error| error.during(format!("primitive {index}")))?;
                primitive.morphs.resize_with(morph_names.len(), MorphTarget::default);
                primitives.push(primitive);
            }
            repairs.report(&name, self.source);
            Ok(Mesh { name, primitives, morph_names })
        })
    }

    fn each_mesh<T>(&self, visit: impl Fn(usize, &schema::Mesh) -> Result<T>) -> Result<Vec<T>> {
        let visit = |(index, mesh): (usize, &schema::Mesh)| {
            visit(index, mesh).map_err(|error| error.during(describe("mesh", index, &mesh.name.0)))
        };
        self.document.meshes.iter().enumerate().map(visit).collect()
    }

    fn primitive(&self, json: &schema::Primitive, mesh: &str, repairs: &mut Repairs) -> Result<Primitive> {
        let materials = &self.document.materials;
        // The default material follows the file's own.
        let material = pick_optional(materials, json.material, "material")?.map_or(materials.len(), |(index, _)| index);
        let mut primitive = Primitive { material, ..Primitive::default() };
        let Some(positions) = json.attribute("POSITION") else {
            self.source.warn(format!("mesh \"{mesh}\" has a primitive with no positions, which is not drawn"));
            return Ok(primitive);
        };
        let declared = self.accessor(positions)?.count.0;
        let draco = json.extensions.draco.as_ref().map(|draco| self.draco(json, draco, declared)).transpose()?;
        let count = draco.as_ref().map_or(declared, |draco| draco.num_points());
        let mut vertices = Vertices { reader: self, json, draco, count, subset: None };
        (primitive.topology, primitive.indices) = as_list(json.mode.0.unwrap_or(4), vertices.indices()?)?;
        if self.shares_vertices(json) {
            let subset = Subset::named_by(&mut primitive.indices, count)?;
            self.source.reserve(subset.vertices.len(), json.vertex_size())?;
            vertices.subset = Some(subset);
        }

        primitive.positions = group(vertices.read("POSITION", 3, Integers::AsDeclared)?);
        primitive.normals = group(vertices.read("NORMAL", 3, Integers::Normalized)?);
        primitive.uvs[0] = group(vertices.read("TEXCOORD_0", 2, Integers::AsDeclared)?);
        primitive.uvs[1] = group(vertices.read("TEXCOORD_1", 2, Integers::AsDeclared)?);
        // MToon ignores vertex colours, so avatars keep masks for other shaders in them.
        if !self.is_mtoon(material) {
            primitive.colors = vertices.colors()?;
        }
        if let Some(influences) = vertices.influences()? {
            influences.finish(&mut primitive, repairs);
        }
        for (index, target) in json.targets.iter().enumerate() {
            let morph = vertices.morph(target);
            primitive.morphs.push(morph.map_err(|error| error.during(format!("morph target {index}")))?);
        }
        repairs.mend_attributes(&mut primitive);
        Ok(primitive)
    }

    fn draco(&self, json: &schema::Primitive, draco: &schema::Draco, declared: usize) -> Result<draco_core::Mesh> {
        let bytes = self.buffers.view(draco.buffer_view)?.0;
        let mesh = compression::draco(bytes, self.source)?;
        // The stream need not agree with the accessors, whose sizes are all that has been reserved.
        self.source.reserve(mesh.num_points().saturating_sub(declared), json.vertex_size())?;
        self.source.reserve(mesh.num_faces() * 12 + bytes.len(), 1)?;
        Ok(mesh)
    }
}

/// One primitive's attributes, from its Draco stream or from accessors.
struct Vertices<'a> {
    reader: &'a Reader<'a>,
    json: &'a schema::Primitive,
    draco: Option<draco_core::Mesh>,
    /// How many vertices the file lists.
    count: usize,
    /// Those that are kept, if the list is shared.
    subset: Option<Subset>,
}

impl Vertices<'_> {
    fn kept(&self) -> usize {
        self.subset.as_ref().map_or(self.count, |subset| subset.vertices.len())
    }

    /// An accessor's numbers for the vertices that are kept.
    fn floats(&self, link: Link, width: usize, integers: Integers) -> Result<Vec<f32>> {
        let found = self.reader.accessor(link)?.count.0;
        ensure!(found == self.count, "it has {found} values for {} vertices", self.count);
        match &self.subset {
            Some(subset) => self.reader.floats_in(subset, link, width, integers),
            None => self.reader.floats(link, width, integers),
        }
    }

    /// Empty if the primitive has no such attribute.
    fn read(&self, name: &str, width: usize, integers: Integers) -> Result<Vec<f32>> {
        let Some(link) = self.json.attribute(name) else { return Ok(Vec::new()) };
        let read = || {
            let id = self.json.extensions.draco.as_ref().and_then(|draco| draco.attributes.get(name)?.0);
            let Some((mesh, id)) = self.draco.as_ref().zip(id) else {
                return self.floats(link, width, integers);
            };
            let attribute = u32::try_from(id).ok().and_then(|id| mesh.attribute_by_unique_id(id));
            let Some(attribute) = attribute.filter(|found| usize::from(found.num_components()) == width) else {
                bail!("its Draco data has no attribute {id} of {width} numbers");
            };
            let mut numbers = attribute.read_f32s(self.count, width);
            if attribute.data_type() != draco_core::DataType::Float32 {
                self.reader.accessor(link)?.normalize(&mut numbers, integers)?;
            }
            Ok(numbers)
        };
        read().map_err(|error: Error| error.during(name))
    }

    fn colors(&self) -> Result<Vec<Vec4>> {
        let Some(link) = self.json.attribute("COLOR_0") else { return Ok(Vec::new()) };
        if self.reader.accessor(link)?.width()? == 4 {
            return Ok(group(self.read("COLOR_0", 4, Integers::Normalized)?));
        }
        let colors: Vec<Vec3> = group(self.read("COLOR_0", 3, Integers::Normalized)?);
        Ok(colors.into_iter().map(|color| color.extend(1.0)).collect())
    }

    fn indices(&self) -> Result<Vec<u32>> {
        match (&self.draco, self.json.indices.0) {
            (Some(mesh), _) if mesh.num_faces() > 0 => Ok(mesh.faces().iter().flatten().map(|point| point.0).collect()),
            (None, Some(_)) => self.reader.numbers(self.json.indices, 1).map_err(|error| error.during("indices")),
            _ => Ok((0..self.count as u32).collect()),
        }
    }

    fn influences(&self) -> Result<Option<Influences>> {
        let mut sets = Vec::new();
        loop {
            let joints = self.read(&format!("JOINTS_{}", sets.len()), 4, Integers::AsDeclared)?;
            let weights = self.read(&format!("WEIGHTS_{}", sets.len()), 4, Integers::Normalized)?;
            if joints.len() != weights.len() {
                let set = sets.len();
                self.reader
                    .source
                    .warn(format!("a mesh has only one of JOINTS_{set} and WEIGHTS_{set}, which is ignored"));
            }
            if joints.is_empty() || weights.is_empty() {
                break;
            }
            sets.push((joints, weights));
        }
        if sets.is_empty() {
            return Ok(None);
        }
        let joint = |number: f32| if number >= 0.0 { number.round() as u32 } else { u32::MAX };
        let mut influences = Influences::default();
        for at in (0..self.kept()).map(|vertex| vertex * 4) {
            let weights =
                sets.iter().flat_map(|(joints, weights)| (at..at + 4).map(|at| (joint(joints[at]), weights[at])));
            // The joints beside zero weights may be padding, such as 255, but the skin's first always exists.
            influences.push(weights, 0)?;
        }
        Ok(Some(influences))
    }

    fn morph(&self, target: &schema::Target) -> Result<MorphTarget> {
        let (positions, normals) = (self.offsets(target.position)?, self.offsets(target.normal)?);
        let mut vertices: Vec<u32> = positions.iter().chain(&normals).map(|&(vertex, _)| vertex).collect();
        vertices.sort();
        vertices.dedup();
        vertices.shrink_to_fit();
        let spread = |offsets: Vec<(u32, Vec3)>| {
            let mut offsets = offsets.into_iter().peekable();
            let offset = |&vertex: &u32| offsets.next_if(|next| next.0 == vertex).map_or(Vec3::ZERO, |next| next.1);
            vertices.iter().map(offset).collect()
        };
        let normals = if normals.is_empty() { Vec::new() } else { spread(normals) };
        Ok(MorphTarget { positions: spread(positions), normals, vertices })
    }

    /// The offsets that are not zero, by ascending vertex. A sparse accessor is never filled out.
    fn offsets(&self, link: Link) -> Result<Vec<(u32, Vec3)>> {
        let Self { reader, count, .. } = *self;
        let Some((_, accessor)) = pick_optional(&reader.document.accessors, link, "accessor")? else {
            return Ok(Vec::new());
        };
        ensure!(accessor.count.0 == count, "it has {} offsets for {count} vertices", accessor.count.0);
        ensure!(accessor.width()? == 3, "its offsets are {}, not VEC3", accessor.shape);
        let moves = |&(_, offset): &(u32, Vec3)| offset != Vec3::ZERO;
        if let Some(sparse) = accessor.only_sparse() {
            let (vertices, mut numbers) = match &self.subset {
                None => reader.sparse(accessor, sparse, 3)?,
                Some(subset) => {
                    let values = reader.sparse_in(subset, link, 3)?;
                    reader.source.reserve(values.len(), MORPH_BYTES)?;
                    let numbers = values.iter().flat_map(|&(_, [x, y, z, _])| [x, y, z]).collect();
                    (values.iter().map(|&(vertex, _)| vertex).collect(), numbers)
                }
            };
            accessor.normalize(&mut numbers, Integers::AsDeclared)?;
            let in_order: BTreeMap<u32, Vec3> = vertices.into_iter().zip(group(numbers)).collect();
            return Ok(in_order.into_iter().filter(moves).collect());
        }
        if accessor.buffer_view.0.is_none() {
            return Ok(Vec::new());
        }
        if self.subset.is_some() {
            reader.source.reserve(self.kept(), MORPH_BYTES)?;
        }
        Ok((0..).zip(group(self.floats(link, 3, Integers::AsDeclared)?)).filter(moves).collect())
    }
}

/// Unrolls strips, fans and loops.
fn as_list(mode: usize, mut indices: Vec<u32>) -> Result<(Topology, Vec<u32>)> {
    let mut whole = |corners: usize| {
        indices.truncate(indices.len() / corners * corners);
        std::mem::take(&mut indices)
    };
    Ok(match mode {
        0 => (Topology::Points, indices),
        1 => (Topology::Lines, whole(2)),
        2 | 3 => {
            indices.extend(indices.first().copied().filter(|_| mode == 2));
            (Topology::Lines, indices.windows(2).flatten().copied().collect())
        }
        4 => (Topology::Triangles, whole(3)),
        5 => {
            let triangle = |(at, three): (usize, &[u32])| [three[0], three[1 + at % 2], three[2 - at % 2]];
            (Topology::Triangles, indices.windows(3).enumerate().flat_map(triangle).collect())
        }
        6 => (Topology::Triangles, indices.windows(2).skip(1).flat_map(|two| [two[0], two[1], indices[0]]).collect()),
        _ => bail!("{mode} is not a primitive mode"),
    })
}
