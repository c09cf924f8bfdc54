//! Blend spaces: from slot values to the weights of their children.

use std::f64::consts::TAU;
use std::sync::Arc;

use glam::DVec2;

use super::clip::checked_speed;
use super::declarations::{BlendBy, BlendOptions, BlendPosition};
use super::scatter::Scatter;
use super::{Clip, Model, Motion};
use crate::error::{Error, Result, bail, ensure};

/// The measured speed of an in-place clip is below this.
const IN_PLACE_SPEED: f64 = 1e-4;

/// A declared blend space, which mixes clips and other blend spaces by the values of slots.
#[derive(Debug)]
pub struct Blend {
    /// The blend space's name.
    pub name: Arc<str>,
    /// The clips and blend spaces that it mixes.
    pub children: Vec<Child>,
    /// How slots set the children's weights.
    pub layout: Layout,
}

/// A clip or blend space inside a blend space.
#[derive(Debug)]
pub struct Child {
    /// The name of the clip or blend space.
    pub name: String,
    /// Whether the child keeps to its parent's phase. With `None` it does, unless it is an idle among gaits.
    pub sync: Option<bool>,
    /// The factor on the child's rate.
    pub speed: f64,
}

/// How a blend space's children are arranged. Slots are given as indices into the model's slots.
#[derive(Debug)]
pub enum Layout {
    /// A 1D blend.
    Line {
        /// The slot that selects a point on the line.
        slot: usize,
        /// Each child's position on the line and its index, sorted by position.
        stops: Vec<(f64, usize)>,
    },
    /// A 2D blend.
    Plane {
        /// The slots that give x and y.
        slots: [usize; 2],
        /// The children's positions.
        scatter: Scatter,
    },
    /// A direct blend.
    Weights {
        /// The slot that gives each child's weight.
        slots: Vec<usize>,
    },
}

impl Child {
    /// Whether the child, or any clip inside it, passes `test`.
    fn has_clip(&self, model: &Model, test: fn(&Clip) -> bool) -> bool {
        match model.motion(&self.name) {
            Ok(Motion::Clip(clip)) => test(&clip),
            Ok(Motion::Blend(blend)) => blend.children.iter().any(|child| child.has_clip(model, test)),
            _ => false,
        }
    }
}

impl Blend {
    /// Each child, and whether it keeps to the blend space's phase. In a loop an idle is left out, since its long cycle
    /// would slow the steps of the gaits that it is blended with.
    pub(crate) fn children_with_sync(&self, model: &Model, loops: bool) -> impl Iterator<Item = (&Child, bool)> {
        let has_gait = loops && self.children.iter().any(|child| child.has_clip(model, Clip::is_gait));
        let is_idle = move |child: &Child| has_gait && !child.has_clip(model, |clip| !clip.is_idle());
        self.children.iter().map(move |child| (child, child.sync.unwrap_or_else(|| !is_idle(child))))
    }

    pub(super) fn declare(model: &Model, name: &str, options: &BlendOptions) -> Result<Self> {
        let by = options.by.as_ref().ok_or_else(|| Error::new("it needs `by`: a slot, two slots or \"weights\""))?;
        let children = options.children.as_deref().unwrap_or_default();
        ensure!(!children.is_empty(), "it needs at least one clip");
        let (mut points, mut slots) = (Vec::new(), Vec::new());
        for child in children {
            let motion = &child.motion;
            ensure!(motion != name, "it can't contain itself");
            let is_database = matches!(model.motion(motion)?, Motion::Database(_));
            ensure!(!is_database, "\"{motion}\" is a database, which can't be part of a blend space");
            checked_speed(child.speed).map_err(|error| error.during(format_args!("\"{motion}\"")))?;
            match (by, &child.position) {
                (BlendBy::Line(_), BlendPosition::Line(x)) => points.push(DVec2::new(*x, 0.0)),
                (BlendBy::Plane(..), BlendPosition::Plane(x, y)) => points.push(DVec2::new(*x, *y)),
                (BlendBy::Weights, BlendPosition::Slot(slot)) => slots.push(model.slot_index(slot)?),
                (BlendBy::Line(_), _) => {
                    bail!("\"{motion}\" needs a number for its place, as the blend is by one slot")
                }
                (BlendBy::Plane(..), _) => {
                    bail!("\"{motion}\" needs two numbers for its place, as the blend is by two slots")
                }
                (BlendBy::Weights, _) => bail!("\"{motion}\" needs a slot's name for its weight"),
            }
        }
        ensure!(points.iter().all(|point| point.as_vec2().is_finite()), "a place is not finite");
        let mut order: Vec<usize> = (0..points.len()).collect();
        order.sort_by(|&a, &b| {
            points[a].to_array().partial_cmp(&points[b].to_array()).unwrap_or(std::cmp::Ordering::Equal)
        });
        if let [first, second, ..] =
            Vec::from_iter((0..points.len()).filter(|&child| points[child].length() < IN_PLACE_SPEED))[..]
        {
            bail!(
                "\"{}\" and \"{}\" are at the same place, 0 but for rounding. If their places are their speeds, the clips \
                 are in place: give each `root_motion = {{ feet = true }}` first",
                children[first].motion,
                children[second].motion
            );
        }
        let are_together = |a: DVec2, b: DVec2| a.distance(b) <= 1e-6 * a.length();
        if let Some(pair) = order.windows(2).find(|pair| are_together(points[pair[0]], points[pair[1]])) {
            bail!("\"{}\" and \"{}\" are at the same place", children[pair[0]].motion, children[pair[1]].motion);
        }
        let layout = match by {
            BlendBy::Line(slot) => {
                let stops = order.into_iter().map(|child| (points[child].x, child)).collect();
                Layout::Line { slot: model.slot_index(slot)?, stops }
            }
            BlendBy::Plane(x, y) => {
                Layout::Plane { slots: [model.slot_index(x)?, model.slot_index(y)?], scatter: Scatter::new(points) }
            }
            BlendBy::Weights => Layout::Weights { slots },
        };
        let sync = |own: Option<bool>| if options.sync == Some(false) { Some(false) } else { own.or(options.sync) };
        let children = children
            .iter()
            .map(|child| Child { name: child.motion.clone(), sync: sync(child.sync), speed: child.speed })
            .collect();
        Ok(Self { name: name.into(), children, layout })
    }

    /// Calls `give` with the index and weight of each child that may have weight. The weights add up to 1. `slot_value`
    /// gives the value of a slot by index, and `is_circle` whether that slot is an angle that goes all the way round.
    pub fn weigh(
        &self,
        mut slot_value: impl FnMut(usize) -> f64,
        is_circle: impl Fn(usize) -> bool,
        mut give: impl FnMut(usize, f64),
    ) {
        match &self.layout {
            Layout::Line { slot, stops } => {
                let (mut value, (first, first_child)) = (slot_value(*slot), stops[0]);
                // Round a circle, the first child comes again after the last.
                let wraps = is_circle(*slot) && stops[stops.len() - 1].0 < first + TAU;
                if wraps && !(first..first + TAU).contains(&value) {
                    value = first + (value - first).rem_euclid(TAU);
                }
                let next = stops.partition_point(|&(position, _)| position <= value);
                let (low, low_child) = stops[next.saturating_sub(1)];
                let past_the_end = if wraps { (first + TAU, first_child) } else { (low, low_child) };
                let (high, high_child) = stops.get(next).copied().unwrap_or(past_the_end);
                if low_child == high_child {
                    return give(low_child, 1.0);
                }
                let share = (value - low) / (high - low);
                give(low_child, 1.0 - share);
                give(high_child, share);
            }
            Layout::Plane { slots, scatter } => scatter.weigh(DVec2::from(slots.map(slot_value)), give),
            Layout::Weights { slots } => {
                let mut weight_of = |&slot: &usize| slot_value(slot).max(0.0);
                let total: f64 = slots.iter().map(&mut weight_of).sum();
                // If every slot is 0, the children get equal weights.
                let share = |weight| if total > 0.0 { weight / total } else { 1.0 / slots.len() as f64 };
                for (child, weight) in slots.iter().map(weight_of).enumerate() {
                    give(child, share(weight));
                }
            }
        }
    }
}
