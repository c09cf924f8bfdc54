use super::*;

const ARM: &str = "HIERARCHY
ROOT Left Arm
{
  OFFSET 0 5 0
  CHANNELS 3 Yrotation Xposition Zrotation
  JOINT hand
  {
    OFFSET 1.5 0 0
    CHANNELS 0
    End Site
    {
      OFFSET 1 0 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.5
0 0 0
90 2 45
";

#[test]
fn channels_apply_in_the_order_listed() {
    let file = load("m.bvh", ARM).unwrap();
    assert_eq!(file.skeleton.names(), ["Left Arm", "hand", "hand_end"]);
    assert_eq!((&*file.clips[0].name, file.clips[0].duration), ("Anim0", 0.5));
    let reach = 1.5 * std::f32::consts::FRAC_1_SQRT_2;
    assert_near(position(&file, "hand", 0.5), [2.0, 5.0 + reach, -reach]);
}

#[test]
fn untidy_text_reads_alike() {
    let clean = load("m.bvh", ARM).unwrap();
    for text in [
        format!("\u{feff}{}", ARM.replace('\n', "\r\n")),
        ARM.replace('\n', "\r"),
        ARM.replace('\n', " \n\n").replace(' ', "\t"),
        ARM.replace("\n{", "{").replace("\n  {", " {"),
        ARM.replace(": ", ":").replace("MOTION", "Motion").replace("Yrotation", "yROTATION"),
        ARM.replace(": ", " : ").replace('.', ","),
        format!("{ARM}1 2 3\n\x1a"),
    ] {
        let file = load("M.BVH", &text).unwrap();
        assert_eq!(file.skeleton.names(), clean.skeleton.names(), "{text:?}");
        assert_eq!(
            (file.skeleton.rest(), &file.clips[0].keys().unwrap().joints),
            (clean.skeleton.rest(), &clean.clips[0].keys().unwrap().joints)
        );
    }
}

#[test]
fn names_in_a_legacy_encoding_are_refused_with_their_line() {
    let (before, after) = ARM.split_once("hand").unwrap();
    // "épée" in Latin-1, and "右手" in Shift-JIS.
    for name in [&b"\xe9p\xe9e"[..], b"\x89\x45\x8e\xe8"] {
        let error = load("m.bvh", [before.as_bytes(), name, after.as_bytes()].concat()).unwrap_err();
        assert_eq!(error.line(), Some(before.split('\n').count() as u32));
        assert!(error.to_string().contains("save the file as UTF-8"), "{error}");
    }
    assert_eq!(load("m.bvh", ARM.replace("hand", "右手")).unwrap().skeleton.name(1), "右手");
}

#[test]
fn an_end_site_never_takes_a_joints_name() {
    let file = load("m.bvh", ARM.replace("Left Arm", "hand_end")).unwrap();
    assert_eq!(file.skeleton.named("hand_end"), [0]);
}

#[test]
fn a_frame_time_of_zero_gets_the_stated_default() {
    let file = load("m.bvh", ARM.replace("0.5", "0")).unwrap();
    assert_eq!(file.clips[0].duration, 1.0 / 30.0);
    assert_warns(&file, "30 frames a second");
}

#[test]
fn rows_past_the_declared_count_are_reported() {
    assert_eq!(load("m.bvh", ARM).unwrap().warnings, [""; 0]);
    assert_warns(&load("m.bvh", ARM.replace("Frames: 2", "Frames: 1")).unwrap(), "from line 20 on is ignored");
    assert_warns(&load("m.bvh", ARM.replace("Frames: 2", "Frames: 0")).unwrap(), "from line 19 on is ignored");
}

#[test]
fn faults_name_their_line() {
    for (old, new, cause) in [
        ("Xposition", "Xpositon", "m.bvh:5: no channel named \"Xpositon\"; did you mean \"Xposition\"?"),
        ("1.5 0 0", "1.5 0", "m.bvh:9: expected three numbers after OFFSET"),
        ("90 2 45", "90 nan 45", "m.bvh:20: \"nan\" is not a finite number"),
        ("\n0 0 0", "\n0 0 0 0", "m.bvh:19: frame 1 does not have the 3 numbers"),
        ("\n0 0 0", "\n0 0", "frame 1 does not have the 3 numbers"),
        ("90 2 45", "", "declares 2 frames but holds 1"),
        ("Frames: 2", "Frames: 99999999999", "m.bvh:17: 99999999999 frames: it would decode to more than the limit"),
        ("}\nMOTION", "MOTION", "m.bvh:15: expected OFFSET"),
    ] {
        assert_refused(load("m.bvh", ARM.replace(old, new)), cause);
    }
    assert_refused(load("m.bvh", format!("HIERARCHY {}", "JOINT a {\n".repeat(70_000))), "limit of 65,535");
}

#[test]
fn every_truncation_is_refused() {
    // The very last digit is the one thing whose loss cannot be seen.
    (1..ARM.len() - 2).for_each(|length| assert!(load("m.bvh", &ARM[..length]).is_err(), "{:?}", &ARM[..length]));
}
