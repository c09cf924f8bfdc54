//! The clip timeline: one clip frame by frame, with its events, markers and footfalls.
//!
//! It follows the selected actor's clip until the user takes hold of that clip (see `preview`). Edits of the `marks` stay
//! here as a draft until their Lua is pasted into the script, so the script remains the one place that declares them.

mod feet;
mod lanes;
mod marks;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::text::{CCursor, CCursorRange};
use egui::{Align, Button, DragValue, Id, Label, Layout, RichText, TextEdit, Ui, vec2};
use feet::FootHeights;
use marks::{Kind, Mark, Marks, tidy};
use sinew_core::asset::{Clip, Rig, Value};
use sinew_core::text::{lua_string, short_path};
use sinew_core::world::Actor;

use super::View;
use super::time_axis::{LABELS, TimeAxis};
use super::widgets::{PAD, ROW};
use crate::session::output::relative_path;
use crate::viewer::preview::{Frames, Playhead, PreviewCommand};
use crate::viewer::{Command, theme};

/// The share of the clip that a new interval covers.
const NEW_INTERVAL: f64 = 0.15;
/// The name of the events that are made from footfalls.
const STEP: &str = "step";

#[derive(Default)]
pub(super) struct ClipPanel {
    /// By model file and clip.
    drafts: BTreeMap<(PathBuf, Arc<str>), Draft>,
    shown: Option<Shown>,
    pub deletes_chosen: bool,
}

struct Draft {
    /// What the script declared when the editing began.
    declared: Marks,
    edited: Marks,
}

/// What is kept while the same clip stays on the timeline.
struct Shown {
    feet: FootHeights,
    axis: TimeAxis,
    /// The frame rate and the playhead's time, in the last frame.
    rate: f64,
    time: f64,
    chosen: Option<usize>,
    drag: Option<lanes::Drag>,
    /// Whether the chosen mark's name is to get the keyboard.
    renames: bool,
}

/// One frame's editing of a clip.
struct Editor<'a> {
    playhead: &'a Playhead,
    marks: Marks,
    chosen: &'a mut Option<usize>,
    drag: &'a mut Option<lanes::Drag>,
    renames: &'a mut bool,
    commands: Vec<PreviewCommand>,
}

/// The frame at a time, with a decimal if it lies between two.
fn frame_text(frames: Frames, time: f64) -> String {
    ((frames.at(time) * 10.0).round() / 10.0).to_string()
}

/// Lua for an actor's model, which holds anywhere in the entry script after the model has been loaded.
fn model_in_lua(view: &View<'_>, actor: &Actor) -> String {
    let (launch, file) = (&view.player.session.launch, &actor.rig().file.path);
    // A previewed model has no script, so one in the working directory is the best guess.
    let folder = launch.script.parent().filter(|_| launch.previewed.is_none()).unwrap_or(Path::new(""));
    let path = relative_path(&short_path(file), &Path::new(".").join(short_path(folder)));
    // A path alone gives the file's first model, and not a prop or a variant with other options.
    match path.ok().filter(|_| view.world.models_of(file, None).first() == Some(&actor.model())) {
        Some(path) => format!("sinew.model({})", lua_string(&path)),
        None => format!("sinew.actor({}).model", lua_string(actor.name())),
    }
}

pub(super) fn transport(ui: &mut Ui, view: &mut View<'_>) {
    let Some(playhead) = view.player.playhead(view.world) else { return };
    let (preview, frames, wide) = (&view.player.preview, playhead.frames, vec2(54.0, 0.0));
    let mut button = |ui: &mut Ui, button: Button<'_>, hint: &str, command: PreviewCommand| {
        view.commands.extend(ui.add(button).on_hover_text(hint).clicked().then_some(Command::Preview(command)));
    };
    let label = if playhead.is_playing && preview.bound.is_none() { "Pause" } else { "Play" };
    button(ui, Button::new(label).min_size(wide), "Space or F6", PreviewCommand::TogglePlay);
    button(ui, Button::new("Back"), "One frame back (comma or Shift+F7)", PreviewCommand::Step(-1));
    button(ui, Button::new("Step"), "One frame on (period or F7)", PreviewCommand::Step(1));
    let speed = Button::new(format!("{}×", playhead.speed)).min_size(wide);
    button(ui, speed, "Slow motion (F8)", PreviewCommand::NextSpeed);
    let in_place = Button::new("In place").selected(playhead.in_place);
    button(ui, in_place, "Take the clip's root motion out of the pose", PreviewCommand::ToggleInPlace);
    if preview.is_active() {
        button(ui, Button::new("Back to the run"), "End the preview (Escape)", PreviewCommand::Close);
    }
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let mut rate = frames.rate;
        let field = DragValue::new(&mut rate).range(1.0..=1000.0).speed(0.0).max_decimals(3).suffix(" fps");
        let field = field.custom_formatter(|rate, _| rate.to_string()).update_while_editing(false);
        ui.add(field).on_hover_text("Judged from the clip's keys. Click to type another.");
        view.commands.extend((rate != frames.rate).then_some(Command::Preview(PreviewCommand::SetFrameRate(rate))));
        let (now, last) = (frames.at(playhead.time), frames.last().to_string());
        let frame = match playhead.is_playing {
            true => now.floor().to_string(),
            false if playhead.time == frames.duration => last.clone(),
            false => frame_text(frames, playhead.time),
        };
        let clock = format!("frame {frame:>width$} of {last}  {:.3} s", playhead.time, width = last.len());
        ui.add(Label::new(RichText::new(clock).monospace()).truncate());
        ui.add_space(PAD);
        ui.add(Label::new(RichText::new(playhead.clip.name()).color(theme::ACCENT)).truncate());
    });
}

impl ClipPanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let deletes = std::mem::take(&mut self.deletes_chosen);
        let playhead = view.player.playhead(view.world);
        let Some((playhead, actor)) = playhead.as_ref().and_then(|it| Some((it, view.world.actor(it.actor).ok()?)))
        else {
            ui.weak("Choose a clip in the Model panel.");
            return;
        };
        let (clip, frames) = (&playhead.clip, playhead.frames);
        let (key, declared) = ((actor.rig().file.path.clone(), clip.name.clone()), Marks::of(clip));
        // The past may have the declarations of before a save.
        if view.is_present() && self.drafts.get(&key).is_some_and(|draft| draft.declared != declared) {
            let draft = self.drafts.remove(&key).filter(|draft| !draft.edited.is_like(&declared));
            let lua = draft.map(|draft| draft.edited.declaration(&declared, &model_in_lua(view, actor), clip.name()));
            view.commands.extend(lua.map(|lua| {
                Command::Tell(format!(
                    "the script's marks for {} replace your edits; see the console\n{lua}",
                    clip.name()
                ))
            }));
        }
        let shown = Shown::of(&mut self.shown, actor, playhead);
        let mut editor = Editor {
            playhead,
            marks: self.drafts.get(&key).map_or(&declared, |draft| &draft.edited).clone(),
            chosen: &mut shown.chosen,
            drag: &mut shown.drag,
            renames: &mut shown.renames,
            commands: Vec::new(),
        };
        editor.chosen.take_if(|index| *index >= editor.marks.0.len());
        if deletes {
            editor.delete_chosen();
        }
        editor.lanes(ui, ui.available_height() - ROW - 2.0 * PAD, &mut shown.axis, &shown.feet);
        ui.add_space(2.0);
        ui.horizontal(|ui| {
            editor.tools(ui, actor.rig());
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| editor.export(ui, view, actor, &declared));
        });
        // An edit belongs to the clip that it was made on, so that clip must stay.
        let is_edited = editor.marks != *self.drafts.get(&key).map_or(&declared, |draft| &draft.edited);
        if is_edited && view.player.preview.held.is_none() && editor.commands.is_empty() {
            editor.commands.push(PreviewCommand::Seek(frames.time(frames.at(playhead.time).round())));
        }
        view.commands.extend(editor.commands.into_iter().map(Command::Preview));
        if editor.marks == declared {
            self.drafts.remove(&key);
        } else if is_edited {
            self.drafts.insert(key, Draft { declared, edited: editor.marks });
        }
    }
}

impl Shown {
    /// Starts afresh if the playhead is on another clip.
    fn of<'a>(known: &'a mut Option<Self>, actor: &Actor, playhead: &Playhead) -> &'a mut Self {
        let Playhead { clip, frames, time, .. } = playhead;
        let measure = || FootHeights::of(actor.declarations(), clip);
        let is_like = |own: &Clip| own.name == clip.name && own.duration() == clip.duration();
        known.take_if(|shown| !is_like(&shown.feet.clip) || shown.rate != frames.rate);
        let shown = known.get_or_insert_with(|| Self {
            feet: measure(),
            axis: lanes::whole_axis(*frames),
            rate: frames.rate,
            time: *time,
            chosen: None,
            drag: None,
            renames: false,
        });
        if !Arc::ptr_eq(&shown.feet.clip, clip) {
            (shown.feet, shown.chosen) = (measure(), None);
        }
        if std::mem::replace(&mut shown.time, *time) != *time && !playhead.is_playing && shown.drag.is_none() {
            shown.axis.reveal(frames.at(*time));
        }
        shown
    }
}

impl Editor<'_> {
    /// Moves a mark. A time that stays keeps its digits.
    fn place(&mut self, index: usize, start: f64, end: f64) {
        let (mark, frames) = (&mut self.marks.0[index], self.playhead.frames);
        // A marker at the very end would be one at the start.
        let latest = if mark.kind == Kind::Marker { frames.time(frames.last() - 1.0) } else { f64::INFINITY };
        if start != mark.start {
            mark.start = tidy(start.min(latest));
        }
        mark.end = match mark.kind {
            Kind::Interval if end == mark.end => end.max(mark.start),
            Kind::Interval => tidy(end).max(mark.start),
            _ => mark.start,
        };
    }

    fn add(&mut self, kind: Kind, time: f64) {
        let frames = self.playhead.frames;
        let length =
            if kind == Kind::Interval { (frames.last() * NEW_INTERVAL).clamp(1.0, frames.rate).round() } else { 0.0 };
        let start = time.min(frames.time(frames.last() - length));
        let index = self.marks.add(kind, 0.0, 0.0);
        self.place(index, start, frames.time(frames.at(start) + length));
        (*self.chosen, *self.renames) = (Some(index), true);
        self.commands.push(PreviewCommand::Seek(start));
    }

    fn delete_chosen(&mut self) {
        if let Some(index) = self.chosen.take() {
            self.marks.0.remove(index);
        }
    }

    /// The events for the clip's footfalls, without any that it has.
    fn missing_steps(&self, rig: &Rig) -> Vec<Mark> {
        let steps = self.playhead.clip.footfalls().iter().map(|footfall| {
            let name = feet::short_name(&footfall.foot);
            let foot =
                if rig.skeleton().find(name) == rig.skeleton().find(&footfall.foot) { name } else { &footfall.foot };
            let (time, keys) = (tidy(footfall.time), vec![("foot".to_owned(), Value::from(foot))]);
            Mark { kind: Kind::Point, name: STEP.to_owned(), start: time, end: time, keys }
        });
        steps
            .filter(|step| !self.marks.0.iter().any(|mark| mark.name == step.name && mark.start == step.start))
            .collect()
    }

    /// The buttons that add marks, and the fields of the chosen mark.
    fn tools(&mut self, ui: &mut Ui, rig: &Rig) {
        let (frames, clip) = (self.playhead.frames, &self.playhead.clip);
        ui.add_space(LABELS);
        for kind in Kind::ALL {
            if ui
                .button(format!("+ {}", kind.noun()))
                .on_hover_text("At the playhead. Or double-click its lane.")
                .clicked()
            {
                let on_frame = frames.time(frames.at(self.playhead.time).round());
                self.add(kind, if self.playhead.is_playing { on_frame } else { self.playhead.time });
            }
        }
        if !clip.footfalls().is_empty() {
            let button = ui.add_enabled(clip.footfall_event().is_none(), Button::new("+ steps"));
            let button = button.on_hover_text("Turn the footfalls into \"step\" events that you can drag");
            if button.on_disabled_hover_text("The clip's footfall_event fires at each footfall already").clicked() {
                let steps = self.missing_steps(rig);
                self.marks.0.extend(steps);
            }
        }
        let Some(index) = *self.chosen else { return };
        ui.add_space(2.0 * PAD);
        let (id, mark) = (Id::unique("mark name"), &mut self.marks.0[index]);
        let field = TextEdit::singleline(&mut mark.name).id(id).hint_text("name").margin(vec2(PAD, 2.0));
        let mut field = field.desired_width(120.0).show(ui);
        if std::mem::take(self.renames) {
            let all = CCursorRange::two(CCursor::new(0), CCursor::new(mark.name.chars().count()));
            field.state.cursor.set_char_range(Some(all));
            field.state.store(ui.ctx(), id);
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let (mut times, count) = ([mark.start, mark.end], if mark.kind == Kind::Interval { 2 } else { 1 });
        for (time, word) in times.iter_mut().zip(["frame ", "to "]).take(count) {
            let before = (frames.at(*time) * 10.0).round() / 10.0;
            let mut frame = before;
            let field = DragValue::new(&mut frame).speed(0.1).prefix(word).update_while_editing(false);
            let is_dragged = ui.add(field.custom_formatter(|frame, _| frame.to_string())).dragged();
            if frame != before && frame.is_finite() {
                *time = frames.time(if is_dragged { frame.round() } else { frame });
                self.commands.push(PreviewCommand::Seek(*time));
            }
        }
        self.place(index, times[0], times[1]);
        if ui.button("Delete").clicked() {
            self.delete_chosen();
        }
    }

    /// From the right: copying the declaration, dropping the edits, and what state they are in.
    fn export(&mut self, ui: &mut Ui, view: &mut View<'_>, actor: &Actor, declared: &Marks) {
        let (problem, is_edited) = (self.marks.problem(), !self.marks.is_like(declared));
        let lua = || self.marks.declaration(declared, &model_in_lua(view, actor), self.playhead.clip.name());
        let copy = ui.add_enabled(problem.is_none(), Button::new("Copy Lua").selected(is_edited));
        let copy = copy.on_hover_ui(|ui| {
            ui.add(Label::new(RichText::new(sinew_core::text::shortened(&lua(), 1200)).monospace()).extend());
        });
        if copy.clicked() {
            let lua = lua();
            ui.ctx().copy_text(lua.clone());
            view.commands.push(Command::Tell(format!("copied; paste it into the script, and save\n{lua}")));
        }
        if is_edited && ui.button("Discard edits").clicked() {
            (self.marks, *self.chosen) = (declared.clone(), None);
        }
        let note = match problem {
            Some(problem) => RichText::new(problem).color(theme::ERROR),
            None if is_edited => RichText::new("not in the script yet").color(theme::WARNING),
            None => return,
        };
        ui.add(Label::new(note.small()).truncate());
    }
}
