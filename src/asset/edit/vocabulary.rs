//! The words that the usual namings have for a humanoid's parts.

use super::names::{bare, side_of, words};

/// What a name alone can tell. `Leg` is a thigh, a shin or a foot depending on its rig, and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Word {
    Hip,
    Neck,
    Head,
    Clavicle,
    Shoulder,
    UpperArm,
    Arm,
    Forearm,
    Wrist,
    Hand,
    Finger(usize),
    Thigh,
    Leg,
    Shin,
    Foot,
    Toe,
}

/// Runs of words, joined. Earlier lines win, so `LeftHandThumb1` is a thumb and `LeftFootThumb1` a toe.
const VOCABULARY: &[(&[&str], Word)] = &[
    (&["toe", "toes", "toebase", "ball", "footthumb"], Word::Toe),
    (&["thumb", "finger0"], Word::Finger(0)),
    (&["pinky", "pinkie", "little", "finger4"], Word::Finger(4)),
    (&["index", "finger1"], Word::Finger(1)),
    (&["middle", "mid", "finger2"], Word::Finger(2)),
    (&["ring", "finger3"], Word::Finger(3)),
    (&["thigh", "upleg", "upperleg", "legupper", "femur"], Word::Thigh),
    (&["shin", "calf", "knee", "lowerleg", "lowleg", "leglower", "tibia"], Word::Shin),
    (&["foot", "ankle"], Word::Foot),
    (&["leg"], Word::Leg),
    (&["upperarm", "uparm", "armupper", "humerus", "shldr"], Word::UpperArm),
    (&["forearm", "lowerarm", "lowarm", "armlower", "elbow", "radius"], Word::Forearm),
    (&["wrist"], Word::Wrist),
    (&["hand"], Word::Hand),
    (&["arm"], Word::Arm),
    (&["clavicle", "collar"], Word::Clavicle),
    (&["shoulder"], Word::Shoulder),
    (&["head"], Word::Head),
    (&["neck"], Word::Neck),
    (&["hips", "hip", "pelvis"], Word::Hip),
];

/// Words that mark a node as a control, a helper or the end of a chain.
#[rustfmt::skip]
const HELPERS: &[&str] = &[
    "ik", "fk", "control", "ctrl", "ctl", "pole", "target", "roll", "twist", "mch", "tweak", "metacarpal", "palm",
    "socket", "prop", "footsteps", "end", "nub", "leaf", "tip", "site", "top",
];

/// What one node's name says.
#[derive(Clone, Copy, Default)]
pub(super) struct Label {
    pub word: Option<Word>,
    pub side: Option<usize>,
}

pub(super) fn label(name: &str) -> Label {
    let mut words = words(bare(name));
    // A Biped's `Finger01` is the thumb's second joint.
    for index in 1..words.len() {
        if words[index - 1] == "finger" {
            words[index] = words[index]
                .chars()
                .take(if words[index].starts_with(|c: char| c.is_ascii_digit()) { 1 } else { usize::MAX })
                .collect();
        }
    }
    let joined = words.windows(2).map(|pair| pair.concat());
    let runs: Vec<String> = words.iter().cloned().chain(joined).collect();
    let says = |spellings: &[&str]| runs.iter().any(|run| spellings.contains(&run.as_str()));
    let mut side = words.iter().find_map(|word| side_of(word));
    let mut word = VOCABULARY.iter().find(|(spellings, _)| says(spellings)).map(|(_, word)| *word);
    if word.is_none() && side.is_none() {
        // As in `lfemur`.
        let after_side = |run: &String| {
            let (head, tail) = run.split_at_checked(1)?;
            Some((side_of(head)?, VOCABULARY.iter().find(|(spellings, _)| spellings.contains(&tail))?.1))
        };
        (side, word) = words.iter().find_map(after_side).unzip();
    }
    let is_thumb_base = word == Some(Word::Finger(0)) && says(&["metacarpal"]);
    Label { word: word.filter(|_| is_thumb_base || !is_helper(&words)), side }
}

fn is_helper(words: &[String]) -> bool {
    words.iter().any(|word| HELPERS.contains(&word.as_str()))
}

/// Whether a node is a foot or an ankle, by its name.
pub(crate) fn is_foot_name(name: &str) -> bool {
    label(name).word == Some(Word::Foot)
}

/// Whether a node is a control, a helper or the end of a chain, by its name.
pub(super) fn is_helper_name(name: &str) -> bool {
    is_helper(&words(bare(name)))
}
