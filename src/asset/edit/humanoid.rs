//! Finding a humanoid's bones: from a VRM map, or from what the names say and how the nodes hang together.

use std::collections::BTreeMap;

use super::frames::rest_position;
use super::vocabulary::{Label, Word, is_helper_name, label};
use crate::asset::ModelFile;
use crate::pose::Skeleton;

/// A part of the body. The first number is the side: 0 is left. The spine and neck are whatever lies between these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Bone {
    Hips,
    Chest,
    Head,
    Clavicle(usize),
    UpperArm(usize),
    Forearm(usize),
    Hand(usize),
    /// The side, the finger from the thumb on, and the joint from the knuckle on.
    Finger(usize, usize, usize),
    Thigh(usize),
    Shin(usize),
    Foot(usize),
    Toe(usize),
}

impl Bone {
    fn other_side(self) -> Self {
        match self {
            Self::Hips | Self::Chest | Self::Head => self,
            Self::Clavicle(side) => Self::Clavicle(1 - side),
            Self::UpperArm(side) => Self::UpperArm(1 - side),
            Self::Forearm(side) => Self::Forearm(1 - side),
            Self::Hand(side) => Self::Hand(1 - side),
            Self::Finger(side, finger, joint) => Self::Finger(1 - side, finger, joint),
            Self::Thigh(side) => Self::Thigh(1 - side),
            Self::Shin(side) => Self::Shin(1 - side),
            Self::Foot(side) => Self::Foot(1 - side),
            Self::Toe(side) => Self::Toe(1 - side),
        }
    }
}

/// Whichever of a humanoid's bones a skeleton has.
#[derive(Clone, Debug, Default)]
pub(super) struct Humanoid {
    pub bones: BTreeMap<Bone, usize>,
}

impl Humanoid {
    pub fn find(file: &ModelFile) -> Self {
        let mut humanoid = Self::default();
        humanoid.bones.extend(file.humanoid.iter().filter_map(|(name, node)| Some((vrm_bone(name)?, *node))));
        let search = Search::new(file);
        if humanoid.bones.is_empty() {
            for side in 0..2 {
                search.leg(side, &mut humanoid);
                search.arm(side, &mut humanoid);
            }
            if humanoid.is_named_from_the_front(&file.skeleton) {
                humanoid.bones = humanoid.bones.iter().map(|(bone, &node)| (bone.other_side(), node)).collect();
            }
        }
        search.trunk(&mut humanoid);
        humanoid
    }

    /// Works out the hips, chest and head from the limbs, where they are still unknown.
    pub fn complete(&mut self, file: &ModelFile) {
        Search::new(file).trunk(self);
    }

    pub fn get(&self, bone: Bone) -> Option<usize> {
        self.bones.get(&bone).copied()
    }

    /// The left and the right one of a bone.
    pub fn both(&self, bone: fn(usize) -> Bone) -> Option<[usize; 2]> {
        Some([self.get(bone(0))?, self.get(bone(1))?])
    }

    pub fn bone_of(&self, node: usize) -> Option<Bone> {
        self.bones.iter().find(|(_, other)| **other == node).map(|(bone, _)| *bone)
    }

    /// The thigh, shin and foot of one side.
    pub fn leg(&self, side: usize) -> Option<[usize; 3]> {
        Some([self.get(Bone::Thigh(side))?, self.get(Bone::Shin(side))?, self.get(Bone::Foot(side))?])
    }

    /// From hip to knee to ankle, in model space, as the mean of both legs.
    pub fn leg_length(&self, skeleton: &Skeleton) -> Option<f32> {
        let length = |side| {
            let [hip, knee, ankle] = self.leg(side)?.map(|node| rest_position(skeleton, node));
            Some(hip.distance(knee) + knee.distance(ankle))
        };
        Some((length(0)? + length(1)?) / 2.0).filter(|length| length.is_normal())
    }

    /// The nodes from `top` down to `bottom`, both included; none unless one hangs from the other.
    pub fn chain(&self, skeleton: &Skeleton, top: Bone, bottom: Bone) -> Vec<usize> {
        let (Some(top), Some(bottom)) = (self.get(top), self.get(bottom)) else { return Vec::new() };
        let mut chain: Vec<usize> = skeleton.lineage(bottom).take_while(|&node| node >= top).collect();
        chain.reverse();
        if chain.first() == Some(&top) { chain } else { Vec::new() }
    }

    /// Whether left means the viewer's left: the names say that the rig faces -Z, but its toes and knees point to +Z.
    fn is_named_from_the_front(&self, skeleton: &Skeleton) -> bool {
        let Some(([left, right], leg)) = self.both(Bone::Thigh).zip(self.leg_length(skeleton)) else { return false };
        let at = |node| rest_position(skeleton, node);
        let ahead = |side| {
            let [hip, knee, ankle] = self.leg(side)?.map(at);
            let toes = self.get(Bone::Toe(side)).map_or(0.0, |toe| at(toe).z - ankle.z);
            Some(toes + (knee - hip).reject_from(ankle - hip).z)
        };
        (at(right) - at(left)).normalize_or_zero().x > 0.7 && (0..2).filter_map(ahead).sum::<f32>() > 0.005 * leg
    }

    fn set(&mut self, bone: Bone, node: Option<usize>) {
        if let Some(node) = node {
            self.bones.entry(bone).or_insert(node);
        }
    }
}

/// By its name in VRM 1, which the importer gives to those of VRM 0 too.
fn vrm_bone(name: &str) -> Option<Bone> {
    let Some((side, part)) =
        ["left", "right"].iter().enumerate().find_map(|(side, head)| Some((side, name.strip_prefix(head)?)))
    else {
        return [("hips", Bone::Hips), ("head", Bone::Head)]
            .into_iter()
            .find(|(known, _)| *known == name)
            .map(|(_, bone)| bone);
    };
    let finger = ["Thumb", "Index", "Middle", "Ring", "Little"].iter().enumerate().find_map(|(finger, head)| {
        let joints =
            if finger == 0 { ["Metacarpal", "Proximal", "Distal"] } else { ["Proximal", "Intermediate", "Distal"] };
        let tail = part.strip_prefix(head)?;
        Some(Bone::Finger(side, finger, joints.iter().position(|joint| *joint == tail)?))
    });
    finger.or(match part {
        "Shoulder" => Some(Bone::Clavicle(side)),
        "UpperArm" => Some(Bone::UpperArm(side)),
        "LowerArm" => Some(Bone::Forearm(side)),
        "Hand" => Some(Bone::Hand(side)),
        "UpperLeg" => Some(Bone::Thigh(side)),
        "LowerLeg" => Some(Bone::Shin(side)),
        "Foot" => Some(Bone::Foot(side)),
        "Toes" => Some(Bone::Toe(side)),
        _ => None,
    })
}

/// The lowest node that both `a` and `b` are, or hang from.
pub(super) fn common_ancestor(skeleton: &Skeleton, mut a: usize, mut b: usize) -> Option<usize> {
    while a != b {
        let later = if a > b { &mut a } else { &mut b };
        *later = skeleton.parent(*later)?;
    }
    Some(a)
}

struct Search<'a> {
    skeleton: &'a Skeleton,
    labels: Vec<Label>,
    /// Nodes that move skin come before a rig's other nodes of the same name, and rigid meshes come last.
    ranks: Vec<u8>,
}

impl<'a> Search<'a> {
    fn new(file: &'a ModelFile) -> Self {
        let skeleton = &file.skeleton;
        let mut ranks: Vec<u8> = file.nodes.iter().map(|node| if node.mesh.is_some() { 3 } else { 2 }).collect();
        for entry in file.skins.iter().flat_map(|skin| &file.palette[skin.palette.clone()]) {
            ranks[entry.node] = u8::from(!skeleton.name(entry.node).starts_with("DEF-"));
        }
        let mut labels: Vec<Label> = skeleton.names().iter().map(|name| label(name)).collect();
        for node in (0..labels.len()).filter(|&node| file.nodes[node].skin.is_some()) {
            labels[node] = Label::default();
        }
        Self { skeleton, labels, ranks }
    }

    /// The topmost node that one of `words` fits, trying them in order, below `top` or else anywhere.
    fn first(&self, words: &[Word], side: Option<usize>, top: Option<usize>) -> Option<usize> {
        let below = self.skeleton.subtrees(|node| self.skeleton.parent(node) == top);
        let fitting = (0..below.len()).filter(|&node| below[node] && self.labels[node].side == side);
        let ranked = fitting.filter_map(|node| {
            let order = words.iter().position(|&word| self.labels[node].word == Some(word))?;
            let is_prop = self.ranks[node] == 3 && self.skeleton.children(node).is_empty();
            Some((is_prop, order, self.ranks[node], node))
        });
        ranked.min().map(|(.., node)| node)
    }

    /// A limb's first two bones. The words for the first are tried in order until one has a second below it.
    fn limb(&self, upper: [Word; 3], lower: [Word; 2], side: usize) -> Option<(usize, usize)> {
        upper.into_iter().find_map(|word| {
            let upper = self.first(&[word], Some(side), None)?;
            Some((upper, self.first(&lower, Some(side), Some(upper)).filter(|&lower| self.is_bone(lower))?))
        })
    }

    fn is_bone(&self, node: usize) -> bool {
        self.ranks[node] < 3
            || !self.skeleton.children(node).is_empty()
            || self.skeleton.parent(node).is_some_and(|parent| self.ranks[parent] == 3)
    }

    /// The one child that carries a chain on, if it is more than the chain's end.
    fn next_bone(&self, node: usize) -> Option<usize> {
        match self.skeleton.children(node) {
            &[child] if self.is_bone(child) && !is_helper_name(self.skeleton.name(child)) => Some(child),
            _ => None,
        }
    }

    fn leg(&self, side: usize, humanoid: &mut Humanoid) {
        let Some((thigh, shin)) = self.limb([Word::Thigh, Word::Leg, Word::Hip], [Word::Shin, Word::Leg], side) else {
            return;
        };
        // Some rigs hang their feet from the root, for IK.
        let foot = self.first(&[Word::Foot, Word::Leg], Some(side), Some(shin)).filter(|&foot| self.is_bone(foot));
        let foot = foot.or_else(|| self.first(&[Word::Foot], Some(side), None).filter(|&foot| self.is_bone(foot)));
        let toe =
            foot.and_then(|foot| self.first(&[Word::Toe], Some(side), Some(foot)).or_else(|| self.next_bone(foot)));
        for (bone, node) in [
            (Bone::Thigh(side), Some(thigh)),
            (Bone::Shin(side), Some(shin)),
            (Bone::Foot(side), foot),
            (Bone::Toe(side), toe),
        ] {
            humanoid.set(bone, node);
        }
    }

    fn arm(&self, side: usize, humanoid: &mut Humanoid) {
        let upper = [Word::UpperArm, Word::Arm, Word::Shoulder];
        let Some((upper, forearm)) = self.limb(upper, [Word::Forearm, Word::Arm], side) else { return };
        let hand = self
            .first(&[Word::Hand, Word::Wrist, Word::Arm], Some(side), Some(forearm))
            .filter(|&hand| self.is_bone(hand));
        let is_clavicle = |&node: &usize| {
            matches!(self.labels[node].word, Some(Word::Clavicle | Word::Shoulder))
                && self.labels[node].side == Some(side)
        };
        humanoid.set(Bone::Clavicle(side), self.skeleton.lineage(upper).skip(1).filter(is_clavicle).last());
        humanoid.set(Bone::UpperArm(side), Some(upper));
        humanoid.set(Bone::Forearm(side), Some(forearm));
        humanoid.set(Bone::Hand(side), hand);
        for finger in 0..5 {
            let next = |&top: &usize| self.first(&[Word::Finger(finger)], Some(side), Some(top));
            let joints: Vec<usize> =
                std::iter::successors(Some(hand.unwrap_or(forearm)), next).skip(1).take(3).collect();
            // A finger of one joint is a marker that motion capture leaves, with no motion worth having.
            for (joint, &node) in joints.iter().enumerate().filter(|_| joints.len() > 1) {
                humanoid.set(Bone::Finger(side, finger, joint), Some(node));
            }
        }
    }

    fn trunk(&self, humanoid: &mut Humanoid) {
        let skeleton = self.skeleton;
        let is = |node: usize, word| self.labels[node].word == Some(word) && self.labels[node].side.is_none();
        let meeting = |bone| humanoid.both(bone).and_then(|[left, right]| common_ancestor(skeleton, left, right));
        let (legs, arms) = (meeting(Bone::Thigh), meeting(Bone::UpperArm));
        // A Biped's thighs hang from its spine, and its clavicles from its neck.
        let waist = legs.and_then(|legs| common_ancestor(skeleton, legs, arms.unwrap_or(legs)));
        let hips =
            waist.map(|waist| skeleton.lineage(waist).take(3).find(|&node| is(node, Word::Hip)).unwrap_or(waist));
        humanoid.set(Bone::Hips, hips.or_else(|| self.first(&[Word::Hip], None, None)));
        let chest = arms.and_then(|arms| skeleton.lineage(arms).find(|&node| !is(node, Word::Neck)));
        humanoid.set(Bone::Chest, chest.filter(|&chest| Some(chest) != humanoid.get(Bone::Hips)));
        let Some(top) = chest.or(humanoid.get(Bone::Hips)) else { return };
        let end_of_neck = || {
            // Rigify's deform bones are all `spine`; there the neck is the chest's one child with no side.
            let middle = |&&child: &&usize| self.labels[child].side.is_none() && self.ranks[child] < 2;
            let neck = self
                .first(&[Word::Neck], None, Some(top))
                .or_else(|| skeleton.children(chest?).iter().find(middle).copied());
            std::iter::successors(neck, |&node| self.next_bone(node)).skip(1).take(2).last()
        };
        humanoid.set(
            Bone::Head,
            self.first(&[Word::Head], None, Some(top)).filter(|&head| self.is_bone(head)).or_else(end_of_neck),
        );
    }
}
