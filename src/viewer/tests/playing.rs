//! Keys, the camera, time and errors.

use sinew_stage::Key as ScriptKey;

use super::*;
use crate::viewer::controls::script_key;

#[test]
fn it_starts_with_one_line_of_hints_and_keys_reach_the_script() {
    let mut project = Project::new();
    let mut user = project.open();
    assert_eq!(user.texts.len(), 1);
    assert!(user.sees("F1"));
    user.hold(Key::W, 60);
    assert!((user.position().z - 1.4).abs() < 0.01, "{}", user.position());
    user.tap(Key::W);
    assert_eq!(user.lua("state.presses"), "2");
    user.tap(Key::F5);
    assert_eq!((user.lua("state.presses").as_str(), user.position().z), ("0", 0.0));
    assert_eq!(user.viewer.player.history.span(), Some((1, user.tick())));
}

#[test]
fn hints_that_do_not_fit_are_left_out_whole() {
    let mut project = Project::new();
    let mut user = project.open();
    user.tap(Key::F1);
    assert!(user.sees("fly"));
    user.size = vec2(800.0, 500.0);
    user.wait(2);
    assert!(user.sees("rest pose") && !user.sees("fly"));
}

#[test]
fn every_key_that_a_script_can_name_can_be_pressed() {
    let mut reached: Vec<&str> = Key::ALL.iter().filter_map(|&key| script_key(key)).map(Into::into).collect();
    reached.sort_unstable();
    reached.dedup();
    let is_on_keyboard = |&key: &ScriptKey| !key.is_mouse_button() && !<&str>::from(key).starts_with("pad_");
    assert_eq!(reached.len(), ScriptKey::all().filter(is_on_keyboard).count(), "{reached:?}");
}

#[test]
fn keys_go_by_their_place_and_are_released_when_the_focus_is_lost() {
    let mut project = Project::new();
    let mut user = project.open();
    let on_azerty = Event::Key {
        key: Key::Z,
        physical_key: Some(Key::W),
        pressed: true,
        repeat: false,
        modifiers: Modifiers::NONE,
    };
    user.send([on_azerty, key(Key::ShiftLeft, true), key(Key::ShiftRight, true), key(Key::ShiftLeft, false)]);
    user.wait(1);
    let down = r#"sinew.input.down("w"), sinew.input.down("shift")"#;
    assert_eq!(user.lua(down), "true, true");
    user.send([Event::WindowFocused(false)]);
    assert_eq!(user.lua(down), "false, false");
}

#[test]
fn a_held_shortcut_acts_once_unless_it_steps() {
    let mut project = Project::new();
    let mut user = project.open();
    // As egui-winit sends them, the repeats are not marked.
    let hold = |user: &mut User<'_>, which| {
        (0..10).for_each(|_| user.send([key(which, true)]));
        user.send([key(which, false)]);
    };
    hold(&mut user, Key::F5);
    assert_eq!(user.tick(), 11);
    hold(&mut user, Key::F6);
    assert!(user.viewer.player.is_paused);
    hold(&mut user, Key::F7);
    assert_eq!(user.tick(), 21);
    // Its release goes to another window.
    user.send([key(Key::F6, true), Event::WindowFocused(false), key(Key::F6, true)]);
    assert!(user.viewer.player.is_paused);
}

#[test]
fn a_pointer_locked_from_the_start_is_held_until_the_user_leaves_the_window() {
    let mut project = Project::of("sinew.input.lock_mouse = true");
    let mut user = project.open();
    user.send([Event::WindowFocused(false), Event::WindowFocused(true)]);
    assert!(user.viewer.controls.holds_pointer());
    user.send([Event::WindowFocused(false), Event::WindowFocused(true)]);
    assert!(!user.viewer.controls.holds_pointer());
}

#[test]
fn cmd_q_ends_the_run() {
    let mut project = Project::new();
    let mut user = project.open();
    let q = |modifiers| Event::Key { key: Key::Q, physical_key: Some(Key::A), pressed: true, repeat: false, modifiers };
    user.send([q(Modifiers::CTRL | Modifiers::COMMAND)]);
    assert!(!user.viewer.player.is_over());
    user.send([q(Modifiers::MAC_CMD | Modifiers::COMMAND)]);
    assert!(user.viewer.player.is_over());
}

#[test]
fn a_slow_frame_catches_up_by_a_quarter_of_a_second_at_most() {
    let mut project = Project::new();
    let mut user = project.open();
    let before = user.tick();
    user.frame(RawInput::default(), Duration::from_secs(3600));
    assert!((before + 1..=before + 15).contains(&user.tick()));
}

#[test]
fn it_pauses_steps_and_slows_down() {
    let mut project = Project::new();
    let mut user = project.open();
    user.tap(Key::F6);
    let paused = user.tick();
    (0..5).for_each(|_| user.tap(Key::W));
    assert_eq!(user.tick(), paused);
    assert!(user.sees("paused") && !user.viewer.is_busy());

    // Of the keys that moved meanwhile, only one that is still down counts.
    user.send([key(Key::W, true)]);
    user.tap(Key::F7);
    assert_eq!((user.tick(), user.lua("state.presses").as_str()), (paused + 1, "1"));

    [Key::F8, Key::F8, Key::F6].into_iter().for_each(|key| user.tap(key));
    let (before, between) = (user.tick(), user.viewer.player.between());
    user.wait(41);
    assert!((10..=11).contains(&(user.tick() - before)));
    assert_ne!(user.viewer.player.between(), between);
}

#[test]
fn the_camera_moves_while_paused_and_the_script_hears_of_it_with_the_next_tick() {
    let mut project = Project::new();
    let mut user = project.open();
    user.tap(Key::F6);
    let (before, in_lua) = (user.viewer.scene.camera, user.lua("sinew.camera.position"));
    user.drag(PointerButton::Primary, IN_THE_SCENE, IN_THE_SCENE + vec2(200.0, 0.0));
    let turned = user.viewer.scene.camera;
    assert!(turned.position.distance(before.position) > 1.0 && (turned.distance() - before.distance()).abs() < 1e-3);
    user.send([Event::MouseWheel {
        unit: egui::MouseWheelUnit::Line,
        delta: vec2(0.0, 2.0),
        phase: egui::TouchPhase::Move,
        source: egui::MouseWheelSource::Wheel,
        modifiers: Modifiers::NONE,
    }]);
    let zoomed = user.viewer.scene.camera;
    assert!(zoomed.distance() < 0.8 * before.distance());
    assert_eq!(user.lua("sinew.camera.position"), in_lua);
    user.tap(Key::F7);
    assert!(user.viewer.player.shown(|world| world.camera.position).as_vec3().distance(zoomed.position) < 1e-4);
}

#[test]
fn orbiting_behind_a_wall_pulls_the_camera_in_and_keeps_its_distance() {
    let mut project = Project::of(
        r#"local hero = sinew.actor("hero", { model = "mannequin.glb" })
        sinew.box("wall", { position = vec3(-2, 0, 0), size = vec3(1, 9, 3) })
        sinew.camera.position, sinew.camera.follow, sinew.camera.fov = vec3(0, 1, 4), hero, 1"#,
    );
    let mut user = project.open();
    // A quarter of a turn.
    let turn = |user: &mut User, way: f32| {
        user.drag(PointerButton::Primary, pos2(500.0, 300.0), pos2(500.0 + way * 262.0, 300.0));
        user.viewer.scene.camera
    };
    let beside_the_wall = turn(&mut user, 1.0);
    assert!(
        (beside_the_wall.position.x + 1.38).abs() < 0.03 && beside_the_wall.field_of_view == 1.0,
        "{beside_the_wall:?}"
    );
    user.tap(Key::F6);
    assert!((turn(&mut user, 1.0).distance() - 4.0).abs() < 0.01);
    assert!((turn(&mut user, -1.0).position.x + 1.38).abs() < 0.03);
    user.tap(Key::F6);
    turn(&mut user, -1.0);
    user.wait(90);
    assert!((user.viewer.scene.camera.distance() - 4.0).abs() < 0.01);
}

#[test]
fn shift_and_f2_outline_hit_shapes_and_controllers() {
    let mut project = Project::of(
        r#"local hero = sinew.actor("hero", { model = "mannequin.glb" })
        hero:hurtbox { "head", "chest" }
        hero:hitbox("fist", { node = "hand_r" })
        hero:controller {}"#,
    );
    let mut user = project.open();
    assert!(user.viewer.scene.outlines.is_empty());
    user.send([Event::Key {
        key: Key::F2,
        physical_key: None,
        pressed: true,
        repeat: false,
        modifiers: Modifiers::SHIFT,
    }]);
    assert_eq!((user.viewer.scene.outlines.len(), user.viewer.scene.shows_skeletons), (4, false));
}

#[test]
fn flying_takes_wasd_from_the_script_and_lets_go_of_the_actor() {
    let mut project = Project::new();
    let mut user = project.open();
    let before = user.viewer.scene.camera;
    user.send([button(IN_THE_SCENE, PointerButton::Secondary, true)]);
    user.hold(Key::W, 20);
    user.send([button(IN_THE_SCENE, PointerButton::Secondary, false)]);
    let flown = user.viewer.scene.camera;
    assert!((before.position - flown.position).dot(before.axes().z_axis) > 0.5);
    assert_eq!(user.lua("state.presses"), "0");
    user.hold(Key::W, 30);
    assert_eq!(user.viewer.scene.camera, flown);
    user.tap(Key::F4);
    user.hold(Key::W, 30);
    user.wait(2);
    assert!((f64::from(user.viewer.scene.camera.target.z) - user.position().z).abs() < 1e-3);
}

#[test]
fn a_locked_mouse_feeds_the_look_axes_and_escape_frees_it() {
    let mut project = Project::of(&format!("{SCRIPT}\nsinew.input.lock_mouse = true"));
    let mut user = project.open();
    user.send([Event::MouseMoved(vec2(60.0, 0.0)), Event::MouseMoved(vec2(40.0, -50.0))]);
    assert_eq!(
        user.lua(r#"("%.3f %.3f"):format(sinew.input.axis("look_x"), sinew.input.axis("look_y"))"#),
        "\"0.600 0.300\""
    );
    user.tap(Key::Escape);
    assert!(!user.viewer.controls.holds_pointer());
    user.click_at(IN_THE_SCENE);
    assert!(user.viewer.controls.holds_pointer());
}

#[test]
fn a_broken_save_shows_while_the_last_good_version_runs_on() {
    let mut project = Project::new();
    let mut user = project.open();
    user.save("local upper =", "local upper = =");
    user.wait(600);
    assert!(user.sees("main.lua:9:") && user.sees("local upper = =") && user.sees("last good version"));
    assert!(user.tick() > 600);
    user.save("local upper = =", "local upper =");
    assert!(!user.sees("main.lua:9:") && user.sees("reloaded"));
    user.wait(600);
    assert!(!user.sees("reloaded"));
}

#[test]
fn an_error_in_a_handler_pauses_until_the_next_save() {
    let mut project = Project::new();
    let mut user = project.open();
    user.tap(Key::X);
    let halted = user.tick();
    user.tap(Key::F7);
    user.tap(Key::F6);
    assert!(user.sees("main.lua:17: ouch") && user.sees("Paused until") && user.tick() == halted);
    user.save("error(\"ouch\")", "");
    user.wait(3);
    assert!(!user.sees("ouch") && user.tick() > halted);
}

#[test]
fn every_panel_copes_with_an_empty_world_and_any_size() {
    for script in [SCRIPT, "", "nonsense"] {
        let mut project = Project::of(script);
        let mut user = project.open();
        user.tap(Key::F1);
        for tab in ["Machine", "Joints", "Model", "Data", "Console", "Actor", "Timeline"] {
            user.click(tab);
            for size in [vec2(0.0, 0.0), vec2(1.0, 900.0), vec2(300.0, 40.0), vec2(1280.0, 720.0)] {
                user.size = size;
                user.wait(2);
            }
        }
        [Key::F4, Key::F7, Key::F5].into_iter().for_each(|key| user.tap(key));
        assert_eq!(user.sees("main.lua:1:"), script == "nonsense");
        assert!(user.viewer.scene.camera.position.is_finite());
    }
}
