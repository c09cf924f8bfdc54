//! What can be plotted on the timeline, and reading it from each tick of a history.

use std::sync::Arc;

use glam::DVec3;
use sinew_core::asset::{NodeKey, Value};
use sinew_core::exact::to_scaled_axis;
use sinew_core::world::PopMeter;
use sinew_stage::{Axis, Drawing, World};
use smallvec::{SmallVec, smallvec};

use super::series::Series;
use super::track::{Span, Track};
use super::{Cursor, Reader};
use crate::viewer::history::Moment;
use crate::viewer::theme;

/// Something that has a value on each tick. Actors are known by name, so that it also applies after a restart and to a
/// ghost.
#[derive(Clone, PartialEq)]
pub enum Quantity {
    Joint { actor: Arc<str>, node: NodeKey, aspect: Aspect },
    Slot { actor: Arc<str>, slot: Arc<str> },
    Pop { actor: Arc<str> },
    Watch(Arc<str>),
    Move,
    Look,
    TickTime,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aspect {
    /// In the world.
    Height,
    Speed,
    /// How far the joint is turned from its rest pose, against its parent.
    Angle,
}

pub struct Curve {
    pub quantity: Quantity,
    pub run: Samples,
    pub ghost: Samples,
}

#[derive(Default)]
pub struct Samples {
    cursor: Cursor,
    /// A series for each component of a vector.
    pub lines: Vec<Series>,
    /// The values that are text.
    pub words: Track,
    /// The joint's position in the moment before.
    position: Option<DVec3>,
    pops: PopMeter,
}

impl Quantity {
    pub fn actor(&self) -> Option<&str> {
        match self {
            Self::Joint { actor, .. } | Self::Slot { actor, .. } | Self::Pop { actor } => Some(actor),
            _ => None,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Joint { node, aspect: Aspect::Height, .. } => format!("{} height", node.name()),
            Self::Joint { node, aspect: Aspect::Speed, .. } => format!("{} speed", node.name()),
            Self::Joint { node, aspect: Aspect::Angle, .. } => format!("{} angle", node.name()),
            Self::Slot { slot: name, .. } | Self::Watch(name) => name.to_string(),
            Self::Pop { .. } => "pop".to_owned(),
            Self::Move => "move axes".to_owned(),
            Self::Look => "look axes".to_owned(),
            Self::TickTime => "tick time".to_owned(),
        }
    }

    /// What follows a value, with any space before it.
    pub fn unit(&self) -> &'static str {
        match self {
            Self::Joint { aspect: Aspect::Height, .. } => " m",
            Self::Joint { aspect: Aspect::Speed, .. } | Self::Pop { .. } => " m/s",
            Self::Joint { aspect: Aspect::Angle, .. } => "°",
            Self::TickTime => " µs",
            _ => "",
        }
    }
}

/// Each `sinew.watch` of a world's last tick.
pub fn watches_of(world: &World) -> impl DoubleEndedIterator<Item = (&str, &Value)> {
    world.drawings().iter().filter_map(|drawing| match drawing {
        Drawing::Watch { name, value } => Some((name.as_str(), value)),
        _ => None,
    })
}

/// The value that a name was last watched with in a world's last tick.
pub fn watched<'w>(world: &'w World, name: &str) -> Option<&'w Value> {
    watches_of(world).rfind(|watch| watch.0 == name).map(|(_, value)| value)
}

/// A value's components. Text has none.
pub fn components(value: &Value) -> SmallVec<[f64; 4]> {
    let count = match value {
        Value::Bool(flag) => return smallvec![f64::from(*flag)],
        Value::Number(_) => 1,
        Value::Vec2(_) => 2,
        Value::Vec3(_) => 3,
        _ => 4,
    };
    value.numbers().map_or_else(SmallVec::new, |numbers| numbers.to_array()[..count].into())
}

impl Samples {
    /// `seconds` have passed since the moment before.
    fn sample(&mut self, quantity: &Quantity, moment: &Moment, seconds: f64) -> Option<SmallVec<[f64; 4]>> {
        let (world, earlier) = (&moment.world, self.position.take());
        let find = |name: &str| world.actor(world.find(name)?).ok();
        let number = match quantity {
            Quantity::Joint { actor, node, aspect } => {
                let actor = find(actor)?;
                let node = node.index(actor.rig())?;
                self.position = world.node_position(actor.id(), node).ok();
                match aspect {
                    Aspect::Height => self.position?.y,
                    Aspect::Speed => self.position?.distance(earlier?) / seconds,
                    Aspect::Angle => {
                        let [rest, now] = [&actor.rig().rest, actor.pose()].map(|pose| pose.get(node).rotation);
                        let turn = (rest.as_dquat().conjugate() * now.as_dquat()).normalize();
                        to_scaled_axis(if turn.w < 0.0 { -turn } else { turn }).length().to_degrees()
                    }
                }
            }
            Quantity::Slot { actor, slot } => {
                find(actor)?.slots().all.iter().find(|state| *state.slot.name == **slot)?.value()
            }
            Quantity::Pop { actor } => self.pops.follow(world, find(actor)?, seconds)?.speed,
            Quantity::Watch(name) => return watched(world, name).map(components),
            Quantity::Move => return Some(smallvec![world.input.axis(Axis::MoveX), world.input.axis(Axis::MoveY)]),
            Quantity::Look => return Some(smallvec![world.input.axis(Axis::LookX), world.input.axis(Axis::LookY)]),
            Quantity::TickTime => moment.timings.tick.as_secs_f64() * 1e6,
        };
        Some(smallvec![number])
    }
}

impl Reader for Samples {
    type Subject<'a> = &'a Quantity;

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn read(&mut self, quantity: &Quantity, moment: &Moment, before: u64, dt: f64) {
        let tick = moment.world.tick_count();
        let numbers = self.sample(quantity, moment, (tick - before) as f64 * dt).unwrap_or_default();
        self.lines.resize_with(self.lines.len().max(numbers.len()), Series::default);
        for (line, number) in self.lines.iter_mut().zip(numbers) {
            // A large world is not kept on every tick.
            (before + 1..=tick).for_each(|tick| line.push(tick, number as f32));
        }
        if let Quantity::Watch(name) = quantity
            && let Some(text) = watched(&moment.world, name).and_then(Value::as_text)
            && !self.words.prolong(text, before, tick)
        {
            self.words.push(Span::new(tick, text, theme::SLATE));
        }
    }

    fn forget_before(&mut self, tick: u64) {
        self.lines.iter_mut().for_each(|line| line.forget_before(tick));
        self.words.forget_before(tick);
    }
}
