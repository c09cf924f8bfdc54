//! Seeded falls of a ragdoll, and what is measured of them. `benches/falls.rs` prints the figures, and a test checks them.

#[path = "levels.rs"]
mod levels;

use std::f64::consts::TAU;

use sinew::exact::{from_axis_angle, to_scaled_axis};
use sinew::glam::DVec3;
use sinew::world::{JointKind, PopMeter, RagdollBody, RagdollState};
use sinew::{ActorId, ModelId, PlayOptions, RagdollOptions, RootMotion, World};

use self::levels::LANDING;
pub use self::levels::Level;

const DT: f64 = 1.0 / 60.0;
const GRAVITY: f64 = 9.81;
/// The longest that a fall is followed, in ticks.
const MAX_TICKS: usize = 600;
/// `pop` is measured over this many ticks after a ragdoll starts. Later ticks have the body's own collisions in them.
const ENTRY_TICKS: usize = 2;
/// The same after `get_up`. It covers the longest fade.
const GET_UP_TICKS: usize = 100;

/// A character, and the names of its clips.
pub struct Cast<'a> {
    /// A world with the model in it, and nothing else.
    pub world: World,
    pub model: ModelId,
    /// Clips that travel. The first is a walk.
    pub gaits: Vec<&'a str>,
    pub get_up: &'a str,
}

/// The worst that happened in one fall. Lengths are in metres, and angles in degrees.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fall {
    /// The furthest that the energy rose above its lowest so far, as the height that it would lift the body by.
    pub energy_gain: f64,
    /// The furthest that the two halves of a joint parted.
    pub parting: f64,
    /// The furthest that a joint passed its limit.
    pub excess: f64,
    /// The deepest that a capsule sank into the ground, as a share of its radius. At 1 its axis is in the ground.
    pub sinking: f64,
    /// Infinite if it never came to rest.
    pub seconds_to_rest: f64,
    /// `pop` as the ragdoll starts and as it gets up, over that of the clip alone.
    pub entry_pop: f64,
    pub get_up_pop: f64,
}

struct Random(u64);

impl Random {
    /// SplitMix64, from 0 to 1.
    fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) >> 11) as f64 / (1_u64 << 53) as f64
    }
}

/// Runs some ticks, and returns the largest `pop` in them.
fn pop_over(ticks: usize, meter: &mut PopMeter, world: &mut World, actor: ActorId) -> f64 {
    let tick = |_| {
        world.step(DT);
        meter.follow(world, world.actor(actor).unwrap(), DT).map_or(0.0, |pop| pop.speed)
    };
    (0..ticks).map(tick).fold(0.0, f64::max)
}

fn nodes(world: &World, actor: ActorId) -> Vec<DVec3> {
    let (actor, mut matrices) = (world.actor(actor).unwrap(), Vec::new());
    sinew::pose::model_matrices(actor.rig().skeleton(), actor.pose(), &mut matrices);
    let frame = world.frame(actor).0;
    matrices.iter().map(|matrix| frame.transform_point3(matrix.translation.as_dvec3())).collect()
}

pub fn state(world: &World, actor: ActorId) -> &RagdollState {
    world.actor(actor).unwrap().ragdoll().unwrap().state().unwrap()
}

/// The body's energy, as the height of its centre of mass if it were all potential.
fn energy(bodies: &[RagdollBody]) -> f64 {
    let of = |RagdollBody { mass, inertia, motion, .. }: &RagdollBody| {
        let kinetic = (mass * motion.velocity.length_squared() + inertia * motion.spin.length_squared()) / 2.0;
        kinetic / GRAVITY + mass * motion.position.y
    };
    bodies.iter().map(of).sum::<f64>() / bodies.iter().map(|body| body.mass).sum::<f64>()
}

/// How far a body's joint has parted, and how far it is past its limit. A joint that `start` has outside its range may
/// stay as far out as that.
fn strain(bodies: &[RagdollBody], index: usize, start: [f64; 2]) -> (f64, [f64; 2]) {
    let (body, Some(joint)) = (&bodies[index], &bodies[index].joint) else { return (0.0, [0.0; 2]) };
    let parent = &bodies[joint.parent].motion;
    let turn = (parent.rotation * joint.parent_axes).conjugate() * body.motion.rotation * joint.own_axes;
    let turn = if turn.w < 0.0 { -turn } else { turn };
    let excess = match joint.range.kind {
        JointKind::Hinge { angle } => {
            let on_axis = turn * joint.off_axis.conjugate();
            let bend = 2.0 * libm::atan2(on_axis.z, on_axis.w);
            [bend.abs() - angle, to_scaled_axis(from_axis_angle(DVec3::Z, -bend) * on_axis).length()]
        }
        JointKind::Cone { swing, twist } => {
            [2.0 * libm::atan2(turn.x, turn.w).abs() - twist, libm::acos((turn * DVec3::X).x.clamp(-1.0, 1.0)) - swing]
        }
    };
    let parting = body.pivot_position().distance(parent.position + parent.rotation * joint.anchor);
    (parting, [0, 1].map(|angle| (excess[angle] - start[angle]).max(0.0)))
}

fn sinking(level: &Level, body: &RagdollBody) -> f64 {
    let capsule = body.capsule();
    let nearest = (0..=4).map(|at| level.clearance(capsule.from.lerp(capsule.to, f64::from(at) / 4.0)));
    1.0 - (nearest.fold(f64::INFINITY, f64::min) + body.inset.unwrap_or(0.0)) / capsule.radius
}

impl Cast<'_> {
    fn spawn(&self, clip: &str) -> (World, ActorId) {
        self.spawn_in(&self.world, clip)
    }

    fn spawn_in(&self, world: &World, clip: &str) -> (World, ActorId) {
        let mut world = world.clone();
        let actor = world.spawn("faller", self.model).unwrap();
        world.actor_mut(actor).unwrap().set_root_motion(Some(RootMotion::default())).unwrap();
        let base = world.actor(actor).unwrap().base_layer();
        world.play(&base, clip, &PlayOptions::default()).unwrap();
        (world, actor)
    }

    /// The clip's own `pop`, over one play.
    fn own_pop(&self, clip: &str) -> f64 {
        let (mut world, actor) = self.spawn(clip);
        let ticks = world.model(self.model).unwrap().clip(clip).unwrap().duration() / DT;
        pop_over(ticks as usize - 1, &mut PopMeter::default(), &mut world, actor)
    }

    /// The furthest that any node of a walk gets from its animation at a strength of 1.
    pub fn tracking_error(&self) -> f64 {
        let ((mut plain, _), (mut world, actor)) = (self.spawn(self.gaits[0]), self.spawn(self.gaits[0]));
        world.ragdoll(actor, &RagdollOptions::default().strength(1.0)).unwrap();
        let mut tick = |_| {
            plain.step(DT);
            world.step(DT);
            nodes(&plain, actor).iter().zip(nodes(&world, actor)).map(|(a, b)| a.distance(b)).fold(0.0, f64::max)
        };
        (0..240).map(&mut tick).fold(0.0, f64::max)
    }

    /// The furthest that a shove of 60 N·s moves the chest of a walk at a strength of 1, and how far off it is 1.5 s later.
    pub fn shove(&self) -> Option<(f64, f64)> {
        let ((mut plain, _), (mut world, actor)) = (self.spawn(self.gaits[0]), self.spawn(self.gaits[0]));
        let chest = world.actor(actor).unwrap().node("chest").ok()?;
        world.ragdoll(actor, &RagdollOptions::default().strength(1.0)).unwrap();
        world.actor_mut(actor).unwrap().push_ragdoll(chest, DVec3::NEG_Z * 60.0, None).unwrap();
        let mut tick = |_| {
            let [a, b] = [&mut plain, &mut world].map(|world| {
                world.step(DT);
                world.node_position(actor, chest).unwrap()
            });
            a.distance(b)
        };
        Some((0..90).map(&mut tick).fold((0.0, 0.0), |(most, _), now| (now.max(most), now)))
    }

    /// Goes limp out of a gait, is shoved, comes to rest and gets up. Odd seeds start at the top of the stairs, which are
    /// the second of `levels`, and every fourth drops from up to 2 m.
    pub fn fall(&self, levels: &[Level; 2], seed: u64) -> Fall {
        let (mut random, gait) = (Random(seed), self.gaits[(seed / 4) as usize % self.gaits.len()]);
        let (level, has_stairs) = (&levels[seed as usize % 2], seed % 2 == 1);
        let (mut world, actor) = self.spawn_in(&level.world, gait);
        let mut start = DVec3::Y * if seed.is_multiple_of(4) { 2.0 * random.next() } else { 0.0 };
        if has_stairs {
            start = DVec3::new(0.0, LANDING, -0.1 - 0.3 * random.next());
        }
        let heading = (random.next() - 0.5) * if has_stairs { 1.5 } else { TAU };
        let velocity =
            from_axis_angle(DVec3::Y, heading) * world.model(self.model).unwrap().clip(gait).unwrap().velocity();
        let (mut pop, lead) = (PopMeter::default(), 4 + (random.next() * 60.0) as usize);
        world.actor_mut(actor).unwrap().set_heading(heading).unwrap();
        world.actor_mut(actor).unwrap().set_position(start - velocity * DT * lead as f64).unwrap();
        pop_over(lead, &mut pop, &mut world, actor);

        world.ragdoll(actor, &RagdollOptions::default()).unwrap();
        let mut first = world.clone();
        first.step(1e-7);
        let bodies = &state(&first, actor).bodies;
        let allowed = Vec::from_iter((0..bodies.len()).map(|index| strain(bodies, index, [0.0; 2]).1));
        let entry_pop = pop_over(ENTRY_TICKS, &mut pop, &mut world, actor) / self.own_pop(gait);
        let mut fall = Fall { entry_pop, seconds_to_rest: f64::INFINITY, ..Fall::default() };
        fall.energy_gain = energy(&state(&world, actor).bodies) - energy(bodies);

        let struck = &bodies[(random.next() * bodies.len() as f64) as usize];
        let way = from_axis_angle(DVec3::Y, (random.next() - 0.5) * if has_stairs { 1.5 } else { TAU }) * DVec3::Z;
        let shove = way * bodies.iter().map(|body| body.mass).sum::<f64>() * 1.5 * random.next();
        world.actor_mut(actor).unwrap().push_ragdoll(struck.node, shove, None).unwrap();
        let mut lowest_energy = f64::INFINITY;
        for tick in ENTRY_TICKS + 1..MAX_TICKS {
            world.step(DT);
            let RagdollState { bodies, is_resting, .. } = state(&world, actor);
            assert!(energy(bodies).is_finite(), "fall {seed} is not finite");
            lowest_energy = lowest_energy.min(energy(bodies));
            fall.energy_gain = fall.energy_gain.max(energy(bodies) - lowest_energy);
            for (index, body) in bodies.iter().enumerate() {
                let (parting, [first, second]) = strain(bodies, index, allowed[index]);
                (fall.parting, fall.excess) =
                    (fall.parting.max(parting), fall.excess.max(first.max(second).to_degrees()));
                fall.sinking = fall.sinking.max(sinking(level, body));
            }
            if *is_resting {
                fall.seconds_to_rest = tick as f64 * DT;
                break;
            }
        }

        let mut pop = PopMeter::default();
        pop_over(2, &mut pop, &mut world, actor);
        world.get_up(actor, self.get_up, &PlayOptions::default()).unwrap();
        fall.get_up_pop = pop_over(GET_UP_TICKS, &mut pop, &mut world, actor) / self.own_pop(self.get_up);
        fall
    }
}
