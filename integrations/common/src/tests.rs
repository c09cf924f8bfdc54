//! Imitates what importers do to a skeleton, and checks that every bone still ends up where Sinew has it.

use std::path::Path;
use std::sync::Arc;

use sinew::asset::{ModelFile, Rig};
use sinew::glam::{DAffine3, DQuat, Vec3};
use sinew::{ModelOptions, PlayOptions, World};

use crate::puppet::Puppet;
use crate::{AssetName, Change, Part};

const MANNEQUIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../assets/mannequin.glb");

fn running(options: &ModelOptions) -> World {
    let mut world = World::default();
    let model = world.load_model(MANNEQUIN, options).unwrap();
    let hero = world.spawn("hero", model).unwrap();
    let base = world.actor(hero).unwrap().base_layer();
    world.play(&base, "run", &PlayOptions::default()).unwrap();
    world.step(0.3);
    world
}

fn rig(world: &World) -> Arc<Rig> {
    world.first_actor().unwrap().rig().clone()
}

/// A part for each node, with the parent and the model-space rest transform that the closures choose.
fn import(
    file: &ModelFile,
    parent: impl Fn(usize) -> Option<usize>,
    rest: impl Fn(usize, DAffine3) -> DAffine3,
) -> Vec<Part> {
    let global = |node| rest(node, file.skeleton.rest_matrix(node).as_daffine3());
    let part = |node| Part {
        name: file.skeleton.name(node).into(),
        parent: parent(node),
        rest: parent(node).map_or(DAffine3::IDENTITY, global).inverse() * global(node),
        can_move: true,
        morphs: file.mesh_of(node).map(|mesh| mesh.morph_names.clone()),
    };
    (0..file.nodes.len()).map(part).collect()
}

fn faithful(file: &ModelFile) -> Vec<Part> {
    import(file, |node| file.skeleton.parent(node), |_, rest| rest)
}

/// The furthest that a posed part is from its node, in metres.
fn worst_gap(world: &World, parts: &[Part]) -> f64 {
    let actor = world.first_actor().unwrap();
    let (puppet, warning) = Puppet::new(&actor.rig().file, parts).unwrap();
    assert_eq!(warning, None);
    let mut matrices: Vec<DAffine3> = parts.iter().map(|part| part.rest).collect();
    puppet.pose(actor.pose(), |part, local| matrices[part] = local.matrix().as_daffine3());
    let gap = |index: usize| {
        matrices[index] = parts[index].parent.map_or(DAffine3::IDENTITY, |parent| matrices[parent]) * matrices[index];
        matrices[index].translation.distance(world.node_position(actor.id(), index).unwrap())
    };
    let gaps: Vec<f64> = (0..parts.len()).map(gap).collect();
    actor.rig().file.palette.iter().map(|entry| gaps[entry.node]).fold(0.0, f64::max)
}

#[test]
fn a_faithful_import_gets_the_very_bits() {
    let world = running(&ModelOptions::default());
    let (actor, mut count) = (world.first_actor().unwrap(), 0);
    let (puppet, _) = Puppet::new(&rig(&world).file, &faithful(&rig(&world).file)).unwrap();
    puppet.pose(actor.pose(), |part, local| {
        assert_eq!(local, actor.pose().get(part));
        count += 1;
    });
    assert_eq!(count, actor.pose().len());
}

#[test]
fn renamed_bones_with_other_axes_are_found_by_where_they_rest() {
    let world = running(&ModelOptions::default());
    let file = &rig(&world).file;
    let turn = |node: usize| DAffine3::from_quat(DQuat::from_xyzw(node as f64, 3.0, -2.0, 9.0).normalize());
    let mut parts = import(file, |node| file.skeleton.parent(node), |node, rest| rest * turn(node));
    parts.iter_mut().enumerate().for_each(|(index, part)| part.name = format!("Bone{index}"));
    assert!(worst_gap(&world, &parts) < 1e-5);
}

#[test]
fn bones_with_other_parents_follow_their_nodes() {
    let world = running(&ModelOptions::default());
    let parts = import(&rig(&world).file, |node| node.checked_sub(3), |_, rest| rest);
    assert!(worst_gap(&world, &parts) < 1e-5);
}

#[test]
fn the_scripts_import_options_show_in_the_engine() {
    let parts = faithful(&rig(&running(&ModelOptions::default())).file);
    let world = running(&ModelOptions::default().scale(0.25).forward(Vec3::NEG_X).lift(0.5));
    assert!(worst_gap(&world, &parts) < 1e-5);
}

#[test]
fn a_skipped_mesh_is_hidden_once_and_shown_again_afterwards() {
    let whole = rig(&running(&ModelOptions::default()));
    let part = Some(whole.file.skeleton.find("Face").unwrap());
    let world = running(&ModelOptions::default().skip(vec!["Face".to_owned()]));
    let actor = world.first_actor().unwrap();
    let (mut puppet, _) = Puppet::new(&actor.rig().file, &faithful(&whole.file)).unwrap();
    let mut changes = Vec::new();
    puppet.changes(&world, actor, |change| changes.push(change));
    puppet.changes(&world, actor, |change| changes.push(change));
    puppet.undo_changes(|change| changes.push(change));
    changes.retain(|change| matches!(change, Change::Visible { part: changed, .. } if *changed == part));
    assert_eq!(changes, [false, true].map(|visible| Change::Visible { part, visible }));
}

#[test]
fn another_model_or_rest_pose_is_refused() {
    let rig = rig(&running(&ModelOptions::default()));
    let (file, mut parts) = (&rig.file, faithful(&rig.file));
    let error = |parts: &[Part]| Puppet::new(file, parts).err().unwrap().to_string();
    assert!(error(&parts[..2]).contains("must use the same file"), "{}", error(&parts[..2]));
    parts[file.skeleton.find("toe_l").unwrap()].rest.translation.y += 0.25;
    assert!(error(&parts).contains("\"toe_l\" rests 0.25 m from"), "{}", error(&parts));
}

#[test]
fn paths_become_asset_names() {
    let name = |path: &str| AssetName::of(Path::new(path)).map(|name| (name.source, name.path)).ok();
    assert_eq!(name("scripts/./../models/a b.glb"), Some((None, "models/a b.glb".into())));
    assert_eq!(name("user://mods/hero.lua"), Some((Some("user".into()), "mods/hero.lua".into())));
    assert_eq!([name("scripts/../../a.glb"), name("/tmp/a.glb")], [None, None]);
}
