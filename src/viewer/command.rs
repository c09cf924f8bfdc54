//! The commands that keys and panels issue, and their execution.

use std::path::PathBuf;

use sinew_core::animator::{ActorId, PlayOptions, PlaybackId};
use sinew_core::error::{Location, Result};
use sinew_lua::host::HostOptions;

use super::Viewer;
use super::lanes::curve::Quantity;
use super::lanes::faults::Limits;
use super::log::Kind;
use crate::session::{Launch, Session};

pub(super) enum Command {
    TogglePanels,
    ToggleSkeletons,
    ToggleCapsules,
    ToggleRestPoses,
    Recentre,
    Restart,
    TogglePause,
    Step(i64),
    NextSpeed,
    /// Shows a tick of the history.
    Scrub(u64),
    ToggleReplay,
    Keep,
    Cancel,
    DropGhost,
    TogglePin,
    /// Shows the latest tick.
    Now,
    /// Shows the next transition, event, pop or slide, or else the last.
    Jump {
        forwards: bool,
    },
    ToggleCurve(Quantity),
    SetLimits(Limits),
    OpenSource(Location),
    /// Selects the joint at a point of the window.
    Pick(egui::Pos2),
    SelectActor(ActorId),
    SelectNode(usize),
    Tune {
        actor: ActorId,
        slot: String,
        value: f64,
    },
    SaveTuning,
    RevertTuning,
    Evaluate(String),
    Play {
        actor: ActorId,
        clip: String,
    },
    /// Pauses a playback at a time or, with `None`, resumes it.
    Hold(PlaybackId, Option<f64>),
    Set {
        actor: ActorId,
        path: String,
        value: f64,
    },
    Open(PathBuf),
    /// Ends the run, as closing the window does.
    Quit,
}

const CLIP_FADE: f64 = 0.15;

impl Viewer<'_> {
    pub(super) fn execute(&mut self, command: Command) {
        if let Err(error) = self.try_execute(command) {
            self.player.log.error(&error);
        }
    }

    fn try_execute(&mut self, command: Command) -> Result<()> {
        let player = &mut self.player;
        match command {
            Command::TogglePanels => self.panels.are_open ^= true,
            Command::ToggleSkeletons => self.panels.shows_skeletons ^= true,
            Command::ToggleCapsules => self.scene.shows_capsules ^= true,
            Command::ToggleRestPoses => self.scene.shows_rest_poses ^= true,
            Command::Recentre => self.recentre(),
            Command::Restart => player.restart(),
            Command::TogglePause => player.is_paused = !player.is_stopped(),
            Command::Step(ticks) => player.step(ticks, &mut self.controls.orbit),
            Command::NextSpeed => player.next_speed(),
            Command::Scrub(tick) => player.scrub(tick),
            Command::ToggleReplay => player.toggle_replay(),
            Command::Keep => player.start_keeping()?,
            Command::Quit => player.has_quit = true,
            Command::Cancel => player.cancel(),
            Command::DropGhost => player.ghost = None,
            Command::TogglePin => player.toggle_pin(),
            Command::Now => player.cursor = None,
            Command::Jump { forwards } => player.jump(forwards),
            Command::ToggleCurve(quantity) => player.lanes.toggle(quantity),
            Command::SetLimits(limits) => player.lanes.limits = limits,
            Command::OpenSource(line) => player.log.tell(&format!("opened {line} in {}", self.editor.open(&line)?)),
            Command::Pick(at) if self.panels.are_open => self.pick(at),
            Command::Pick(_) => {}
            Command::SelectActor(actor) => player.select(actor, None),
            Command::SelectNode(node) => {
                let actor = player.shown(|world| player.selection.actor(world).map(|actor| actor.id()));
                if let Some(actor) = actor {
                    player.select(actor, Some(node));
                }
            }
            Command::Tune { actor, slot, value } => {
                player.tuning.set(&mut player.session.host.world_mut(), actor, slot, value)?;
            }
            Command::SaveTuning => player.tuning.save(&player.session.host, &mut player.log)?,
            Command::RevertTuning => player.tuning.revert(&mut player.session.host.world_mut()),
            Command::Evaluate(text) => {
                player.log.add(Kind::Input, &format!("> {text}"));
                let results = player.session.host.script().evaluate(&text);
                player.log.take_printed();
                match results {
                    Ok(results) if results.is_empty() => {}
                    Ok(results) => player.log.add(Kind::Output, &results.join(", ")),
                    Err(error) => player.log.add(Kind::Error, &error.to_string()),
                }
            }
            Command::Play { actor, clip } => {
                let mut world = player.session.host.world_mut();
                let base = world.actor(actor)?.base_layer();
                world.play(&base, &clip, &PlayOptions::default().fade(CLIP_FADE).restart(true))?;
                drop(world);
                player.resume();
            }
            Command::Hold(playback, time) => {
                let mut world = player.session.host.world_mut();
                world.set_paused(&playback, time.is_some())?;
                if let Some(time) = time {
                    world.seek(&playback, time)?;
                }
                drop(world);
                player.resume();
            }
            Command::Set { actor, path, value } => {
                player.session.host.world_mut().actor_mut(actor)?.set(&path, value)?
            }
            Command::Open(path) => {
                let options = HostOptions { slots_file: None, ..player.session.launch.options.clone() };
                let session = Session::start(Launch::file(&path, options)?)?;
                session.error().cloned().map_or(Ok(()), Err)?;
                self.panels = super::Panels::new(session.launch.previewed.is_some());
                self.controls.orbit = Default::default();
                player.open(session);
            }
        }
        Ok(())
    }
}
