//! A machine's graph and transitions, the script's time, and source lines.

use super::*;

const FIGHTER: &str = r#"local man = sinew.model("mannequin.glb")
man:clip("slash", { events = { { 0.45, 0.65, "chain" } } })
local hero = sinew.actor("hero", { model = man })
local state = sinew.state { asked = 0 }
local function is_tired() state.asked = state.asked + 1 return false end
local machine = require("sinew.machine")(hero, { start = "rest", states = {
  rest = { play = "idle",
    { to = "sleep", when = is_tired },
    { to = "combo", on = "attack" },
    { to = "sleep", on = "yawn" } },
  sleep = {},
  combo = { start = "first", loop = false, { to = "rest", at_end = true }, states = {
    first = { play = "slash", { to = "second", on = "attack", during = "chain" } },
    second = { play = "backhand" } } } } })
sinew.on_update(function() if sinew.input.pressed("f") then machine:send("attack") end end)
"#;

impl User<'_> {
    /// The texts of a transition's card, under its title.
    #[track_caller]
    fn card(&self, title: &str) -> Vec<&str> {
        let title = self.find(title);
        let is_in =
            |rect: &Rect| rect.left() > title.left() - 5.0 && (rect.center().y - title.center().y - 16.0).abs() < 7.0;
        self.texts.iter().filter(|(_, rect)| is_in(rect)).map(|(text, _)| text.as_str()).collect()
    }
}

#[test]
fn any_tick_says_which_transition_fired_and_what_held_the_others_back() {
    let mut project = Project::of(FIGHTER);
    let mut user = project.open();
    user.tap(Key::F1);
    user.click("Machine");
    user.tap(Key::F);
    let attack = user.tick() - 1;
    user.wait(5);
    user.tap(Key::F);
    let too_early = user.tick() - 1;
    user.until(|user| user.sees("rest → combo"));
    user.tap(Key::F6);
    let asked = user.lua("state.asked");
    assert!(user.sees("second") && user.sees("combo/first"));

    user.viewer.player.scrub(too_early);
    user.wait(2);
    assert_eq!(user.card("first → combo/second"), ["held back", "on attack: yes", "during chain: no"]);
    assert_eq!(user.card("combo → rest"), ["held back", "at_end: no"]);
    user.click(&format!("entered on tick {attack}"));
    assert_eq!(user.tick(), attack);
    assert_eq!(user.card("rest → combo"), ["fired", "on attack: yes"]);
    assert_eq!(user.card("rest → sleep"), ["not tried", "on yawn"]);
    assert!(user.sees("when is_tired: no") && user.beside("rest → combo").0 == "main.lua:9");
    assert_eq!(user.lua("state.asked"), asked);

    // With the panel open, a condition is still asked once in each tick.
    user.click("Now");
    user.tap(Key::F7);
    assert_eq!(user.lua("state.asked - 1"), asked);
}

#[test]
fn handlers_are_timed_by_line_only_while_their_list_is_open() {
    let extra = r#"sinew.on("work", function() for _ = 1, 1e5 do end end)
        sinew.on_update(function() sinew.emit("work") end)
        for _ = 1, 3 do hero:on_pose(function() end) end
        sinew.task(function() while true do sinew.wait() end end)"#;
    let mut project = Project::of(&format!("{FIGHTER}{extra}"));
    let mut user = project.open();
    let timed = |user: &User| user.viewer.player.history.at(user.tick()).unwrap().handlers.clone();
    user.tap(Key::F1);
    user.click("Data");
    assert_eq!(timed(&user), None);
    user.click("Script time by handler");
    user.wait(30);
    let handlers = timed(&user).unwrap();
    let rows: Vec<_> =
        handlers.iter().map(|it| (it.kind.to_string(), it.source.as_ref().unwrap().line, it.calls)).collect();
    let expected = [
        ("machine's function", 5, 1),
        ("machine", 6, 1),
        ("on_update", 15, 1),
        ("on \"work\"", 16, 1),
        ("on_update", 17, 1),
        ("task", 19, 1),
        ("on_pose", 18, 3),
    ];
    assert_eq!(rows, expected.map(|(kind, line, calls)| (kind.to_owned(), line, calls)));
    // A handler's time is not counted again for the one that set it off.
    let tick = user.viewer.player.history.at(user.tick()).unwrap().timings;
    assert!(handlers.iter().map(|it| it.time).sum::<Duration>() <= tick.script);
    assert!(user.beside("on_pose × 3").0.ends_with("µs") && user.sees("main.lua:16"));
    user.click("Actor");
    assert_eq!(timed(&user), None);
}

#[cfg(target_os = "linux")]
#[test]
fn a_source_line_opens_in_the_editor_and_its_name_is_only_a_name() {
    let name = "my part; $(touch made).lua";
    let mut project = Project::of("");
    std::fs::create_dir(project.folder.path().join("opened")).unwrap();
    std::fs::write(project.folder.path().join(name), format!("{FIGHTER}sinew.on('x', function()\nerror('ouch') end)"))
        .unwrap();
    project.session.host.load(project.folder.path().join(name)).unwrap();
    let mut user = project.open();
    user.tap(Key::F1);
    user.click("Machine");
    let link = user.beside("rest → combo").1.center();
    user.click_at(link);
    assert!(user.sees("no editor was found"));

    user.viewer.editor.command = Some(format!("/bin/cp {{file}} '{}/opened/{{line}}'", user.folder.display()));
    user.click_at(link);
    user.until(|user| user.folder.join("opened/9").exists());
    user.lua("sinew.task(function() sinew.emit('x') end)");
    user.until(|user| user.sees("ouch"));
    user.wait(2);
    let headline = user.texts.iter().find(|(text, _)| text.ends_with(":17: ouch")).unwrap().1;
    user.click_at(headline.center());
    user.until(|user| user.folder.join("opened/17").exists());
}
