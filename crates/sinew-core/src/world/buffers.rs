//! Whole poses, palettes and morph weights, copied to and from a game's own buffers.

use glam::Affine3A;

use super::{Actor, AnimationWorld};
use crate::animator::ActorId;
use crate::asset::{Property, Value};
use crate::error::{Result, ensure};
use crate::pose::{Transform, write_model_matrices};

impl Actor {
    /// Copies every node's local transform, in the skeleton's order. `out` must have one element for each node.
    pub fn read_pose(&self, out: &mut [Transform]) -> Result<()> {
        check_length(out.len(), self.pose.len(), "nodes")?;
        for (node, transform) in out.iter_mut().enumerate() {
            *transform = self.pose().get(node);
        }
        Ok(())
    }

    /// Computes the matrix from every node's space to model space. `out` must have one element for each node.
    pub fn read_model_matrices(&self, out: &mut [Affine3A]) -> Result<()> {
        check_length(out.len(), self.pose.len(), "nodes")?;
        write_model_matrices(self.model.rig.skeleton(), self.pose(), out);
        Ok(())
    }

    /// Replaces the evaluated pose for this tick, as from a ragdoll of your own. Like [`set_local`](Self::set_local), it
    /// shows if it comes between evaluating and finishing a tick. If it fails, it changes nothing.
    pub fn write_pose(&mut self, pose: &[Transform]) -> Result<()> {
        check_length(pose.len(), self.pose.len(), "nodes")?;
        let skeleton = self.model.rig.skeleton();
        for (node, transform) in pose.iter().enumerate() {
            transform.check().map_err(|error| error.during(format_args!("node \"{}\"", skeleton.name(node))))?;
        }
        self.begin_pose_edit();
        for (node, transform) in pose.iter().enumerate() {
            self.pose.set(node, transform.normalized());
        }
        Ok(())
    }

    /// Copies the weights of the morph targets (blend shapes) of a node's mesh. `out` must have one for each target.
    pub fn read_morph_weights(&self, node: usize, out: &mut [f32]) -> Result<()> {
        self.check_morph_count(node, out.len())?;
        for (target, weight) in out.iter_mut().enumerate() {
            *weight = self.property(Property::Morph { node, target }).numbers().map_or(0.0, |numbers| numbers.x as f32);
        }
        Ok(())
    }

    /// Replaces the morph weights of a node's mesh until poses are next evaluated. To set a weight that lasts, and that
    /// clips blend over, use [`set`](Self::set).
    pub fn write_morph_weights(&mut self, node: usize, weights: &[f32]) -> Result<()> {
        self.check_morph_count(node, weights.len())?;
        ensure!(weights.iter().all(|weight| weight.is_finite()), "a morph weight is not finite");
        let (animated, morph) = (&mut self.properties.animated, |target| Property::Morph { node, target });
        let [start, end] = [0, weights.len()].map(|target| animated.partition_point(|entry| entry.0 < morph(target)));
        animated.splice(
            start..end,
            weights.iter().enumerate().map(|(target, &weight)| (morph(target), Value::from(weight))),
        );
        Ok(())
    }

    fn check_morph_count(&self, node: usize, given: usize) -> Result<()> {
        self.check_node(node)?;
        check_length(given, self.model.rig.file.nodes[node].morph_weights.len(), "morph targets on that node")
    }
}

impl AnimationWorld {
    /// Copies an actor's [skinning matrices](Self::palette). `out` must have one for each entry of the file's palette.
    /// Before the actor's first tick they are computed from its present pose.
    pub fn read_palette(&self, id: ActorId, out: &mut [Affine3A]) -> Result<()> {
        let actor = self.actor(id)?;
        let entries = &actor.model.rig.file.palette;
        check_length(out.len(), entries.len(), "skinning matrices")?;
        let copied = out.iter_mut().zip(self.palette(id)?).map(|(out, matrix)| *out = matrix).count();
        for (out, entry) in out.iter_mut().zip(entries).skip(copied) {
            *out = crate::pose::model_matrix(actor.model.rig.skeleton(), actor.pose(), entry.node) * entry.inverse_bind;
        }
        Ok(())
    }
}

fn check_length(given: usize, needed: usize, things: &str) -> Result<()> {
    ensure!(given == needed, "the buffer's length is {given}, but the model has {needed} {things}");
    Ok(())
}
