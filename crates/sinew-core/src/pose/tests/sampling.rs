use super::random::Random;
use super::*;

fn at_rest(joints: usize) -> (Skeleton, Pose) {
    let rest = vec![Transform::IDENTITY; joints];
    (chain(&rest), Pose::from_transforms(&rest))
}

/// The tracks of node 0, and beside them long ones on a grid of their own, which leave those no room in their columns.
fn crowded_out(tracks: &[JointTrack]) -> Vec<JointTrack> {
    let times: Vec<f32> = (0..400).map(|frame| 0.001 + frame as f32 / 401.0).collect();
    let turns: Vec<Quat> = times.iter().map(|&time| about(Vec3::X, time)).collect();
    let moves = track(7, Channel::Translation, Interpolation::Linear, &times, &times.repeat(3));
    [tracks, &[moves, rotation_track(7, &times, &turns)]].concat()
}

#[test]
fn every_kind_of_track_matches_the_reference() {
    let (mut framed, mut keyed) = (0, 0);
    for seed in 0..120 {
        let mut random = Random::new(seed);
        let (joints, mode) = (1 + random.below(26), MODES[random.below(2)]);
        let (skeleton, tracks, under) = (random.skeleton(joints), random.tracks(joints), random.pose(joints));
        let clip = PackedClip::new(&skeleton, &tracks, 1.0, mode);
        (framed, keyed) = (framed + clip.columns().count(), keyed + clip.keyed.len());
        let between: Vec<f32> = (0..10).map(|_| random.between(0.0, 1.0)).collect();
        for time in between.into_iter().chain([-1.0, 0.0, 0.1, 0.5_f32.next_down(), 0.5, 1.0, 7.0]) {
            let expected = reference::sample(&tracks, time.clamp(0.0, 1.0), mode, &under);
            reference::assert_close(&sample(&clip, time, &under), &expected);
        }
        for joint in 0..joints {
            let has_track = tracks.iter().any(|track| track.node == joint && track.channel == Channel::Rotation);
            assert_eq!(clip.keys_rotation(joint), has_track);
        }
    }
    assert!(framed > 300 && keyed > 500, "both forms must be tried: {framed} columns, {keyed} keyed tracks");
}

#[test]
fn rotations_are_within_their_bound_however_wide_the_keys() {
    let (mut random, (skeleton, rest)) = (Random::new(3), at_rest(8));
    for degrees in (0..180).map(|degrees| degrees as f32).chain([0.001, 44.9, 45.1, 179.99]) {
        let from = random.rotation(180.0);
        let to = from * about(random.vector(-1.0, 1.0).normalize(), degrees);
        let alone = [rotation_track(0, &[0.0, 1.0], &[from, to])];
        let beside_others = crowded_out(&alone);
        for (tracks, keyed, mode) in
            MODES.into_iter().flat_map(|mode| [(&alone[..], 0, mode), (&beside_others, 1, mode)])
        {
            let clip = PackedClip::new(&skeleton, tracks, 1.0, mode);
            assert_eq!(clip.keyed.len(), if degrees == 0.0 { 0 } else { keyed });
            for t in (0..=20).map(|step| step as f32 / 20.0) {
                let exact = reference::interpolate(from.as_dquat(), to.as_dquat(), t.into(), mode);
                let rotation = sample(&clip, t, &rest).rotation(0).as_dquat();
                let error = reference::angle(rotation, exact).max((rotation.length() - 1.0).abs());
                assert!(error < 2e-6, "{error} at {t} of {degrees}°");
            }
        }
    }
}

#[test]
fn a_negated_key_takes_the_short_way() {
    let (skeleton, rest) = at_rest(1);
    let tracks = [rotation_track(0, &[0.0, 1.0], &[about(Vec3::Y, 10.0), -about(Vec3::Y, 30.0)])];
    for mode in MODES {
        let clip = PackedClip::new(&skeleton, &tracks, 1.0, mode);
        assert_rotation(sample(&clip, 0.5, &rest).rotation(0), about(Vec3::Y, 20.0));
    }
}

#[test]
fn the_signs_of_stored_rotations_change_no_bit() {
    for seed in 0..30 {
        let mut random = Random::new(seed);
        let (skeleton, mut tracks, under) = (random.skeleton(12), random.tracks(12), random.pose(12));
        // Half a turn is equally short both ways.
        tracks.push(rotation_track(0, &[0.0, 1.0], &[Quat::IDENTITY, Quat::from_xyzw(0.0, 1.0, 0.0, 0.0)]));
        let mut negated = tracks.clone();
        for curve in negated.iter_mut().map(|track| &mut track.curve) {
            if curve.width == 4 && curve.interpolation != Interpolation::Cubic {
                let keys = curve.values.chunks(4).map(|key| Quat::from_slice(key) * [1.0, -1.0][random.below(2)]);
                curve.values = keys.flat_map(|key| key.to_array()).collect();
            }
        }
        let (time, mode) = (random.between(0.0, 1.0), MODES[random.below(2)]);
        let [a, b] =
            [tracks, negated].map(|tracks| sample(&PackedClip::new(&skeleton, &tracks, 1.0, mode), time, &under));
        assert_eq!(bits(&a), bits(&b));
    }
}

#[test]
fn a_key_gives_exactly_its_value_at_its_time() {
    let (mut random, (skeleton, rest)) = (Random::new(4), at_rest(8));
    let times: Vec<f32> = (1..40).map(|frame| frame as f32 / 24.0).collect();
    let keys: Vec<Transform> = times.iter().map(|_| random.transform()).collect();
    let places: Vec<f32> = keys.iter().flat_map(|key| key.translation.to_array()).collect();
    let tracks = [
        rotation_track(0, &times, &keys.iter().map(|key| key.rotation).collect::<Vec<_>>()),
        track(0, Channel::Translation, Interpolation::Linear, &times, &places),
    ];
    let beside_others = crowded_out(&tracks);
    for (tracks, mode) in MODES.into_iter().flat_map(|mode| [(&tracks[..], mode), (&beside_others, mode)]) {
        let clip = PackedClip::new(&skeleton, tracks, 2.0, mode);
        for (time, key) in times.iter().zip(&keys) {
            let sampled = sample(&clip, *time, &rest).get(0);
            assert_eq!(sampled.translation, key.translation);
            assert!(sampled.rotation == key.rotation || sampled.rotation == -key.rotation);
        }
    }
}

#[test]
fn a_still_joint_keeps_its_bits_beside_a_moving_one() {
    let ((skeleton, rest), still) = (at_rest(2), about(Vec3::new(0.6, 0.0, 0.8), 77.0));
    for (mode, degrees) in MODES.into_iter().flat_map(|mode| [(mode, 20.0), (mode, 150.0)]) {
        let moving = rotation_track(1, &[0.0, 1.0], &[Quat::IDENTITY, about(Vec3::X, degrees)]);
        let clip = PackedClip::new(&skeleton, &[rotation_track(0, &[0.0], &[still]), moving], 1.0, mode);
        (0..=50).for_each(|step| assert_eq!(sample(&clip, step as f32 / 50.0, &rest).rotation(0), still));
    }
}

#[test]
fn what_is_not_keyed_keeps_the_bits_of_the_pose_under_it() {
    let (skeleton, under) = (at_rest(30).0, Random::new(5).pose(30));
    let height =
        JointTrack { node: 9, channel: Channel::Translation, component: Some(1), curve: Curve::constant(&[4.0]) };
    let mut expected = under.clone();
    expected.set_translation(9, under.translation(9).with_y(4.0));
    let clip = PackedClip::new(&skeleton, &[height], 0.0, RotationMode::Slerp);
    assert_eq!(bits(&sample(&clip, 0.3, &under)), bits(&expected));
    assert_eq!(bits(&sample(&PackedClip::new(&skeleton, &[], 0.0, RotationMode::Slerp), 0.0, &under)), bits(&under));
}

#[test]
fn odd_times_and_keys_give_a_sound_pose() {
    let (skeleton, rest) = at_rest(1);
    let values = [1.0, 0.0, 0.0, 2.0, 0.0, 0.0, 3.0, 0.0, 0.0];
    let tiny = f32::from_bits(1);
    for (times, first) in
        [([0.0; 3], 3.0), ([0.0, tiny, 2.0 * tiny], 1.0), ([0.0, 1e-30, 3e38], 1.0), ([-3e38, 0.0, 3e38], 2.0)]
    {
        let unsound = [Quat::from_array([0.0; 4]), Quat::IDENTITY * 3.0, Quat::IDENTITY * 1e30];
        let tracks = [
            track(0, Channel::Translation, Interpolation::Linear, &times, &values),
            rotation_track(0, &times, &unsound),
        ];
        let clip = PackedClip::new(&skeleton, &tracks, times[2], RotationMode::Slerp);
        for (time, x) in [(f32::NEG_INFINITY, first), (f32::NAN, first), (0.0, first), (f32::INFINITY, 3.0)] {
            assert_eq!(
                sample(&clip, time, &rest).get(0),
                Transform { translation: Vec3::X * x, ..Transform::IDENTITY }
            );
        }
    }
}

#[test]
fn memory_follows_the_keys_that_matter() {
    let skeleton = at_rest(64).0;
    let bytes = |keys: &dyn Fn(usize) -> usize, speed: f32| {
        let tracks = (0..64).map(|node| {
            let times: Vec<f32> = (0..3000).step_by(3000 / keys(node)).map(|frame| frame as f32 / 30.0).collect();
            rotation_track(node, &times, &times.iter().map(|time| about(Vec3::X, time * speed)).collect::<Vec<_>>())
        });
        PackedClip::new(&skeleton, &tracks.collect::<Vec<_>>(), 100.0, RotationMode::Slerp).bytes()
    };
    let dense = bytes(&|_| 3000, 1.0);
    assert!(dense < 64 * 3000 * 17, "{dense}");
    assert_eq!(bytes(&|_| 3000, 0.0), bytes(&|_| 1, 0.0));
    assert!(bytes(&|node| if node == 0 { 3000 } else { 30 }, 1.0) < dense / 6);

    let one_track = [rotation_track(5000, &[0.0], &[Quat::IDENTITY])];
    assert!(PackedClip::new(&at_rest(10_000).0, &one_track, 0.0, RotationMode::Slerp).bytes() < 1024);
}

#[test]
fn tracks_that_skip_frames_of_one_grid_are_stored_by_frame() {
    let tracks = (0..8).map(|node| {
        let frames = (1..60).filter(|frame| frame % 8 != node);
        let (times, keys): (Vec<_>, Vec<_>) =
            frames.map(|frame| (frame as f32 / 30.0, about(Vec3::Z, frame as f32))).unzip();
        rotation_track(node, &times, &keys)
    });
    let clip = PackedClip::new(&at_rest(8).0, &tracks.collect::<Vec<_>>(), 2.0, RotationMode::Slerp);
    assert_eq!((clip.keyed.len(), clip.columns().count()), (0, 1));
    assert!(clip.bytes() < 59 * 8 * 16 + 2048, "{}", clip.bytes());
}

#[test]
fn still_joints_beside_a_moving_one_take_no_room() {
    let times: Vec<f32> = (0..1000).map(|frame| frame as f32 / 30.0).collect();
    let turning = |node: usize, speed: f32| {
        rotation_track(node, &times, &times.iter().map(|time| about(Vec3::X, time * speed)).collect::<Vec<_>>())
    };
    let bytes = |tracks: &[JointTrack]| PackedClip::new(&at_rest(8).0, tracks, 40.0, RotationMode::Slerp).bytes();
    let all: Vec<JointTrack> = (0..8).map(|node| turning(node, f32::from(node == 3))).collect();
    assert_eq!(bytes(&all), bytes(&all[3..4]));
    assert!(bytes(&all) < 1000 * (16 + 8) + 2048, "{}", bytes(&all));
}

#[test]
fn quantized_tracks_sample_as_their_keys_would_on_every_instruction_set() {
    for seed in 0..40 {
        let mut random = Random::new(seed);
        let (skeleton, under, mode) = (at_rest(11).0, random.pose(11), MODES[random.below(2)]);
        let (count, wobble) = ([2, 3, 64, 65, 66, 200][random.below(6)], [0.0, 0.3][random.below(2)]);
        let time = |frame: usize| (frame as f64 + wobble * (frame % 2) as f64) / count as f64;
        let times = Vec::from_iter((0..count).map(|frame| time(frame) as f32));
        let (mut quantized, mut floats, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        for (joint, channel) in (0..11).flat_map(|joint| Channel::ALL.map(|channel| (joint, channel))) {
            if random.below(4) == 0 {
                continue;
            }
            // The finest step makes rows too long for one column.
            let (step, spread) = ([1e-6, 1e-4, 1e-2][random.below(3)], [0.0, 0.01, 0.4][random.below(3)]);
            let middle = random.vector(-0.5, 0.5);
            let key = |_| ((middle + random.vector(-1.0, 1.0) * spread) / step).as_ivec3().to_array();
            let it = QuantizedTrack { joint, channel, step, keys: (0..count).map(key).collect() };
            let value = |&key: &[i32; 3]| match channel {
                Channel::Rotation => it.rotation(key).to_array().to_vec(),
                _ => key.map(|steps| steps as f32 * step).to_vec(),
            };
            let values = Vec::from_iter(it.keys.iter().flat_map(value));
            floats.push(track(joint, channel, Interpolation::Linear, &times, &values));
            constants.push(track(joint, channel, Interpolation::Linear, &[0.0], &values[..channel.width()]));
            quantized.push(it);
        }
        let clip = PackedClip::new(&skeleton, &constants, 1.0, mode).with_quantized(&times, &quantized).unwrap();
        let ends = [0.0, times[count / 2], times[count - 1], 1.0];
        for time in (0..20).map(|_| random.between(0.0, 1.0)).chain(ends) {
            reference::assert_close(&sample(&clip, time, &under), &reference::sample(&floats, time, mode, &under));
        }
    }
}

#[test]
fn only_times_that_an_interval_gives_exactly_are_even() {
    for interval in [1.0 / 30.0, 0.033_333_3, 1.0 / 120.0] {
        let mut times = Vec::from_iter((0..5000).map(|frame| (f64::from(frame) * interval) as f32));
        assert_eq!(*EvenTimes::of(&times).unwrap().listed(), *times);
        times[4000] = times[4000].next_up().next_up();
        assert!(EvenTimes::of(&times).is_none());
    }
    assert!([&[][..], &[0.0], &[0.0, 0.0], &[0.5, 1.0]].iter().all(|times| EvenTimes::of(times).is_none()));
}

#[test]
fn a_curve_that_never_changes_keeps_its_times_and_one_value() {
    let mut still = track(0, Channel::Scale, Interpolation::Linear, &[0.0, 0.5, 1.0], &[2.0; 9]).curve;
    still.compact();
    assert_eq!((still.times.len(), still.values.len()), (3, 3));
    assert!(still.keys().chain([still.sample(0.7)]).all(|value| value.truncate() == Vec3::splat(2.0)));
}
