//! One physics frame of a script and the characters that show its actors.

use std::cell::RefCell;
use std::rc::Rc;

use godot::classes::Engine;
use godot::global::{push_error, push_warning};
use godot::prelude::*;
use sinew::{ActorId, Data, Host, Value};
use sinew_engine::{Level, Notice, Run};

use crate::body::move_body;
use crate::colliders::{Colliders, Queries};
use crate::convert::{to_variant, with_integer_keys};
use crate::figure::Figure;
use crate::files::to_resource_path;

/// An animator node with its character.
pub struct Member {
    pub node: Gd<Node>,
    pub figure: Rc<RefCell<Figure>>,
}

/// What is needed to run a frame. Nothing here borrows a node, so the game's functions and handlers may call any.
pub struct Stage {
    pub run: Rc<Run>,
    /// The node that names the script.
    pub leader: Gd<Node>,
    pub members: Vec<Member>,
    /// The queries and the collision mask, if the script is to meet Godot's colliders.
    pub physics: Option<(Queries, u32)>,
}

impl Stage {
    pub fn run_frame(&self) {
        let (run, mut colliders) = (&*self.run, self.colliders());
        on_ground(colliders.as_ref(), || run.prepare());
        for Member { figure, .. } in &self.members {
            let mut figure = figure.borrow_mut();
            figure.follow(run);
            if let (Some(colliders), Some(actor)) = (&mut colliders, figure.character.actor()) {
                colliders.add_character(actor, figure.colliders.clone());
            }
        }
        let (dt, ticks) = (run.host().dt() * Engine::singleton().get_time_scale(), run.ticks());
        on_ground(colliders.as_ref(), || {
            run.tick(dt, |host| colliders.iter().for_each(|colliders| self.move_bodies(host, colliders)));
        });
        for mut figure in self.figures() {
            figure.move_to_actor(&run.host().world(), false);
            figure.show(run);
        }
        if let Some(colliders) = &colliders {
            self.check_floors(colliders);
        }
        for notice in run.take_notices() {
            self.announce(notice);
        }
        if run.ticks() > ticks {
            self.members.iter().for_each(|member| emit(&member.node, "ticked", &[]));
        }
    }

    fn figures(&self) -> impl Iterator<Item = std::cell::RefMut<'_, Figure>> {
        self.members.iter().map(|member| member.figure.borrow_mut()).filter(|figure| figure.is_alive())
    }

    fn colliders(&self) -> Option<Colliders> {
        let (queries, mask) = self.physics.clone()?;
        let space = self.figures().next()?.model().get_world_3d()?.get_direct_space_state()?;
        let mut everyone = Array::new();
        self.figures().for_each(|figure| everyone.extend_array(&figure.colliders));
        Some(Colliders::new(space, queries, mask, everyone))
    }

    /// Moves the controllers that have a `CharacterBody3D`. Sinew sweeps the others through the space itself.
    fn move_bodies(&self, host: &Host, colliders: &Colliders) {
        for mut figure in self.figures() {
            let step = figure.character.actor().and_then(|actor| host.world().character_move(actor));
            let (Some(step), Some(body)) = (step, figure.body()) else { continue };
            // The script may have turned or teleported the actor in this tick.
            figure.move_to_actor(&host.world(), false);
            let moved = move_body(body, &step, colliders);
            self.run.report(host.world_mut().complete_character_move(step.actor, moved));
            figure.move_to_actor(&host.world(), true);
        }
    }

    fn check_floors(&self, colliders: &Colliders) {
        let world = self.run.host().world();
        for mut figure in self.figures() {
            let Some(actor) = figure.character.actor().and_then(|actor| world.actor(actor).ok()) else { continue };
            if figure.floor_check.finds_no_floor(&world, actor, colliders) {
                let text = format!(
                    "{}: \"{}\" is falling, and has had no collider under it. Add a floor, such as a StaticBody3D on a \
                     layer of \"collision_mask\", or turn \"use_colliders\" off to use the script's own floor",
                    figure.model().get_path(),
                    actor.name()
                );
                log(Level::Warning, &text);
            }
        }
    }

    fn nodes_of(&self, actor: ActorId) -> Vec<&Gd<Node>> {
        let shows_actor = |member: &&Member| member.figure.borrow().character.actor() == Some(actor);
        self.members.iter().filter(shows_actor).map(|member| &member.node).collect()
    }

    fn announce(&self, notice: Notice) {
        let nodes = notice.actor().map_or_else(|| vec![&self.leader], |actor| self.nodes_of(actor));
        let (signal, arguments): (_, Vec<Data>) = match notice {
            Notice::Log(level, text) => return log(level, &text),
            Notice::Reloaded => ("reloaded", vec![]),
            Notice::Signal { name, data } => ("script_signal", vec![name.into(), data]),
            Notice::Event { name, data, .. } => ("animation_event", vec![name.into(), with_integer_keys(data)]),
            Notice::Ended { clip, layer, reason, .. } => {
                ("playback_ended", vec![clip.into(), layer.into(), reason.into()])
            }
            Notice::State { layer, from, to, .. } => ("state_changed", vec![from.into(), to.into(), layer.into()]),
            Notice::Hit { hitbox, victim, node, point, normal, velocity, .. } => {
                let places = [("point", point), ("normal", normal), ("velocity", velocity)];
                let places = places.map(|(key, vector)| (key, Value::Vec3(vector).into()));
                let names = [("actor", Data::Actor(victim)), ("node", node.into())];
                ("hit", vec![hitbox.into(), Data::table(names.into_iter().chain(places))])
            }
            Notice::Sound { path, position, volume, pitch } => {
                let position = position.map_or(Value::Absent, Value::Vec3).into();
                let options = Data::table([("position", position), ("volume", volume.into()), ("pitch", pitch.into())]);
                ("sound_played", vec![to_resource_path(&path).unwrap_or_default().into(), options])
            }
        };
        let arguments: Vec<Variant> = arguments.iter().map(|data| to_variant(data, &self.run.host().world())).collect();
        nodes.into_iter().for_each(|node| emit(node, signal, &arguments));
    }
}

fn on_ground(colliders: Option<&Colliders>, work: impl FnOnce()) {
    match colliders {
        Some(colliders) => sinew::with_ground(colliders, work),
        None => work(),
    }
}

fn emit(node: &Gd<Node>, signal: &str, arguments: &[Variant]) {
    if node.is_instance_valid() {
        node.clone().emit_signal(signal, arguments);
    }
}

/// Writes to the editor's Output and Debugger panels, and to the game's log.
pub fn log(level: Level, text: &str) {
    match level {
        Level::Info => godot_print!("{text}"),
        Level::Warning => push_warning(&[text.to_variant()]),
        Level::Error => push_error(&[text.to_variant()]),
    }
}
