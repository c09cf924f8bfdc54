//! Fits the sun's shadow map to the picture: a fine cascade on the most prominent subject, and a coarse one for the
//! rest.

use glam::{Affine3A, Mat3, Mat4, Vec2, Vec3, Vec3Swizzles};
use sinew_stage::scene::{Bounds, Scene, ShapeRole};

use super::actors::Lighting;
use super::view::View;

/// Texels across the subject's diagonal. The filter is a fixed number of texels wide, so this sets the softness too.
const SUBJECT_TEXELS: f32 = 330.0;
/// How many times wider than the fine cascade the coarse one may be. Beyond it, shadows fade out.
const MAX_CASCADE_RATIO: f32 = 16.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Cascade {
    /// In the sun's axes, where +Z points at the sun.
    volume: Bounds,
    pub texel: f32,
}

pub(super) struct Shadow {
    pub resolution: u32,
    pub cascades: [Option<Cascade>; 2],
    /// Around the shadows on the ground; empty if there are none.
    pub ground: Bounds,
    sun_from_world: Affine3A,
    to_sun: Vec3,
    /// Whether the floor and boxes are drawn, as they are in Sinew's own picture.
    studio: bool,
}

impl Shadow {
    pub fn new(resolution: u32, studio: bool) -> Self {
        Self {
            resolution,
            cascades: [None; 2],
            ground: Bounds::EMPTY,
            sun_from_world: Affine3A::IDENTITY,
            to_sun: Vec3::Z,
            studio,
        }
    }

    pub fn fit(&mut self, scene: &Scene, view: &View, &Lighting { to_sun, shadows, .. }: &Lighting) {
        let right = Vec3::Y.cross(to_sun).normalize_or(Vec3::X);
        self.sun_from_world = Affine3A::from_mat3(Mat3::from_cols(right, to_sun.cross(right), to_sun).transpose());
        self.to_sun = to_sun;
        let terrain = scene.shapes.iter().filter(|shape| self.studio && shape.role == ShapeRole::Terrain);
        let actors = scene.subjects.iter().chain(&scene.scenery).copied();
        let casters = actors.chain(terrain.map(|shape| Bounds::UNIT.transformed(&shape.transform)));
        let (mut all, mut ground) = (Bounds::EMPTY, Bounds::EMPTY);
        for caster in casters.filter(|&caster| shadows && self.shows(caster, view)) {
            all = all.union(caster.transformed(&self.sun_from_world));
            ground = ground.union(self.shadow_of(caster));
        }
        self.ground = ground;
        if all.is_empty() {
            self.cascades = [None; 2];
            return;
        }

        let subject = subject(scene, view, self);
        let pixel = view.pixel_width(subject.centre().distance(view.eye));
        let wanted = (2.0 * subject.radius() / SUBJECT_TEXELS).max(pixel * 0.7).max(1e-12);
        // In a crowd the subject gives up some sharpness, so that its neighbours share its cascade.
        let wanted = wanted * ((scene.subjects.len() + scene.culled) as f32 / 16.0).clamp(1.0, 2.0);
        let centre = self.sun_from_world.transform_point3(subject.centre()).xy();
        let fine = self.cascade(0, centre, wanted, all);

        let inner = fine.volume.grown(fine.volume.half_size().with_z(0.0) * -0.1);
        let coarse = (inner.union(all) != inner).then(|| {
            // Wide enough that the last frame's texel, if it is kept, still covers everything.
            let needed = 3.0 * all.half_size().xy().max_element() / self.resolution as f32;
            let texel = needed.clamp(fine.texel, fine.texel * MAX_CASCADE_RATIO);
            let leeway = texel * self.resolution as f32 * 0.33;
            self.cascade(1, all.centre().xy().clamp(centre - leeway, centre + leeway), texel, all)
        });
        self.cascades = [Some(fine), coarse];
        self.ground = self.ground.grown(Vec3::splat(6.0 * coarse.unwrap_or(fine).texel));
    }

    /// The cascades that a caster must be drawn into.
    pub fn cascades_of(&self, caster: Bounds, view: &View) -> impl Iterator<Item = u32> + use<> {
        let seen = self.shows(caster, view).then(|| caster.transformed(&self.sun_from_world));
        let overlaps = |volume: Bounds, seen: Bounds| (volume.min.cmple(seen.max) & seen.min.cmple(volume.max)).all();
        let hits = self.cascades.map(|cascade| cascade.zip(seen).is_some_and(|(it, seen)| overlaps(it.volume, seen)));
        (0..).zip(hits).filter_map(|(index, hit)| hit.then_some(index))
    }

    /// For points relative to the eye. Depth is 1 nearest the sun.
    pub fn clip_from_world(&self, cascade: &Cascade, view: &View) -> Mat4 {
        let Bounds { min, max } = cascade.volume;
        let origin = cascade.volume.centre().with_z(min.z) - self.sun_from_world.transform_point3(view.eye);
        let scale = Vec3::new(2.0, 2.0, 1.0) / (max - min);
        Mat4::from_scale(scale) * Mat4::from_translation(-origin) * Mat4::from(self.sun_from_world)
    }

    /// Whether a caster, or anything between it and its shadow, is in view.
    fn shows(&self, caster: Bounds, view: &View) -> bool {
        !caster.is_empty() && view.sees(caster.union(self.shadow_of(caster)))
    }

    fn shadow_of(&self, caster: Bounds) -> Bounds {
        caster.shadow(self.to_sun, self.studio)
    }

    /// Keeps the last frame's texel while it is near the wanted one, and moves by whole texels, so edges don't crawl.
    fn cascade(&self, index: usize, centre: Vec2, wanted: f32, casters: Bounds) -> Cascade {
        let last = self.cascades[index].map(|cascade| cascade.texel);
        let texel = last.filter(|last| (0.75..1.4).contains(&(last / wanted))).unwrap_or(wanted);
        let centre = (centre / texel).round() * texel;
        let half = texel * self.resolution as f32 / 2.0;
        let margin = 16.0 * texel;
        let volume = Bounds {
            min: (centre - half).extend(casters.min.z - margin),
            max: (centre + half).extend(casters.max.z + margin),
        };
        Cascade { volume, texel }
    }
}

/// The subject that fills most of the picture, favouring the middle. With no subjects, the space around the camera's
/// target.
fn subject(scene: &Scene, view: &View, shadow: &Shadow) -> Bounds {
    let prominence = |subject: &Bounds| {
        let distance = subject.centre().distance(view.eye).max(subject.radius());
        subject.radius() / distance * (view.depth(subject.centre()) / distance).max(0.1).powi(8)
    };
    let seen = if scene.subjects.is_empty() { &scene.scenery } else { &scene.subjects }
        .iter()
        .copied()
        .filter(|&subject| shadow.shows(subject, view));
    seen.max_by(|a, b| prominence(a).total_cmp(&prominence(b)))
        .unwrap_or_else(|| Bounds::around([scene.camera.target]).grown(Vec3::splat(scene.camera.distance() / 5.0)))
}
