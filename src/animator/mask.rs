//! Which nodes a layer reaches.

use crate::error::{Result, ensure};
use crate::pose::{JointWeights, Skeleton};

/// Weights by node name. The nearest named ancestor decides each node's weight, and with none it is 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Mask(pub(crate) Vec<(String, f32)>);

impl From<&str> for Mask {
    /// That node and all below it.
    fn from(node: &str) -> Self {
        Self(vec![(node.to_owned(), 1.0)])
    }
}

impl<S: Into<String>> FromIterator<(S, f32)> for Mask {
    fn from_iter<I: IntoIterator<Item = (S, f32)>>(weights: I) -> Self {
        Self(weights.into_iter().map(|(node, weight)| (node.into(), weight)).collect())
    }
}

impl Mask {
    pub(crate) fn check(&self, skeleton: &Skeleton) -> Result<()> {
        for (node, weight) in &self.0 {
            skeleton.find(node)?;
            ensure!((0.0..=1.0).contains(weight), "the weight of \"{node}\" must be from 0 to 1, and is {weight}");
        }
        Ok(())
    }

    /// Names that the skeleton has lost since [`check`](Self::check) count for nothing.
    pub(crate) fn weights(&self, skeleton: &Skeleton) -> JointWeights {
        let mut named = vec![None; skeleton.len()];
        for (node, weight) in &self.0 {
            if let Ok(node) = skeleton.find(node) {
                named[node] = Some(*weight);
            }
        }
        let mut weights = vec![0.0; named.len()];
        for &node in skeleton.carried_order() {
            weights[node] = named[node].or(skeleton.carrier(node).map(|carrier| weights[carrier])).unwrap_or(0.0);
        }
        JointWeights::new(&weights)
    }
}
