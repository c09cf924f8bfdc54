//! The clip timeline, the Model panel and the ways to look at an actor.

use glam::Vec3;
use sinew_core::pose::model_matrix;

use super::*;
use crate::viewer::overlay::same_pose;

impl Project {
    fn of_the_model() -> Self {
        let Self { folder, .. } = Self::of("");
        let launch = Launch::file(&folder.path().join("mannequin.glb"), HostOptions::default()).unwrap();
        Self { session: Session::start(launch).unwrap(), folder }
    }
}

impl User<'_> {
    fn preview(&mut self, clip: &str) {
        if !self.viewer.panels.are_open {
            self.tap(Key::F1);
        }
        self.click("Model");
        self.click("Search clips");
        self.send(typed(&clip[1..]));
        self.click(clip);
    }

    /// The point of a lane at a frame, found from the ruler's numbers.
    #[track_caller]
    fn at(&self, lane: &str, frame: f32) -> Pos2 {
        let ruler = self.find("frame").center().y;
        let numbers = self.texts.iter().filter(|(_, rect)| (rect.center().y - ruler).abs() < 4.0);
        let marks: Vec<(f32, f32)> =
            numbers.filter_map(|(text, rect)| Some((text.parse().ok()?, rect.left() - 4.5))).collect();
        let (first, last) = (marks[0], marks[marks.len() - 1]);
        pos2(first.1 + (last.1 - first.1) * (frame - first.0) / (last.0 - first.0), self.find(lane).center().y)
    }

    #[track_caller]
    fn drag_in(&mut self, lane: &str, from: f32, to: f32) {
        self.drag(PointerButton::Primary, self.at(lane, from), self.at(lane, to));
    }

    fn clip_frame(&self) -> f64 {
        let held = self.viewer.player.preview.held.as_ref().unwrap();
        held.frames.at(held.time)
    }

    fn enter(&mut self, text: &str) {
        self.send(typed(text));
        self.tap(Key::Enter);
    }

    /// Whether a node is where the clip alone has it, in the world on screen.
    fn shows(&self, clip: &str, time: f64, node: &str) -> bool {
        self.viewer.player.shown(|world| {
            let actor = world.first_actor().unwrap();
            let (expected, _) = actor.declarations().clip(clip).unwrap().sample(time, node).unwrap();
            let shown = model_matrix(actor.rig().skeleton(), actor.pose(), actor.node(node).unwrap());
            expected.distance(shown.translation.into()) < 1e-5
        })
    }
}

#[test]
fn scrubbing_and_stepping_a_paused_preview_leave_it_paused() {
    let mut project = Project::of_the_model();
    let mut user = project.open();
    user.preview("walk");
    user.wait(20);
    user.tap(Key::F6);
    let tick = user.viewer.player.present();
    assert!(user.at("frame", 60.0).x - user.at("frame", 0.0).x > 1100.0);
    user.drag_in("frame", 6.0, 24.0);
    assert!(user.sees("frame 24 of 60  0.400 s") && user.shows("walk", 0.4, "foot_l"));
    user.tap(Key::Period);
    user.tap(Key::F7);
    user.click("Back");
    assert!(user.clip_frame() == 25.0 && user.shows("walk", 25.0 / 60.0, "foot_l"));
    user.tap(Key::End);
    assert!(user.clip_frame() == 60.0 && user.shows("walk", 1.0, "foot_l"));
    user.tap(Key::Period);
    user.tap(Key::Period);
    assert!(!user.viewer.is_busy());

    user.tap(Key::Escape);
    user.wait(5);
    assert!(user.viewer.player.is_paused && user.viewer.player.present() == tick);
    assert!(user.shows("walk", 1.0 / 60.0, "foot_l"), "the preview goes on from the frame that was held");
}

#[test]
fn a_loop_range_plays_over_and_over() {
    let mut project = Project::of_the_model();
    let mut user = project.open();
    user.preview("walk");
    user.drag_in("loop", 40.0, 20.0);
    user.drag_in("loop", 40.0, 28.0);
    assert!(user.sees("20 to 28"));
    let frames = Vec::from_iter((0..20).map(|_| {
        user.wait(1);
        user.clip_frame()
    }));
    assert!(frames.iter().all(|frame| (20.0..=28.0).contains(frame)), "{frames:?}");
    assert!(frames.windows(2).filter(|pair| pair[1] < pair[0]).count() >= 2);
    user.drag_in("loop", 24.0, 58.0);
    assert!(user.sees("52 to 60"));
    user.click_at(user.at("frame", 60.0));
    user.tap(Key::Period);
    assert_eq!(user.clip_frame(), 52.0);
}

#[test]
fn previewing_a_clip_leaves_the_game_as_it_was() {
    let mut project = Project::new();
    let mut user = project.open();
    user.send([key(Key::W, true)]);
    user.tap(Key::E);
    user.preview("jump");
    let before = user.viewer.player.session.host.world().clone();
    user.click("In place");
    user.click_at(user.at("frame", 20.0));
    assert!(user.shows("jump", 20.0 / 60.0, "hand_r") && user.sees("previewing jump"));
    user.tap(Key::ArrowRight);
    assert!(!user.sees("previewing jump"));
    let after = user.viewer.player.session.host.world().clone();
    assert!(after.tick_count() == before.tick_count() && same_pose((&before, hero(&before)), (&after, hero(&after))));
    user.click("Timeline");
    assert!(user.tick() > before.tick_count() && user.lua("hero.playing.name") == "\"move\"");
}

#[test]
fn marks_are_added_dragged_and_copied_as_lua_that_declares_them() {
    let keys = r#"["end"] = vec3(1, 2.5, 3), turn = quat(0, 1, 0, 0), loud = true, ["a b"] = "\n\"""#;
    let mut project = Project::of(&SCRIPT.replace("0.6, \"step\"", &format!("0.61, \"step\", {keys}")));
    let mut user = project.open();
    user.preview("walk");
    assert!(user.sees("foot_l") && user.sees("foot_r"));
    user.drag_in("events", 6.0, 10.0);
    assert!(user.clip_frame() == 10.0 && user.sees("not in the script yet"));
    user.click("+ interval");
    user.enter("say \"]]\\é");
    user.drag_in("intervals", 19.0, 40.0);
    user.drag_in("intervals", 24.0, 26.0);
    for frame in [30.0, 18.0] {
        user.click_at(user.at("frame", frame));
        user.click("+ marker");
        user.enter("until");
    }
    assert!(user.sees("two markers are named \"until\""));
    user.tap(Key::Delete);
    user.click("Copy Lua");
    let expected = r#"sinew.model("mannequin.glb"):clip("walk", {
  events = {
    { 0.1666, "step" },
    { 0.2, 0.7, "say \"]]\\é" },
    { 0.61, "step", ["a b"] = "\u{a}\"", ["end"] = vec3(1, 2.5, 3), loud = true, turn = quat(0, 1, 0, 0) },
  },
  markers = {
    ["until"] = 0.5,
  },
})"#;
    assert_eq!(user.clipboard, expected);
    assert_eq!(user.lua("#hero.model:clip('walk').events"), "2");

    user.save("man:slot(\"speed\"", &format!("{expected}\nman:slot(\"speed\""));
    user.wait(2);
    assert_eq!(user.lua("hero.model:clip('walk').events[2].name"), r#""say \"]]\\é""#);
    assert!(!user.sees("not in the script yet") && !user.has_logged("replace your edits"));
    user.click("Copy Lua");
    assert_eq!(user.clipboard, expected);

    user.drag_in("markers", 30.0, 32.0);
    user.save("0.1666", "0.25");
    user.wait(2);
    assert!(user.sees("replace your edits") && user.has_logged("[\"until\"] = 0.5333"));
}

#[test]
fn footfalls_become_events_and_a_double_click_adds_one() {
    let mut project = Project::of_the_model();
    let mut user = project.open();
    user.preview("walk");
    user.click("+ steps");
    user.click("+ steps");
    let at = user.at("events", 44.0);
    user.send([Event::PointerMoved(at)]);
    user.wait(40);
    for pressed in [true, false, true, false] {
        user.send([button(at, PointerButton::Primary, pressed)]);
    }
    user.enter("dust");
    user.click("Copy Lua");
    user.lua(&user.clipboard);
    let events = "local names = {} for _, it in ipairs(preview.model:clip('walk').events) do \
                  names[#names + 1] = it.foot or it.name .. it.time end table.sort(names) return names";
    assert_eq!(user.lua(events), r#"{ "dust0.7333", "foot_l", "foot_r" }"#);
}

#[test]
fn a_save_that_removes_the_held_clip_ends_the_preview() {
    let mut project = Project::of(&format!("{SCRIPT}man:clip('extra', {{ from = 'wave', range = {{ 0, 1 }} }})"));
    let mut user = project.open();
    user.preview("extra");
    user.click("In place");
    user.tap(Key::End);
    user.save("0, 1 }", "0, 0.1 }");
    assert!(user.sees("0.100 s") && user.shows("extra", 0.1, "hand_r"), "{:?}", user.viewer.player.log.lines);
    user.save("man:clip('extra'", "man:clip('other'");
    assert!(user.sees("the preview has ended") && !user.viewer.player.preview.is_active());
}

#[test]
fn the_mesh_shows_its_bind_pose_and_parts_can_be_hidden() {
    let mut project = Project::of_the_model();
    let mut user = project.open();
    let is_undeformed = |user: &User| {
        let (scene, instance) = (&user.viewer.scene, &user.viewer.scene.instances[0]);
        let mut joints = instance.model.skins[0].palette.clone();
        joints.all(|joint| instance.palette.matrix(&scene.palettes, joint).abs_diff_eq(glam::Affine3A::IDENTITY, 1e-4))
    };
    assert!(!is_undeformed(&user));
    user.click("Bind pose");
    assert!(is_undeformed(&user) && user.sees("bind pose"));
    user.click("Bind pose");
    assert!(!is_undeformed(&user));

    let draws = |user: &User, name| {
        let scene = &user.viewer.scene;
        scene.parts.iter().any(|part| scene.instances[part.instance].model.skeleton.name(part.node) == name)
    };
    user.click("MESHES");
    user.click("Body");
    assert!(!draws(&user, "Body") && draws(&user, "Face") && user.sees("1 hidden"));
    assert_eq!(user.lua("preview:get('Body@Visible')"), "true");
    user.click("Body");
    assert!(draws(&user, "Body"));
}

#[test]
fn the_joint_under_the_pointer_is_named() {
    let mut project = Project::new();
    let mut user = project.open();
    let joint = |world: &World| world.node_position(hero(world).id(), hero(world).node("left_lower_leg").unwrap());
    let point_at_knee = |user: &mut User| {
        let at = user.viewer.project(user.viewer.player.shown(joint).unwrap().as_vec3()).unwrap();
        user.send([Event::PointerMoved(at + vec2(3.0, 3.0))]);
    };
    point_at_knee(&mut user);
    assert!(!user.sees("left_lower_leg"));
    user.tap(Key::F1);
    point_at_knee(&mut user);
    assert!(user.sees("left_lower_leg"));
    user.send([Event::PointerMoved(pos2(20.0, 200.0))]);
    assert!(!user.sees("left_lower_leg"));
}

#[test]
fn axis_views_look_at_the_actor_and_leave_the_scripts_camera_alone() {
    let script = "hero.heading = math.pi / 2 sinew.box('wall', { position = vec3(6, 1, 0), size = vec3(1, 4, 4) })";
    let mut project = Project::of(&format!("{SCRIPT}{script}"));
    let mut user = project.open();
    user.tap(Key::F1);
    let (free, own) = (user.viewer.scene.camera, user.lua("sinew.camera.position, sinew.camera.target"));
    let modifiers = Modifiers::SHIFT;
    let next = Event::Key { key: Key::F4, physical_key: None, pressed: true, repeat: false, modifiers };
    for (back, right, boxes) in [(Vec3::X, -Vec3::Z, 0), (Vec3::Z, Vec3::X, 1), (Vec3::Y, Vec3::Z, 1)] {
        user.send([next.clone(), key(Key::F4, false)]);
        let axes = user.viewer.scene.camera.axes();
        assert!(axes.z_axis.distance(back) < 0.01 && axes.x_axis.distance(right) < 0.01, "{axes}");
        assert_eq!(user.viewer.scene.shapes.len(), boxes);
        let [near, far] = [1.0, -1.0].map(|side| user.viewer.project(Vec3::Y + right + back * side / 2.0).unwrap());
        assert!(near.distance(far) < 3.0 && user.viewer.viewport.contains(near));
        user.drag(PointerButton::Middle, IN_THE_SCENE, IN_THE_SCENE + vec2(50.0, 0.0));
    }
    assert_eq!(user.lua("sinew.camera.position, sinew.camera.target"), own);
    user.click("Top");
    user.click("Free camera");
    assert_eq!(user.viewer.scene.camera.field_of_view, free.field_of_view);
    assert!(user.viewer.scene.camera.position.distance(free.position) < 0.1);
    user.click("View");
    user.click("Side");
    user.drag(PointerButton::Primary, IN_THE_SCENE, IN_THE_SCENE + vec2(10.0, 0.0));
    assert!(user.sees("View") && user.viewer.scene.camera.axes().z_axis.distance(Vec3::Z) < 0.1);
}
