//! A hierarchy of named nodes and its rest pose.

use glam::{Affine3A, Quat};
use rustc_hash::FxHashMap;

use super::Transform;
use crate::error::{Error, Result, bail};
use crate::tally::Tally;

/// Given a name that was not found and whether the skeleton has any aliases, returns a reason for the error message.
/// Returns `None` for a name that could not be an alias.
type ExplainMissing = fn(&str, bool) -> Option<&'static str>;

/// A model's node hierarchy: the name, parent and rest transform of every node, whether or not it is a skin joint.
///
/// Nodes are identified by index, and parents come before their children. Methods panic on an index out of range.
#[derive(Clone, Debug, Default)]
pub struct Skeleton {
    names: Vec<String>,
    parents: Vec<Option<u32>>,
    children: Vec<Vec<usize>>,
    rest: Vec<Transform>,
    rest_matrices: Vec<Affine3A>,
    rest_rotations: Vec<Quat>,
    by_name: FxHashMap<String, Vec<usize>>,
    /// Other names for nodes, such as humanoid roles. They take priority over the nodes' own names.
    aliases: Vec<(String, usize)>,
    explain_missing: Option<ExplainMissing>,
    carriers: Vec<Option<u32>>,
    loose_nodes: Vec<usize>,
    carried_order: Vec<usize>,
}

impl Skeleton {
    /// Builds a skeleton from each node's name, parent and local rest transform. Panics unless every parent comes
    /// before its children.
    pub fn new(nodes: impl IntoIterator<Item = (String, Option<usize>, Transform)>) -> Self {
        let mut skeleton = Self::default();
        for (index, (name, parent, rest)) in nodes.into_iter().enumerate() {
            let (mut matrix, mut rotation) = (rest.matrix(), rest.rotation);
            if let Some(parent) = parent {
                skeleton.children[parent].push(index);
                matrix = skeleton.rest_matrices[parent] * matrix;
                rotation = skeleton.rest_rotations[parent] * rotation;
            }
            skeleton.by_name.entry(name.clone()).or_default().push(index);
            skeleton.names.push(name);
            skeleton.parents.push(parent.map(|parent| parent as u32));
            skeleton.children.push(Vec::new());
            skeleton.rest.push(rest);
            skeleton.rest_matrices.push(matrix);
            skeleton.rest_rotations.push(rotation);
        }
        skeleton.set_carriers(&[]);
        skeleton
    }

    /// Counts the memory that the skeleton points to.
    pub(crate) fn count(&self, tally: &mut Tally) {
        tally.vec(&self.names);
        tally.vec(&self.parents);
        tally.vec(&self.children);
        tally.vec(&self.rest);
        tally.vec(&self.rest_matrices);
        tally.vec(&self.rest_rotations);
        tally.vec(&self.aliases);
        tally.vec(&self.carriers);
        tally.vec(&self.loose_nodes);
        tally.vec(&self.carried_order);
        self.children.iter().chain(self.by_name.values()).for_each(|nodes| tally.vec(nodes));
        let names = self.names.iter().chain(self.by_name.keys()).chain(self.aliases.iter().map(|(name, _)| name));
        tally.add(names.map(String::capacity).sum());
        tally.add(self.by_name.capacity() * 8 / 7 * (size_of::<(String, Vec<usize>)>() + 1));
    }

    /// The same nodes and parents with another rest pose.
    pub(crate) fn with_rest(&self, rest: &[Transform]) -> Self {
        Self::new((0..self.len()).map(|node| (self.names[node].clone(), self.parent(node), rest[node])))
    }

    /// Sets extra names that [`find`](Self::find) accepts. `explain_missing` supplies the reason in the error for an
    /// alias that this skeleton lacks.
    pub(crate) fn set_aliases(&mut self, aliases: Vec<(String, usize)>, explain_missing: ExplainMissing) {
        (self.aliases, self.explain_missing) = (aliases, Some(explain_missing));
    }

    /// Sets the loose nodes, as pairs of a node and its [carrier](Self::carrier). The pairs must not form a cycle.
    pub(crate) fn set_carriers(&mut self, loose: &[(usize, usize)]) {
        self.carriers.clone_from(&self.parents);
        for &(node, carrier) in loose {
            self.carriers[node] = Some(carrier as u32);
        }
        self.loose_nodes = loose.iter().map(|&(node, _)| node).collect();
        let (mut order, mut is_listed) = (Vec::with_capacity(self.len()), vec![false; self.len()]);
        for node in 0..self.len() {
            let start = order.len();
            order.extend(self.carriers(node).take_while(|&node| !std::mem::replace(&mut is_listed[node], true)));
            order[start..].reverse();
        }
        self.carried_order = order;
    }

    /// The node that `node` is joined to in the body, and must move with. This is its parent, except for a *loose*
    /// node: a body part that the file parents elsewhere, such as an IK foot under the root.
    pub(crate) fn carrier(&self, node: usize) -> Option<usize> {
        self.carriers[node].map(|carrier| carrier as usize)
    }

    /// `node`, then its carrier, and so on up to a root.
    pub(crate) fn carriers(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(node), |&node| self.carrier(node))
    }

    /// Whether `node` is `top`, or is carried by `top` directly or through other nodes.
    pub(crate) fn carries(&self, top: usize, node: usize) -> bool {
        self.carriers(node).any(|above| above == top)
    }

    /// The nodes whose carrier is not their parent.
    pub(crate) fn loose_nodes(&self) -> &[usize] {
        &self.loose_nodes
    }

    /// Every node, each after its carrier.
    pub(crate) fn carried_order(&self) -> &[usize] {
        &self.carried_order
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether it has no nodes.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// The name of every node. Names need not be unique.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The name of `node`.
    pub fn name(&self, node: usize) -> &str {
        &self.names[node]
    }

    /// The parent of `node`, or `None` for a root.
    pub fn parent(&self, node: usize) -> Option<usize> {
        self.parents[node].map(|parent| parent as usize)
    }

    /// The direct children of `node`, in ascending order.
    pub fn children(&self, node: usize) -> &[usize] {
        &self.children[node]
    }

    /// `node`, then its parent, and so on up to a root.
    pub fn lineage(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(node), |&node| self.parent(node))
    }

    /// Whether `node` is `top` or a descendant of `top`.
    pub(crate) fn hangs_from(&self, node: usize, top: usize) -> bool {
        self.lineage(node).find(|&above| above <= top) == Some(top)
    }

    /// For each node, whether `is_picked` accepts that node or any of its ancestors.
    pub fn subtrees(&self, is_picked: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut within = vec![false; self.len()];
        for node in 0..self.len() {
            within[node] = is_picked(node) || self.parent(node).is_some_and(|parent| within[parent]);
        }
        within
    }

    /// For each node, whether `is_picked` accepts that node or any of its descendants.
    pub(crate) fn with_ancestors(&self, is_picked: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut found = vec![false; self.len()];
        for node in (0..self.len()).rev() {
            found[node] = is_picked(node) || self.children(node).iter().any(|&child| found[child]);
        }
        found
    }

    /// The rest pose: the local transform of every node.
    pub fn rest(&self) -> &[Transform] {
        &self.rest
    }

    /// A node's model-space matrix in the rest pose.
    pub fn rest_matrix(&self, node: usize) -> Affine3A {
        self.rest_matrices[node]
    }

    /// The product of the rest rotations from the root down to `node`.
    pub fn rest_rotation(&self, node: usize) -> Quat {
        self.rest_rotations[node]
    }

    /// The names from a root down to `node`, with a leading `/`.
    pub fn path(&self, node: usize) -> String {
        let lineage: Vec<usize> = self.lineage(node).collect();
        lineage.iter().rev().flat_map(|&node| ["/", self.name(node)]).collect()
    }

    /// Every node with exactly this name.
    pub fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// Finds a node by alias, by name, or by the end of its path, as in `"arm/hand"`. A leading `/` anchors the path at
    /// a root. Fails if no node or more than one node matches.
    pub fn find(&self, path: &str) -> Result<usize> {
        if let Some(&(_, node)) = self.aliases.iter().find(|(alias, _)| alias == path) {
            return Ok(node);
        }
        // A name may itself hold a slash, so each tail of the path is a candidate for the last name.
        let tails = std::iter::once(path).chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]));
        let named = tails.flat_map(|name| self.named(name).iter().copied());
        let fits: smallvec::SmallVec<[usize; 2]> = named.filter(|&node| self.ends_in(node, path)).collect();
        let names = || {
            self.names
                .iter()
                .chain(self.aliases.iter().map(|(alias, _)| alias).filter(|alias| self.named(alias).is_empty()))
        };
        let unknown = |name| Error::unknown_with("node", name, names(), ", which `sinew inspect` lists");
        match fits[..] {
            [node] => Ok(node),
            [] if path.contains('/') => {
                let last = path.rsplit('/').next().unwrap_or(path);
                match self.named(last) {
                    [] => Err(unknown(last)),
                    [node, ..] => bail!("no node has the path \"{path}\"; did you mean \"{}\"?", self.path(*node)),
                }
            }
            [] => match self.explain_missing.and_then(|explain| explain(path, !self.aliases.is_empty())) {
                Some(reason) => bail!("no node named \"{path}\": {reason}; `sinew inspect` lists its nodes"),
                None => Err(unknown(path)),
            },
            _ => {
                let paths: Vec<String> = fits.iter().take(8).map(|&node| self.path(node)).collect();
                bail!("\"{path}\" fits {} nodes; use more of its path: {}", fits.len(), paths.join(", "))
            }
        }
    }

    fn ends_in(&self, node: usize, mut path: &str) -> bool {
        for node in self.lineage(node) {
            match path.strip_suffix(self.name(node)) {
                Some("") => return true,
                Some("/") => return self.parent(node).is_none(),
                Some(head) if head.ends_with('/') => path = &head[..head.len() - 1],
                _ => return false,
            }
        }
        false
    }
}
