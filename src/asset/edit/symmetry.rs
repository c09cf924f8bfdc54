//! A skeleton's symmetry: which node is which one's twin, and how their axes correspond.
//!
//! The rest pose gives the correspondence if it is symmetric. If it is not (a rig saved in mid-stride), each pair's is
//! corrected by what no pose changes: the offsets of its children.

use glam::{Mat3, Quat, Vec3};
use rustc_hash::FxHashMap;

use super::frames::{rest_position, swing};
use super::names::{folded, mirror_name, side_of, words};
use crate::asset::ModelFile;
use crate::pose::Skeleton;

/// A rest pose whose twins point further from each other's mirror image than this is a pose, not a reference.
const LOPSIDED: f32 = 0.05;
/// The cosine within which an axis of a posed rig is taken to be one of its own.
const ALMOST_AN_AXIS: f32 = 0.8;
/// Children of one node beyond this many are paired by name only.
const MOST_COMPARED: usize = 64;

pub(super) struct Symmetry {
    /// Each node's twin: itself along the middle, and `None` for what hangs from one side only.
    pub twins: Vec<Option<usize>>,
    /// For each node with a twin, the reflection from the twin's local axes, before scale, to its own.
    pub axes: Vec<Mat3>,
    /// The reflection of model space.
    pub plane: Mat3,
    /// Whether the rest pose is not its own mirror image.
    pub lopsided: bool,
}

impl Symmetry {
    pub fn find(file: &ModelFile, sides: Option<(&str, &str)>) -> Self {
        let skeleton = &file.skeleton;
        let plane = reflection(across(skeleton, sides));
        let mut symmetry = Self { twins: Vec::new(), axes: Vec::new(), plane, lopsided: false };
        symmetry.lopsided = symmetry.pair_up(file, sides) > LOPSIDED;
        if symmetry.lopsided {
            symmetry.pair_up(file, sides);
        }
        symmetry
    }

    /// The reflection from the space that the twin's translation is in to this node's.
    pub fn above(&self, skeleton: &Skeleton, node: usize) -> Mat3 {
        skeleton.parent(node).map_or(self.plane, |parent| self.inside(skeleton, parent))
    }

    /// `axes`, as a node's children see it after any negative scales.
    fn inside(&self, skeleton: &Skeleton, node: usize) -> Mat3 {
        let flip = |node: usize| Mat3::from_diagonal(skeleton.rest()[node].scale.signum());
        flip(node) * self.axes[node] * flip(self.twins[node].unwrap_or(node))
    }

    /// Fills in `twins` and `axes` from the top down, and returns the largest correction that the rest pose needed.
    fn pair_up(&mut self, file: &ModelFile, sides: Option<(&str, &str)>) -> f32 {
        let (skeleton, rest) = (&file.skeleton, file.skeleton.rest());
        (self.twins, self.axes) = (vec![None; skeleton.len()], vec![Mat3::IDENTITY; skeleton.len()]);
        let roots: Vec<usize> = (0..skeleton.len()).filter(|&node| skeleton.parent(node).is_none()).collect();
        self.pair_children(file, sides, &roots, &roots, self.plane);
        let mut worst = 0.0f32;
        for node in 0..skeleton.len() {
            let Some(twin) = self.twins[node].filter(|&twin| twin >= node) else { continue };
            let rotation = |node: usize| Mat3::from_quat(rest[node].rotation);
            self.axes[node] = rotation(node).transpose() * self.above(skeleton, node) * rotation(twin);
            let children = skeleton.children(node);
            self.pair_children(file, sides, children, skeleton.children(twin), self.inside(skeleton, node));

            // Each is an offset in the twin's axes and what it should reflect to.
            let offset = |parent: usize, child: usize| rest[parent].scale * rest[child].translation;
            let offsets = children.iter().filter_map(|&child| {
                let other = self.twins[child].filter(|&other| other != child && file.nodes[child].mesh.is_none())?;
                let (from, to) = (offset(twin, other), offset(node, child));
                Some(if twin == node { (from - to, to - from) } else { (from, to) })
            });
            // Controls that hang beside the limbs may be anywhere, so the largest limb decides.
            let limbs = children.iter().filter(|&&child| {
                self.twins[child].is_some_and(|other| other != child) && file.nodes[child].mesh.is_none()
            });
            let guide = offsets.zip(limbs).filter(|((from, to), _)| from.length().min(to.length()) > 1e-6);
            let guide = guide.max_by_key(|(_, child)| chain_length(skeleton, **child)).map(|(offsets, _)| offsets);
            let axes = self.axes[node];
            if let Some((from, to)) = guide.filter(|_| twin != node || !holds_the_middle_only(self, skeleton, node)) {
                worst = worst.max((axes * from).normalize().distance(to.normalize()));
                if self.lopsided {
                    self.axes[node] = match twin == node && axes.determinant() < 0.0 {
                        true => reflection(to.normalize()),
                        false => Mat3::from_quat(swing(axes * from, to)) * axes,
                    };
                }
            }
            if self.lopsided {
                let agrees = |axes: &Mat3| {
                    guide.is_none_or(|(from, to)| (*axes * from).normalize().distance(to.normalize()) < LOPSIDED)
                };
                self.axes[node] = along_axes(self.axes[node], ALMOST_AN_AXIS).filter(agrees).unwrap_or(self.axes[node]);
            }
            if twin != node {
                self.axes[twin] = self.axes[node].transpose();
            }
        }
        worst
    }

    /// Finds twins for `ours` among `theirs`, which are the same nodes along the middle of the body.
    fn pair_children(
        &mut self,
        file: &ModelFile,
        sides: Option<(&str, &str)>,
        ours: &[usize],
        theirs: &[usize],
        reflect: Mat3,
    ) {
        let skeleton = &file.skeleton;
        let middle = ours == theirs;
        for spelling in [str::to_owned, folded, without_serial] {
            let mut waiting: FxHashMap<String, Vec<usize>> = FxHashMap::default();
            for &other in theirs.iter().rev().filter(|&&other| self.twins[other].is_none()) {
                waiting.entry(spelling(skeleton.name(other))).or_default().push(other);
            }
            for &node in ours {
                let name = skeleton.name(node);
                let Some(wanted) = mirror_name(name, sides).or_else(|| (!middle).then(|| name.to_owned())) else {
                    continue;
                };
                let Some(candidates) = waiting.get_mut(&spelling(&wanted)).filter(|_| self.twins[node].is_none())
                else {
                    continue;
                };
                if let Some(other) = std::iter::from_fn(|| candidates.pop()).find(|&other| self.twins[other].is_none())
                {
                    (self.twins[node], self.twins[other]) = (Some(other), Some(node));
                }
            }
        }
        // Bones whose names don't tell are twins if they lie at each other's mirror image.
        let unpaired = |twins: &[Option<usize>], node: usize| twins[node].is_none() && file.nodes[node].mesh.is_none();
        for &node in ours.iter().filter(|_| theirs.len() <= MOST_COMPARED) {
            let at = skeleton.rest()[node].translation;
            let miss = |other: usize| (reflect * skeleton.rest()[other].translation).distance(at);
            let candidates = theirs.iter().copied().filter(|&other| unpaired(&self.twins, other));
            let nearest = candidates.min_by(|&a, &b| miss(a).total_cmp(&miss(b)).then((b == node).cmp(&(a == node))));
            let only_children = !middle && ours.len() == 1 && theirs.len() == 1;
            let fits = |&other: &usize| only_children || miss(other) <= 0.1 * at.length();
            if let Some(other) = nearest.filter(fits).filter(|_| unpaired(&self.twins, node)) {
                (self.twins[node], self.twins[other]) = (Some(other), Some(node));
            }
        }
        for &node in ours.iter().filter(|_| middle) {
            self.twins[node].get_or_insert(node);
        }
    }
}

/// Whether the body proper, rather than a limb, is this node's largest child, and its twinned children only controls.
fn holds_the_middle_only(symmetry: &Symmetry, skeleton: &Skeleton, node: usize) -> bool {
    let has_limbs = |child: usize| {
        skeleton
            .children(child)
            .iter()
            .any(|&limb| skeleton.children(limb).len() == 1 && chain_length(skeleton, limb) > 2)
    };
    let twinned = |child: &usize| symmetry.twins[*child].is_some_and(|other| other != *child);
    let children = skeleton.children(node);
    children.iter().filter(|child| twinned(child)).all(|&child| chain_length(skeleton, child) < 3)
        && children.iter().any(|&child| has_limbs(child))
}

/// How many nodes deep the hierarchy goes from `node`, counted up to a limb's length.
fn chain_length(skeleton: &Skeleton, node: usize) -> usize {
    let below =
        |level: &Vec<usize>| Some(level.iter().flat_map(|&node| skeleton.children(node)).copied().collect::<Vec<_>>());
    std::iter::successors(Some(vec![node]), below).take(4).take_while(|level| !level.is_empty()).count()
}

/// A folded name without the number that some exporters append to every node.
fn without_serial(name: &str) -> String {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    folded(if stem.len() < name.len() && stem.ends_with(['_', '.']) { stem } else { name })
}

/// The direction from one side of the character to the other, from the nodes whose names are twins.
fn across(skeleton: &Skeleton, sides: Option<(&str, &str)>) -> Vec3 {
    let by_name: FxHashMap<String, usize> =
        (0..skeleton.len()).map(|node| (without_serial(skeleton.name(node)), node)).collect();
    let span = |node: usize| {
        let name = skeleton.name(node);
        let left = match sides {
            Some((left, _)) => name.contains(left),
            None => words(name).iter().find_map(|word| side_of(word)) == Some(0),
        };
        let twin = *by_name.get(&without_serial(&mirror_name(name, sides).filter(|_| left)?))?;
        (rest_position(skeleton, node) - rest_position(skeleton, twin)).try_normalize()
    };
    let spans: Vec<Vec3> = (0..skeleton.len()).filter_map(span).collect();
    let Some(&first) = spans.first() else { return Vec3::X };
    let mean = spans.iter().map(|&span| span * span.dot(first).signum()).sum::<Vec3>().normalize_or(Vec3::X);
    let axis = Vec3::AXES[mean.abs().max_position()];
    // Only a symmetric rest pose can vouch for a plane that is not square to the model's axes.
    let all_agree = spans.iter().all(|span| span.cross(mean).length() < 0.01);
    if all_agree && mean.cross(axis).length() > 0.01 { mean } else { axis }
}

fn reflection(normal: Vec3) -> Mat3 {
    let column = |axis: Vec3| axis - normal * (2.0 * normal.dot(axis));
    Mat3::from_cols(column(Vec3::X), column(Vec3::Y), column(Vec3::Z))
}

/// The matrix that only swaps and flips axes, if each of `matrix`'s columns is within this cosine of one.
pub(super) fn along_axes(matrix: Mat3, cosine: f32) -> Option<Mat3> {
    let snap = |column: Vec3| {
        let axis = column.abs().max_position();
        (column[axis].abs() >= cosine).then(|| Vec3::AXES[axis] * column[axis].signum())
    };
    Some(Mat3::from_cols(snap(matrix.x_axis)?, snap(matrix.y_axis)?, snap(matrix.z_axis)?))
}

/// The rotation that acts on other rotations as this reflection or rotation does.
pub(super) fn proper(matrix: Mat3) -> Quat {
    Quat::from_mat3(&(matrix * matrix.determinant().signum())).normalize()
}
