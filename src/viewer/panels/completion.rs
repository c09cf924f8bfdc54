//! The list of ways to finish the word that is being typed in the console.

use egui::{Align2, Area, Frame, Id, Order, Pos2, Sense, Ui, vec2};
use sinew_lua::script::Completions;

use super::widgets::{self, PAD, ROUND, ROW};
use crate::viewer::theme;

const ROWS: usize = 8;
const WIDTH: f32 = 240.0;

#[derive(Default)]
pub(super) struct Completion {
    /// The text before the cursor that `found` is for.
    text: String,
    found: Completions,
    chosen: usize,
}

impl Completion {
    pub fn new(text: String, found: Completions) -> Self {
        Self { text, found, chosen: 0 }
    }

    pub fn is_for(&self, text: &str) -> bool {
        self.text == text
    }

    /// Whether it has anything to add to the text.
    pub fn is_useful(&self) -> bool {
        self.found.names.iter().any(|name| *name != self.text[self.found.start..])
    }

    /// The byte at which the word starts.
    pub fn start(&self) -> usize {
        self.found.start
    }

    /// Moves down the list by some rows, and wraps round.
    pub fn choose_next(&mut self, rows: isize) {
        self.chosen = (self.chosen as isize + rows).rem_euclid(self.found.names.len().max(1) as isize) as usize;
    }

    /// Puts the chosen name into `line`. Returns the byte after that name.
    pub fn accept(&self, line: &mut String) -> Option<usize> {
        let name = self.found.names.get(self.chosen).filter(|_| line.starts_with(&self.text))?;
        // A string's closing quote may be there already.
        let has_quote = name.ends_with(['"', '\'']) && line[self.text.len()..].starts_with(&name[name.len() - 1..]);
        line.replace_range(self.found.start..self.text.len() + usize::from(has_quote), name);
        Some(self.found.start + name.len())
    }

    /// Draws the list above `corner`. Returns whether a name was clicked, which is then the chosen one.
    pub fn show(&mut self, ui: &Ui, corner: Pos2) -> bool {
        let (names, mut is_clicked) = (&self.found.names, false);
        let rows = |ui: &mut Ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let first = (self.chosen + 1).saturating_sub(ROWS);
            for (index, name) in names.iter().enumerate().skip(first).take(ROWS) {
                let (rect, response) = ui.allocate_exact_size(vec2(WIDTH, ROW), Sense::CLICK);
                if response.clicked() {
                    (self.chosen, is_clicked) = (index, true);
                }
                let inner = rect.shrink2(vec2(PAD, 0.0));
                if index == self.chosen {
                    ui.painter().rect_filled(rect, ROUND, theme::CHOSEN);
                    widgets::text(ui, inner.right_center(), Align2::RIGHT_CENTER, WIDTH, "Tab", widgets::faint());
                }
                let (name, font) = (name.trim_end_matches(['"', '\'']), (theme::code(), theme::TEXT));
                widgets::text(ui, inner.left_center(), Align2::LEFT_CENTER, inner.width() - 26.0, name, font);
            }
            if names.len() > ROWS {
                let (rect, _) = ui.allocate_exact_size(vec2(WIDTH, ROW - 4.0), Sense::hover());
                let (at, count) =
                    (rect.left_center() + vec2(PAD, 0.0), format!("{} of {}", self.chosen + 1, names.len()));
                widgets::text(ui, at, Align2::LEFT_CENTER, WIDTH, &count, widgets::faint());
            }
        };
        let area = Area::new(Id::unique("completion")).order(Order::Foreground).pivot(Align2::LEFT_BOTTOM);
        let frame = Frame::NONE.fill(theme::RAISED).corner_radius(ROUND).inner_margin(2.0);
        area.fixed_pos(corner - vec2(PAD + 2.0, 4.0)).fade_in(false).show(ui.ctx(), |ui| frame.show(ui, rows));
        is_clicked
    }
}
