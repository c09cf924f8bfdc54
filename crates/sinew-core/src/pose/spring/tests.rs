use glam::Quat;

use super::*;
use crate::pose::Transform;

/// A wrist with eleven fingers of three joints, so that the fingers fill more than one group.
fn hand() -> Skeleton {
    let bone = |parent, translation| (String::new(), parent, Transform { translation, ..Transform::IDENTITY });
    let mut nodes = vec![bone(None, Vec3::Y), bone(Some(0), Vec3::X * 0.3)];
    for finger in 0..11 {
        nodes.push(bone(Some(1), Vec3::new(0.1, 0.0, finger as f32 * 0.02 - 0.1)));
        (0..2).for_each(|_| nodes.push(bone(Some(nodes.len() - 1), Vec3::X * 0.05)));
    }
    Skeleton::new(nodes)
}

fn waved(kernels: Kernels, skeleton: &Skeleton, layout: &SpringLayout) -> Pose {
    let colliders = [
        ColliderShape::Capsule {
            from: Vec3::new(0.45, 0.9, -1.0),
            to: Vec3::new(0.45, 0.9, 0.0),
            radius: 0.05,
            inside: false,
        },
        ColliderShape::Plane { point: Vec3::Y * 0.8, normal: Vec3::Y },
    ];
    let (mut springs, mut scratch, mut pose) = (Springs::default(), SpringScratch::default(), Pose::default());
    for tick in 0..40 {
        pose = Pose::from_transforms(skeleton.rest());
        pose.set_rotation(0, Quat::from_rotation_y((tick as f32 * 0.3).sin() * 0.3));
        let swing = Swing {
            layout,
            from_model: Affine3A::IDENTITY,
            placement: None,
            dt: 1.0 / 50.0,
            ticks: 1.0,
            stiffness: 60.0,
            damping: 5.0,
            gravity: Some(DVec3::NEG_Y * 9.8),
            gravity_axes: DMat3::IDENTITY,
            colliders: &colliders,
            limits: &[],
            weight: 0.9,
        };
        scratch.matrices.clear(skeleton);
        springs.swing(kernels, skeleton, &mut pose, &swing, &mut scratch);
    }
    pose
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let skeleton = hand();
    let joint =
        |node| SpringJoint { node, end: Vec3::X * 0.05, stiffness: 1.0, drag: 0.4, gravity: Vec3::ZERO, radius: 0.01 };
    let joints: Vec<SpringJoint> = (2..skeleton.len()).map(joint).collect();
    for layout in [SpringLayout::of_subtree(&skeleton, 0), SpringLayout::of_joints(&skeleton, &joints)] {
        let poses: Vec<Pose> = Kernels::available().into_iter().map(|it| waved(it, &skeleton, &layout)).collect();
        assert!((2..skeleton.len()).all(|node| poses[0].rotation(node).angle_between(Quat::IDENTITY) > 1e-3));
        assert!(poses.iter().all(|pose| format!("{pose:?}") == format!("{:?}", poses[0])));
    }
}
