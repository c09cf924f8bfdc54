//! Saved games: exactness, edited games, damaged files, and saves from earlier releases.

use std::fmt::Write;
use std::io;
use std::path::Path;
use std::sync::Arc;

use ciborium::Value as Tree;
use sinew::glam::DVec3;
use sinew::{Assets, EventKind, Files, Host, HostOptions, MemoryFiles, ModelOptions, PlayOptions, Value, World};

use crate::support::checkout;

const EVERYTHING: &str = "tests/all/saved_games/everything.lua";
const HEADER_BYTES: usize = 24;

/// The checkout, with one text replaced by another in every Lua file.
struct Edited(Vec<(&'static str, &'static str)>);

impl Files for Edited {
    fn read(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        if path.extension().is_none_or(|extension| extension != "lua") {
            return std::fs::read(path).map(Arc::from);
        }
        let text = self.0.iter().fold(std::fs::read_to_string(path)?, |text, (old, new)| text.replace(old, new));
        Ok(text.as_bytes().into())
    }
}

fn edited_game(script: &str, edits: &[(&'static str, &'static str)]) -> Host {
    thread_local!(static ASSETS: Assets = Assets::default());
    let files = Arc::new(Edited(edits.to_vec()));
    let host = Host::with_files(HostOptions::default(), files, Some(ASSETS.with(Assets::clone))).unwrap();
    host.load(checkout().join(script)).unwrap();
    host
}

fn game(script: &str) -> Host {
    edited_game(script, &[])
}

fn run(host: &Host, ticks: usize) {
    (0..ticks).for_each(|_| host.tick().unwrap());
}

/// All that can be seen of a world, with every bit of every number.
fn trace(world: &World) -> String {
    let mut text = format!("time {:?}\ncamera {:?}\n", world.time(), (world.camera.position, world.camera.target));
    for actor in world.actors() {
        let mut pose = std::hash::DefaultHasher::new();
        actor.pose().hash_into(&mut pose);
        let (name, pose) = (actor.name(), std::hash::Hasher::finish(&pose));
        writeln!(text, "{name}: {:?} {:?}\n{name}: pose {pose:x}", actor.placement(), actor.vars()).unwrap();
        let properties = Vec::from_iter(actor.changed_properties().map(|property| actor.property(property)));
        let slots = Vec::from_iter(actor.slots().all.iter().map(|slot| slot.value()));
        writeln!(text, "{name}: {properties:?} {slots:?}").unwrap();
        for layer in actor.layers() {
            let playbacks = Vec::from_iter(layer.playbacks().map(|(it, share)| it.status(actor.slots(), share)));
            writeln!(text, "{name}: {:?} {playbacks:?}", layer.machine().map(|it| (it.state(), it.time()))).unwrap();
        }
    }
    world.ground.blocks().for_each(|block| writeln!(text, "{block:?}").unwrap());
    for sound in world.sounds.emitters().iter().filter(|sound| sound.is_playing()) {
        writeln!(text, "{} {:?}", sound.sound.name(), (sound.time, sound.options.volume)).unwrap();
    }
    text
}

fn traced_tick(host: &Host) -> String {
    host.tick().unwrap();
    let mut text = trace(&host.world());
    for event in host.events().iter() {
        match &event.kind {
            EventKind::Clip(fired) | EventKind::AnyClip(fired) => {
                writeln!(text, "{} {:?}", fired.name(), fired.crossing)
            }
            other => writeln!(text, "{other:?}"),
        }
        .unwrap();
    }
    text
}

fn assert_same(got: &str, wanted: &str, when: std::fmt::Arguments<'_>) {
    if let Some((got, wanted)) = got.lines().zip(wanted.lines()).find(|(got, wanted)| got != wanted) {
        panic!("{when}:\n   got {got}\nwanted {wanted}");
    }
    assert_eq!(got, wanted, "{when}");
}

/// Saves one run after each of `ticks`, and checks that a fresh host goes on from each save as that run did.
fn assert_carries_on(script: &str, ticks: &[usize], length: usize) {
    let (original, mut traces, mut saves) = (game(script), Vec::new(), Vec::new());
    for tick in 0..ticks.iter().max().unwrap() + length {
        if ticks.contains(&tick) {
            saves.push((tick, original.save_game().unwrap(), trace(&original.world())));
        }
        traces.push(traced_tick(&original));
    }
    for (saved_at, save, at_once) in saves {
        let loaded = game(script);
        loaded.world_mut().take_warnings();
        loaded.load_game(&save).unwrap();
        // Some examples add handlers during play that only print.
        let mut warnings = loaded.take_warnings();
        warnings.retain(|warning| script == EVERYTHING || !warning.contains("during play"));
        assert_eq!(warnings, [""; 0], "{script}");
        assert_same(&trace(&loaded.world()), &at_once, format_args!("{script}, just loaded from tick {saved_at}"));
        for (tick, wanted) in traces.iter().enumerate().skip(saved_at).take(length) {
            assert_same(
                &traced_tick(&loaded),
                wanted,
                format_args!("{script}, saved at {saved_at}, tick {}", tick + 1),
            );
        }
    }
}

/// Numbers below `limit`, from a fixed seed.
fn random(limit: usize) -> impl Iterator<Item = usize> {
    let next =
        |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407));
    std::iter::successors(Some(20), next).skip(1).map(move |state| (state >> 33) as usize % limit)
}

fn var(host: &Host, actor: &str, name: &str) -> Value {
    let world = host.world();
    world.actor(world.find(actor).unwrap()).unwrap().var(name).clone()
}

fn saved_after(script: &str, ticks: usize) -> (Host, Vec<u8>) {
    let host = game(script);
    run(&host, ticks);
    let save = host.save_game().unwrap();
    (host, save)
}

/// Changes a save's content, and gives it the right length and checksum.
fn rewritten(save: &[u8], change: impl FnOnce(&mut Tree)) -> Vec<u8> {
    let (mut tree, mut body) = (ciborium::from_reader(&save[HEADER_BYTES..]).unwrap(), Vec::new());
    change(&mut tree);
    ciborium::into_writer(&tree, &mut body).unwrap();
    [&save[..12], &(body.len() as u64).to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat()
}

/// Visits every value with the name of its field.
fn visit(tree: &mut Tree, name: &str, job: &mut impl FnMut(&str, &mut Tree)) {
    job(name, tree);
    match tree {
        Tree::Array(items) => items.iter_mut().for_each(|item| visit(item, name, job)),
        Tree::Map(entries) => entries.iter_mut().for_each(|(key, it)| visit(it, key.as_text().unwrap_or(name), job)),
        _ => {}
    }
}

/// A host that has loaded `script`, which is called `main.lua` and has `man` for the mannequin.
fn game_in_memory(script: &str) -> (Host, Arc<MemoryFiles>) {
    let files = Arc::new(MemoryFiles::default());
    files.insert("man.glb", std::fs::read(checkout().join("assets/mannequin.glb")).unwrap());
    files.insert("hum.wav", std::fs::read(checkout().join("tests/specs/fixtures/hum.wav")).unwrap());
    edit(&files, script);
    let host = Host::from_files(HostOptions::default(), files.clone()).unwrap();
    host.load("main.lua").unwrap();
    (host, files)
}

fn edit(files: &MemoryFiles, script: &str) {
    files.insert("main.lua", format!("local man = sinew.model('man.glb') {script}").into_bytes());
}

#[test]
fn a_script_that_fails_in_a_load_leaves_the_running_game_as_it_was() {
    const SCRIPT: &str = "local hero = sinew.actor('hero', { model = man, root_motion = true })
        local state, count, head = sinew.state { laps = 0 }, 0, hero:node('head')
        hero:play('walk')
        sinew.task(function()
          local _ <close> = setmetatable({}, { __close = function() sinew.time_scale = 0 end })
          while true do sinew.wait(0.1) state.laps = state.laps + 1 end
        end)
        hero:on_update(function()
          count = count + 1
          hero.vars.report = ('%d %d %f %s'):format(count, sinew.state().laps, math.random(), head == hero:node('head'))
        end) ";
    let ((host, files), (twin, _)) = (game_in_memory(SCRIPT), game_in_memory(SCRIPT));
    run(&host, 20);
    run(&twin, 20);
    let save = host.save_game().unwrap();
    // These fail as the script compiles, as it sets up, and as it meets the saved state.
    for broken in ["oops(", "error('oops')", "assert(state.laps == 0)"] {
        edit(&files, &format!("{SCRIPT}{broken}"));
        assert!(host.load_game(&save).unwrap_err().to_string().contains("main.lua"));
        for _ in 0..10 {
            assert_same(&traced_tick(&host), &traced_tick(&twin), format_args!("after {broken}"));
        }
    }
    edit(&files, SCRIPT);
    host.load_game(&save).unwrap();
    run(&host, 1);
    assert_eq!((host.world().tick_count(), host.world().scaled_dt()), (21, host.dt()));
    assert!(var(&host, "hero", "report").as_text().unwrap().starts_with("1 3 "));

    let (fresh, _) = game_in_memory(&format!("{SCRIPT}assert(state.laps == 0)"));
    assert!(fresh.load_game(&save).is_err());
    assert_eq!(fresh.world().tick_count(), 0);
}

#[test]
fn deleted_and_edited_assignments_end_as_a_reload_leaves_them() {
    const SCRIPT: &str = "local hero = sinew.actor('hero', { model = man, root_motion = true })
        local rival = sinew.actor('rival', { model = man, position = vec3(2, 0, 2) })
        local pet = sinew.actor('pet', { model = man, position = vec3(9, 0, 9) })
        local walk, nod = hero:play('walk'), rival:play('idle', { speed = 1 })
        local look = hero:aim('look', { node = 'head', target = rival:node('head') })
        local hand = hero:ik('hand', { tip = 'hand_l', target = vec3(1, 1, 1) })
        local arm, crate = hero:layer('arm', { mask = 'right_shoulder' }), sinew.box('crate', { size = vec3(1) })
        local music = sinew.sound('hum.wav'):play { loop = true, volume = 0.5 }
        arm:play('wave')
        pet:attach(hero:node('hand_r'))
        sinew.camera.follow = hero
        --[[]] hero.time_scale, hero.vars.title, walk.speed, look.weight, arm.weight = 0.5, 'Sir', 2, 0.5, 0.5
        --[[]] crate.position, sinew.time_scale, music.pitch = vec3(5, 0, 0), 0.5, 2
        --[[]] rival:set('head@Transform.scale', 2)
        sinew.on_update(function() if sinew.tick == 5 then rival.vars.angry, hand.weight = true, 0.75 end end)";
    let (original, _) = game_in_memory(SCRIPT);
    run(&original, 10);
    let save = original.save_game().unwrap();
    for (old, new) in [
        ("--[[]]", "--"),
        ("rival:node('head')", "rival:node('foot_l')"),
        ("vec3(1, 1, 1)", "vec3(0, 2, 0)"),
        ("'hand_r'", "'head'"),
        ("pet:attach", "-- "),
        ("follow = hero", "follow = rival"),
        ("volume = 0.5", "volume = 0.25"),
        ("speed = 1 }", "speed = 3 }"),
        ("sinew.sound('hum.wav'):play", ""),
    ] {
        let (edited, (reloaded, files)) = (SCRIPT.replace(old, new), game_in_memory(SCRIPT));
        run(&reloaded, 10);
        edit(&files, &edited);
        reloaded.reload().unwrap();
        let (loaded, _) = game_in_memory(&edited);
        loaded.load_game(&save).unwrap();
        for _ in 0..2 {
            assert_same(&traced_tick(&loaded), &traced_tick(&reloaded), format_args!("after editing {old}"));
        }
    }
}

#[test]
fn loading_warns_of_characters_that_nothing_drives_any_more() {
    let (host, _) = game_in_memory(
        "local state, enemies = sinew.state { friends = {} }, {}
        sinew.task(function()
          sinew.on_update(function() end)
          sinew.wait(100)
        end)
        sinew.task(function()
          enemies[1], state.friends[1] = sinew.actor('orc', { model = man }), sinew.actor('elf', { model = man })
          state.friends[1]:on_update(function() end)
        end)
        sinew.on_update(function()
          if sinew.tick == 2 then enemies[1]:task(function() sinew.wait(100) end) end
        end)",
    );
    run(&host, 3);
    host.load_game(&host.save_game().unwrap()).unwrap();
    let warnings = host.take_warnings();
    let [code, actors] = &warnings[..] else { panic!("{warnings:?}") };
    assert!(
        code.contains("main.lua:8") && code.contains("main.lua:11") && code.matches("main.lua").count() == 2,
        "{code}"
    );
    assert!(actors.contains("orc") && !actors.contains("elf"), "{actors}");
}

#[test]
fn a_tick_of_no_sensible_length_stops_no_task() {
    let (host, _) = game_in_memory("sinew.task(function() sinew.wait(0.05) sinew.quit(7) end)");
    for dt in [host.dt(), f64::NAN, -5.0] {
        host.tick_by(dt).unwrap();
    }
    run(&host, 4);
    assert_eq!(host.exit_code(), Some(7));
}

#[test]
fn every_kind_of_state_carries_on_with_the_same_bits() {
    assert_carries_on(EVERYTHING, &[0, 1, 15, 28, 50, 68, 80, 90, 100, 115, 140], 30);
}

#[test]
fn the_examples_carry_on_from_random_ticks() {
    // These keep their place in a task or in a local, which a save can't hold.
    const UNSAVED: [&str; 5] = ["attach.lua", "ragdoll.lua", "save_restore.lua", "tasks.lua", "warp.lua"];
    let files = std::fs::read_dir(checkout().join("scripts/examples")).unwrap();
    let mut names = Vec::from_iter(files.map(|file| file.unwrap().file_name().into_string().unwrap()));
    names.retain(|name| name.ends_with(".lua") && !UNSAVED.contains(&&**name) && name != "crowd.lua");
    names.sort();
    assert!(names.len() > 20);
    for (name, tick) in names.iter().zip(random(240)) {
        assert_carries_on(&format!("scripts/examples/{name}"), &[tick], 30);
    }
}

#[test]
fn a_running_game_goes_back_to_its_save() {
    let (host, save) = saved_after(EVERYTHING, 60);
    let traces = Vec::from_iter((0..45).map(|_| traced_tick(&host)));
    host.load_game(&save).unwrap();
    for (tick, wanted) in traces.iter().enumerate() {
        assert_same(&traced_tick(&host), wanted, format_args!("{tick} ticks after loading"));
    }
}

#[test]
fn a_world_without_a_script_keeps_its_handles() {
    let set_up = || {
        let mut world = World::default();
        let model = world.load_model(checkout().join("assets/mannequin.glb"), &ModelOptions::default()).unwrap();
        let hero = world.spawn("hero", model).unwrap();
        let base = world.actor(hero).unwrap().base_layer();
        world.play(&base, "walk", &PlayOptions::default()).unwrap();
        (world, base)
    };
    let ((mut first, first_base), (mut second, second_base)) = (set_up(), set_up());
    let sword = first.load_model(checkout().join("assets/sword.glb"), &ModelOptions::default()).unwrap();
    first.spawn("sword", sword).unwrap();
    first.play(&first_base, "run", &PlayOptions::default().fade(1.0)).unwrap();
    first.step(0.3);
    second.load_game(&first.save_game().unwrap()).unwrap();
    let palette = |world: &World| Vec::from_iter(world.palette(world.find("hero").unwrap()).unwrap());
    assert!(!palette(&first).is_empty() && palette(&second) == palette(&first));
    for (world, base) in [(&mut first, first_base), (&mut second, second_base)] {
        world.play(&base, "idle", &PlayOptions::default().fade(1.0)).unwrap();
        world.step(0.3);
    }
    assert_same(&trace(&second), &trace(&first), format_args!("after a step"));
}

#[test]
fn edits_to_the_script_apply_as_in_a_reload() {
    let (original, save) = saved_after(EVERYTHING, 55);
    let patched = edited_game(
        EVERYTHING,
        &[
            ("stiffness = 20", "stiffness = 70"),
            ("hits = 0,", "hits = 500,"),
            ("index = 1, 3", "index = 2, 4"),
            ("rider:hurtbox {}", "sinew.actor('newcomer', { model = man }):play('idle')"),
            ("local torch = sinew.actor(\"torch\"", "local torch = sinew.actor(\"lamp\""),
            ("{ 0.1, 0.9, \"waving\" }", "{ 0.5, 0.9, \"waving\" }"),
            ("{ 0, \"idle\" }, ", ""),
            ("nod = { play", "bow = { play"),
            ("start = \"nod\"", "start = \"bow\""),
        ],
    );
    patched.load_game(&save).unwrap();
    {
        let (world, before) = (patched.world(), original.world());
        let actor = |name| world.actor(world.find(name).unwrap()).unwrap();
        assert_eq!(actor("hero").position(), before.actor(before.find("hero").unwrap()).unwrap().position());
        assert!(format!("{:?}", actor("hero").modifiers()).contains("stiffness: Some(70.0)"));
        assert!(world.find("torch").is_none() && actor("lamp").attachment().is_some());
        assert!(actor("rider").hurtbox().is_none() && actor("newcomer").layers()[0].playing().is_some());
        let has_crate = |number: u8| world.ground.find_block(&format!("crate {number}")).is_some();
        assert_eq!([1, 2, 4].map(has_crate), [false, true, true]);
        assert_eq!(world.actor_count(), before.actor_count() + 1);
    }
    run(&patched, 1);
    let report = var(&patched, "hero", "report");
    assert!(
        report.as_text().unwrap().contains(" 500 hits") && report.as_text().unwrap().contains(" 1 starts"),
        "{report:?}"
    );
    run(&patched, 30);
}

#[test]
fn an_actor_whose_model_has_changed_goes_on_playing() {
    let (original, save) = saved_after(EVERYTHING, 68);
    let edit = (
        "sinew.model(\"../../../assets/mannequin.glb\")",
        "sinew.model(\"../../../assets/mannequin.glb\", { scale = 1.1, skip = { 'Torch' } })",
    );
    let patched = edited_game(EVERYTHING, &[edit]);
    patched.load_game(&save).unwrap();
    let playing = |host: &Host| {
        let world = host.world();
        Vec::from_iter(
            world.actors().map(|actor| actor.layers()[0].playing().map(|it| (it.name().clone(), it.clocks()))),
        )
    };
    assert_eq!(playing(&patched), playing(&original));
    run(&patched, 20);
}

#[test]
fn boxes_fly_on_under_another_version_of_rapier() {
    let (original, save) = saved_after(EVERYTHING, 55);
    let mut found = 0;
    let save = rewritten(&save, |tree| {
        visit(tree, "", &mut |name, value| {
            if name == "rapier_version" {
                (*value, found) = ("0.1.0".into(), found + 1);
            }
        });
    });
    assert_eq!(found, 1);
    let loaded = game(EVERYTHING);
    loaded.load_game(&save).unwrap();
    let thrown = |host: &Host| host.world().ground.blocks().find(|block| &*block.name == "thrown 50").unwrap().centre;
    let start = thrown(&loaded);
    run(&original, 15);
    run(&loaded, 15);
    assert!(thrown(&loaded).distance(start) > 0.4 && thrown(&loaded).distance(thrown(&original)) < 1e-6);
}

#[test]
fn bad_files_are_refused_and_change_nothing() {
    let (host, save) = saved_after(EVERYTHING, 20);
    let before = trace(&host.world());
    let refusal = |bytes: &[u8]| host.load_game(bytes).unwrap_err().to_string();
    assert_eq!(refusal(b""), "the saved game is empty");
    assert_eq!(refusal(b"glTF and so on, for more bytes than a header has"), "this is not a Sinew saved game");
    for length in random(save.len() - 1).take(20).chain(0..HEADER_BYTES) {
        assert!(refusal(&save[..=length]).contains("is cut short"));
    }
    for index in random(save.len()).take(50).chain(0..HEADER_BYTES) {
        let mut damaged = save.clone();
        damaged[index] ^= 1;
        assert!(refusal(&damaged).contains("saved game"));
    }
    assert!(
        refusal(&[&save[..8], &[2], &save[9..]].concat()).contains("from a newer release: it has format version 2")
    );
    assert!(refusal(&saved_after("scripts/examples/aim.lua", 1).1).contains("from another game"));
    assert!(refusal(&World::default().save_game().unwrap()).contains("without a script"));
    let without_model = rewritten(&save, |tree| {
        visit(tree, "", &mut |name, value| match value {
            Tree::Text(text) if name == "path" => *text = text.replace("mannequin", "gone"),
            _ if name == "from_setup" => *value = false.into(),
            _ => {}
        });
    });
    assert!(refusal(&without_model).contains("gone.glb"));
    assert_eq!(trace(&host.world()), before);
}

#[test]
fn numbers_that_do_not_fit_never_cause_a_panic() {
    let save = saved_after(EVERYTHING, 68).1;
    let mut names = std::collections::BTreeSet::new();
    rewritten(&save, |tree| {
        visit(tree, "", &mut |name, value| names.extend(value.is_integer().then(|| name.to_owned())))
    });
    assert!(names.contains("node") && names.contains("open"));
    let host = game(EVERYTHING);
    for field in names {
        let wrong = rewritten(&save, |tree| {
            visit(tree, "", &mut |name, value| {
                if name == field && value.is_integer() {
                    *value = 100_000.into();
                }
            });
        });
        let mut world = host.world().clone();
        if world.load_game(&wrong).is_ok() {
            (0..2).for_each(|_| world.step(1.0 / 60.0));
        }
    }
}

#[test]
fn a_save_of_version_1_still_loads() {
    let (script, file) = ("tests/all/saved_games/version1.lua", checkout().join("tests/all/saved_games/version1.save"));
    let (original, save) = saved_after(script, 40);
    if std::env::var_os("SINEW_UPDATE_SAVE").is_some() {
        std::fs::write(&file, save).unwrap();
    }
    let host = game(script);
    host.load_game(&std::fs::read(file).unwrap()).unwrap();
    assert_eq!(host.world().tick_count(), 40);
    run(&host, 45);
    run(&original, 45);
    assert_eq!(
        (var(&host, "hero", "report"), var(&host, "hero", "title")),
        ("2 waves, holding torch".into(), "Sir".into())
    );
    // A later release may move things a little differently.
    let places = |host: &Host| -> [DVec3; 2] {
        let world = host.world();
        [
            world.actor_matrix(world.find("torch").unwrap()).unwrap().translation,
            world.ground.blocks().next().unwrap().centre,
        ]
    };
    for (got, wanted) in places(&host).into_iter().zip(places(&original)) {
        assert!(got.distance(wanted) < 0.05, "{got} is not near {wanted}");
    }
}
