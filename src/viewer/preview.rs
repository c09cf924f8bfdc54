//! Holds one actor on a clip, or in its bind pose. The actor is posed in a copy of the world, while the run waits.

use std::sync::Arc;
use std::time::Duration;

use sinew_core::animator::{ActorId, Layer, PlayOptions};
use sinew_core::asset::{Clip, Motion};
use sinew_core::error::{Error, Result};
use sinew_core::world::Actor;
use sinew_stage::{InputEvent, World};

use super::player::{MAX_CATCH_UP, Player, SPEEDS};
use super::{Command, Viewer};

const FADE: f64 = 0.15;
/// The speeds that the arrow keys reach, which are those of `sinew.preview`.
const SPEED_LIMITS: (f64, f64) = (1.0 / 16.0, 4.0);
/// A time within this many frames of a whole frame counts as that frame.
const NEAR: f64 = 0.02;

pub(super) enum PreviewCommand {
    /// Plays a clip, blend space or database of an actor.
    Choose(ActorId, String),
    /// Chooses the clip that is this far along the model's list.
    NextClip(i64),
    TogglePlay,
    /// Stops at a time of the clip, in seconds.
    Seek(f64),
    Step(i64),
    /// Plays only the part between two times, in seconds.
    Loop(Option<(f64, f64)>),
    NextSpeed,
    ScaleSpeed(f64),
    SetFrameRate(f64),
    ToggleInPlace,
    ToggleBindPose,
    /// Lets go of the clip, and leaves any bind pose.
    ReleaseClip,
    Close,
}

/// A clip's length, counted in frames.
#[derive(Clone, Copy)]
pub(super) struct Frames {
    pub rate: f64,
    pub duration: f64,
}

impl Frames {
    /// The number of the frame at the clip's end, which may come early.
    pub fn last(self) -> f64 {
        (self.duration * self.rate - NEAR).ceil().max(0.0)
    }

    /// The frame at a time. It has a fraction unless the time is on a frame.
    pub fn at(self, time: f64) -> f64 {
        let frame = time * self.rate;
        if (frame - frame.round()).abs() < NEAR { frame.round() } else { frame }
    }

    /// The time of a frame, within the clip.
    pub fn time(self, frame: f64) -> f64 {
        (frame / self.rate).clamp(0.0, self.duration)
    }
}

/// A clip, and where in it an actor is.
#[derive(Clone)]
pub(super) struct Playhead {
    pub actor: ActorId,
    pub clip: Arc<Clip>,
    pub frames: Frames,
    pub time: f64,
    pub is_playing: bool,
    pub speed: f64,
    pub range: Option<(f64, f64)>,
    pub in_place: bool,
}

impl Playhead {
    fn new(actor: &Actor, clip: Arc<Clip>) -> Self {
        let frames = Frames { rate: clip.frame_rate(), duration: clip.duration() };
        let in_place = actor.root_motion().is_some() || actor.stride().is_some();
        Self { actor: actor.id(), clip, frames, time: 0.0, is_playing: true, speed: 1.0, range: None, in_place }
    }

    /// The heaviest clip of the lowest layer that plays any.
    fn following(actor: &Actor) -> Option<Self> {
        let playback = actor.layers().iter().find_map(Layer::playing)?;
        let (voice, clip) = playback.voices.weighted_clips().max_by(|a, b| a.0.weight.total_cmp(&b.0.weight))?;
        let clip = actor.declarations().clip(clip.name()).ok()?;
        let is_playing = !playback.status(actor.slots(), 1.0).paused;
        Some(Self { time: voice.time(), is_playing, ..Self::new(actor, clip) })
    }

    fn span(&self) -> (f64, f64) {
        self.range.unwrap_or((0.0, self.frames.duration))
    }

    fn advance(&mut self, seconds: f64) {
        let (start, end) = self.span();
        let played = self.time.clamp(start, end) - start + seconds * self.speed * self.clip.speed();
        self.time = start + if end > start { played.rem_euclid(end - start) } else { 0.0 };
    }

    /// Goes to the next whole frame, or the one before. The ends of the loop range wrap round.
    fn step(&mut self, by: i64) {
        let (start, end) = self.span();
        let (frames, now) = (self.frames, self.frames.at(self.time));
        self.time = match by > 0 {
            true if now == frames.at(end) || self.time >= frames.duration => start,
            true => frames.time(now.floor() + 1.0),
            false if now == frames.at(start) || self.time <= 0.0 => end,
            false => frames.time(now.ceil() - 1.0),
        };
        self.is_playing = false;
    }
}

#[derive(Default)]
pub(super) struct Preview {
    pub held: Option<Playhead>,
    /// The actor that is shown in its bind pose.
    pub bound: Option<ActorId>,
    /// The copy of the world that is on screen.
    pub world: Option<World>,
}

impl Preview {
    pub fn is_active(&self) -> bool {
        self.held.is_some() || self.bound.is_some()
    }

    pub fn is_playing(&self) -> bool {
        self.bound.is_none() && self.held.as_ref().is_some_and(|held| held.is_playing)
    }

    /// Makes the next frame copy the world again.
    pub fn forget_world(&mut self) {
        self.world = None;
    }

    pub fn advance(&mut self, elapsed: Duration) {
        if let (true, Some(held)) = (self.is_playing(), &mut self.held) {
            held.advance(elapsed.min(MAX_CATCH_UP).as_secs_f64());
        }
    }

    /// What the status line says.
    pub fn status(&self) -> Option<String> {
        let clip = self.held.as_ref().map(|held| format!("previewing {}", held.clip.name()));
        self.bound.map(|_| "bind pose".to_owned()).or(clip)
    }

    fn pose(&mut self, world: &mut World) -> Result<()> {
        if let Some(held) = &mut self.held {
            // A save may have changed the clip.
            held.clip = world.actor_mut(held.actor)?.declarations().clip(held.clip.name())?;
            let duration = held.clip.duration();
            (held.frames.duration, held.time) = (duration, held.time.min(duration));
            held.range.take_if(|(_, end)| *end > duration);
            world.show_clip(held.actor, held.clip.name(), held.time, held.in_place)?;
        }
        self.bound.map_or(Ok(()), |actor| world.show_bind_pose(actor))
    }
}

impl Player<'_> {
    /// The clip that is held, or else the one that the selected actor of `world` is playing.
    pub(super) fn playhead(&self, world: &World) -> Option<Playhead> {
        self.preview.held.clone().or_else(|| {
            let playing = Playhead::following(self.selection.actor(world)?)?;
            Some(Playhead { is_playing: playing.is_playing && self.is_busy(), ..playing })
        })
    }

    pub(super) fn pose_preview(&mut self) {
        let known = self.preview.world.take();
        if self.preview.is_active() {
            let mut world = known.unwrap_or_else(|| self.shown(World::clone));
            match self.preview.pose(&mut world) {
                Ok(()) => self.preview.world = Some(world),
                Err(error) => {
                    self.preview = Preview::default();
                    self.log.warn(&format!("the preview has ended: {error}"));
                }
            }
        }
    }

    /// Takes hold of the clip that is playing, unless a clip is held already.
    fn hold(&mut self) -> Result<&mut Playhead> {
        let playhead = self.shown(|world| self.playhead(world)).ok_or_else(|| Error::new("no clip is playing"))?;
        if self.preview.bound.take().is_some() {
            self.preview.forget_world();
        }
        Ok(self.preview.held.insert(playhead))
    }

    fn is_of_a_model(&self) -> bool {
        self.session.launch.previewed.is_some()
    }

    fn choose(&mut self, actor: ActorId, name: &str) -> Result<()> {
        let before = self.preview.held.clone().filter(|held| held.actor == actor);
        let clip = match self.session.host.world().actor(actor)?.declarations().motion(name)? {
            Motion::Clip(clip) => Some(clip),
            _ => None,
        };
        // A model's own preview is there to play clips, with its springs running. A game is left alone, except that a
        // blend space or a database only means something in the run.
        let holds = !self.is_of_a_model() || before.is_some() || self.is_paused;
        match clip.filter(|_| holds) {
            Some(clip) => {
                let mut held = Playhead::new(self.session.host.world().actor(actor)?, clip);
                if let Some(before) = before {
                    (held.speed, held.in_place) = (before.speed, before.in_place);
                }
                self.preview = Preview { held: Some(held), ..Preview::default() };
            }
            None => {
                self.preview = Preview::default();
                self.play_in_the_run(actor, name, if self.is_paused { 0.0 } else { FADE }, None)?;
            }
        }
        self.cursor = None;
        Ok(())
    }

    fn play_in_the_run(&mut self, actor: ActorId, name: &str, fade: f64, time: Option<f64>) -> Result<()> {
        self.before_edit();
        let mut world = self.session.host.world_mut();
        let base = world.actor(actor)?.base_layer();
        world.play(&base, name, &PlayOptions { time, ..PlayOptions::default().fade(fade).restart(true) })?;
        drop(world);
        self.after_edit();
        Ok(())
    }

    fn release_clip(&mut self) -> Result<()> {
        self.preview.forget_world();
        match self.preview.held.take().filter(|_| self.is_of_a_model() && self.cursor.is_none()) {
            Some(held) => self.play_in_the_run(held.actor, held.clip.name(), 0.0, Some(held.time)),
            None => Ok(()),
        }
    }

    pub(super) fn execute_preview(&mut self, command: PreviewCommand) -> Result<()> {
        match command {
            PreviewCommand::Choose(actor, name) => self.choose(actor, &name)?,
            PreviewCommand::NextClip(by) => {
                let Playhead { actor, clip, .. } = self.hold()?.clone();
                let model = self.session.host.world().actor(actor)?.declarations().clone();
                let names: Vec<&str> = model.clip_names().collect();
                let index = names.iter().position(|name| *name == clip.name()).unwrap_or(0) as i64 + by;
                if let Some(name) = names.get(index.rem_euclid(names.len().max(1) as i64) as usize) {
                    self.choose(actor, name)?;
                }
            }
            PreviewCommand::TogglePlay => {
                let was_bound = self.preview.bound.is_some();
                let held = self.hold()?;
                held.is_playing = was_bound || !held.is_playing;
                if !held.is_playing {
                    held.time = held.frames.time(held.frames.at(held.time).round());
                }
            }
            PreviewCommand::Seek(time) => {
                let held = self.hold()?;
                (held.time, held.is_playing) = (time.clamp(0.0, held.frames.duration), false);
            }
            PreviewCommand::Step(by) => self.hold()?.step(by),
            PreviewCommand::Loop(range) => self.hold()?.range = range,
            PreviewCommand::NextSpeed => {
                let held = self.hold()?;
                held.speed = SPEEDS.into_iter().find(|&speed| speed < held.speed).unwrap_or(SPEEDS[0]);
            }
            PreviewCommand::ScaleSpeed(factor) => {
                let held = self.hold()?;
                held.speed = (held.speed * factor).clamp(SPEED_LIMITS.0, SPEED_LIMITS.1);
            }
            PreviewCommand::SetFrameRate(rate) => self.hold()?.frames.rate = rate,
            PreviewCommand::ToggleInPlace => {
                self.hold()?.in_place ^= true;
                self.preview.forget_world();
            }
            PreviewCommand::ToggleBindPose => {
                let selected = self.shown(|world| self.selection.actor(world).map(Actor::id));
                self.preview.bound = selected.filter(|_| self.preview.bound != selected);
                self.preview.forget_world();
            }
            PreviewCommand::ReleaseClip => self.release_clip()?,
            PreviewCommand::Close => {
                self.preview.bound = None;
                self.release_clip()?;
            }
        }
        Ok(())
    }
}

impl Viewer<'_> {
    /// Gives the commands that move time to a held clip, and ends the preview for those that are about the run.
    pub(super) fn divert_to_preview(&mut self, command: Command) -> Command {
        let preview = &mut self.player.preview;
        match command {
            Command::TogglePause if preview.held.is_some() => Command::Preview(PreviewCommand::TogglePlay),
            Command::Step(by) if preview.held.is_some() => Command::Preview(PreviewCommand::Step(by)),
            Command::NextSpeed if preview.held.is_some() => Command::Preview(PreviewCommand::NextSpeed),
            Command::TogglePause if preview.is_active() => {
                self.player.is_paused = false;
                Command::Preview(PreviewCommand::Close)
            }
            Command::Step(_)
            | Command::Scrub(_)
            | Command::Now
            | Command::Jump { .. }
            | Command::Restart
            | Command::Keep => {
                *preview = Preview::default();
                command
            }
            _ => command,
        }
    }

    /// Turns keys into commands for the preview. The script would not hear them while the run waits.
    pub(super) fn take_preview_keys(&mut self) {
        let (is_held, is_active) = (self.player.preview.held.is_some(), self.player.preview.is_active());
        let steps = is_held || (self.player.is_of_a_model() && self.panels.shows_clip());
        let commands = &mut self.controls.commands;
        self.controls.input.retain(|event| {
            let InputEvent::Press(key) = *event else { return true };
            commands.push(Command::Preview(match key.into() {
                "comma" if steps => PreviewCommand::Step(-1),
                "period" if steps => PreviewCommand::Step(1),
                "home" if steps => PreviewCommand::Seek(0.0),
                "end" if steps => PreviewCommand::Seek(f64::INFINITY),
                "space" if is_held => PreviewCommand::TogglePlay,
                "left" if is_held => PreviewCommand::NextClip(-1),
                "right" if is_held => PreviewCommand::NextClip(1),
                "up" if is_held => PreviewCommand::ScaleSpeed(2.0),
                "down" if is_held => PreviewCommand::ScaleSpeed(0.5),
                "escape" if is_active => PreviewCommand::Close,
                "delete" | "backspace" if is_held => {
                    self.panels.delete_chosen_mark();
                    return false;
                }
                _ => return true,
            }));
            false
        });
    }
}
