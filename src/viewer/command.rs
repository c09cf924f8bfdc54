//! The commands that keys and panels issue, and their execution.

use std::path::PathBuf;

use sinew_core::animator::ActorId;
use sinew_core::error::{Location, Result};
use sinew_lua::host::HostOptions;

use super::Viewer;
use super::axis_view::{AxisView, Direction};
use super::lanes::curve::Quantity;
use super::lanes::faults::Limits;
use super::log::Kind;
use super::preview::PreviewCommand;
use super::weights::{WeightEdit, Weighted};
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
    Set {
        actor: ActorId,
        path: String,
        value: f64,
    },
    Open(PathBuf),
    /// Ends the run, as closing the window does.
    Quit,
    Weigh {
        actor: ActorId,
        weighted: Weighted,
        edit: WeightEdit,
    },
    /// Looks for ways to finish this text of the console.
    Complete(String),
    Preview(PreviewCommand),
    /// Looks at the selected actor along an axis or, with `None`, through the free camera.
    LookFrom(Option<Direction>),
    NextView,
    /// Shows a notice.
    Tell(String),
}

impl Command {
    fn edits_the_world(&self) -> bool {
        use Command::{Evaluate, RevertTuning, SaveTuning, Set, Tune, Weigh};
        matches!(self, Tune { .. } | Weigh { .. } | SaveTuning | RevertTuning | Evaluate(_) | Set { .. })
    }
}

impl Viewer<'_> {
    pub(super) fn execute(&mut self, command: Command) {
        let command = self.divert_to_preview(command);
        let edits = command.edits_the_world();
        if edits {
            self.player.before_edit();
        }
        if let Err(error) = self.try_execute(command) {
            self.player.log.error(&error);
        }
        if edits {
            self.player.after_edit();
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
            Command::SaveTuning => player.tuning.save(player.session, &mut player.log)?,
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
            Command::Weigh { actor, weighted, edit } => {
                let mut world = player.session.host.world_mut();
                player.tuning.weights.edit(world.actor(actor)?, weighted, edit);
                player.tuning.apply(&mut world);
            }
            Command::Complete(text) => {
                let found = player.session.host.script().complete(&text);
                self.panels.offer_completions(text, found);
            }
            Command::Preview(command) => player.execute_preview(command)?,
            Command::LookFrom(direction) => {
                self.controls.orbit.axis_view =
                    player.shown(|world| Some(AxisView::new(direction?, world, player.selection.actor(world)?)));
            }
            Command::NextView => self.execute(Command::LookFrom(Direction::after(self.controls.orbit.direction()))),
            Command::Tell(news) => player.log.tell(&news),
        }
        Ok(())
    }
}
