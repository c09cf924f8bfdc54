//! Controllers as rigid bodies meet them.

use sinew_core::animator::ActorId;
use sinew_core::{Actor, AnimationWorld};

use super::{Build, Controllers, Obstacle};
use crate::ground::geometry::{Aabb, Segment};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing {
    pub actor: ActorId,
    pub axis: Segment,
    pub radius: f64,
    /// The height below which it steps onto things.
    pub knee: f64,
    /// How fast it moved in the last tick.
    pub speed: f64,
}

impl Standing {
    pub fn bounds(&self) -> Aabb {
        Obstacle { axis: self.axis, radius: self.radius }.bounds()
    }
}

impl Controllers {
    pub fn standing(&self, world: &AnimationWorld) -> Vec<Standing> {
        let standing = |actor: &Actor| {
            let (build, state, feet) = (Build::of(actor)?, &actor.controller()?.state, actor.position());
            let height = state.stature.map_or(build.height, |stature| stature.min(build.height));
            let Obstacle { axis, radius } = Build { height, ..build }.obstacle(feet);
            Some(Standing {
                actor: actor.id(),
                axis,
                radius,
                knee: feet.y + build.step,
                speed: state.velocity.length(),
            })
        };
        self.actors.iter().filter_map(|&id| standing(world.actor(id).ok()?)).collect()
    }
}
