//! What scripts ask to be shown for one tick.

use glam::{Vec3, Vec4};

use super::World;
use crate::animator::ActorId;
use crate::asset::Value;
use crate::error::{Result, ensure};

const MOST_DRAWINGS: usize = 250_000;
const LONGEST_TEXT: usize = 4096;

/// Colours are RGBA, as a script gave them.
#[derive(Clone, Debug)]
pub(crate) enum Drawing {
    Line {
        from: Vec3,
        to: Vec3,
        color: Vec4,
    },
    Sphere {
        centre: Vec3,
        radius: f32,
        color: Vec4,
    },
    /// With no position it goes in the corner.
    Text {
        text: String,
        position: Option<Vec3>,
    },
    Skeleton {
        actor: ActorId,
        rest: bool,
    },
    /// A value for the window to plot.
    Watch {
        name: String,
        value: Value,
    },
}

impl World {
    pub(crate) fn draw(&mut self, drawing: Drawing) -> Result<()> {
        ensure!(self.drawings.len() < MOST_DRAWINGS, "one tick draws at most {MOST_DRAWINGS} things");
        if let Drawing::Text { text, .. } | Drawing::Watch { name: text, .. } = &drawing {
            ensure!(text.len() <= LONGEST_TEXT, "a text holds at most {LONGEST_TEXT} bytes");
        }
        self.drawings.push(drawing);
        Ok(())
    }
}
