//! Finds each node of a model file among the bones and nodes that an engine made from that file.
//!
//! Indices and names can't be trusted. Godot sorts bones, replaces punctuation in names, numbers names that repeat,
//! and renames a whole skeleton if it has a bone map. What every importer keeps is where things rest. So a node is
//! matched to a part that rests in the same place, and names and parents choose among those.

use std::collections::HashMap;

use sinew::asset::ModelFile;
use sinew::error::{Result, bail};
use sinew::glam::{DAffine3, DVec3};
use sinew::text::{listed, short_number};

/// How far apart a node and its part may rest, as a share of the model's size.
const REST_TOLERANCE: f64 = 2e-3;
const NAMES_LISTED: usize = 4;

/// One bone, node or entity of the engine's copy of a character. A list of them has parents first.
#[derive(Clone, Debug)]
pub struct Part {
    /// Its name in the engine.
    pub name: String,
    /// Its parent's index, or `None` if it hangs from the character's origin.
    pub parent: Option<usize>,
    /// Its transform at rest, relative to its parent.
    pub rest: DAffine3,
    /// False for what the engine added itself, or must not move.
    pub can_move: bool,
    /// If it shows a mesh: the names of the morph targets, which may be empty strings.
    pub morphs: Option<Vec<String>>,
}

/// Which part stands for each of a file's nodes.
pub(crate) struct Matches {
    /// For each node, the part that takes its transform.
    pub movers: Vec<Option<usize>>,
    /// For each node, the part that shows its mesh.
    pub meshes: Vec<Option<usize>>,
    /// The parts that show a mesh which the script's `skip` option removed.
    pub skipped: Vec<usize>,
    /// For each part, its rest transform in the axes and units of Sinew's model.
    pub rests: Vec<DAffine3>,
    /// The distance from the model's origin to its furthest node.
    pub size: f64,
    /// Says which skinned joints have no part, if some have none.
    pub warning: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Same,
    /// The engine added a number to make the name unique.
    Numbered,
    Different,
}

impl Likeness {
    /// Compares two folded names.
    fn of(node_name: &str, part_name: &str) -> Self {
        match part_name.strip_prefix(node_name) {
            Some("") => Self::Same,
            Some(rest) if rest.bytes().all(|byte| byte.is_ascii_digit()) => Self::Numbered,
            _ => Self::Different,
        }
    }
}

fn fold(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

struct Matcher<'a> {
    file: &'a ModelFile,
    parts: &'a [Part],
    node_names: Vec<String>,
    part_names: Vec<String>,
    rests: Vec<DAffine3>,
    size: f64,
    movers: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

pub(crate) fn find(file: &ModelFile, parts: &[Part]) -> Result<Matches> {
    let mut matcher = Matcher::new(file, parts);
    let to_model = matcher.fit();
    matcher.rests.iter_mut().for_each(|rest| *rest = to_model * *rest);
    matcher.match_movers(Likeness::Numbered);
    matcher.match_movers(Likeness::Different);
    let (warning, meshes) = (matcher.check()?, matcher.match_meshes());
    let skipped = matcher.match_skipped_meshes(&meshes);
    Ok(Matches { movers: matcher.movers, meshes, skipped, rests: matcher.rests, size: matcher.size, warning })
}

impl<'a> Matcher<'a> {
    fn new(file: &'a ModelFile, parts: &'a [Part]) -> Self {
        let (skeleton, turn) = (&file.skeleton, DAffine3::from_quat(file.import_rotation().as_dquat()));
        let mut rests: Vec<DAffine3> = Vec::with_capacity(parts.len());
        for part in parts {
            rests.push(part.parent.map_or(turn, |parent| rests[parent]) * part.rest);
        }
        let distances = (0..skeleton.len()).map(|node| f64::from(skeleton.rest_matrix(node).translation.length()));
        Self {
            file,
            parts,
            node_names: skeleton.names().iter().map(|name| fold(name)).collect(),
            part_names: parts.iter().map(|part| fold(&part.name)).collect(),
            rests,
            size: distances.fold(0.01, f64::max),
            movers: vec![None; skeleton.len()],
            is_taken: vec![false; parts.len()],
        }
    }

    fn position(&self, node: usize) -> DVec3 {
        self.file.skeleton.rest_matrix(node).translation.as_dvec3()
    }

    fn gap(&self, node: usize, part: usize) -> f64 {
        self.position(node).distance(self.rests[part].translation)
    }

    fn likeness(&self, node: usize, part: usize) -> Likeness {
        Likeness::of(&self.node_names[node], &self.part_names[part])
    }

    /// Each node and movable part that share a name which nothing else has.
    fn namesakes(&self) -> Vec<(usize, usize)> {
        let mut by_name = HashMap::<&str, (Vec<usize>, Vec<usize>)>::new();
        for (node, name) in self.node_names.iter().enumerate() {
            by_name.entry(name).or_default().0.push(node);
        }
        for (part, name) in self.part_names.iter().enumerate().filter(|&(part, _)| self.parts[part].can_move) {
            by_name.entry(name).or_default().1.push(part);
        }
        let pair = |name: &String| match &by_name[name.as_str()] {
            (nodes, parts) if nodes.len() == 1 && parts.len() == 1 => Some((nodes[0], parts[0])),
            _ => None,
        };
        self.node_names.iter().filter_map(pair).collect()
    }

    /// The scale and shift from the engine's rest pose to Sinew's, since either may have resized the model on import.
    /// Medians keep a few wrong namesakes from spoiling it.
    fn fit(&self) -> DAffine3 {
        let namesakes = self.namesakes().into_iter();
        let points: Vec<_> =
            namesakes.map(|(node, part)| (self.position(node), self.rests[part].translation)).collect();
        let ratios =
            points.iter().zip(&points[points.len() / 2..]).filter_map(|((ours, theirs), (ours_2, theirs_2))| {
                let length = ours.distance(*ours_2);
                Some(length / theirs.distance(*theirs_2)).filter(|ratio| length > 0.01 * self.size && ratio.is_finite())
            });
        let scale = median(ratios).filter(|scale| (scale - 1.0).abs() > 1e-4).unwrap_or(1.0);
        let lift = median(points.iter().map(|(ours, theirs)| ours.y - theirs.y * scale));
        let lift = lift.filter(|lift| lift.abs() > 1e-4 * self.size).unwrap_or(0.0);
        DAffine3::from_translation(DVec3::Y * lift) * DAffine3::from_scale(DVec3::splat(scale))
    }

    /// The nearest part above this one that has been matched, and how many that could move lie between.
    fn matched_ancestor(&self, part: usize) -> (Option<usize>, usize) {
        let mut skipped = 0;
        for above in std::iter::successors(self.parts[part].parent, |&above| self.parts[above].parent) {
            if self.is_taken[above] {
                return (Some(above), skipped);
            }
            skipped += usize::from(self.parts[above].can_move);
        }
        (None, skipped)
    }

    /// Gives each node that has no part the best free one that rests where it does, and whose name is at least as
    /// alike as `least`.
    fn match_movers(&mut self, least: Likeness) {
        let skeleton = &self.file.skeleton;
        for node in 0..skeleton.len() {
            if self.movers[node].is_some() {
                continue;
            }
            let above = std::iter::successors(skeleton.parent(node), |&above| skeleton.parent(above));
            let parent = above.into_iter().find_map(|above| self.movers[above]);
            let (content, axes) = (&self.file.nodes[node], skeleton.rest_matrix(node).matrix3.as_dmat3());
            // A skinned mesh ignores its node's transform, so engines feel free to drop that node.
            if least == Likeness::Different && content.skin.is_some() && skeleton.children(node).is_empty() {
                continue;
            }
            let cost = |index: usize| {
                let (part, likeness) = (&self.parts[index], self.likeness(node, index));
                let is_free =
                    part.can_move && !self.is_taken[index] && (part.morphs.is_none() || content.mesh.is_some());
                if !is_free || likeness > least || self.gap(node, index) > REST_TOLERANCE * self.size {
                    return None;
                }
                let (ancestor, skipped) = self.matched_ancestor(index);
                let is_turned = !self.rests[index].matrix3.abs_diff_eq(axes, 1e-3 * axes.x_axis.length());
                let is_astray = ancestor != parent;
                (likeness < Likeness::Different || !is_astray)
                    .then_some((is_astray, skipped, likeness, is_turned, index))
            };
            if let Some((.., part)) = (0..self.parts.len()).filter_map(cost).min() {
                (self.movers[node], self.is_taken[part]) = (Some(part), true);
            }
        }
    }

    fn match_meshes(&self) -> Vec<Option<usize>> {
        let shows_mesh = |part: &usize| self.parts[*part].morphs.is_some();
        let mut meshes: Vec<Option<usize>> = self.movers.iter().map(|mover| mover.filter(shows_mesh)).collect();
        for least in [Likeness::Same, Likeness::Numbered, Likeness::Different] {
            for (node, content) in self.file.nodes.iter().enumerate() {
                let fits = |&part: &usize| {
                    self.parts[part].morphs.as_ref().is_some_and(|morphs| morphs.len() == content.morph_weights.len())
                        && self.likeness(node, part) <= least
                        && !meshes.contains(&Some(part))
                };
                // A nameless match is only worth its risk where there are morphs to drive.
                let is_wanted =
                    content.mesh.is_some() && (least < Likeness::Different || !content.morph_weights.is_empty());
                if is_wanted && meshes[node].is_none() {
                    meshes[node] = (0..self.parts.len()).find(fits);
                }
            }
        }
        meshes
    }

    /// Finds each skipped mesh by name. One that carries a mesh which stays is left out, since an engine hides a part
    /// together with its descendants.
    fn match_skipped_meshes(&self, meshes: &[Option<usize>]) -> Vec<usize> {
        let mut is_free: Vec<bool> = self.parts.iter().map(|part| part.morphs.is_some()).collect();
        for &shown in meshes.iter().flatten() {
            for part in std::iter::successors(Some(shown), |&part| self.parts[part].parent) {
                is_free[part] = false;
            }
        }
        let mut skipped = Vec::new();
        for name in &self.file.skipped_meshes {
            let name = fold(name);
            let free = (0..self.parts.len()).filter(|&part| is_free[part]);
            let best = free.map(|part| (Likeness::of(&name, &self.part_names[part]), part)).min();
            if let Some((Likeness::Same | Likeness::Numbered, part)) = best {
                is_free[part] = false;
                skipped.push(part);
            }
        }
        skipped
    }

    /// Fails if the engine's character is not this model. Returns a warning if it only lacks a few joints.
    fn check(&self) -> Result<Option<String>> {
        let (file, path) = (self.file, sinew::text::short_path(&self.file.path));
        let mut needed: Vec<usize> = file.palette.iter().map(|entry| entry.node).collect();
        if !file.skins.is_empty() {
            needed = file.skins.iter().flat_map(|skin| needed[skin.palette.clone()].to_vec()).collect();
        } else if needed.is_empty() {
            needed = (0..file.nodes.len()).collect();
        }
        needed.sort_unstable();
        needed.dedup();
        let missing: Vec<usize> = needed.iter().copied().filter(|&node| self.movers[node].is_none()).collect();
        let names: Vec<&str> = missing.iter().map(|&node| file.skeleton.name(node)).collect();
        let (names, path) = (listed(&names, NAMES_LISTED), path.display());

        let namesakes = self.namesakes();
        let displaced = namesakes.iter().filter(|(node, part)| missing.contains(node) && !self.is_taken[*part]);
        let furthest = displaced.map(|&(node, part)| (self.gap(node, part), node)).max_by(|a, b| a.0.total_cmp(&b.0));
        match furthest {
            Some((gap, node)) if namesakes.len() * 2 > needed.len() || missing.len() * 2 <= needed.len() => bail!(
                "its bone \"{}\" rests {} m from where it does in {path}, the model of the script's actor; import that same \
                 file, with no option that changes its rest pose",
                file.skeleton.name(node),
                short_number(gap),
            ),
            _ if missing.len() * 2 > needed.len() => bail!(
                "it lacks {} of the {} bones of {path}, the model of the script's actor ({names}); the engine and the script \
                 must use the same file",
                missing.len(),
                needed.len(),
            ),
            _ => Ok((!missing.is_empty()).then(|| format!("it lacks these bones of {path}: {names}"))),
        }
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
