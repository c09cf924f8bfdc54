//! From a world to a scene, at a tick or between the last two.

use glam::{Affine3A, Vec4};
use sinew_core::asset::{Property, linear_from_srgb};
use sinew_core::pose::model_matrices;
use sinew_core::world::{Interpolated, InterpolationBuffers, PaletteRef};
use sinew_core::{Actor, ActorId, Result, Value};
use smallvec::SmallVec;

use super::culling::Frustum;
use super::{Bounds, Instance, Scene, SkeletonStyle, Viewpoint};
use crate::{Drawing, HudStyle, World};

/// The share of its size that is left free around a followed actor, for it to move in.
const ROOM_TO_MOVE: f32 = 0.25;
/// Actors are skinned this many at a time, and measured while their matrices are still in the cache.
const GROUP: usize = 8;

/// Working memory, kept in the scene.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    interpolation: InterpolationBuffers,
    palettes: Vec<PaletteRef>,
    matrices: Vec<Affine3A>,
    changes: Vec<(Property, Value)>,
}

/// Puts one moment of a world into a scene.
struct Filler<'a> {
    world: &'a World,
    moment: Interpolated<'a>,
    scene: &'a mut Scene,
    palettes: &'a mut Vec<PaletteRef>,
    matrices: &'a mut Vec<Affine3A>,
    changes: &'a mut Vec<(Property, Value)>,
}

/// Converts a colour from sRGB with alpha.
fn linear(color: Vec4) -> Vec4 {
    color.truncate().map(linear_from_srgb).extend(color.w)
}

impl Filler<'_> {
    fn add_actor(&mut self, actor: &Actor, palette: PaletteRef, ghost: Option<Vec4>) {
        let Self { moment, scene, matrices, changes, .. } = self;
        let file = &actor.rig().file;
        changes.clear();
        changes.extend(actor.changed_properties().map(|property| (property, actor.property(property))));
        if scene.models.survey(file).needs_node_matrices {
            model_matrices(&file.skeleton, moment.pose(actor), matrices);
        }
        let instance = Instance { model: file.clone(), transform: moment.matrix(actor).as_affine3a(), palette, ghost };
        scene.add_instance(instance, changes.iter().map(|(property, value)| (*property, value)), |node| matrices[node]);
    }

    fn add_skeleton(&mut self, actor: &Actor, rest: bool) {
        let Self { moment, scene, matrices, .. } = self;
        let rig = actor.rig();
        let (pose, style) =
            if rest { (&rig.rest, SkeletonStyle::Rest) } else { (moment.pose(actor), SkeletonStyle::Posed) };
        model_matrices(rig.skeleton(), pose, matrices);
        scene.add_skeleton(&rig.file, moment.matrix(actor).as_affine3a(), style, |node| matrices[node]);
    }

    fn add_capsules(&mut self, actor: &Actor) {
        let Self { world, moment, scene, matrices, .. } = self;
        model_matrices(actor.rig().skeleton(), moment.pose(actor), matrices);
        scene.add_capsules(world, actor, moment.matrix(actor), matrices);
    }

    /// Whether neither the actor nor its shadow can be in the picture. It errs towards false.
    fn is_off_screen(&mut self, actor: &Actor, frustum: &Frustum) -> bool {
        let transform = self.moment.matrix(actor).as_affine3a();
        if !frustum.misses(&transform, 0.0) {
            return false;
        }
        let info = self.scene.models.survey(&actor.rig().file);
        let is_overdriven = |property| {
            matches!(property, Property::Morph { .. })
                && matches!(actor.property(property), Value::Number(weight) if weight.abs() > 1.0)
        };
        // A light shines into the picture from outside it.
        !info.needs_node_matrices
            && !actor.changed_properties().any(is_overdriven)
            && frustum.misses(&transform, self.moment.extent(actor, &info.skin_radii))
    }

    /// Returns the bounds of the actor that the camera follows.
    fn add_actors(&mut self, frustum: Option<&Frustum>) -> Option<Bounds> {
        let (followed, mut bounds) = (self.world.followed_actor().map(Actor::id), None);
        let mut group = SmallVec::<[&Actor; GROUP]>::new();
        let world = self.world;
        let mut actors = self.moment.actors().iter().filter(|actor| world.is_shown(actor)).peekable();
        while let Some(actor) = actors.next() {
            if frustum.is_some_and(|frustum| self.is_off_screen(actor, frustum)) {
                self.scene.culled += 1;
            } else {
                group.push(actor);
            }
            if group.len() == GROUP || actors.peek().is_none_or(|next| next.model() != actor.model()) {
                bounds = self.add_group(&group, followed).or(bounds);
                group.clear();
            }
        }
        // A hidden actor still blocks.
        let shows_capsules = self.scene.shows_capsules;
        for actor in self.moment.actors().iter().take_while(|_| shows_capsules) {
            self.add_capsules(actor);
        }
        bounds
    }

    /// Skins some actors and adds them. Returns the bounds of `followed`, if it is among them.
    fn add_group(&mut self, actors: &[&Actor], followed: Option<ActorId>) -> Option<Bounds> {
        self.palettes.clear();
        self.moment.write_palettes(actors, &mut self.scene.palettes, self.palettes);
        let mut bounds = None;
        for (index, actor) in actors.iter().enumerate() {
            let subject = self.scene.subjects.len();
            self.add_actor(actor, self.palettes[index], None);
            if followed == Some(actor.id()) {
                bounds = self.scene.subjects.get(subject).copied();
                self.scene.followed = self.scene.instances.len().checked_sub(1);
            }
            if self.world.is_solid(actor.id()) {
                self.scene.scenery.extend(self.scene.subjects.drain(subject..));
            }
            for (wanted, rest) in [(self.scene.shows_skeletons, false), (self.scene.shows_rest_poses, true)] {
                if wanted {
                    self.add_skeleton(actor, rest);
                }
            }
        }
        bounds
    }

    fn add_drawings(&mut self) {
        let lit = |style: &HudStyle| HudStyle {
            color: style.color.map(linear),
            background: style.background.map(linear),
            ..*style
        };
        for drawing in &self.world.drawings {
            match drawing {
                Drawing::Line { from, to, color } => self.scene.add_line(*from, *to, linear(*color)),
                Drawing::Sphere { centre, radius, color } => self.scene.add_sphere(*centre, *radius, linear(*color)),
                Drawing::Text { text, size, style } => self.scene.add_text(text, *size, lit(style)),
                Drawing::Bar { share, size, style } => self.scene.add_bar(*share, *size, lit(style)),
                Drawing::Capsules(actor) => {
                    if let Ok(actor) = self.world.actor(*actor) {
                        self.add_capsules(actor);
                    }
                }
                Drawing::Skeleton { actor, rest } => {
                    if let Ok(actor) = self.world.actor(*actor) {
                        self.add_skeleton(actor, *rest);
                    }
                }
                Drawing::Watch { .. } => {}
            }
        }
    }

    /// Puts the scene's camera where the world's is.
    fn place_camera(&mut self) {
        let (camera, between, scene) = (&self.world.camera, self.moment.between(), &mut *self.scene);
        let (position, target) = camera.previous.filter(|_| between < 1.0).unwrap_or((camera.position, camera.target));
        let [position, target] = [(position, camera.position), (target, camera.target)]
            .map(|(was, now)| was.lerp(now, between.into()).as_vec3());
        let own = scene.own_field_of_view.unwrap_or(scene.camera.field_of_view);
        scene.own_field_of_view = camera.fov().map(|_| own);
        scene.camera = Viewpoint { position, target, field_of_view: camera.fov().map_or(own, |fov| fov as f32) };
        if camera.placed {
            let wanted = camera.wanted_offset().map_or(position, |offset| target + offset.as_vec3());
            scene.wanted_camera = Viewpoint { position: wanted, ..scene.camera };
        }
    }

    /// The picture that actors are culled to, if any. Skeletons reach outside the skin, so they turn culling off.
    fn frustum(&self, aspect: f32) -> Option<Frustum> {
        let Scene { culling, shows_skeletons, shows_rest_poses, camera, .. } = *self.scene;
        let culling = culling.filter(|_| !shows_skeletons && !shows_rest_poses)?;
        Frustum::new(culling, self.world.camera.placed.then_some(camera), aspect)
    }

    /// Moves a camera that nobody has placed to where it sees the followed actor, or else all of them.
    fn frame_actors(&mut self, followed: Option<Bounds>, aspect: f32) {
        let scene = &mut *self.scene;
        let target = scene.camera.target;
        let subject = match followed {
            Some(actor) => {
                // Only the size is steadied, since the target must stay at the centre.
                let reach = (actor.max - target).abs().max((actor.min - target).abs()) * (1.0 + ROOM_TO_MOVE);
                scene.steady(Bounds { min: -reach, max: reach }).transformed(&Affine3A::from_translation(target))
            }
            None => scene.steady(scene.bounds()),
        };
        scene.wanted_camera = scene.camera.framing(subject, aspect);
        scene.camera = self.world.clear_view(scene.wanted_camera, true);
    }
}

impl World {
    /// Replaces what `scene` holds with this world as it looks now.
    ///
    /// `between` runs from the tick before the last (0) to the last (1); see
    /// [`set_interpolation`](sinew_core::AnimationWorld::set_interpolation). Unless a script has placed the camera, it frames the actors in a
    /// picture whose width over its height is `aspect`. To choose the view, set [`Scene::camera`] afterwards. To
    /// leave out the actors that are off screen, set [`Scene::culling`] first.
    pub fn fill_scene(&self, scene: &mut Scene, between: f32, aspect: f32) {
        scene.clear();
        self.fill(scene, between, |filler| {
            filler.place_camera();
            let followed = filler.add_actors(filler.frustum(aspect).as_ref());
            filler.scene.hides_floor = !self.ground.has_floor();
            for block in self.ground.blocks_between(filler.moment.between()) {
                let color = block.color.map(|color| color.truncate().map(linear_from_srgb).extend(1.0));
                filler.scene.add_box(block.centre.as_vec3(), block.size.as_vec3(), block.rotation.as_quat(), color);
            }
            filler.add_drawings();
            if !self.camera.placed {
                filler.frame_actors(followed, aspect);
            }
            if self.is_squeezed(filler.scene.camera, filler.scene.wanted_camera) {
                filler.scene.hide_followed_actor();
            }
        });
    }

    /// Adds an actor to a filled scene as a translucent ghost. This world may be an earlier copy of the scene's.
    pub fn add_ghost(&self, scene: &mut Scene, id: ActorId, tint: Vec4) -> Result<()> {
        let actor = self.actor(id)?;
        self.fill(scene, 1.0, |filler| {
            let palette = filler.moment.write_palette(actor, &mut filler.scene.palettes);
            filler.add_actor(actor, palette, Some(tint));
        });
        Ok(())
    }

    fn fill(&self, scene: &mut Scene, between: f32, job: impl FnOnce(&mut Filler<'_>)) {
        let mut scratch = std::mem::take(&mut scene.scratch);
        let Scratch { interpolation, palettes, matrices, changes } = &mut scratch;
        let moment = self.interpolated(between, interpolation);
        job(&mut Filler { world: self, moment, scene, palettes, matrices, changes });
        scene.scratch = scratch;
    }
}
