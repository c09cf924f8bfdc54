//! The buttons that play, pause and step the run, and its clock.

use egui::{Align2, Button, Sense, Ui, vec2};

use crate::viewer::panels::{View, widgets};
use crate::viewer::{Command, theme};

pub(in crate::viewer::panels) fn transport(ui: &mut Ui, view: &mut View<'_>) {
    let player = view.player;
    let can_go_on = player.cursor.is_some() || !player.session.is_halted();
    let mut button = |is_enabled: bool, button: Button<'_>, hint: &str, command: Command| {
        let response = ui.add_enabled(is_enabled, button).on_hover_text(hint);
        let response = response.on_disabled_hover_text("An error has stopped the run. Save a fix, or restart with F5");
        view.commands.extend(response.clicked().then_some(command));
    };
    let wide = vec2(54.0, 0.0);
    let play = Button::new(if player.is_stopped() { "Play" } else { "Pause" });
    button(can_go_on, play.min_size(wide), "F6", Command::TogglePause);
    button(true, Button::new("Back"), "One tick back (Shift+F7)", Command::Step(-1));
    button(can_go_on, Button::new("Step"), "One tick on (F7)", Command::Step(1));
    button(true, Button::new(format!("{}×", player.speed)).min_size(wide), "Slow motion (F8)", Command::NextSpeed);
    let hint = "A save runs the input again under the new code, up to the tick on screen (F9)";
    button(true, Button::new("Replay on save").selected(player.replays_on_save), hint, Command::ToggleReplay);
    button(true, Button::new("Keep as test"), "Write the run so far as a recording and a spec (F10)", Command::Keep);
    if let Some(ghost) = &player.ghost {
        let hint = "Compare every later replay with this ghost (Shift+F9)";
        button(true, Button::new("Pin ghost").selected(ghost.is_pinned), hint, Command::TogglePin);
        button(true, Button::new("Drop ghost"), "Forget the ghost", Command::DropGhost);
    }
    let (rect, _) =
        ui.allocate_exact_size(vec2(ui.available_size_before_wrap().x.max(0.0), widgets::ROW), Sense::hover());
    let clock = format!("{:.2} s  tick {}", view.world.time(), view.world.tick_count());
    widgets::text(ui, rect.right_center(), Align2::RIGHT_CENTER, rect.width(), &clock, (theme::code(), theme::FAINT));
}
