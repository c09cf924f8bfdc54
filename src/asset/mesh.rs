//! Vertices, in the file's order.

use glam::{Vec2, Vec3, Vec4};

#[derive(Clone, Debug, Default)]
pub(crate) struct Mesh {
    pub name: String,
    pub primitives: Vec<Primitive>,
    /// One for each morph target of every primitive; a target that the file leaves unnamed goes by its index, from 0.
    pub morph_names: Vec<String>,
}

impl Mesh {
    /// The memory that its vertices take.
    pub fn bytes(&self) -> usize {
        let of_morph = |morph: &MorphTarget| {
            size_of::<MorphTarget>()
                + size_of_val(&*morph.vertices)
                + size_of_val(&*morph.positions)
                + size_of_val(&*morph.normals)
        };
        let of_primitive = |primitive: &Primitive| {
            size_of::<Primitive>()
                + (primitive.indices.len() + primitive.influence_starts.len()) * size_of::<u32>()
                + (primitive.positions.len() + primitive.normals.len()) * size_of::<Vec3>()
                + (primitive.uvs[0].len() + primitive.uvs[1].len()) * size_of::<Vec2>()
                + size_of_val(&*primitive.colors)
                + size_of_val(&*primitive.influences)
                + primitive.morphs.iter().map(of_morph).sum::<usize>()
        };
        self.primitives.iter().map(of_primitive).sum()
    }
}

/// Every attribute has one entry for each position, or is empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Primitive {
    pub topology: Topology,
    /// Strips, fans and loops arrive as lists.
    pub indices: Vec<u32>,
    pub positions: Vec<Vec3>,
    /// Empty for flat shading.
    pub normals: Vec<Vec3>,
    pub uvs: [Vec<Vec2>; 2],
    /// Linear RGBA.
    pub colors: Vec<Vec4>,
    /// Vertex `v` has the influences `influence_starts[v]..influence_starts[v + 1]`. Empty if the mesh has no weights.
    pub influence_starts: Vec<u32>,
    /// A joint of the node's skin and its weight. Each vertex has at least one, and its weights add up to 1.
    pub influences: Vec<(u32, f32)>,
    pub morphs: Vec<MorphTarget>,
    pub material: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Topology {
    #[default]
    Triangles,
    Lines,
    Points,
}

/// The vertices that a morph target moves, in ascending order, and how far.
#[derive(Clone, Debug, Default)]
pub(crate) struct MorphTarget {
    pub vertices: Vec<u32>,
    pub positions: Vec<Vec3>,
    /// Empty if it leaves normals alone.
    pub normals: Vec<Vec3>,
}
