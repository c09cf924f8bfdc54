//! Tuning slots and weights, paused or not, and completion in the console.

use glam::Quat;

use super::*;
use crate::viewer::overlay::same_pose;

/// A hero with all that keeps a history, and a pose handler that counts its calls.
const RICH: &str = r#"
man:slot("lean", { smooth = 0.3 })
local look = hero:aim("look", { node = "head", target = vec3(5, 1.6, 2), weight = 0.5 })
hero:spring("sway", { root = "forearm_l" })
require("sinew.feet")(hero)
upper:play("wave")
state.poses = 0
hero:on_pose(function()
  state.poses = state.poses + 1
  hero:node("spine").position = hero:node("spine").position + vec3(0, 0.05, 0)
end)
"#;

impl User<'_> {
    fn world(&self) -> World {
        self.viewer.player.shown(World::clone)
    }

    fn rotation(&self, node: &str) -> Quat {
        self.viewer.player.shown(|world| hero(world).local(hero(world).node(node).unwrap()).unwrap().rotation)
    }

    /// A text in the row of the first weight with this name.
    #[track_caller]
    fn in_weight_row(&self, name: &str, is_it: impl Fn(&str) -> bool) -> Pos2 {
        let heading = self.find("WEIGHTS").bottom();
        let row = self.texts.iter().find(|(text, rect)| text == name && rect.top() > heading).unwrap().1;
        let is_beside = |rect: &Rect| (rect.center().y - row.center().y).abs() < 6.0 && rect.left() > row.left();
        self.texts.iter().find(|(text, rect)| is_it(text) && is_beside(rect)).unwrap().1.center()
    }

    fn toggle(&mut self, name: &str, letter: &str) {
        self.click_at(self.in_weight_row(name, |text| text == letter));
    }

    fn slide_weight_up(&mut self, name: &str) {
        let number = self.in_weight_row(name, |text| text.parse::<f64>().is_ok());
        self.drag(PointerButton::Primary, number - vec2(60.0, 0.0), number);
    }
}

fn is_same(one: &World, other: &World) -> bool {
    same_pose((one, hero(one)), (other, hero(other)))
}

/// Opens the panels on a hero that is paused in mid-stride.
fn walk_and_pause(project: &mut Project) -> User<'_> {
    let mut user = project.open();
    user.send([key(Key::W, true)]);
    user.tap(Key::F1);
    user.wait(20);
    user.tap(Key::F6);
    user
}

#[test]
fn tuning_shows_at_once_and_leaves_no_trace_in_the_run() {
    let run = |tunes: bool| {
        let mut project = Project::of(&format!("{SCRIPT}{RICH}"));
        let mut user = walk_and_pause(&mut project);
        let (before, spine, calls) = (user.world(), user.rotation("spine"), user.lua("state.poses"));
        if tunes {
            user.slide_up("lean");
            assert!((spine.inverse() * user.rotation("spine")).z > 0.14, "it is not smoothed");
            let local = |world: &World, node| hero(world).local(hero(world).node(node).unwrap()).unwrap();
            assert!(local(&user.world(), "spine").translation.distance(local(&before, "spine").translation) < 1e-6);
            assert_eq!(local(&user.world(), "foot_l"), local(&before, "foot_l"));
            user.slide_up("speed");
            assert_ne!(local(&user.world(), "thigh_l"), local(&before, "thigh_l"));
            user.click("WEIGHTS");
            user.toggle("aim look", "S");
            user.toggle("base", "M");
            assert_eq!((user.tick(), user.lua("state.poses")), (before.tick_count(), calls));
            user.click("Revert");
            assert!(is_same(&user.world(), &before));
        }
        (0..10).for_each(|_| user.tap(Key::F7));
        user.world()
    };
    assert!(is_same(&run(true), &run(false)));
}

#[test]
fn a_saved_weight_or_slot_shows_while_paused() {
    let mut project = Project::of(&format!("{SCRIPT}{RICH}"));
    let mut user = walk_and_pause(&mut project);
    let (tick, [head, arm, spine]) = (user.tick(), ["head", "upper_arm_r", "spine"].map(|node| user.rotation(node)));
    user.save("weight = 0.5", "weight = 1");
    assert!(!user.rotation("head").abs_diff_eq(head, 0.05) && user.rotation("upper_arm_r") == arm);
    user.save("mask = \"chest\"", "mask = \"chest\", weight = 0");
    assert!(!user.rotation("upper_arm_r").abs_diff_eq(arm, 0.05));
    std::fs::write(user.folder.join("slots.toml"), "lean = -1").unwrap();
    user.until(|user| !user.rotation("spine").abs_diff_eq(spine, 0.1));
    assert_eq!(user.tick(), tick);
}

#[test]
fn an_actor_that_is_seldom_posed_shows_edits_too() {
    let mut project = Project::of(&format!("{SCRIPT}hero.pose_every = 1000"));
    let mut user = walk_and_pause(&mut project);
    let spine = user.rotation("spine");
    user.slide_up("lean");
    assert!((spine.inverse() * user.rotation("spine")).z > 0.14);
}

#[test]
fn weights_are_held_muted_and_soloed_in_the_pose_alone() {
    let writes = "sinew.on_update(function() upper.weight, look.weight = 0.25, look.weight end)";
    let mut project = Project::of(&format!("{SCRIPT}{RICH}{writes}"));
    let mut user = project.open();
    user.send([key(Key::W, true)]);
    user.tap(Key::F1);
    user.click("WEIGHTS");
    let parts = |user: &User, node| {
        let parts = user.viewer.player.shown(|world| hero(world).explain(hero(world).node(node).unwrap()).unwrap());
        Vec::from_iter(parts.iter().map(|part| format!("{} {}", part.name, part.weight))).join(", ")
    };
    assert_eq!(parts(&user, "head"), "walk 0.75, wave 0.25, look 0.5");
    user.slide_weight_up("upper");
    user.slide_weight_up("aim look");
    assert_eq!(parts(&user, "head"), "wave 1, look 1");
    user.toggle("upper", "M");
    user.toggle("feet", "S");
    assert_eq!([parts(&user, "head"), parts(&user, "thigh_l")], ["walk 1", "walk 1, feet 1"]);
    user.toggle("feet", "S");
    user.toggle("upper", "M");
    user.toggle("upper", "S");
    let position = user.position();
    user.wait(30);
    assert_eq!([parts(&user, "head"), parts(&user, "thigh_l")], ["wave 1", ""]);
    assert!((user.position().distance(position) - 0.7).abs() < 0.01, "root motion goes on");
    assert_eq!(user.lua("hero:layer('upper').weight"), "0.25");
    user.click("Revert");
    assert_eq!(parts(&user, "head"), "walk 0.75, wave 0.25, look 0.5");
}

#[test]
fn a_blend_spaces_point_is_dragged() {
    let plane = r#"man:slot("side", {})
man:blend("move", { by = { "side", "speed" }, { { 0, 0 }, "idle" }, { { -1, 2 }, "walk" }, { { 1, 2 }, "run" } })
sinew.slots_file"#;
    let mut project = Project::new();
    let mut user = walk_and_pause(&mut project);
    let spot = |user: &User, clip| {
        let is_in_the_side_panel = |rect: &Rect| rect.left() > user.viewer.viewport.right();
        user.texts.iter().find(|(text, rect)| text == clip && is_in_the_side_panel(rect)).unwrap().1.center()
            + vec2(0.0, 18.0)
    };
    let thigh = user.rotation("thigh_l");
    user.drag(PointerButton::Primary, spot(&user, "walk"), spot(&user, "run"));
    assert!(user.lua("hero.slots.speed") == "4" && user.rotation("thigh_l") != thigh);
    let declaration = SCRIPT.lines().find(|line| line.starts_with("man:blend")).unwrap();
    user.save(&format!("{declaration}\nsinew.slots_file"), plane);
    user.drag(PointerButton::Primary, spot(&user, "idle"), spot(&user, "walk"));
    assert_eq!(user.lua("hero.slots.side, hero.slots.speed"), "-1, 2");
    user.click_at(spot(&user, "idle").lerp(spot(&user, "run"), 0.5));
    assert_eq!(user.lua("math.abs(hero.slots.side - 0.5) + math.abs(hero.slots.speed - 1) < 0.05"), "true");
}

#[test]
fn a_script_with_no_slots_file_is_given_one() {
    let mut project = Project::of(&SCRIPT.replace("sinew.slots_file(\"slots.toml\")", ""));
    let mut user = project.open();
    user.tap(Key::F1);
    user.slide_up("lean");
    user.click("Save to slots file");
    assert_eq!(std::fs::read_to_string(user.folder.join("main_slots.toml")).unwrap(), "[hero]\nlean = 1.0\n");
    assert!(user.sees("add sinew.slots_file(\"main_slots.toml\") to the script"));
    user.tap(Key::F5);
    assert_eq!(user.lua("hero.slots.lean"), "1");
}

#[test]
fn the_demos_sliders_save_to_its_slots_file() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let assets = format!("{}/assets/", top.display()).replace('\\', "/");
    let mut project = Project::of("");
    let folder = project.folder.path();
    std::fs::copy(top.join("scripts/demo.toml"), folder.join("demo.toml")).unwrap();
    let demo = std::fs::read_to_string(top.join("scripts/demo.lua")).unwrap();
    std::fs::write(folder.join("main.lua"), demo.replace("../assets/", &assets)).unwrap();
    project.session = Session::start(project.session.launch.clone()).unwrap();
    let mut user = project.open();
    user.tap(Key::F1);
    user.click("WEIGHTS");
    user.slide_weight_up("sword arm");
    user.click("Save to slots file");
    assert!(std::fs::read_to_string(user.folder.join("demo.toml")).unwrap().contains("guard = 1.0"));
    assert!(user.lua("hero:layer('sword arm').weight") == "1" && !user.has_logged("warning"));
}

#[test]
fn the_console_completes_with_tab() {
    let mut project = Project::new();
    let mut user = project.open();
    user.tap(Key::F1);
    user.click("Console");
    user.click("Lua. An actor's name is that actor, and state is the script's state.");
    // Typing can outrun the frames.
    for part in ["her", ".slot_t", ".le"] {
        user.send(typed(part).into_iter().chain([key(Key::Tab, true), key(Key::Tab, false)]));
        user.wait(2);
    }
    assert!(user.sees("hero.slot_targets.lean"));
    user.tap(Key::Enter);
    user.send(typed("hero:play('wa"));
    user.wait(2);
    assert!(user.sees("wall_vault") && user.sees("wave"));
    user.tap(Key::ArrowDown);
    user.tap(Key::Tab);
    user.send(typed(")"));
    user.tap(Key::Enter);
    assert_eq!(user.lua("hero.playing.name"), "\"walk_back\"");
    user.send(typed("state."));
    user.wait(2);
    user.click("presses");
    user.send(typed(" + 7"));
    user.tap(Key::Enter);
    assert!(user.has_logged("> state.presses + 7"));
}

#[test]
fn completion_knows_the_api_and_runs_none_of_the_script() {
    let traps = r#"man:clip("it's \"odd\"", { from = "nod" })
state.trap = setmetatable({}, { __index = function() state.presses = 99 end })"#;
    let mut project = Project::of(&format!("{SCRIPT}{traps}"));
    let user = project.open();
    let script = user.viewer.player.session.host.script();
    for (text, first) in [
        ("x = sin", Some("sinew")),
        ("sinew.time_", Some("time_scale")),
        ("sinew.input.lock", Some("lock_mouse")),
        ("sinew.camera.fo", Some("follow")),
        ("hero.pla", Some("playing")),
        ("hero:pla", Some("play")),
        ("hero.position:len", Some("length")),
        ("hero:node('head').world_p", Some("world_position")),
        ("hero:node(\"LEFT_HA", Some("left_hand\"")),
        ("hero:on('st", Some("step'")),
        ("sinew.actor '", Some("hero'")),
        ("hero:play('odd", Some(r#"it\'s \"odd\"'"#)),
        ("'a' .. mat", Some("math")),
        ("state.bag.", Some("coins")),
        ("state.trap.deep.", None),
        ("nothing.here:", None),
        ("é.).", None),
        ("1.", None),
        ("", None),
    ] {
        assert_eq!(script.complete(text).names.first().map(String::as_str), first, "{text}");
    }
    assert_eq!(user.lua("state.presses"), "0");
}
