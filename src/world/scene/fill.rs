//! From a world to a scene, at a tick or between the last two.

use std::sync::Arc;

use glam::{Affine3A, Vec4};
use smallvec::SmallVec;

use super::{Bounds, Instance, PaletteRef, Scene, SkeletonStyle, Viewpoint};
use crate::animator::ActorId;
use crate::asset::linear_from_srgb;
use crate::asset::{Property, Value};
use crate::error::Result;
use crate::pose::{HierarchyScratch, LANES, Pose, model_matrices};
use crate::world::actor::Place;
use crate::world::frames::FrameCache;
use crate::world::{Actor, Drawing, Scale, World};

/// The share of its size that is left free around a followed actor, for it to move in.
const ROOM_TO_MOVE: f32 = 0.25;

/// Working memory, kept in the scene.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    /// For each actor, its pose between the ticks, if it has a previous one.
    poses: Vec<Pose>,
    hierarchy: HierarchyScratch,
    matrices: Vec<Affine3A>,
    changes: Vec<(Property, Value)>,
}

/// A world, some way from the tick before the last (0) to the last (1).
#[derive(Clone, Copy)]
struct Moment<'a> {
    world: &'a World,
    between: f32,
    poses: &'a [Pose],
    frames: &'a FrameCache,
}

impl<'a> Moment<'a> {
    fn state(self, actor: &'a Actor) -> (Place, &'a Pose) {
        let Some((was, _)) = previous(actor, self.between) else { return (actor.place, &actor.pose) };
        let (now, share) = (actor.place, f64::from(self.between));
        let place = Place {
            position: was.position.lerp(now.position, share),
            rotation: was.rotation.slerp(now.rotation, share),
            scale: Scale::Axes(was.scale.axes().lerp(now.scale.axes(), share)),
        };
        (place, &self.poses[self.world.places[&actor.id]])
    }

    fn transform(self, actor: &'a Actor) -> Affine3A {
        self.world.frame_with(actor, self.frames, |actor| self.state(actor)).0.as_affine3a()
    }

    /// Appends the palettes of up to eight actors of one model, and gives the first one's place.
    fn write_palettes(self, actors: &'a [Actor], scene: &mut Scene, hierarchy: &mut HierarchyScratch) -> PaletteRef {
        let rig = &actors[0].model.rig;
        let at = PaletteRef { offset: scene.palettes.len(), stride: if actors.len() == 1 { 1 } else { LANES } };
        scene.palettes.resize(at.starting_at(rig.file.palette.len()).offset, 0.0);
        let poses: SmallVec<[&Pose; LANES]> = actors.iter().map(|actor| self.state(actor).1).collect();
        self.world.kernels.palettes(&rig.palette_plan, &poses, hierarchy, &mut scene.palettes[at.offset..]);
        at
    }

    fn add_actor(
        self,
        actor: &'a Actor,
        palette: PaletteRef,
        ghost: Option<Vec4>,
        scene: &mut Scene,
        scratch: &mut Scratch,
    ) {
        let Scratch { matrices, changes, .. } = scratch;
        let (model, properties) = (&actor.model, &actor.properties);
        changes.clear();
        changes.extend(properties.touched().map(|property| (property, properties.value(model, property))));
        if scene.models.survey(&model.rig.file).places_nodes {
            model_matrices(model.rig.skeleton(), self.state(actor).1, matrices);
        }
        let instance = Instance { model: model.rig.file.clone(), transform: self.transform(actor), palette, ghost };
        scene.add_instance(instance, changes.iter().map(|(property, value)| (*property, value)), |node| matrices[node]);
    }

    fn add_skeleton(self, actor: &'a Actor, rest: bool, scene: &mut Scene, matrices: &mut Vec<Affine3A>) {
        let rig = &actor.model.rig;
        let (pose, style) =
            if rest { (&rig.rest, SkeletonStyle::Rest) } else { (self.state(actor).1, SkeletonStyle::Posed) };
        model_matrices(rig.skeleton(), pose, matrices);
        scene.add_skeleton(&rig.file, self.transform(actor), style, |node| matrices[node]);
    }

    /// Returns the bounds of the actor that the camera follows.
    fn add_actors(self, scene: &mut Scene, scratch: &mut Scratch) -> Option<Bounds> {
        let world = self.world;
        let as_ticked = self.between >= 1.0
            && world.tidy
            && world.palettes_are_current
            && world.actors.iter().all(|actor| actor.palette.is_some());
        if as_ticked {
            scene.palettes.extend_from_slice(&world.palettes);
        }
        let mut followed = None;
        let kin = world.actors.chunk_by(|a, b| Arc::ptr_eq(&a.model.rig, &b.model.rig));
        for actors in kin.flat_map(|kin| kin.chunks(LANES)) {
            let fresh = (!as_ticked).then(|| self.write_palettes(actors, scene, &mut scratch.hierarchy));
            for (lane, actor) in actors.iter().enumerate().filter(|(_, actor)| actor.visible) {
                let fresh = fresh.map(|first| PaletteRef { offset: first.offset + lane, ..first });
                let Some(palette) = fresh.or(actor.palette) else { continue };
                let subject = scene.subjects.len();
                self.add_actor(actor, palette, None, scene, scratch);
                if world.camera.follows() == Some(actor.id) {
                    followed = scene.subjects.get(subject).copied();
                }
                for (wanted, rest) in [(scene.shows_skeletons, false), (scene.shows_rest_poses, true)] {
                    if wanted {
                        self.add_skeleton(actor, rest, scene, &mut scratch.matrices);
                    }
                }
            }
        }
        followed
    }

    fn add_drawings(self, scene: &mut Scene, scratch: &mut Scratch) {
        let linear = |color: &Vec4| color.truncate().map(linear_from_srgb).extend(color.w);
        for drawing in &self.world.drawings {
            match drawing {
                Drawing::Line { from, to, color } => scene.add_line(*from, *to, linear(color)),
                Drawing::Sphere { centre, radius, color } => scene.add_sphere(*centre, *radius, linear(color)),
                Drawing::Text { text, position } => scene.add_label(text, *position),
                Drawing::Skeleton { actor, rest } => {
                    if let Ok(actor) = self.world.actor(*actor) {
                        self.add_skeleton(actor, *rest, scene, &mut scratch.matrices);
                    }
                }
                Drawing::Watch { .. } => {}
            }
        }
    }

    fn place_camera(self, scene: &mut Scene, followed: Option<Bounds>, aspect: f32) {
        let camera = &self.world.camera;
        let (position, target) =
            camera.previous.filter(|_| self.between < 1.0).unwrap_or((camera.position, camera.target));
        let [position, target] = [(position, camera.position), (target, camera.target)]
            .map(|(was, now)| was.lerp(now, self.between.into()).as_vec3());
        scene.camera = Viewpoint { position, target, ..scene.camera };
        if camera.placed {
            return;
        }
        let subject = match followed {
            Some(actor) => {
                // Only the size is steadied, since the target must stay at the centre.
                let reach = (actor.max - target).abs().max((actor.min - target).abs()) * (1.0 + ROOM_TO_MOVE);
                scene.steady(Bounds { min: -reach, max: reach }).transformed(&Affine3A::from_translation(target))
            }
            None => scene.steady(scene.bounds()),
        };
        scene.camera = scene.camera.framing(subject, aspect);
    }
}

/// What to interpolate from, unless there is nothing to interpolate.
fn previous(actor: &Actor, between: f32) -> Option<&(Place, Pose)> {
    actor.previous.as_deref().filter(|(_, pose)| between < 1.0 && pose.len() == actor.pose.len())
}

impl World {
    /// Makes actors keep the tick before the last, which [`fill_scene`](Self::fill_scene) needs to draw between ticks.
    pub fn set_interpolation(&mut self, on: bool) {
        self.keeps_previous = on;
        if !on {
            self.camera.previous = None;
            self.actors.iter_mut().for_each(|actor| actor.previous = None);
        }
    }

    /// Replaces what `scene` holds with this world as it looks now.
    ///
    /// `between` runs from the tick before the last (0) to the last (1); see
    /// [`set_interpolation`](Self::set_interpolation). Unless a script has placed the camera, it frames the actors in a
    /// picture whose width over its height is `aspect`. To choose the view, set [`Scene::camera`] afterwards.
    pub fn fill_scene(&self, scene: &mut Scene, between: f32, aspect: f32) {
        let between = if between < 1.0 { between.max(0.0) } else { 1.0 };
        scene.clear();
        let mut scratch = std::mem::take(&mut scene.scratch);
        let mut poses = std::mem::take(&mut scratch.poses);
        poses.resize_with(self.actors.len(), Pose::default);
        for (actor, pose) in self.actors.iter().zip(&mut poses) {
            if let Some((_, was)) = previous(actor, between) {
                pose.copy_from(was);
                self.kernels.blend(pose, &actor.pose, between, None, actor.model.rig.mode);
            }
        }

        let moment = Moment { world: self, between, poses: &poses, frames: &FrameCache::default() };
        let followed = moment.add_actors(scene, &mut scratch);
        for block in self.blocks() {
            scene.add_box(block.centre.as_vec3(), block.size.as_vec3(), block.rotation.as_quat());
        }
        moment.add_drawings(scene, &mut scratch);
        moment.place_camera(scene, followed, aspect);
        scene.scratch = Scratch { poses, ..scratch };
    }

    /// Adds an actor to a filled scene as a translucent ghost; this world may be an earlier copy of the scene's.
    pub(crate) fn add_ghost(&self, scene: &mut Scene, id: ActorId, tint: Vec4) -> Result<()> {
        let actor = self.actor(id)?;
        let mut scratch = std::mem::take(&mut scene.scratch);
        let moment = Moment { world: self, between: 1.0, poses: &[], frames: &self.frames };
        let palette = moment.write_palettes(std::slice::from_ref(actor), scene, &mut scratch.hierarchy);
        moment.add_actor(actor, palette, Some(tint), scene, &mut scratch);
        scene.scratch = scratch;
        Ok(())
    }
}
