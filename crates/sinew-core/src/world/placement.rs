//! An actor's position, rotation and scale.

use glam::{DAffine3, DQuat, DVec3};

use super::Actor;
use crate::error::{Result, ensure};
use crate::pose::{heading_of, with_heading};

/// Where an actor is: in the world, or relative to the node that it is attached to.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Placement {
    /// In metres.
    pub position: DVec3,
    /// A unit quaternion.
    pub rotation: DQuat,
    /// Along the actor's own axes.
    pub scale: Scale,
}

/// An actor's scale, in the form that it was given, so that a script reads back what it wrote.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Scale {
    /// The same along every axis.
    Uniform(f64),
    /// A factor for each axis.
    Axes(DVec3),
}

/// Returns `vector` if it is finite even in the 32 bits that pictures are drawn with. `what` names it in the error.
pub fn finite(vector: DVec3, what: &str) -> Result<DVec3> {
    ensure!(vector.as_vec3().is_finite(), "the {what} is not finite");
    Ok(vector)
}

/// Normalises a rotation, or fails if it can't be. A rotation that is of unit length already keeps its bits.
pub fn unit(rotation: DQuat) -> Result<DQuat> {
    let unit = if (rotation.length_squared() - 1.0).abs() < 1e-14 { rotation } else { rotation / rotation.length() };
    ensure!(unit.is_finite() && unit.length_squared() > 0.5, "{rotation} is not a rotation");
    Ok(unit)
}

impl Scale {
    /// The factor along each axis.
    pub fn axes(self) -> DVec3 {
        match self {
            Self::Uniform(scale) => DVec3::splat(scale),
            Self::Axes(axes) => axes,
        }
    }
}

impl Placement {
    /// Scales, then rotates, then moves.
    pub fn matrix(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale.axes(), self.rotation, self.position)
    }
}

impl Actor {
    /// The actor's position, rotation and scale together.
    pub fn placement(&self) -> Placement {
        self.placement
    }

    /// Sets the actor's position, rotation and scale together.
    pub fn set_placement(&mut self, placement: Placement) -> Result<()> {
        finite(placement.position, "position")?;
        finite(placement.scale.axes(), "scale")?;
        if self.has_ticked() {
            self.note_move();
        }
        self.placement = Placement { rotation: unit(placement.rotation)?, ..placement };
        Ok(())
    }

    /// The actor's position: in the world, or relative to the node that it is attached to.
    pub fn position(&self) -> DVec3 {
        self.placement.position
    }

    /// Sets the actor's position, in its parent's space if it is attached.
    pub fn set_position(&mut self, position: DVec3) -> Result<()> {
        if self.has_ticked() {
            self.note_move();
        }
        self.placement.position = finite(position, "position")?;
        Ok(())
    }

    /// The actor's rotation: in the world, or relative to the node that it is attached to.
    pub fn rotation(&self) -> DQuat {
        self.placement.rotation
    }

    /// Sets the actor's rotation. A quaternion that is not of unit length is normalised.
    pub fn set_rotation(&mut self, rotation: DQuat) -> Result<()> {
        self.placement.rotation = unit(rotation)?;
        Ok(())
    }

    /// The way that the actor's rotation faces, in radians about Y from -π to π: 0 is +Z, and π/2 is +X.
    pub fn heading(&self) -> f64 {
        heading_of(self.placement.rotation)
    }

    /// Turns the actor about Y to this [`heading`](Self::heading). Any tilt is kept.
    pub fn set_heading(&mut self, heading: f64) -> Result<()> {
        ensure!(heading.is_finite(), "the heading is not finite");
        self.set_rotation(with_heading(self.placement.rotation, heading))
    }

    /// The actor's scale along its own axes.
    pub fn scale(&self) -> DVec3 {
        self.placement.scale.axes()
    }

    /// Sets the actor's scale, which scales its root motion too.
    pub fn set_scale(&mut self, scale: DVec3) -> Result<()> {
        self.placement.scale = Scale::Axes(finite(scale, "scale")?);
        Ok(())
    }
}
