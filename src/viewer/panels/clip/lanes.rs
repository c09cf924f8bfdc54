//! The clip timeline's lanes: the ruler, the loop range, and marks that can be dragged.

use egui::{
    Align2, Color32, CursorIcon, Id, Rect, Response, ScrollArea, Sense, Shape, Stroke, StrokeKind, Ui, pos2, vec2,
};

use super::super::time_axis::{self, LABELS, RULER, Scale, TimeAxis};
use super::super::widgets::{self, PAD, ROUND};
use super::Editor;
use super::feet::FootHeights;
use super::marks::{Kind, Mark, tidy};
use crate::viewer::preview::{Frames, PreviewCommand};
use crate::viewer::theme;

const LANE: f32 = 18.0;
const LOOP_LANE: f32 = 14.0;
const FEET_LANE: (f32, f32) = (28.0, 90.0);
const GAP: f32 = 3.0;
/// Overlapping intervals get rows of their own, up to this many.
const MAX_ROWS: usize = 4;
/// Half the width of what can be grabbed.
const GRIP: f32 = 6.0;
/// A press that moves less than this many points moves nothing.
const DEAD_ZONE: f32 = 3.0;
/// The room before the first frame and after the last, as a share of the clip.
const MARGIN: f64 = 0.012;

/// Which times of a mark or of the loop range a drag moves.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
enum Part {
    Whole,
    Start,
    End,
}

/// A drag in progress.
#[derive(Clone, Copy)]
pub(super) struct Drag {
    id: Id,
    /// The start and the end when the button went down, in seconds.
    times: (f64, f64),
    has_moved: bool,
}

/// The frames that the axis can show: the clip's, and a margin.
pub(super) fn whole_axis(frames: Frames) -> TimeAxis {
    let last = frames.last().max(1.0);
    TimeAxis::spanning(-last * MARGIN, last * (1.0 + MARGIN))
}

fn color(kind: Kind) -> Color32 {
    if kind == Kind::Marker { Color32::from_rgb(120, 200, 160) } else { theme::WARNING }
}

/// The time of the nearest frame, or with Alt of the very point.
fn snapped(ui: &Ui, frames: Frames, frame: f64) -> f64 {
    frames.time(if ui.input(|input| input.modifiers.alt) { frame } else { frame.round() })
}

/// A row for each interval, so that none overlaps another.
fn rows_of(marks: &[Mark]) -> Vec<(usize, usize)> {
    let mut placed: Vec<(usize, usize)> = Vec::new();
    for (index, mark) in marks.iter().enumerate().filter(|(_, mark)| mark.kind == Kind::Interval) {
        let overlaps = |other: &Mark| other.start < mark.end && mark.start < other.end;
        let is_free = |row: &usize| !placed.iter().any(|&(other, its)| its == *row && overlaps(&marks[other]));
        placed.push((index, (0..MAX_ROWS).find(is_free).unwrap_or(MAX_ROWS - 1)));
    }
    placed
}

/// The parts of a bar that can be grabbed. The ends come last, so that they lie on top.
fn grips(bar: Rect) -> [(Part, Rect); 3] {
    let inside = GRIP.min(bar.width() / 3.0);
    let between = |left: f32, right: f32| bar.with_min_x(left).with_max_x(right);
    [
        (Part::Whole, bar),
        (Part::Start, between(bar.left() - GRIP, bar.left() + inside)),
        (Part::End, between(bar.right() - inside, bar.right() + GRIP)),
    ]
}

impl Editor<'_> {
    pub fn lanes(&mut self, ui: &mut Ui, height: f32, axis: &mut TimeAxis, feet: &FootHeights) {
        ui.spacing_mut().item_spacing.y = GAP;
        let (frames, top) = (self.playhead.frames, ui.cursor().top());
        let (ruler, _) = widgets::strip(ui, RULER, Sense::hover());
        widgets::text(ui, ruler.left_center(), Align2::LEFT_CENTER, LABELS, "frame", widgets::faint());
        let ruler = ruler.with_min_x((ruler.left() + LABELS).min(ruler.right() - 1.0));
        let (scale, whole) = (axis.across(ruler.x_range()), whole_axis(frames));
        scale.ruler(ui, ruler, None);
        self.scrub_in(ui, "ruler", ruler, scale, axis);

        let rows = rows_of(&self.marks.0);
        let row_count = rows.iter().map(|(_, row)| row + 1).max().unwrap_or(1) as f32;
        let room = (height - RULER - GAP).max(LANE);
        let area = ScrollArea::vertical().id_salt("clip lanes").max_height(room).min_scrolled_height(0.0);
        // The wheel zooms, so only the bar scrolls.
        let area = area.scroll_source(egui::scroll_area::ScrollSource::SCROLL_BAR).auto_shrink(false);
        let lanes = area.show(ui, |ui| {
            let looped = time_axis::lane(ui, "loop", LOOP_LANE);
            let points = time_axis::lane(ui, "events", LANE);
            let intervals = time_axis::lane(ui, "intervals", LANE * row_count);
            let markers = time_axis::lane(ui, "markers", LANE);
            let left = (room - (markers.bottom() - looped.top()) - GAP - 0.5).clamp(FEET_LANE.0, FEET_LANE.1);
            let footfalls = (!feet.is_empty()).then(|| time_axis::lane(ui, "footfalls", left));
            let all = looped.union(footfalls.unwrap_or(markers));
            ui.shrink_clip_rect(all.expand2(vec2(0.0, GAP)));

            let background = self.scrub_in(ui, "lanes", all.with_min_y(points.top() - GAP), scale, axis);
            if let Some(at) = background.interact_pointer_pos().filter(|_| background.double_clicked()) {
                let lanes = Kind::ALL.into_iter().zip([points, intervals, markers]);
                for (kind, _) in lanes.filter(|(_, lane)| lane.contains(at)) {
                    self.add(kind, snapped(ui, frames, scale.frame(at.x)));
                }
            }
            if let Some(lane) = footfalls {
                feet.show(ui, lane, scale, frames);
            }
            self.points(ui, points, scale, Kind::Point);
            for (index, row) in rows {
                let top = intervals.top() + LANE * row as f32;
                self.interval(ui, intervals.with_min_y(top).with_max_y(top + LANE), scale, index);
            }
            self.points(ui, markers, scale, Kind::Marker);
            self.loop_range(ui, looped, all, scale);
            all.bottom()
        });
        let bottom = lanes.inner.min(lanes.inner_rect.bottom());
        scale.playhead(ui, frames.at(self.playhead.time), (top + RULER - 3.0..=bottom).into());
        axis.length = axis.length.min(whole.length);
        axis.keep_within(whole.start, whole.end());
    }

    /// Makes the left button scrub in `rect`, and the wheel and the other buttons zoom and pan.
    fn scrub_in(&mut self, ui: &Ui, name: &str, rect: Rect, scale: Scale, axis: &mut TimeAxis) -> Response {
        let area = ui.interact(rect, Id::unique(("clip", name)), Sense::CLICK | Sense::DRAG);
        if let Some(frame) = scale.scrubbed(ui, &area) {
            self.commands.push(PreviewCommand::Seek(snapped(ui, self.playhead.frames, frame)));
        }
        axis.navigate(ui, &area, whole_axis(self.playhead.frames).length);
        area
    }

    /// While the left button is down on `grip`, returns where the drag has taken a start and an end.
    fn dragged(&mut self, ui: &Ui, grip: &Response, scale: Scale, part: Part, times: (f64, f64)) -> Option<(f64, f64)> {
        if grip.hovered() || grip.dragged() {
            ui.ctx().set_cursor_icon(if part == Part::Whole { CursorIcon::Grab } else { CursorIcon::ResizeHorizontal });
        }
        let Some(frame) = scale.scrubbed(ui, grip) else {
            self.drag.take_if(|drag| drag.id == grip.id);
            return None;
        };
        let own = self.drag.filter(|drag| drag.id == grip.id);
        let drag = self.drag.insert(own.unwrap_or(Drag { id: grip.id, times, has_moved: false }));
        // The origin is gone in the frame of the release.
        let Some(origin) = ui.input(|input| input.pointer.press_origin()) else { return Some(times) };
        drag.has_moved |= (scale.x(frame) - origin.x).abs() >= DEAD_ZONE;
        let (frames, (start, end)) = (self.playhead.frames, drag.times);
        let moved = |time: f64| snapped(ui, frames, frames.at(time) + frame - scale.frame(origin.x));
        Some(match part {
            _ if !drag.has_moved => times,
            Part::Start => (moved(start).min(end), end),
            Part::End => (start, moved(end).max(start)),
            Part::Whole => {
                let length = frames.at(end) - frames.at(start);
                let start = moved(start).min(frames.time(frames.at(frames.duration) - length));
                (start, frames.time(frames.at(start) + length))
            }
        })
    }

    /// Lets a part of a mark be pressed and dragged. The playhead goes along, to show the pose there.
    fn grip(&mut self, ui: &Ui, rect: Rect, scale: Scale, index: usize, part: Part) {
        let grip = ui.interact(rect, Id::unique(("mark", index, part)), Sense::CLICK | Sense::DRAG);
        let (times, frames) = ((self.marks.0[index].start, self.marks.0[index].end), self.playhead.frames);
        if let Some((start, end)) = self.dragged(ui, &grip, scale, part, times) {
            self.place(index, start, end);
            *self.chosen = Some(index);
            self.commands.push(PreviewCommand::Seek(if part == Part::End { end } else { start }));
        }
        *self.renames |= grip.double_clicked();
        let mark = &self.marks.0[index];
        grip.on_hover_ui(|ui| {
            let when = |time: f64| format!("frame {} ({} s)", super::frame_text(frames, time), tidy(time));
            ui.label(&mark.name);
            ui.weak(match mark.kind {
                Kind::Interval => format!("{} to {}", when(mark.start), when(mark.end)),
                _ => when(mark.start),
            });
        });
    }

    fn points(&mut self, ui: &Ui, lane: Rect, scale: Scale, kind: Kind) {
        let frames = self.playhead.frames;
        let marks = self.marks.0.iter().enumerate().filter(|(_, mark)| mark.kind == kind);
        let mut points: Vec<(f32, usize)> =
            marks.map(|(index, mark)| (scale.x(frames.at(mark.start)), index)).collect();
        // A mark that is dragged out of sight must go on hearing the drag.
        points.retain(|&(x, index)| lane.x_range().expand(GRIP).contains(x) || *self.chosen == Some(index));
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (order, &(x, index)) in points.iter().enumerate() {
            let (centre, is_chosen) = (pos2(x, lane.center().y), *self.chosen == Some(index));
            let outline = Stroke::new(1.5, if is_chosen { Color32::WHITE } else { theme::WELL });
            let corners = [vec2(0.0, -7.0), vec2(6.0, 0.0), vec2(0.0, 7.0), vec2(-6.0, 0.0)].map(|it| centre + it);
            ui.painter().add(Shape::convex_polygon(corners.to_vec(), color(kind), outline));
            let room = points.get(order + 1).map_or(lane.right(), |next| next.0) - x - 2.0 * GRIP - PAD;
            if room > 14.0 {
                let (at, name) = (centre + vec2(GRIP + 4.0, 0.0), &self.marks.0[index].name);
                widgets::text(ui, at, Align2::LEFT_CENTER, room, name, (theme::small(), theme::TEXT));
            }
            self.grip(ui, Rect::from_center_size(centre, vec2(2.0 * GRIP + 2.0, LANE)), scale, index, Part::Whole);
        }
    }

    fn interval(&mut self, ui: &Ui, row: Rect, scale: Scale, index: usize) {
        let (mark, frames) = (&self.marks.0[index], self.playhead.frames);
        let [left, right] = [mark.start, mark.end].map(|time| scale.x(frames.at(time)));
        let bar = Rect::from_x_y_ranges(left..=right.max(left + 2.0), row.y_range().shrink(2.0));
        let (color, is_chosen) = (color(mark.kind), *self.chosen == Some(index));
        let outline = if is_chosen { Stroke::new(1.5, Color32::WHITE) } else { Stroke::new(1.0, color) };
        ui.painter().rect(bar, ROUND, color.gamma_multiply(0.3), outline, StrokeKind::Inside);
        let seen = bar.intersect(row).shrink2(vec2(PAD, 0.0));
        if seen.width() > 12.0 {
            let font = (theme::small(), Color32::WHITE);
            widgets::text(ui, seen.left_center(), Align2::LEFT_CENTER, seen.width(), &mark.name, font);
        }
        for (part, rect) in grips(bar) {
            self.grip(ui, rect, scale, index, part);
        }
    }

    /// Draws the loop range, and dims what lies outside it in `all` the lanes.
    fn loop_range(&mut self, ui: &Ui, lane: Rect, all: Rect, scale: Scale) {
        let (frames, before) = (self.playhead.frames, self.playhead.range);
        let (mut range, mut clears) = (before, false);
        let empty = ui.interact(lane, Id::unique("new loop"), Sense::CLICK | Sense::DRAG);
        if let (Some(frame), Some(origin)) = (scale.scrubbed(ui, &empty), ui.input(|it| it.pointer.press_origin())) {
            let [from, to] = [scale.frame(origin.x), frame].map(|frame| snapped(ui, frames, frame));
            range = Some((from.min(to), from.max(to))).filter(|_| from != to).or(range);
        }
        if let Some(times) = before {
            let [left, right] = [times.0, times.1].map(|time| scale.x(frames.at(time)));
            for outside in [all.with_max_x(left), all.with_min_x(right)] {
                ui.painter().rect_filled(outside.with_min_y(lane.bottom()), 0.0, theme::PANEL.gamma_multiply(0.45));
            }
            let bar = Rect::from_x_y_ranges(left..=right, lane.y_range());
            ui.painter().rect(bar, ROUND, theme::CHOSEN, Stroke::new(1.0, theme::ACCENT), StrokeKind::Inside);
            let label = format!("{} to {}", super::frame_text(frames, times.0), super::frame_text(frames, times.1));
            let (seen, font) = (bar.intersect(lane), (egui::FontId::proportional(11.0), Color32::WHITE));
            if seen.width() > 50.0 {
                widgets::text(ui, seen.center(), Align2::CENTER_CENTER, seen.width(), &label, font);
            }
            for (part, rect) in grips(bar) {
                let grip = ui.interact(rect, Id::unique(("loop", part)), Sense::CLICK | Sense::DRAG);
                range = self.dragged(ui, &grip, scale, part, times).filter(|(start, end)| start < end).or(range);
                clears |= grip.double_clicked();
                grip.on_hover_text("Double-click to loop the whole clip");
            }
        } else if empty.hovered() {
            let font = (egui::FontId::proportional(11.0), theme::FAINT);
            widgets::text(ui, lane.center(), Align2::CENTER_CENTER, lane.width(), "drag to loop a part", font);
        }
        let range = range.filter(|_| !clears && !empty.double_clicked());
        self.commands.extend((range != before).then_some(PreviewCommand::Loop(range)));
    }
}
