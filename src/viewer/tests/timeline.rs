//! The timeline's axis, lanes and curves.

use super::*;
use crate::scenario::{DEFAULT_CONTACT, Measure};
use crate::viewer::ghost::{FAULT, NEW_TRAIL, TRAIL_AHEAD};
use crate::viewer::lanes::track::Track;

fn spans(track: &Track) -> Vec<(&str, u64, u64)> {
    track.in_sight(0, u64::MAX, 1).map(|(span, _)| (&*span.label, span.from, span.to)).collect()
}

impl User<'_> {
    fn tap_with(&mut self, modifiers: Modifiers, key: Key) {
        self.send([true, false].map(|pressed| Event::Key {
            key,
            physical_key: None,
            pressed,
            repeat: false,
            modifiers,
        }));
        self.wait(2);
    }

    fn turn_wheel(&mut self, at: Pos2, points: f32) {
        let (unit, phase) = (egui::MouseWheelUnit::Point, egui::TouchPhase::Move);
        self.send([Event::PointerMoved(at)]);
        self.send([Event::MouseWheel {
            unit,
            delta: vec2(0.0, points),
            phase,
            source: egui::MouseWheelSource::Wheel,
            modifiers: Modifiers::NONE,
        }]);
        self.wait(30);
    }

    /// Clicks a sign that is beside a lane's name.
    #[track_caller]
    fn click_beside(&mut self, lane: &str, sign: &str) {
        let name = self.texts.iter().find(|(text, rect)| text == lane && rect.left() < 20.0).unwrap().1;
        let signs = self.texts.iter().filter(|(text, rect)| text == sign && rect.bottom() > name.top());
        self.click_at(signs.map(|(_, rect)| rect.center()).next().unwrap());
    }

    fn curve_at(&self, name: &str, tick: u64) -> f64 {
        let curve = self.viewer.player.lanes.curves.iter().find(|curve| curve.quantity.name() == name).unwrap();
        curve.run.lines[0].at(tick).unwrap().into()
    }
}

#[test]
fn the_wheel_zooms_about_the_pointer_and_a_drag_pans() {
    let mut project = Project::new();
    let mut user = project.open();
    user.wait(300);
    [Key::F1, Key::F6].into_iter().for_each(|key| user.tap(key));
    user.scrub_to("1 s");
    let (tick, mark) = (user.tick(), user.find("4 s"));
    user.turn_wheel(pos2(mark.left() - 4.0, mark.bottom() + 20.0), 500.0);
    assert!((user.find("4 s").left() - mark.left()).abs() < 3.0 && user.sees("4.2 s") && user.tick() == tick);
    user.drag(PointerButton::Middle, mark.center(), mark.center() + vec2(60.0, 0.0));
    assert!((user.find("4 s").left() - mark.left() - 60.0).abs() < 3.0 && user.tick() == tick);
    user.scrub_to("4 s");
    assert_eq!(user.tick(), 240);
}

#[test]
fn joints_slots_and_watches_are_curves_and_the_selected_joint_has_a_trail() {
    let mut project = Project::of(&format!("{SCRIPT}hero:on('step', function() sinew.watch('last', 'foot') end)"));
    let mut user = project.open();
    user.hold(Key::W, 120);
    [Key::F1, Key::F6].into_iter().for_each(|key| user.tap(key));
    let viewport = user.viewer.viewport;
    ["Joints", "hips", "Height", "Speed", "Angle", "Curves", "speed", "Curves"]
        .into_iter()
        .for_each(|it| user.click(it));
    user.scrub_to("1 s");
    let tick = user.tick();
    let (height, angle) = user.viewer.player.shown(|world| {
        let (hero, hips) = (hero(world), hero(world).node("hips").unwrap());
        let angle =
            hero.pose().get(hips).rotation.as_dquat().angle_between(hero.rig().rest.get(hips).rotation.as_dquat());
        (world.node_position(hero.id(), hips).unwrap().y, angle.to_degrees())
    });
    assert!((user.curve_at("hips height", tick) - height).abs() < 1e-6 && user.sees(&format!("{height:.2} m")));
    assert!(angle > 0.5 && (user.curve_at("hips angle", tick) - angle).abs() < 0.1);
    assert!((user.curve_at("hips speed", tick) - 1.4).abs() < 0.3 && (user.curve_at("speed", tick) - 1.4).abs() < 1e-6);
    assert!((user.curve_at("depth", tick + 1) - user.position().z).abs() < 1e-6);
    assert_eq!(spans(&user.viewer.player.lanes.curves[1].run.words).len(), 4);
    assert!(user.viewer.viewport.height() < viewport.height() - 100.0);
    for color in [NEW_TRAIL, TRAIL_AHEAD] {
        assert_eq!(user.viewer.scene.lines.iter().filter(|line| line.color == color).count(), 45);
    }

    user.click_beside("depth", "×");
    user.wait(5);
    assert!(!user.sees("depth"));
    ["Data", "depth"].into_iter().for_each(|text| user.click(text));
    assert!((user.curve_at("depth", tick + 1) - user.position().z).abs() < 1e-6);
}

#[test]
fn intervals_and_keys_are_bars_and_arrows_and_keys_jump_between_marks() {
    let extra = r#"man:clip("wave", { events = { { 0.2, 0.6, "greet" }, { 0.4, 1, "smile" } } })
        sinew.input.bind("salute", "e")"#;
    let mut project = Project::of(&format!("{SCRIPT}{extra}"));
    let mut user = project.open();
    let start = user.tick();
    user.hold(Key::E, 10);
    user.wait(60);
    [Key::F1, Key::F6].into_iter().for_each(|key| user.tap(key));
    let activity = &user.viewer.player.lanes.activity;
    assert_eq!(spans(&activity.keys.0[0]), [("salute", start + 1, start + 10)]);
    assert_eq!(spans(&activity.intervals.0[0]), [("greet", start + 6, start + 18)]);
    assert_eq!(spans(&activity.intervals.0[1]), [("smile", start + 12, start + 30)]);
    assert!(user.sees("greet") && user.sees("salute") && !user.sees("reloads"));

    user.click_beside("intervals", "◂");
    assert_eq!(user.tick(), start + 12);
    user.click_beside("input", "◂");
    assert_eq!(user.tick(), start + 1);
    user.viewer.player.lanes.limits.pop = 1e3;
    user.tap(Key::F1);
    user.tap_with(Modifiers::COMMAND, Key::F7);
    assert_eq!(user.tick(), start + 6);
    user.tap_with(Modifiers::COMMAND | Modifiers::SHIFT, Key::F7);
    assert_eq!(user.tick(), 1);
    user.tap_with(Modifiers::SHIFT, Key::F6);
    assert!(user.tick() == user.viewer.player.present() && user.viewer.player.is_paused);
}

#[test]
fn pops_and_slides_are_marked_with_the_figures_of_a_measure() {
    let extra = r#"sinew.on_update(function(dt)
        if sinew.tick == 20 then hero.position = hero.position + vec3(0, 0.5, 0) end
        if sinew.tick == 30 then hero.position = vec3.zero end
        if sinew.tick > 40 and sinew.tick <= 70 then hero.position = hero.position + vec3.x * dt end
    end)"#;
    let mut project = Project::of(&format!("{SCRIPT}{extra}"));
    let mut user = project.open();
    let measure = |world: &World| {
        let feet: Vec<String> = hero(world).declarations().feet().collect();
        Measure::new(world, hero(world).id(), &feet, DEFAULT_CONTACT).unwrap()
    };
    let mut measure = user.viewer.player.shown(measure);
    for _ in 0..80 {
        user.wait(1);
        user.viewer.player.shown(|world| measure.take_tick(world, 1.0 / 60.0));
    }
    [Key::F1, Key::F6].into_iter().for_each(|key| user.tap(key));
    let faults = &user.viewer.player.lanes.activity.faults;
    let (pop, slide) = (format!("{:.0} m/s", measure.pop.value), format!("{:.0} cm", measure.slide.value * 100.0));
    assert_eq!((&*pop, &*slide), ("30 m/s", "50 cm"));
    assert_eq!(spans(&faults.pops), [(&*pop, 20, 21), (&*pop, 30, 31)]);
    assert_eq!(spans(&faults.slides), [(&*slide, 41, 70)]);
    user.click_beside("pops", "◂");
    user.click_beside("pops", "◂");
    assert_eq!(user.tick(), 20);
    assert_eq!(user.viewer.scene.shapes.iter().filter(|shape| shape.color == FAULT).count(), 1);
}

#[test]
fn the_button_says_play_once_an_error_has_paused_the_run() {
    let mut project = Project::new();
    let mut user = project.open();
    user.tap(Key::F1);
    user.find("Pause");
    user.tap(Key::X);
    assert!(user.texts.iter().all(|(text, _)| text != "Pause") && user.sees("paused"));
    let halted = user.tick();
    user.click("Play");
    user.tap(Key::F6);
    user.save("error(\"ouch\")", "");
    user.wait(3);
    assert!(user.tick() > halted && user.sees("saved"));
    user.find("Pause");
}
