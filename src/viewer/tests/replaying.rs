//! The timeline, edit and replay, and kept tests.

use sinew_lua::host::Host;

use super::*;
use crate::scenario::{Settings, Suite, Tally};
use crate::viewer::history::History;
use crate::viewer::overlay::same_pose;

impl User<'_> {
    /// Clicks the timeline at a mark of its ruler.
    pub(super) fn scrub_to(&mut self, label: &str) {
        let mark = self.find(label);
        self.click_at(pos2(mark.left() - 4.0, mark.center().y));
    }

    fn keep(&mut self) {
        self.viewer.player.log.lines.clear();
        self.tap(Key::F10);
        self.until(|user| user.viewer.player.rerun.is_none());
        assert!(self.has_logged("kept as"), "{:?}", self.viewer.player.log.lines);
    }

    /// How many of a spec's tests pass and fail.
    fn run_spec(&self, name: &str) -> (usize, usize) {
        let settings = Settings {
            host: HostOptions::default(),
            timeout: Duration::from_secs(600),
            update: false,
            jobs: 1,
            coverage: false,
        };
        let suite = Suite::new(settings);
        let cases = suite.list(&[self.folder.join("specs").join(name)]).unwrap();
        let tally = Tally::of(&suite.run(cases, |_| Ok(())).unwrap());
        (tally.passed, tally.failed)
    }
}

#[test]
fn scrubbing_shows_the_past_in_the_scene_and_the_panels() {
    let mut project = Project::new();
    let mut user = project.open();
    user.wait(88);
    user.hold(Key::W, 90);
    user.tap(Key::F1);
    user.click("Data");
    assert!(user.sees("move: idle") && user.sees("move: walk") && user.sees("step"));
    user.scrub_to("2 s");
    assert!(user.tick().abs_diff(120) <= 1 && (user.position().z - 0.7).abs() < 0.03, "{}", user.tick());
    assert!((f64::from(user.viewer.scene.instances[0].transform.translation.z) - user.position().z).abs() < 1e-5);
    assert_eq!(user.beside("presses").0, "1");
    user.scrub_to("1 s");
    assert_eq!(user.beside("presses").0, "0");

    let (tick, present) = (user.tick(), user.viewer.player.present());
    user.click("Back");
    assert_eq!(user.tick(), tick - 1);
    user.click("Play");
    user.wait(30);
    assert!(user.tick() > tick && user.viewer.player.present() == present);
    user.until(|user| user.tick() > present);
}

#[test]
fn history_is_bounded_in_time_and_in_memory() {
    let run = |actors: usize, mut history: History, ticks: u64| {
        let script = format!("for _ = 1, {actors} do sinew.actor {{ model = 'mannequin.glb' }}:play('walk') end");
        let project = Project::of(&script);
        let host: &Host = &project.session.host;
        for _ in 0..ticks {
            host.tick().unwrap();
            history.keep(host, None);
        }
        history.between(0, ticks).map(|moment| moment.world.tick_count()).collect::<Vec<_>>()
    };
    let alone = run(1, History::default(), 3700);
    assert!((3600..=3601).contains(&alone.len()));
    let crowd = run(300, History::within(4 << 20), 20);
    assert!(crowd.len() <= 4 && crowd[0] > 1 && crowd[1] - crowd[0] > 1, "{crowd:?}");
    assert!(run(300, History::within(1 << 20), 2).is_empty());
}

#[test]
fn the_recording_and_the_trace_carry_on_through_a_replay() {
    let mut project = Project::new();
    let [record, trace, backup] = ["a.rec", "a.jsonl", "a.rec.bak"].map(|name| project.folder.path().join(name));
    project.session.record_to(&record).unwrap();
    project.session.trace_to(&trace).unwrap();
    let mut user = project.open();
    user.hold(Key::W, 90);
    user.tap(Key::F1);
    user.click("Replay on save");
    let replay = |user: &mut User<'_>, old, new| {
        user.viewer.player.log.lines.clear();
        user.save(old, new);
        user.until(|user| user.has_logged("replayed"));
        user.click("Play");
        user.hold(Key::W, 10);
    };
    replay(&mut user, "and 1.4 or", "and 2 or");
    assert!(!backup.exists());
    user.scrub_to("1 s");
    replay(&mut user, "and 2 or", "and 4 or");
    assert!(backup.exists() && !user.has_logged("end here"));
    drop(user);

    let (live, lines) = (&project.session.recording, std::fs::read_to_string(trace).unwrap());
    let written = crate::session::Recording::read(&record, &*project.session.launch.files).unwrap();
    assert_eq!((written.ticks, &written.actions), (live.ticks, &live.actions));
    assert_eq!(lines.lines().count() as u64, live.ticks);
    assert!(lines.contains(r#""speed":4.0"#) && !lines.contains(r#""speed":1.4"#));
}

#[test]
fn a_save_replays_to_the_tick_on_screen_and_leaves_a_ghost() {
    let mut project = Project::new();
    let mut user = project.open();
    user.hold(Key::W, 120);
    user.tap(Key::F1);
    user.click("Replay on save");
    user.scrub_to("1 s");
    let (tick, position) = (user.tick(), user.position());

    user.save("and 1.4 or", "and 4 or");
    user.until(|user| user.has_logged("replayed"));
    assert_eq!((user.tick(), user.viewer.player.present()), (tick, tick));
    assert!((user.position().z / position.z - 4.0 / 1.4).abs() < 0.01);
    let scene = &user.viewer.scene;
    let ghosts: Vec<_> = scene.instances.iter().filter(|instance| instance.ghost.is_some()).collect();
    assert!(ghosts.len() == 1 && (f64::from(ghosts[0].transform.translation.z) - position.z).abs() < 1e-5);
    assert!(scene.lines.len() > 100);

    // The rest of the input still plays, and then the keys are the user's again.
    user.click("Play");
    user.wait(120);
    assert!((user.position().z - 8.0).abs() < 0.01, "{}", user.position());
    user.hold(Key::W, 30);
    assert!((user.position().z - 10.0).abs() < 0.01);
    user.click("Drop ghost");
    assert!(user.viewer.player.ghost.is_none());
}

#[test]
fn a_replay_of_unchanged_code_is_the_same_run_also_after_a_restart_and_with_the_camera_moved() {
    let mut project = Project::of(&format!(
        "{SCRIPT}\nsinew.on_update(function() hero.rotation = quat.look(sinew.camera.position:with_y(0)) end)"
    ));
    let mut user = project.open();
    user.hold(Key::W, 20);
    user.tap(Key::F5);
    user.drag(PointerButton::Primary, IN_THE_SCENE, IN_THE_SCENE + vec2(90.0, 30.0));
    user.hold(Key::W, 20);
    [Key::E, Key::F9, Key::F6].into_iter().for_each(|key| user.tap(key));
    let before = user.viewer.player.shown(World::clone);
    user.save("local upper", "local  upper");
    user.until(|user| user.has_logged("replayed"));
    assert_eq!(user.tick(), before.tick_count());
    assert!(user.viewer.player.shown(|world| same_pose((&before, hero(&before)), (world, hero(world)))));
    assert!(user.viewer.scene.instances.iter().all(|instance| instance.ghost.is_none()));
}

/// Walks for two seconds, turns replay on, and goes back to the first second.
fn ready_to_replay(user: &mut User<'_>) -> (u64, DVec3) {
    user.hold(Key::W, 120);
    user.tap(Key::F1);
    user.click("Replay on save");
    user.scrub_to("1 s");
    (user.tick(), user.position())
}

impl User<'_> {
    fn replay(&mut self, old: &str, new: &str) {
        self.save(old, new);
        self.until(|user| user.viewer.player.rerun.is_none());
        self.wait(2);
    }

    /// How far along z the ghost is drawn.
    fn ghost_depth(&self) -> f64 {
        self.viewer.scene.instances.iter().find(|it| it.ghost.is_some()).unwrap().transform.translation.z.into()
    }
}

#[test]
fn typos_and_their_fix_keep_the_tick_and_the_ghost_of_the_last_good_run() {
    let mut project = Project::new();
    let mut user = project.open();
    let (tick, position) = ready_to_replay(&mut user);
    user.replay("hero.slots.speed =", "hero.slots.sped =");
    assert!(user.tick() == 1 && user.sees("did you mean") && user.sees(&format!("replays to tick {tick}")));
    user.replay("hero.slots.sped =", "hero.slots.speed = =");
    user.replay("hero.slots.speed = =", "hero.slots.speed = sinew.tick == 30 and nothing() or");
    assert_eq!(user.tick(), 30);
    user.click("Back");
    user.replay("sinew.tick == 30 and nothing() or", "sinew.input.down('w') and 4 or");
    assert_eq!((user.tick(), user.viewer.player.present()), (tick, tick));
    assert!((user.position().z / position.z - 4.0 / 1.4).abs() < 0.01);
    assert!((user.ghost_depth() - position.z).abs() < 1e-5);

    // The next save is an ordinary one again.
    user.click("Back");
    let faster = user.position();
    user.replay("and 4 or", "and 3 or");
    assert!(user.tick() == tick - 1 && (user.ghost_depth() - faster.z).abs() < 1e-5);
}

#[test]
fn a_pinned_ghost_stays_through_replays_and_restarts() {
    let mut project = Project::new();
    let mut user = project.open();
    let (_, position) = ready_to_replay(&mut user);
    user.replay("and 1.4 or", "and 4 or");
    user.click("Pin ghost");
    user.replay("and 4 or", "and 3 or");
    assert!((user.ghost_depth() - position.z).abs() < 1e-5);
    let (tick, curve) = (user.tick(), &user.viewer.player.lanes.curves[0]);
    let [old, new] = [&curve.ghost, &curve.run].map(|depth| depth.lines[0].at(tick).unwrap());
    assert!(
        (f64::from(old) - position.z).abs() < 0.03 && (f64::from(new) - user.position().z).abs() < 0.06,
        "{old} {new}"
    );
    [Key::F9, Key::F5].into_iter().for_each(|key| user.tap(key));
    assert!(user.sees("Pin ghost"));
    user.click("Pin ghost");
    user.tap(Key::F5);
    assert!(user.viewer.player.ghost.is_none());
}

#[test]
fn a_long_replay_can_be_cancelled_and_the_run_goes_on() {
    let mut project = Project::new();
    let mut user = project.open();
    user.hold(Key::W, 2000);
    user.tap(Key::F9);
    user.save("sinew.watch(", "for _ = 1, 1e6 do end sinew.watch(");
    let (tick, position) = (user.tick(), user.position());
    user.wait(2);
    assert!(user.sees("Replaying") && user.viewer.player.rerun.as_ref().unwrap().progress() > 0.0);
    user.click("Cancel");
    assert!(!user.sees("Replaying") && user.viewer.player.ghost.is_none());
    assert!(user.tick() > tick && user.position().distance(position) < 1e-3);
}

#[test]
fn a_kept_test_passes_and_fails_after_an_edit_that_changes_the_behaviour() {
    let mut project = Project::new();
    let mut user = project.open();
    user.hold(Key::W, 60);
    user.tap(Key::E);
    user.wait(120);
    user.keep();
    assert!(!user.has_logged("not the run on screen"));
    assert_eq!(user.run_spec("main_run1_spec.lua"), (1, 0));
    // The wave is over long before the end of the run.
    for (old, new, expected) in [
        ("local upper", "local  upper", (1, 0)),
        ("and 1.4", "and 1.400001", (1, 0)),
        ("speed = 2", "speed = 2.2", (0, 1)),
        ("and 1.4", "and 1.5", (0, 1)),
        ("fade = 0.1", "fade = 0.0", (0, 1)),
        ("fade_out = 0.1", "fade_out = 0.11", (0, 1)),
    ] {
        user.rewrite(old, new);
        assert_eq!(user.run_spec("main_run1_spec.lua"), expected, "{new}");
        user.rewrite(new, old);
    }
}

#[test]
fn keeping_overwrites_nothing_and_says_when_the_run_on_screen_differs() {
    let mut project = Project::new();
    let mut user = project.open();
    let mine = user.folder.join("specs/main_run1.recording");
    std::fs::create_dir(mine.parent().unwrap()).unwrap();
    std::fs::write(&mine, "mine").unwrap();
    user.hold(Key::W, 30);
    user.save("and 1.4", "and 4");
    user.keep();
    assert!(user.sees("the test is not the run on screen"));
    assert_eq!(user.run_spec("main_run2_spec.lua"), (1, 0));
    assert_eq!(std::fs::read_to_string(mine).unwrap(), "mine");
}
