//! What a clip can animate besides transforms, and the values that it takes.

use std::sync::Arc;

use glam::{DQuat, DVec2, DVec3, DVec4};

use super::{Factor, TextureSlot};
use crate::pose::Curve;

/// The value of a property, a variable or one of an event's keys.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// No value.
    #[default]
    Absent,
    /// True or false.
    Bool(bool),
    /// A number.
    Number(f64),
    /// A string, or the name of a material or texture.
    Text(Arc<str>),
    /// Two numbers.
    Vec2(DVec2),
    /// Three numbers, or a colour.
    Vec3(DVec3),
    /// Four numbers, or a colour with alpha.
    Vec4(DVec4),
    /// A rotation.
    Quat(DQuat),
}

/// A property of one model, by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Property {
    Morph {
        node: usize,
        target: usize,
    },
    Visible {
        node: usize,
    },
    /// Which material a primitive is drawn with, by name.
    Material {
        node: usize,
        primitive: usize,
    },
    Factor {
        node: usize,
        primitive: usize,
        factor: Factor,
    },
    /// Which texture fills a slot, by name.
    Texture {
        node: usize,
        primitive: usize,
        slot: TextureSlot,
    },
    /// A field of a component that a script or an embedder declared.
    Field(usize),
}

impl Property {
    /// The node that it belongs to; a component's field has none.
    pub fn node(mut self) -> Option<usize> {
        self.node_mut().copied()
    }

    pub fn node_mut(&mut self) -> Option<&mut usize> {
        match self {
            Self::Morph { node, .. }
            | Self::Visible { node }
            | Self::Material { node, .. }
            | Self::Factor { node, .. }
            | Self::Texture { node, .. } => Some(node),
            Self::Field(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PropertyTrack {
    pub property: Property,
    /// One number of a vector or colour, with a curve of width 1.
    pub component: Option<usize>,
    pub keys: Keys,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Keys {
    /// Numbers, vectors and colours.
    Numbers(Curve),
    Rotations(Curve),
    /// Values that don't blend; each holds from its time on. Never empty, and in time order.
    Held(Arc<[(f32, Value)]>),
}
