//! Lists the clips, slots and modifiers that contribute to a node's pose.

use super::{Actor, offset};
use crate::animator::plan::{Op, Plan};
use crate::animator::{Content, Layer, Playback};
use crate::error::{Location, Result};

/// A clip, inertialization, slot or modifier that contributes to a node's pose.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contribution {
    /// The kind of contribution: `"sample"` for a clip, `"add"` for an additive clip, `"decay"` for the remaining
    /// offset of an inertialization, `"offset"` for a slot, `"solve"` for a modifier and `"limit"` for a declared
    /// joint limit.
    pub op: &'static str,
    /// The clip's, slot's or modifier's name.
    pub name: String,
    /// The layer's name, for a clip or an inertialization.
    pub layer: Option<String>,
    /// For a clip, its share of the node's pose once higher layers are applied. For a slot, its value. For a modifier,
    /// its weight.
    pub weight: f64,
    /// The script file and line that started or declared the contribution.
    pub source: Option<String>,
    /// For a clip that a state machine plays, the path of the state. `source` is then the state's line.
    pub state: Option<String>,
}

impl Actor {
    /// Lists everything that contributes to a node's pose, in the order applied.
    pub fn explain(&self, node: usize) -> Result<Vec<Contribution>> {
        self.check_node(node)?;
        let mut parts: Vec<Contribution> = Vec::new();
        for layer in &self.animator.layers {
            let weight = layer.posed_weight(&self.animator.slots) * f64::from(layer.mask_weight(node));
            let own = self.explain_layer(layer, node, weight);
            let covered: f64 = own.iter().filter(|part| part.op == "sample").map(|part| part.weight).sum();
            parts.iter_mut().for_each(|part| part.weight *= 1.0 - covered);
            parts.extend(own);
        }
        let mut plan = Plan::default();
        plan.whole_pose(&self.animator, &self.model);
        for op in plan.ops {
            let Op::Offset { clip, .. } = op else { continue };
            let sampled = clip.map(|clip| self.animator.clip(clip));
            let reaches = |binding| {
                sampled.is_none_or(|(clip, voice)| offset::moves_node(binding, &clip.animation, voice.time() as f32))
            };
            let offsets = self.animator.offsets(&self.model, clip);
            for (binding, value) in offsets.filter(|(binding, _)| binding.node == node && reaches(binding)) {
                let slot = &self.model.slots[binding.slot];
                parts.push(part("offset", &slot.name, None, f64::from(value), slot.source.as_ref()));
            }
        }
        for (name, weight, source) in self.explain_legs(node) {
            parts.push(part("solve", name, None, weight, source));
        }
        for modifier in self.modifiers().iter().filter(|modifier| modifier.rotates(&self.model.rig, node)) {
            parts.push(part("solve", &modifier.name, None, self.weight_of(modifier), modifier.source.as_ref()));
        }
        if let Some(limit) = self.declared_limit(node).filter(|_| self.limit(node).is_some()) {
            parts.push(part("limit", limit.node.name(), None, 1.0, limit.source.as_ref()));
        }
        if let Some(ragdoll) = self.ragdoll() {
            parts.push(part("solve", "ragdoll", None, self.ragdoll_share_of(node), ragdoll.source.as_ref()));
        }
        parts.retain(|part| part.weight.abs() > 1e-9);
        Ok(parts)
    }

    fn explain_layer(&self, layer: &Layer, node: usize, weight: f64) -> Vec<Contribution> {
        let (mut parts, mut switches) = (Vec::new(), Vec::new());
        let mut add = |additive: bool, name: &str, share: f64, playback: Option<&Playback>| {
            let source = playback.and_then(|playback| playback.source.as_ref());
            let state = playback.and_then(|playback| layer.state_that_played(playback)).map(str::to_owned);
            let op = if additive { "add" } else { "sample" };
            parts.push(Contribution { state, ..part(op, name, Some(layer), weight * share, source) });
        };
        for (entry, share) in layer.shares().collect::<Vec<_>>().into_iter().rev() {
            match &entry.content {
                Content::Playback(playback) => {
                    for (voice, clip) in playback.voices.weighted_clips() {
                        if clip.animation.packed.keys_node(node) {
                            let additive = clip.animation.additive.is_some();
                            add(additive, clip.name(), share * voice.weight, Some(playback));
                        }
                    }
                    let inertia = playback.matcher().map(|matcher| &matcher.inertia);
                    if let Some(inertia) = inertia.filter(|it| it.joints.moves(node)) {
                        let left = weight * share * (1.0 - inertia.progress.amount());
                        switches.push(part("decay", "inertia", Some(layer), left, playback.source.as_ref()));
                    }
                }
                Content::Frozen(frozen) if frozen.pose.channels().any(|(joint, _)| joint == node) => {
                    add(frozen.pose.additive, "frozen", share, None)
                }
                Content::Frozen(_) | Content::Below(_) => {}
            }
        }
        parts.append(&mut switches);
        if let Some(inertia) = layer.inertia.as_ref().filter(|inertia| inertia.joints.moves(node)) {
            let source = layer.playing().and_then(|playback| playback.source.as_ref());
            parts.push(part("decay", "inertia", Some(layer), weight * (1.0 - inertia.progress.amount()), source));
        }
        parts
    }
}

fn part(op: &'static str, name: &str, layer: Option<&Layer>, weight: f64, source: Option<&Location>) -> Contribution {
    let layer = layer.map(|layer| layer.id.name().to_owned());
    Contribution { op, name: name.to_owned(), layer, weight, source: source.map(Location::to_string), state: None }
}
