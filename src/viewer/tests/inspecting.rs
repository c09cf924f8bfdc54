//! The side panel, the console and the preview.

use std::sync::Arc;

use super::*;

const PROMPT: &str = "Lua. An actor's name is that actor, and state is the script's state.";

#[test]
fn the_inspector_shows_live_weights_the_machine_and_the_chosen_actor() {
    let mut project = Project::of(&format!("{SCRIPT}\nsinew.actor('extra', {{ model = man }}):play('nod')"));
    let mut user = project.open();
    user.tap(Key::F1);
    assert!(user.sees("state roam"));
    let weighed = |user: &User, clip| {
        let below = user.find(clip).center() + vec2(0.0, 36.0);
        user.texts.iter().any(|(text, rect)| text == "100%" && rect.expand(6.0).contains(below))
    };
    assert!(weighed(&user, "idle") && !weighed(&user, "walk"));
    user.send([key(Key::W, true)]);
    assert!(!weighed(&user, "idle") && weighed(&user, "walk"));
    user.click("hero");
    user.click("extra");
    assert!(user.sees("nod") && !user.sees("state roam"));
}

#[test]
fn the_data_panel_has_state_watches_and_timings() {
    let mut project = Project::new();
    let mut user = project.open();
    user.tap(Key::F1);
    user.click("Data");
    user.hold(Key::W, 30);
    assert_eq!(user.beside("presses").0, "1");
    assert_eq!(user.beside("bag.coins").0, "3");
    assert!((user.beside("depth").0.parse::<f64>().unwrap() - 0.7).abs() < 0.01);
    assert!(user.beside("poses, median").0.ends_with("µs"));

    user.lua("hero.vars.feet_wet, hero.vars['feet.left'] = true, 1");
    user.wait(1);
    assert!(user.sees("feet_wet") && !user.sees("feet.left"));
}

#[test]
fn clicking_a_joint_explains_it() {
    let mut project = Project::new();
    let mut user = project.open();
    user.tap(Key::F1);
    user.tap(Key::E);
    user.wait(20);
    user.tap(Key::F6);
    let joint = |world: &World| world.node_matrix(hero(world).id(), hero(world).node("forearm_r").unwrap()).unwrap();
    let at = user.viewer.project(user.viewer.player.shown(joint).translation.as_vec3()).unwrap();
    user.click_at(at);
    assert_eq!(user.beside("clip on upper").0, "main.lua:16");
    assert_eq!(user.texts.iter().filter(|shown| shown.0 == "forearm_r").count(), 2);
    user.click("Search nodes");
    user.send(typed("calf thigh"));
    assert!(!user.sees("hips"));
    user.send((0..10).map(|_| key(Key::Backspace, true)).chain(typed("hips")));
    user.click("hips");
    assert!(user.sees("clip on base") && !user.sees("clip on upper"));
}

#[test]
fn a_slider_holds_a_slot_against_the_script_until_it_is_reverted() {
    let mut project = Project::new();
    let mut user = project.open();
    user.tap(Key::F1);
    user.slide_up("speed");
    user.wait(5);
    assert_eq!(user.lua("hero.slots.speed"), "4");
    user.click("Revert");
    assert_eq!(user.lua("hero.slots.speed"), "0");
}

#[test]
fn saving_sliders_keeps_the_comments_of_the_slots_file() {
    let mut project = Project::new();
    let mut user = project.open();
    let file = user.folder.join("slots.toml");
    std::fs::write(&file, "\u{feff}# Posture\r\nlean = 0  # upright\r\n").unwrap();
    user.tap(Key::F1);
    user.slide_up("lean");
    user.slide_up("speed");
    user.click("Save to slots file");
    let saved = std::fs::read_to_string(&file).unwrap();
    assert_eq!(saved, "# Posture\r\nlean = 1.0  # upright\r\n\r\n[hero]\r\nspeed = 4.0\r\n");
    assert_eq!(user.lua("hero.slots.lean, hero.slots.speed"), "1, 0");
    assert!(user.sees("the script writes hero's slot \"speed\""));

    std::fs::write(&file, "lean = = 1").unwrap();
    user.until(|user| user.sees("slots.toml:1"));
    user.slide_up("speed");
    user.click("Save to slots file");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "lean = = 1");
}

#[test]
fn the_console_evaluates_remembers_and_keeps_its_keys_from_the_script() {
    let mut project = Project::new();
    let mut user = project.open();
    user.tap(Key::F1);
    user.click("Console");
    // On a slow machine the click and the typing come in one frame.
    let at = user.find(PROMPT).center();
    let click =
        [Event::PointerMoved(at), button(at, PointerButton::Primary, true), button(at, PointerButton::Primary, false)];
    user.send(click.into_iter().chain(typed("state.bag.coins = state.bag.coins * 2 -- w x")));
    user.tap(Key::Enter);
    user.tap(Key::ArrowUp);
    user.tap(Key::Enter);
    for (line, answer) in
        [("state.bag, hero.name", "{ coins = 12 }, \"hero\""), ("hero:play('wlak')", "did you mean \"walk\"?")]
    {
        user.send(typed(line));
        user.tap(Key::Enter);
        assert!(user.sees(answer), "{:?}", user.viewer.player.log.lines);
    }
    let is_a_key =
        |(_, action): &(u64, _)| matches!(action, crate::session::Action::Input(sinew_stage::InputEvent::Press(_)));
    assert!(!user.viewer.player.session.recording.actions.iter().any(is_a_key));
    user.tap(Key::Escape);
    user.tap(Key::W);
    assert_eq!(user.lua("state.presses"), "1");
}

#[test]
fn tables_of_any_size_and_shape_are_shown_briefly() {
    let mut project =
        Project::of("local s = sinew.state { z = 1 } s.list = {} s.loop = s for i = 1, 1e5 do s.list[i] = i end");
    let user = project.open();
    let rows = user.viewer.player.session.host.script().state_rows(None, 50);
    assert!(rows.len() <= 50 && rows[0].path == "list[1]" && rows.last().unwrap().path == "z");
    assert!(user.lua("state").len() < 500);
}

#[test]
fn a_click_counts_however_slow_the_frames_are() {
    let mut project = Project::new();
    let mut user = project.open();
    user.tap(Key::F1);
    let at = user.find("Console").center();
    user.send([
        Event::PointerMoved(at),
        button(at, PointerButton::Primary, true),
        button(at, PointerButton::Primary, false),
    ]);
    user.frame(RawInput { time: Some(10.0), ..RawInput::default() }, FRAME);
    user.wait(1);
    assert!(user.sees(PROMPT));
}

#[test]
fn panels_keep_their_size_whatever_they_show() {
    let mut project = Project::of(&format!("{SCRIPT}\nstate[('long'):rep(40)] = ('text '):rep(99)"));
    let mut user = project.open();
    user.tap(Key::F1);
    user.viewer.player.log.tell(&"x".repeat(999));
    let viewport = user.viewer.viewport;
    for tab in ["Machine", "Joints", "Model", "Data", "Clip", "Console", "Actor", "Timeline"] {
        user.click(tab);
        user.wait(10);
        assert_eq!(user.viewer.viewport, viewport, "{tab}");
    }
}

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}

#[test]
fn a_dropped_model_is_previewed() {
    let mut project = Project::new();
    let mut user = project.open();
    let drop_file = |user: &mut User, name| {
        let dropped_files = vec![Arc::new(Dropped(user.folder.join(name))) as _];
        user.frame(RawInput { dropped_files, ..RawInput::default() }, FRAME);
        user.wait(2);
    };
    drop_file(&mut user, "slots.toml");
    assert!(user.sees("error: ") && user.lua("hero.name") == "\"hero\"");

    drop_file(&mut user, "mannequin.glb");
    assert!(user.sees("walk") && user.lua("hero") == "nil");
    user.click("Search clips");
    user.send(typed("VAU"));
    assert!(!user.sees("walk"));
    user.click("vault");
    assert_eq!(user.lua("preview.playing.name"), "\"vault\"");

    user.click("MORPHS");
    user.slide_up("smile");
    assert_eq!(user.lua("preview:get('Face@Morph.smile')"), "1");
}
