//! Every edit, on rigs and clips that are valid but strange, gives a valid clip or an error.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::human::*;
use super::*;
use crate::asset::edit::keys::curves;
use crate::asset::edit::*;
use crate::asset::{Animation, Rig};
use crate::pose::{Pose, RotationMode};

fn number() -> impl Strategy<Value = f32> {
    prop_oneof![Just(0.0), Just(1.0), -2.0f32..2.0]
}

/// A human with some of its names, parents, offsets and scales spoilt.
fn rig() -> impl Strategy<Value = ModelFile> {
    prop::collection::vec((1..COUNT, 0..COUNT, 0..5, [number(), number(), number()]), 0..8).prop_map(|changes| {
        let (names, plain) = (PLAIN.names(), Human { axes: quartered, ..PLAIN }.file());
        let mut nodes: Vec<_> =
            (0..COUNT).map(|bone| (names[bone].as_str(), parent(bone), plain.skeleton.rest()[bone])).collect();
        for (bone, other, kind, numbers) in changes {
            match kind {
                0 => nodes[bone].0 = &names[other],
                1 => nodes[bone].1 = Some(other).filter(|&other| other < bone),
                2 => nodes[bone].2.translation = numbers.into(),
                3 => nodes[bone].2.translation = Vec3::ZERO,
                _ => nodes[bone - 1].2.scale = numbers.into(),
            }
        }
        file(&nodes)
    })
}

fn any_clip() -> impl Strategy<Value = ClipData> {
    let gaps = prop::collection::vec(prop_oneof![Just(0.0f32), 0.0f32..0.3], 1..5);
    let any_track = (prop_oneof![0..2usize, 0..COUNT], 0..5usize, 0..3usize, gaps, prop::collection::vec(number(), 48));
    prop::collection::vec(any_track, 0..6).prop_map(|tracks| {
        let track = |(node, kind, interpolation, gaps, mut numbers): (usize, usize, usize, Vec<f32>, Vec<f32>)| {
            let (channel, component, width) = [
                (Channel::Translation, None, 3),
                (Channel::Translation, Some(node % 3), 1),
                (Channel::Rotation, None, 4),
                (Channel::Scale, None, 3),
                (Channel::Scale, Some(node % 3), 1),
            ][kind];
            let times: Vec<f32> = (1..=gaps.len()).map(|count| gaps[..count].iter().sum()).collect();
            if channel == Channel::Rotation {
                numbers =
                    numbers.iter().flat_map(|&x| degrees(Vec3::new(x, 1.0, x * x), 180.0 * x).to_array()).collect();
            }
            let (interpolation, parts) =
                [(Interpolation::Step, 1), (Interpolation::Linear, 1), (Interpolation::Cubic, 3)][interpolation];
            JointTrack {
                node,
                channel,
                component,
                curve: curve(interpolation, width, &times, &numbers[..times.len() * width * parts]),
            }
        };
        let mut clip = clip(tracks.into_iter().map(track).collect());
        clip.joints.dedup_by_key(|track| (track.node, track.channel));
        clip
    })
}

fn assert_valid(edit: &str, clip: &ClipData) {
    assert!(clip.duration.is_finite(), "{edit}");
    assert!(
        clip.joints.is_sorted_by(|a, b| (a.node, a.channel, a.component) < (b.node, b.channel, b.component)),
        "{edit}"
    );
    for (curve, _) in curves(clip) {
        let parts = if curve.interpolation == Interpolation::Cubic { 3 } else { 1 };
        assert!(
            !curve.times.is_empty() && curve.times.is_sorted() && curve.times[0] >= 0.0,
            "{edit}: {:?}",
            curve.times
        );
        assert_eq!(curve.values.len(), curve.times.len() * curve.width * parts, "{edit}");
        assert!(curve.values.iter().all(|value| value.is_finite()), "{edit}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn edits_give_valid_clips(source in rig(), target in rig(), clip in any_clip()) {
        let source = with_clip(source, &clip);
        let skeleton = &source.skeleton;
        let under = &Pose::from_transforms(skeleton.rest());
        let playback = Playback { skeleton, mode: RotationMode::Nlerp, under, additive: None, radii: &[] };
        let quantized = quantize(&clip, playback, 0.01);
        let edits = [
            ("bind", bind(&clip, &source, &target, &mut Vec::new())),
            ("retarget", retarget(&clip, &source, &target, &[], &mut Vec::new())),
            ("fit", fit(&clip, &source, &target, &Fit::Auto, &mut Vec::new())),
            ("cut", Ok(cut(&clip, first_key(&clip), clip.duration))),
            ("close_loop", Ok(close_loop(&clip, &source))),
            ("mirror", mirror(&clip, &source, None)),
            ("additive", Ok(additive(&clip, skeleton, &clip, 0.1, true))),
            ("reduce", Ok(reduce(&clip, skeleton, &[], 0.01))),
            ("quantize", Ok(ClipData { joints: quantized.tracks(&|_| true), ..clip.clone() })),
            ("reduce by 0", Ok(reduce(&clip, skeleton, &[], 0.0))),
        ];
        for (edit, result) in edits {
            result.iter().for_each(|clip| assert_valid(edit, clip));
        }
        let travel = travel_from_feet(&clip, skeleton, &[FOOT, FOOT + RIGHT]).unwrap();
        assert_valid("feet", &super::clip(vec![track(0, Channel::Translation, travel)]));
        let travel = travel_from_own_feet(&clip, &source);
        travel.into_iter().for_each(|travel| assert_valid("own feet", &super::clip(vec![track(0, Channel::Translation, travel)])));
        assert!(footfalls(&clip, &source, true).iter().all(|(time, _)| (0.0..=clip.duration).contains(time)));
    }

    #[test]
    fn packed_keys_come_back_bit_for_bit(source in rig(), clip in any_clip(), is_slerp: bool) {
        let rig = Rig::new(Arc::new(source), if is_slerp { RotationMode::Slerp } else { RotationMode::Nlerp });
        let keys = clip.compacted();
        assert_eq!(format!("{:?}", Animation::new(&rig, &keys, None).keys().joints), format!("{:?}", keys.joints));
    }
}

#[test]
fn a_file_with_no_nodes_is_no_trouble() {
    let (empty, nothing) = (file(&[]), clip(vec![]));
    assert_valid("bind", &bind(&nothing, &empty, &PLAIN.file(), &mut Vec::new()).unwrap());
    assert!(bind(&PLAIN.walk(), &PLAIN.file(), &empty, &mut Vec::new()).is_err());
    assert!(retarget(&nothing, &empty, &empty, &[], &mut Vec::new()).is_err());
    assert_valid("mirror", &mirror(&nothing, &empty, None).unwrap());
    assert_valid("close_loop", &close_loop(&nothing, &empty));
    assert_valid("reduce", &reduce(&nothing, &empty.skeleton, &[], 0.01));
}
