//! The transport, and the history as lanes that can be scrubbed.

use egui::{Align2, Button, Color32, Mesh, Rect, Response, ScrollArea, Sense, Stroke, Ui, pos2, vec2};
use sinew_core::animator::Crossing;
use sinew_core::world::Actor;

use super::time_axis::{RULER, Scale, TimeAxis, lane};
use super::widgets::{self, PAD, ROUND};
use super::{View, matching};
use crate::viewer::history::{History, MAX_SECONDS, Mark};
use crate::viewer::{Command, theme};

const LANE: f32 = 22.0;
/// The width of the strips that weights are drawn in.
const COLUMN: f32 = 2.0;

/// How much of the history is in sight at first.
const SECONDS: f64 = 8.0;

#[derive(Default)]
pub(super) struct Timeline {
    axis: Option<TimeAxis>,
    /// The tick that was on screen in the last frame.
    shown: f64,
}

/// Makes pressing or dragging in `rect` show the tick under the pointer.
fn scrub_area(ui: &Ui, scale: Scale, name: &str, rect: Rect, view: &mut View<'_>) -> Response {
    let response = ui.interact(rect, ui.scope_id().with(name), Sense::click_and_drag());
    view.commands.extend(scale.scrubbed(ui, &response).map(|tick| Command::Scrub(tick.round() as u64)));
    response
}

pub(super) fn transport(ui: &mut Ui, view: &mut View<'_>) {
    let player = view.player;
    let mut button = |button: Button<'_>, hint: &str, command: Command| {
        view.commands.extend(ui.add(button).on_hover_text(hint).clicked().then_some(command));
    };
    let wide = vec2(54.0, 0.0);
    button(Button::new(if player.is_paused { "Play" } else { "Pause" }).min_size(wide), "F6", Command::TogglePause);
    button(Button::new("Back"), "One tick back (Shift+F7)", Command::Step(-1));
    button(Button::new("Step"), "One tick on (F7)", Command::Step(1));
    button(Button::new(format!("{}×", player.speed)).min_size(wide), "Slow motion (F8)", Command::NextSpeed);
    let replay = Button::new("Replay on save").selected(player.replays_on_save);
    button(
        replay,
        "A save runs the input again under the new code, up to the tick on screen (F9)",
        Command::ToggleReplay,
    );
    button(Button::new("Keep as test"), "Write the run so far as a recording and a spec (F10)", Command::Keep);
    if player.ghost.is_some() {
        button(Button::new("Drop ghost"), "Forget the run before the last replay", Command::DropGhost);
    }
    let (rect, _) =
        ui.allocate_exact_size(vec2(ui.available_size_before_wrap().x.max(0.0), widgets::ROW), Sense::hover());
    let clock = format!("{:.2} s  tick {}", view.world.time(), view.world.tick_count());
    widgets::text(ui, rect.right_center(), Align2::RIGHT_CENTER, rect.width(), &clock, (theme::code(), theme::FAINT));
}

impl Timeline {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let (player, dt) = (view.player, view.player.session.host.dt());
        let Some((first, _)) = player.history.span() else {
            ui.weak(if player.present() == 0 { "No tick has run yet." } else { "The world is too large to keep." });
            return;
        };
        let (first, present) = (first as f64, player.present() as f64);
        let shown = player.cursor.map_or(present, |tick| tick as f64);
        let axis = self.axis.get_or_insert(TimeAxis::spanning(first, first + SECONDS / dt));
        if std::mem::replace(&mut self.shown, shown) != shown {
            axis.reveal(shown);
        }
        axis.keep_within(first, present);
        ui.spacing_mut().item_spacing.y = 3.0;

        let overview = lane(ui, "history", 12.0);
        let whole = TimeAxis::spanning(first, present.max(axis.end())).across(overview.x_range());
        if scrub_area(ui, whole, "overview", overview, view).interact_pointer_pos().is_some() {
            axis.start = shown - axis.length / 2.0;
            axis.keep_within(first, present);
        }
        let in_sight =
            Rect::from_x_y_ranges(whole.x(axis.start)..=whole.x(axis.end().min(present)), overview.y_range());
        ui.painter().rect_filled(in_sight, ROUND, theme::RAISED);
        ui.painter().vline(whole.x(shown), overview.y_range(), Stroke::new(1.5, Color32::WHITE));

        let scale = axis.across(overview.x_range());
        let ruler = widgets::strip(ui, RULER, Sense::hover()).0.with_min_x(scale.across.min);
        scale.ruler(ui, ruler, Some(dt));
        let lanes = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
            for (actor, layer) in view.actor.iter().flat_map(|actor| actor.layers().iter().map(move |it| (*actor, it)))
            {
                let rect = lane(ui, layer.id.name(), LANE);
                playbacks(ui, rect, scale, &player.history, actor, layer.id.name());
                let moments = player.history.between(scale.start.ceil() as u64, scale.end as u64);
                let switches = matching::switches(moments, actor, layer.id.name());
                matching::mark_switches(ui, rect, &switches, |tick| scale.x(tick as f64));
            }
            marks(ui, scale, &player.history, view.actor);
            let area =
                scrub_area(ui, scale, "lanes", Rect::from_x_y_ranges(scale.across, ui.min_rect().y_range()), view);
            axis.navigate(ui, &area, MAX_SECONDS / dt);
            area
        });
        let on_ruler = scrub_area(ui, scale, "ruler", ruler, view);
        scale.playhead(ui, shown, (ruler.bottom()..=lanes.inner.rect.bottom().min(lanes.inner_rect.bottom())).into());
        axis.navigate(ui, &on_ruler, MAX_SECONDS / dt);
    }
}

/// Each clip as a band as high as its weight, so that a fade is a slope. A label says what was played, and in a blend
/// space which clip is heaviest.
fn playbacks(ui: &Ui, rect: Rect, scale: Scale, history: &History, actor: &Actor, layer: &str) {
    let (mut bands, last) = (Mesh::default(), history.span().map_or(0, |(_, last)| last));
    let (mut starts, mut end) = (Vec::new(), rect.left());
    for x in (0..(rect.width() / COLUMN) as usize).map(|column| rect.left() + column as f32 * COLUMN) {
        let tick = scale.frame(x).round() as u64;
        let Some(world) = history.at(tick).filter(|_| tick <= last).map(|it| &it.world) else {
            continue;
        };
        let Ok(then) = world.actor(actor.id()) else { continue };
        let Some(layer) = then.layers().iter().find(|it| it.id.name() == layer) else { continue };
        let (height, mut bottom) =
            (rect.height() * layer.weight.now(then.slots()).clamp(0.0, 1.0) as f32, rect.bottom());
        for (playback, share) in layer.playbacks() {
            for (voice, clip) in playback.voices.weighted_clips() {
                let top = bottom - height * (share * voice.weight) as f32;
                let color = widgets::clip_color(actor.declarations(), clip.name()).gamma_multiply(0.8);
                bands.add_colored_rect(
                    Rect::from_x_y_ranges(x..=x + COLUMN, top..=std::mem::replace(&mut bottom, top)),
                    color,
                );
            }
        }
        let playing = layer.playing().and_then(|playback| {
            let (_, heaviest) = playback.voices.weighted_clips().max_by(|a, b| a.0.weight.total_cmp(&b.0.weight))?;
            Some((&playback.id, &**playback.name(), heaviest.name()))
        });
        if starts.last().is_none_or(|(_, before)| *before != playing) {
            starts.push((x, playing));
        }
        end = x;
    }
    ui.painter().add(bands);
    for (index, &(x, playing)) in starts.iter().enumerate() {
        let room = starts.get(index + 1).map_or(end, |next| next.0) - x - PAD;
        if let Some((_, name, clip)) = playing.filter(|_| room > 24.0) {
            let label = if name == clip || room < 90.0 { clip.to_owned() } else { format!("{name}: {clip}") };
            let font = (theme::small(), Color32::WHITE);
            widgets::text(ui, pos2(x + 5.0, rect.center().y), Align2::LEFT_CENTER, room, &label, font);
        }
    }
}

fn marks(ui: &mut Ui, scale: Scale, history: &History, actor: Option<&Actor>) {
    let lanes = ["events", "reloads"].map(|name| lane(ui, name, LANE - 4.0));
    let mut found: [Vec<(f32, &str, Color32)>; 2] = Default::default();
    for moment in history.between(scale.start.ceil() as u64, scale.end as u64) {
        for mark in &moment.marks {
            let (lane, name, color) = match mark {
                Mark::Event { actor: whose, .. } if actor.is_none_or(|actor| actor.id() != *whose) => continue,
                Mark::Event { name, crossing: Crossing::End, .. } => (0, name.as_str(), theme::FAINT),
                Mark::Event { name, .. } => (0, name.as_str(), theme::WARNING),
                Mark::StateChange(change) if actor.is_none_or(|actor| actor.id() != change.layer.actor()) => continue,
                Mark::StateChange(change) => (0, change.new_state(), theme::ACCENT),
                Mark::Hit(actors, _) if actor.is_none_or(|actor| !actors.contains(&actor.id())) => continue,
                Mark::Hit(_, hitbox) => (0, &**hitbox, theme::ERROR),
                Mark::Reload => (1, "saved", theme::ACCENT),
                Mark::Error => (1, "error", theme::ERROR),
            };
            found[lane].push((scale.x(moment.world.tick_count() as f64), name, color));
        }
    }
    for (rect, found) in lanes.into_iter().zip(found) {
        for (index, &(x, name, color)) in found.iter().enumerate() {
            ui.painter().vline(x, rect.y_range().shrink(3.0), Stroke::new(1.5, color));
            let label = ui.painter().layout_no_wrap(name.to_owned(), egui::FontId::proportional(11.0), theme::FAINT);
            if x + label.size().x + PAD < found.get(index + 1).map_or(rect.right(), |next| next.0) {
                ui.painter().galley(pos2(x + 4.0, rect.center().y - label.size().y / 2.0), label, theme::FAINT);
            }
        }
        if let Some(at) = ui.ctx().pointer_hover_pos().filter(|at| rect.contains(*at)) {
            let near: Vec<&str> = found.iter().filter(|it| (it.0 - at.x).abs() < PAD).map(|it| it.1).take(8).collect();
            let font = (theme::small(), Color32::WHITE);
            widgets::text(ui, pos2(at.x, rect.top()), Align2::CENTER_BOTTOM, 300.0, &near.join(", "), font);
        }
    }
}
