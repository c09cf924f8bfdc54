//! An actor's pose as readable text beside the spec, and comparing it with the pose of today.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use glam::{DQuat, DVec3, DVec4};

use super::stage::Stage;
use crate::animator::ActorId;
use crate::asset::{Disk, Files};
use crate::error::{Error, Result, bail, ensure};
use crate::host::output::{Kind, write_whole};
use crate::lock::lock;
use crate::pose::{model_matrices, model_rotation};
use crate::text::{decode, short_path};
use crate::world::World;

const HEADING: &str = "sinew snapshot";
const VERSION: u32 = 1;
const LEGEND: &str =
    "# The actor in the world, then its nodes in model space: position (m), rotation (x y z w), own scale.";
const ACTOR: &str = "(actor)";
const METRES_ALLOWED: f64 = 1e-4;
const RADIANS_ALLOWED: f64 = 1e-3;
const SCALE_ALLOWED: f64 = 1e-3;
const DIFFERENCES_LISTED: usize = 10;
const LONGEST_FILE_NAME: usize = 80;

/// The snapshots that this run has brought up to date. A second use of one is compared, not written over the first.
#[derive(Default)]
pub(super) struct Updates(Mutex<BTreeSet<PathBuf>>);

struct Row {
    /// [`ACTOR`], or a node's name in quotes.
    label: String,
    position: DVec3,
    rotation: DQuat,
    scale: DVec3,
}

/// Where a spec keeps what it calls `name`.
pub(super) fn file_for(spec: &Path, name: &str, extension: &str) -> PathBuf {
    spec.with_extension("snapshots").join(format!("{}.{extension}", file_name(name)))
}

/// A name that every file system takes and keeps apart from others. Unless it is the very name, it ends in a hash.
fn file_name(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let mut plain = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    plain.truncate(LONGEST_FILE_NAME);
    let stem = plain.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let taken_by_windows =
        ["con", "prn", "aux", "nul", "com", "lpt", ""].contains(&stem) && !plain.starts_with(char::is_numeric);
    if plain == name && !taken_by_windows {
        return plain;
    }
    let fnv = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{plain}{}{fnv:08x}", if plain.is_empty() { "" } else { "~" })
}

/// Compares an actor with the snapshot of that name, or under `--update` makes the snapshot agree.
pub(super) fn check(stage: &Stage, name: &str, actor: ActorId) -> Result<()> {
    let (path, actual) = (file_for(&stage.spec, name, "snap"), rows(&stage.host.world(), actor)?);
    let shown = short_path(&path).display().to_string();
    let mut updated = stage.suite.settings.update.then(|| lock(&stage.suite.updates.0));
    let stored = match if updated.is_some() { Disk.read(&path) } else { stage.files.read(&path) } {
        Ok(bytes) => {
            let unreadable = |error: Error| Error::new(error.in_file(&shown).to_string());
            let text = decode(&bytes).map_err(unreadable);
            // What a newer version wrote is not ours to replace.
            text.iter().try_for_each(|text| refuse_newer(text).map_err(unreadable))?;
            text.and_then(|text| parse(&text).map_err(unreadable))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(Error::new(format!("there is no snapshot {name:?} yet\nrun with --update to write {shown}")))
        }
        Err(error) => bail!("can't read the snapshot {shown}: {error}"),
    };
    let found = stored.map(|expected| differences(&expected, &actual));
    let may_write = updated.as_mut().is_some_and(|updated| updated.insert(path.clone()));
    if found.as_ref().is_ok_and(Vec::is_empty) {
        return Ok(());
    }
    if may_write {
        write_snapshot(&stage.host.world(), actor, &stage.spec, name)?;
        stage.say(&format!("wrote {shown}"));
        return Ok(());
    }
    let mut found = found?;
    if found.len() > DIFFERENCES_LISTED {
        let more = found.split_off(DIFFERENCES_LISTED).len();
        found.push(format!("and {more} more"));
    }
    let advice = match updated {
        Some(_) => "this run has already stored another pose under that name; give each its own".to_owned(),
        None => format!("if the new pose is right, run with --update to write {shown}"),
    };
    bail!("the pose differs from the snapshot {name:?}\n{}\n{advice}", found.join("\n"))
}

/// Stores an actor's pose as the snapshot that a spec calls `name`.
pub(crate) fn write_snapshot(world: &World, actor: ActorId, spec: &Path, name: &str) -> Result<()> {
    write_whole(&file_for(spec, name, "snap"), Kind::Snapshot, text(&rows(world, actor)?).as_bytes())
}

fn rows(world: &World, id: ActorId) -> Result<Vec<Row>> {
    let actor = world.actor(id)?;
    let (skeleton, (matrix, rotation), mut matrices) = (actor.model.rig.skeleton(), world.frame(actor), Vec::new());
    model_matrices(skeleton, &actor.pose, &mut matrices);
    let mut rows = vec![Row { label: ACTOR.into(), position: matrix.translation, rotation, scale: actor.scale() }];
    let mut uses = BTreeMap::new();
    for (node, matrix) in matrices.iter().enumerate() {
        let name = skeleton.name(node);
        let name = if skeleton.named(name).len() == 1 { name.to_owned() } else { skeleton.path(node) };
        let count = *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        rows.push(Row {
            label: serde_json::Value::from(if count == 1 { name } else { format!("{name} ({count})") }).to_string(),
            position: matrix.translation.as_dvec3(),
            rotation: model_rotation(skeleton, &actor.pose, node).as_dquat(),
            scale: actor.pose.get(node).scale.as_dvec3(),
        });
    }
    if let Some(row) = rows.iter().find(|row| !(row.position + row.scale + row.rotation.xyz()).is_finite()) {
        bail!("the pose of {} is not finite", row.label);
    }
    Ok(rows)
}

fn text(rows: &[Row]) -> String {
    const WIDEST_LABEL: usize = 40;
    let width = rows.iter().map(|row| row.label.chars().count()).max().unwrap_or(0).min(WIDEST_LABEL);
    let mut text = format!("{HEADING} {VERSION}\n{LEGEND}\n");
    for Row { label, position, rotation, scale } in rows {
        let rotation = if rotation.w < 0.0 { -*rotation } else { *rotation };
        let _ = write!(text, "{label:width$}");
        for numbers in [&position.to_array()[..], &rotation.to_array(), &scale.to_array()] {
            text.push(' ');
            for number in numbers {
                // Adding zero drops the sign of a negative one.
                let _ = write!(text, " {:9.6}", (number * 1e6).round() / 1e6 + 0.0);
            }
        }
        text.push('\n');
    }
    text
}

fn version(text: &str) -> Option<u64> {
    text.lines().next()?.trim().strip_prefix(HEADING)?.trim().parse().ok()
}

fn refuse_newer(text: &str) -> Result<()> {
    match version(text) {
        Some(version) if version > VERSION.into() => {
            bail!(
                "the snapshot has format version {version}, and this Sinew reads up to version {VERSION}; update Sinew"
            )
        }
        _ => Ok(()),
    }
}

fn parse(text: &str) -> Result<Vec<Row>> {
    ensure!(version(text) == Some(VERSION.into()), "it is not a snapshot: those start with \"{HEADING} {VERSION}\"");
    let lines = (1..).zip(text.lines().map(str::trim)).skip(1);
    let lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let damaged = |number| Error::new("expected a name and 10 numbers; --update writes it anew").at_line(number);
    lines.map(|(number, line)| parse_row(line).ok_or_else(|| damaged(number))).collect()
}

fn parse_row(line: &str) -> Option<Row> {
    let (label, numbers) = line.split_at(line.rfind(['"', ')'])? + 1);
    let number = |word: &str| word.parse().ok().filter(|number: &f64| number.is_finite());
    let numbers: [f64; 10] = numbers.split_whitespace().map(number).collect::<Option<Vec<_>>>()?.try_into().ok()?;
    Some(Row {
        label: label.to_owned(),
        position: DVec3::from_slice(&numbers),
        rotation: DQuat::from_vec4(DVec4::from_slice(&numbers[3..]).try_normalize()?),
        scale: DVec3::from_slice(&numbers[7..]),
    })
}

/// A line for each node that is out, the worst first.
fn differences(expected: &[Row], actual: &[Row]) -> Vec<String> {
    let mut stored: BTreeMap<&str, &Row> = expected.iter().map(|row| (row.label.as_str(), row)).collect();
    let mut found: Vec<(f64, &str, String)> = Vec::new();
    for row in actual {
        let Some(old) = stored.remove(row.label.as_str()) else {
            found.push((f64::INFINITY, &row.label, "is not in the snapshot".to_owned()));
            continue;
        };
        let metres = old.position.distance(row.position);
        let turn = old.rotation.conjugate() * row.rotation;
        let radians = 2.0 * libm::atan2(turn.xyz().length(), turn.w.abs());
        let stretch = ((old.scale - row.scale).abs() / old.scale.abs().max(DVec3::splat(SCALE_ALLOWED))).max_element();
        let faults = [
            (metres > METRES_ALLOWED).then(|| format!("moved {:.2} mm", metres * 1e3)),
            (radians > RADIANS_ALLOWED).then(|| format!("turned {radians:.4} rad")),
            (stretch > SCALE_ALLOWED).then(|| format!("scaled by {:.1}%", stretch * 1e2)),
        ];
        let faults: Vec<String> = faults.into_iter().flatten().collect();
        if !faults.is_empty() {
            let size = metres / METRES_ALLOWED + radians / RADIANS_ALLOWED + stretch / SCALE_ALLOWED;
            found.push((size, &row.label, faults.join(", ")));
        }
    }
    found.extend(stored.into_keys().map(|label| (f64::INFINITY, label, "is no longer there".to_owned())));
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let width = found.iter().take(DIFFERENCES_LISTED).map(|(_, label, _)| label.chars().count()).max().unwrap_or(0);
    found.into_iter().map(|(_, label, faults)| format!("{label:width$}  {faults}", width = width.min(60))).collect()
}
