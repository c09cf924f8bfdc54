//! Arranges the bones of a spring in groups of eight, one bone to a SIMD lane.
//!
//! A bone needs its parent's result, and moving numbers between lanes is slow. So the bones of a group either each
//! continue the same lane of one earlier group, as strands of hair do, or all share one parent, as fingers do.

use glam::{DVec3, Vec3};
use rustc_hash::FxHashMap;

use crate::asset::SpringJoint;
use crate::exact::ExactRotation;
use crate::pose::Skeleton;
use crate::pose::buffer::set_lane;
use crate::pose::lanes::{LANES, Row};

/// The bones of a spring. It depends only on the rig, so all of the rig's actors share it.
#[derive(Debug)]
pub(crate) struct SpringLayout {
    /// Parents come first.
    pub(super) groups: Vec<Group>,
    /// For a file's spring, the settings of each group's joints. Otherwise empty.
    pub(super) settings: Vec<JointSettings>,
    /// For a file's spring, the means of its joints' settings.
    pub mean: Option<Tuning>,
}

/// The settings of a spring that a script can change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tuning {
    /// The acceleration per metre of distance from the resting direction, in 1/s².
    pub stiffness: f64,
    /// The deceleration for each m/s, in 1/s.
    pub damping: f64,
    /// An acceleration in world space, in m/s².
    pub gravity: DVec3,
}

#[derive(Debug)]
pub(super) struct Group {
    pub parent: Option<Parent>,
    pub nodes: [u32; LANES],
    /// A bit for each lane that holds a node.
    pub used: u8,
    /// A bit for each lane whose node turns. The other nodes only lie between two that do.
    pub swinging: u8,
    /// Whether any later group hangs from this one.
    pub has_children: bool,
    /// The lowest and the highest of the nodes.
    pub span: [usize; 2],
    /// The end of each bone in its own space, unless its children decide that.
    pub ends: [Row; 3],
}

/// Where the parents of a group's bones are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Parent {
    pub group: usize,
    /// The lane of the one parent that all share, or `None` if each bone's parent is in the bone's own lane.
    pub lane: Option<usize>,
}

/// [`SpringJoint`]s in lanes, in the units of [`Tuning`].
#[derive(Debug, Default)]
pub(super) struct JointSettings {
    pub stiffness: Row,
    pub damping: Row,
    pub gravity: [Row; 3],
    pub radius: Row,
}

/// The indices of the bits that are set.
#[inline(always)]
pub(super) fn lanes(mut bits: u8) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize % LANES)?;
        bits &= bits - 1;
        Some(lane)
    })
}

impl SpringLayout {
    /// Lays out `root` and all its descendants.
    pub fn of_subtree(skeleton: &Skeleton, root: usize) -> Self {
        // A leaf joint has skin beyond it, so its bone is assumed to continue the previous bone.
        let onward = |node: usize| {
            let rest = skeleton.rest()[node];
            let onward = rest.rotation.conjugate().rotate(rest.translation) / rest.scale;
            Some(if onward.is_finite() { onward } else { Vec3::ZERO })
        };
        Self { groups: arrange(&[root], |node| skeleton.children(node), onward), settings: Vec::new(), mean: None }
    }

    /// Lays out a file's joints, which must be sorted by node.
    pub fn of_joints(skeleton: &Skeleton, joints: &[SpringJoint]) -> Self {
        let joint = |node: usize| joints.binary_search_by_key(&node, |joint| joint.node).ok().map(|at| &joints[at]);
        let (mut roots, mut children) = (Vec::new(), FxHashMap::<usize, Vec<usize>>::default());
        for &SpringJoint { node, .. } in joints {
            let is_laid_out = |above: usize| joint(above).is_some() || children.contains_key(&above);
            let Some(steps) = skeleton.lineage(node).skip(1).position(is_laid_out) else {
                roots.push(node);
                continue;
            };
            for (child, parent) in skeleton.lineage(node).zip(skeleton.lineage(node).skip(1)).take(steps + 1) {
                children.entry(parent).or_default().push(child);
            }
        }
        let children = |node: usize| children.get(&node).map_or(&[][..], Vec::as_slice);
        let groups = arrange(&roots, children, |node| Some(joint(node)?.end));

        let mut total = Tuning { stiffness: 0.0, damping: 0.0, gravity: DVec3::ZERO };
        let settings = groups.iter().map(|group| {
            let mut rows = JointSettings::default();
            for (lane, joint) in lanes(group.swinging).filter_map(|at| Some((at, joint(group.nodes[at] as usize)?))) {
                let length = skeleton.rest_matrix(joint.node).transform_vector3(joint.end).length();
                let stiffness = if length > 1e-9 { joint.stiffness * SpringJoint::RATE / length } else { 0.0 };
                let (damping, gravity) = (joint.drag * SpringJoint::RATE, joint.gravity * SpringJoint::RATE);
                (rows.stiffness.0[lane], rows.damping.0[lane], rows.radius.0[lane]) =
                    (stiffness, damping, joint.radius);
                set_lane(&mut rows.gravity, lane, &gravity.to_array());
                total.stiffness += f64::from(stiffness);
                total.damping += f64::from(damping);
                total.gravity += gravity.as_dvec3();
            }
            rows
        });
        let (settings, count) = (settings.collect(), joints.len() as f64);
        let (stiffness, damping, gravity) = (total.stiffness / count, total.damping / count, total.gravity / count);
        Self { groups, settings, mean: Some(Tuning { stiffness, damping, gravity }) }
    }
}

/// Groups the trees under `roots`. `end` gives the end of a node's bone, or `None` if the node doesn't swing.
fn arrange<'a>(
    roots: &[usize],
    children: impl Fn(usize) -> &'a [usize],
    end: impl Fn(usize) -> Option<Vec3>,
) -> Vec<Group> {
    let group = |parent, members: &mut dyn Iterator<Item = (usize, usize)>| {
        let mut group = Group {
            parent,
            nodes: [0; LANES],
            used: 0,
            swinging: 0,
            has_children: false,
            span: [usize::MAX, 0],
            ends: Default::default(),
        };
        for (lane, node) in members {
            group.nodes[lane] = node as u32;
            group.used |= 1 << lane;
            group.span = [group.span[0].min(node), group.span[1].max(node)];
            if let Some(end) = end(node) {
                group.swinging |= 1 << lane;
                set_lane(&mut group.ends, lane, &end.to_array());
            }
        }
        group
    };
    let siblings = |parent, nodes: &[usize]| group(parent, &mut nodes.iter().copied().enumerate());
    let mut groups: Vec<Group> = roots.chunks(LANES).map(|roots| siblings(None, roots)).collect();
    let mut next = 0;
    while let Some(&Group { nodes, used, .. }) = groups.get(next) {
        let families = || lanes(used).map(|lane| (lane, children(nodes[lane] as usize)));
        let mut only_children = families().filter(|(_, all)| all.len() == 1).map(|(lane, all)| (lane, all[0]));
        let continued = group(Some(Parent { group: next, lane: None }), &mut only_children);
        groups.extend((continued.used != 0).then_some(continued));
        for (lane, all) in families().filter(|(_, all)| all.len() > 1) {
            let parent = Some(Parent { group: next, lane: Some(lane) });
            groups.extend(all.chunks(LANES).map(|nodes| siblings(parent, nodes)));
        }
        groups[next].has_children = families().any(|(_, all)| !all.is_empty());
        next += 1;
    }
    groups
}
