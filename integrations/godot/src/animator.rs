//! `SinewAnimator`, the node that users add to a character.

use std::cell::RefCell;
use std::rc::Rc;

use godot::classes::notify::NodeNotification;
use godot::classes::{Engine, InputEvent};
use godot::prelude::*;
use sinew::error::{bail, ensure};
use sinew::world::InterpolationBuffers;
use sinew::{Actor, ActorId, Data, Error, Host, Result, World};
use sinew_engine::{Character, Level, Run, RunOptions};

use crate::colliders::Queries;
use crate::convert::{OptionalData, to_data, to_transform, to_variant, to_vector3};
use crate::figure::Figure;
use crate::files::{from_resource_path, library};
use crate::input::{Devices, forward_camera};
use crate::stage::{Member, Stage, log};

/// Animates an imported character with a Sinew script.
///
/// Add it as a child of the character, or of the `CharacterBody3D` that carries the character, and set `lua_script`.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct SinewAnimator {
    /// The Lua script. Saving it reloads it in the running game. Setting another one starts afresh.
    #[export(file = "*.lua")]
    lua_script: GString,
    /// The name of the script's actor that this character shows. It may be empty if the script has only one.
    #[export]
    actor: GString,
    /// The root of the imported scene. If it is empty, the one at or under this node's parent is used.
    #[export]
    model: Option<Gd<Node3D>>,
    /// Another animator, whose script has this character's actor too. Leave `lua_script` empty if you set it.
    #[export]
    shares_world_with: Option<Gd<SinewAnimator>>,
    /// Whether feet, controllers and rays meet Godot's colliders, instead of the script's own floor and boxes.
    #[export]
    #[init(val = true)]
    use_colliders: bool,
    /// The physics layers that feet, controllers and rays meet.
    #[export(flags_3d_physics)]
    #[init(val = 1)]
    collision_mask: u32,
    /// Whether the script's `sinew.input` gets the keyboard, the mouse and gamepads, and `sinew.camera` the camera.
    #[export]
    #[init(val = true)]
    forward_input: bool,
    /// Seeds `math.random`. At -1 the seed comes from the node's path, so that copies of a character act differently.
    #[export]
    #[init(val = -1)]
    seed: i64,
    /// A recording from `sinew run --record`, which is replayed in place of the player's input.
    #[export(file = "*.rec")]
    recording: GString,

    /// The run of `lua_script`, with the path that it was started for.
    own_run: Option<(GString, Rc<Run>)>,
    figure: Option<Rc<RefCell<Figure>>>,
    /// The run and the actor's name that `figure` was last given.
    cast_as: (std::rc::Weak<Run>, GString),
    followers: Vec<Gd<SinewAnimator>>,
    functions: Vec<(String, Callable)>,
    devices: Devices,
    queries: Option<Queries>,
    interpolation: InterpolationBuffers,
    /// The mistakes that have been logged, so that none is logged on every frame.
    complaints: Vec<String>,
    base: Base<Node>,
}

#[godot_api]
impl INode for SinewAnimator {
    fn ready(&mut self) {
        self.join_leader();
    }

    fn physics_process(&mut self, _delta: f64) {
        self.join_leader();
        let Some(run) = self.run().filter(|_| self.shares_world_with.is_none()) else { return };
        if let Some(viewport) = self.base().get_viewport().filter(|_| self.forward_input) {
            forward_camera(&run, &viewport);
        } else {
            self.devices.release_all(&run);
        }
        let stage = self.stage(run);
        // This lets the script's calls and the signals' handlers come back to this node.
        let _reentry = self.base_mut();
        stage.run_frame();
    }

    /// Godot's physics interpolation smooths nodes but not bones, so this does the bones.
    fn process(&mut self, _delta: f64) {
        let (Some(run), Some(figure)) = (self.cast_as.0.upgrade(), &self.figure) else { return };
        let (world, mut figure) = (run.host().world(), figure.borrow_mut());
        if let Some(actor) = figure.character.actor().and_then(|actor| world.actor(actor).ok())
            && figure.is_alive()
            && figure.model().is_physics_interpolated_and_enabled()
        {
            let between = Engine::singleton().get_physics_interpolation_fraction() as f32;
            figure.write_pose(world.interpolated(between, &mut self.interpolation).pose(actor), false);
        }
    }

    fn input(&mut self, event: Gd<InputEvent>) {
        if let Some((_, run)) = self.own_run.as_ref().filter(|_| self.forward_input) {
            self.devices.forward_early(run, &event);
        }
    }

    fn unhandled_input(&mut self, event: Gd<InputEvent>) {
        if let (Some((_, run)), Some(viewport), true) = (&self.own_run, self.base().get_viewport(), self.forward_input)
        {
            self.devices.forward(run, &event, &viewport);
        }
    }

    fn on_notification(&mut self, what: NodeNotification) {
        use NodeNotification as N;
        if let (N::PAUSED | N::DISABLED | N::EXIT_TREE | N::APPLICATION_FOCUS_OUT, Some((_, run))) =
            (what, &self.own_run)
        {
            self.devices.release_all(run);
        }
    }
}

#[godot_api]
impl SinewAnimator {
    /// A clip reached one of its events. `event` has `kind`, `time`, `clip`, `layer`, `weight`, `interrupted` and the
    /// event's own keys.
    #[signal]
    fn animation_event(name: GString, event: VarDictionary);

    /// A playback ended. `reason` is "finished", "stopped" or "interrupted".
    #[signal]
    fn playback_ended(clip: GString, layer: GString, reason: GString);

    /// A state machine changed state.
    #[signal]
    fn state_changed(from: GString, to: GString, layer: GString);

    /// One of the actor's hitboxes struck. `hit` has the victim's `actor` and `node`, and `point`, `normal` and `velocity`.
    #[signal]
    fn hit(hitbox: GString, hit: VarDictionary);

    /// The script called `sinew.emit`.
    #[signal]
    fn script_signal(name: GString, data: Variant);

    /// The script played a sound. `options` has `position`, `volume` and `pitch`.
    #[signal]
    fn sound_played(path: GString, options: VarDictionary);

    /// A saved file has been reloaded.
    #[signal]
    fn reloaded();

    /// A tick has run, and the character shows it.
    #[signal]
    fn ticked();

    /// Sets a slot's target from the next tick. `null` gives the slot back to its default.
    #[func]
    fn set_slot(&mut self, name: GString, value: Variant) {
        let (name, target) = (name.to_string(), to_data(&value));
        self.with_actor_later("set_slot", move |world, actor| match target? {
            Data::Value(sinew::Value::Number(target)) => world.actor_mut(actor)?.set_slot(&name, Some(target)),
            Data::Value(sinew::Value::Absent) => world.actor_mut(actor)?.set_slot(&name, None),
            _ => bail!("the slot \"{name}\" takes a number or null"),
        });
    }

    /// A slot's present value, after smoothing.
    #[func]
    fn get_slot(&mut self, name: GString) -> f64 {
        self.read("get_slot", |_, actor| actor.slot(&name.to_string()))
    }

    /// Calls the script's `sinew.on` handlers of a signal, just before the next tick. `data` is optional.
    #[func]
    fn send_signal(&mut self, name: GString, #[opt(default = OptionalData::default())] data: OptionalData) {
        let (name, data) = (name.to_string(), data.0);
        self.later(move |host| host.emit(&name, data.map_err(|error| error.during("send_signal"))?));
    }

    /// Presses or releases a key of `sinew.input`, or a name that the script has bound.
    #[func]
    fn set_key(&mut self, name: GString, down: bool) {
        let name = name.to_string();
        self.later(move |host| host.set_key(&name, down).map_err(|error| error.during("set_key")));
    }

    /// Holds an axis of `sinew.input`, such as "move_x", at a value.
    #[func]
    fn set_axis(&mut self, name: GString, value: f64) {
        let name = name.to_string();
        self.later(move |host| host.set_axis(&name, value).map_err(|error| error.during("set_axis")));
    }

    /// Gives the script a global function. Call it before the first physics frame, as in `_ready`.
    #[func]
    fn add_function(&mut self, name: GString, function: Callable) {
        if self.shares_world_with.is_some() {
            return self.complain("add_function belongs on the animator that names the script".into());
        }
        if let Some((_, run)) = &self.own_run {
            add_function(run, &name.to_string(), function.clone());
        }
        self.functions.push((name.to_string(), function));
    }

    /// The present value of an animated property, such as "@Glow.tint" or "Body@Material.emissive".
    #[func]
    fn get_animated(&mut self, path: GString) -> Variant {
        self.read("get_animated", |world, actor| Ok(to_variant(&actor.get(&path.to_string())?.into(), world)))
    }

    /// Where one of the model's nodes is in the world. It takes a name, a path or a role such as "left_hand".
    #[func]
    fn get_node_transform(&mut self, node: GString) -> Transform3D {
        self.read("get_node_transform", |world, actor| {
            world.node_matrix(actor.id(), actor.node(&node.to_string())?).map(to_transform)
        })
    }

    /// The last tick's root motion, in the character's own space.
    #[func]
    fn get_root_motion_position(&mut self) -> Vector3 {
        self.read("get_root_motion_position", |_, actor| Ok(to_vector3(actor.root_delta().position)))
    }

    /// The last tick's turn about Y from root motion, in radians.
    #[func]
    fn get_root_motion_turn(&mut self) -> f64 {
        self.read("get_root_motion_turn", |_, actor| Ok(actor.root_delta().turn))
    }

    /// How many ticks the script has run.
    #[func]
    fn get_tick(&mut self) -> i64 {
        self.cast_as.0.upgrade().map_or(0, |run| run.ticks() as i64)
    }

    /// A hash of the present pose, as in the "pose" field of Sinew's traces.
    #[func]
    fn get_pose_hash(&mut self) -> GString {
        self.read("get_pose_hash", |world, actor| Ok(GString::from(&format!("{:016x}", world.pose_hash(actor.id())?))))
    }
}

impl SinewAnimator {
    fn complain(&mut self, cause: String) {
        if !self.complaints.contains(&cause) {
            let name =
                if self.base().is_inside_tree() { self.base().get_path().to_string() } else { "SinewAnimator".into() };
            log(Level::Error, &format!("{name}: {cause}"));
            self.complaints.push(cause);
        }
    }

    fn leader(&self) -> Option<Gd<Self>> {
        self.shares_world_with.as_ref().filter(|leader| leader.is_instance_valid() && **leader != self.to_gd()).cloned()
    }

    fn join_leader(&mut self) {
        if let Some(mut leader) = self.leader() {
            let (this, followers) = (self.to_gd(), &mut leader.bind_mut().followers);
            followers.retain(Gd::is_instance_valid);
            if !followers.contains(&this) {
                followers.push(this);
            }
        }
    }

    fn run(&mut self) -> Option<Rc<Run>> {
        self.find_run().map_err(|error| self.complain(error.to_string())).ok()
    }

    fn find_run(&mut self) -> Result<Rc<Run>> {
        if self.shares_world_with.is_some() {
            ensure!(
                self.lua_script.is_empty(),
                "it has both \"lua_script\" and \"shares_world_with\"; clear one of them"
            );
            let Some(mut leader) = self.leader() else {
                bail!("\"shares_world_with\" must be another animator that still exists")
            };
            let mut leader = leader.bind_mut();
            ensure!(
                leader.shares_world_with.is_none(),
                "\"shares_world_with\" must be the animator that names the script"
            );
            return leader.find_run().map_err(|error| error.during("shares_world_with"));
        }
        ensure!(!self.lua_script.is_empty(), "it has no script; set \"lua_script\" to a .lua file");
        if let Some((_, run)) = self.own_run.as_ref().filter(|(script, _)| *script == self.lua_script) {
            return Ok(run.clone());
        }
        let own_path = || {
            if self.base().is_inside_tree() {
                self.base().get_path().hash_u32().into()
            } else {
                self.base().instance_id().to_i64() as u64
            }
        };
        let options = RunOptions {
            script: from_resource_path(&self.lua_script),
            hz: Engine::singleton().get_physics_ticks_per_second().into(),
            seed: u64::try_from(self.seed).unwrap_or_else(|_| own_path()),
            recording: (!self.recording.is_empty()).then(|| from_resource_path(&self.recording)),
        };
        let run = Rc::new(Run::new(library(), options)?);
        run.host().keep_integers();
        self.functions.iter().for_each(|(name, function)| add_function(&run, name, function.clone()));
        (self.own_run, self.devices) = (Some((self.lua_script.clone(), run.clone())), Devices::default());
        Ok(run)
    }

    fn stage(&mut self, run: Rc<Run>) -> Stage {
        let mut members = Vec::from_iter(self.member(&run));
        let this = self.to_gd();
        self.followers
            .retain(|follower| follower.is_instance_valid() && follower.bind().leader().as_ref() == Some(&this));
        for follower in self.followers.iter_mut().filter(|follower| follower.is_inside_tree()) {
            members.extend(follower.bind_mut().member(&run));
        }
        let physics = self.use_colliders.then(|| (self.queries.get_or_insert_default().clone(), self.collision_mask));
        Stage { run, leader: this.upcast(), members, physics }
    }

    /// This node's character, ready to show one of the run's actors.
    fn member(&mut self, run: &Rc<Run>) -> Option<Member> {
        let (node, model) =
            (self.to_gd().upcast(), self.model.as_ref().filter(|model| model.is_instance_valid()).cloned());
        let is_current =
            |figure: &Figure| figure.is_alive() && model.as_ref().is_none_or(|model| model == figure.model());
        if !self.figure.as_ref().is_some_and(|figure| is_current(&figure.borrow())) {
            self.figure = None;
            let figure = Figure::new(&node, model, self.actor.to_string())
                .map_err(|error| self.complain(error.to_string()))
                .ok()?;
            if let Some(rival) = figure.rival() {
                log(
                    Level::Warning,
                    &format!("{rival} is animating the same bones as Sinew; stop it, or turn its autoplay off"),
                );
            }
            self.figure = Some(Rc::new(RefCell::new(figure)));
        }
        let figure = self.figure.clone()?;
        if self.cast_as.0.as_ptr() != Rc::as_ptr(run) || self.cast_as.1 != self.actor {
            self.cast_as = (Rc::downgrade(run), self.actor.clone());
            figure.borrow_mut().character.set_actor_name(self.actor.to_string());
        }
        Some(Member { node, figure })
    }

    fn shown_actor(&self) -> Option<ActorId> {
        self.figure.as_ref()?.try_borrow().ok()?.character.actor()
    }

    fn later(&mut self, command: impl FnOnce(&Host) -> Result<()> + 'static) {
        if let Some(run) = self.run() {
            run.later(command);
        }
    }

    fn with_actor_later(
        &mut self,
        call: &'static str,
        command: impl FnOnce(&mut World, ActorId) -> Result<()> + 'static,
    ) {
        let (shown, name) = (self.shown_actor(), self.actor.to_string());
        self.later(move |host| {
            let world = &mut *host.world_mut();
            let actor = shown
                .filter(|&actor| world.actor(actor).is_ok())
                .map_or_else(|| Character::find_actor(world, &name), Ok);
            actor.and_then(|actor| command(world, actor)).map_err(|error| error.during(call))
        });
    }

    /// Reads something of the actor's. Until the first tick there is no actor, and the result is the type's default.
    fn read<T: Default>(&mut self, call: &str, read: impl FnOnce(&World, &Actor) -> Result<T>) -> T {
        let (Some(run), Some(actor)) = (self.cast_as.0.upgrade(), self.shown_actor()) else { return T::default() };
        let world = run.host().world();
        let value = world.actor(actor).and_then(|actor| read(&world, actor));
        value.map_err(|error| self.complain(format!("{call}: {error}"))).unwrap_or_default()
    }
}

fn add_function(run: &Rc<Run>, name: &str, function: Callable) {
    let weak = Rc::downgrade(run);
    run.host().add_data_function(name, move |arguments| {
        let run = weak.upgrade().ok_or_else(|| Error::new("the script has been replaced"))?;
        ensure!(function.is_valid(), "the object that this function belongs to has been freed");
        let arguments: VarArray = arguments.iter().map(|data| to_variant(data, &run.host().world())).collect();
        to_data(&function.callv(&arguments))
    });
}
