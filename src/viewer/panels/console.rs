//! The log, and a line to evaluate Lua in.

use egui::text::{CCursor, CCursorRange};
use egui::{Frame, Id, Key, Label, Modifiers, RichText, ScrollArea, TextEdit, Ui, pos2, vec2};

use super::completion::Completion;
use super::widgets::{PAD, ROUND};
use super::{View, messages};
use crate::viewer::{Command, theme};

const MAX_HISTORY: usize = 200;
const LINE: f32 = 15.0;
const FIELD: f32 = 24.0;

#[derive(Default)]
pub(super) struct Console {
    line: String,
    /// Newest last.
    earlier: Vec<String>,
    /// How far back in the history the field's line is, and what had been typed before recalling it.
    recalled: (usize, String),
    pub completion: Completion,
    /// The line up to the cursor, in the last frame.
    typed: String,
    /// Whether the list of completions is open.
    suggests: bool,
    /// Whether Tab was pressed in the last frame.
    awaits_names: bool,
}

impl Console {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let lines = &view.player.log.lines;
        let height = (ui.available_height() - FIELD - ui.spacing().item_spacing.y - 2.0 * PAD).max(LINE);
        Frame::NONE.fill(theme::WELL).corner_radius(ROUND).inner_margin(PAD).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let area = ScrollArea::both().max_height(height).min_scrolled_height(0.0).auto_shrink(false);
            area.stick_to_bottom(true).show_rows(ui, LINE, lines.len(), |ui, rows| {
                for (kind, line) in lines.range(rows) {
                    let text = RichText::new(line).monospace().line_height(Some(LINE)).color(messages::color(*kind));
                    ui.add(Label::new(text).extend());
                }
            });
        });
        self.prompt(ui, view);
    }

    fn prompt(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let id = Id::unique("console");
        let is_ready = self.completion.is_for(&self.typed);
        if ui.memory(|memory| memory.has_focus(id)) {
            let count = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)) as isize;
            let up = count(Key::ArrowUp) - count(Key::ArrowDown);
            if self.suggests && is_ready && self.completion.is_useful() {
                self.completion.choose_next(-up);
            } else if self.recall(up) {
                self.move_cursor(ui, id, self.line.len());
            }
            // The names for what was typed just before the Tab come only in the next frame.
            if std::mem::replace(&mut self.awaits_names, count(Key::Tab) > 0) && is_ready {
                self.accept(ui, id);
            }
        }
        let hint = "Lua. An actor's name is that actor, and state is the script's state.";
        let field = TextEdit::singleline(&mut self.line).id(id).font(theme::code()).hint_text(hint).return_key(None);
        let output = field.lock_focus(true).margin(vec2(PAD, 4.0)).desired_width(f32::INFINITY).show(ui);
        let field = output.response.response;
        if field.has_focus() && ui.input(|input| input.key_pressed(Key::Enter)) && !self.line.trim().is_empty() {
            let line = std::mem::take(&mut self.line);
            self.earlier.retain(|earlier| *earlier != line);
            self.earlier.push(line.clone());
            self.earlier.drain(..self.earlier.len().saturating_sub(MAX_HISTORY));
            (self.recalled.0, self.suggests) = (0, false);
            return view.commands.push(Command::Evaluate(line));
        }
        if let Some(cursor) = output.cursor_range {
            let typed: String = self.line.chars().take(cursor.primary.index.0).collect();
            // Typing opens the list, and moving the cursor closes it.
            self.suggests = field.changed() || (self.suggests && typed == self.typed);
            if field.changed() || (self.awaits_names && !self.completion.is_for(&typed)) {
                view.commands.push(Command::Complete(typed.clone()));
            }
            self.typed = typed;
        }
        if self.awaits_names {
            ui.ctx().request_repaint();
        }
        if self.suggests && self.completion.is_useful() && self.line.is_char_boundary(self.completion.start()) {
            let word = CCursor::new(self.line[..self.completion.start()].chars().count());
            let left = output.galley_pos.x + output.galley.pos_from_cursor(word).left();
            if self.completion.show(ui, pos2(left, field.rect.top())) {
                self.accept(ui, id);
                field.request_focus();
            }
        }
        // The list must outlast a press on one of its names.
        self.suggests &= field.has_focus() || ui.input(|input| input.pointer.any_down());
    }

    fn accept(&mut self, ui: &Ui, id: Id) {
        if let Some(end) = self.completion.accept(&mut self.line) {
            self.move_cursor(ui, id, end);
        }
    }

    /// Puts the cursor at a byte of the line, and closes the list of completions.
    fn move_cursor(&mut self, ui: &Ui, id: Id, byte: usize) {
        if let Some(mut state) = TextEdit::load_state(ui.ctx(), id) {
            state.cursor.set_char_range(Some(CCursorRange::one(CCursor::new(self.line[..byte].chars().count()))));
            TextEdit::store_state(ui.ctx(), id, state);
        }
        self.suggests = false;
    }

    /// Goes back by some lines. Returns whether that changed the field.
    fn recall(&mut self, lines: isize) -> bool {
        let back = self.recalled.0.saturating_add_signed(lines).min(self.earlier.len());
        if back == self.recalled.0 {
            return false;
        }
        if std::mem::replace(&mut self.recalled.0, back) == 0 {
            self.recalled.1 = std::mem::take(&mut self.line);
        }
        self.line.clone_from(self.earlier.get(self.earlier.len() - back).unwrap_or(&self.recalled.1));
        true
    }
}
