//! Reads the table that declares a state machine.

use std::sync::LazyLock;

use mlua::{Function, Table, Value};
use sinew_core::animator::{CallbackId, MachineSpec, State, StateGraph, Transition};
use sinew_core::error::{Location, bail, ensure};

use super::declared::MotionName;
use super::play_options;
use crate::script::args::{Options, arg, describe, text};
use crate::script::vm::Site;
use crate::script::{Cx, Error, Result};

static STATE_OPTIONS: LazyLock<Vec<&str>> =
    LazyLock::new(|| [&["play", "enter", "update", "exit", "start", "states", "any"], play_options::NAMES].concat());
static TRANSITION_OPTIONS: LazyLock<Vec<&str>> =
    LazyLock::new(|| [&["to", "when", "on", "buffer", "during", "at_end", "always"], play_options::NAMES].concat());

struct Reader<'a> {
    cx: Cx<'a>,
    /// The list that gets the machine's functions. A function's index there is its callback id.
    functions: &'a Table,
    /// How many states and transitions have been read. One table may stand for many.
    parts: usize,
}

/// Reads and checks a machine that was written at `site`, and appends its functions to `functions`.
pub(in crate::script) fn read(cx: Cx<'_>, spec: &Value, site: Option<&Site>, functions: &Table) -> Result<StateGraph> {
    arg::<Table>(spec, "the states")?;
    let options = Options::new(spec, "", &["start", "states", "any"])?;
    let spec = Reader { cx, functions, parts: 0 }.machine(&options, site, "", 1)?;
    Ok(StateGraph::new(spec.ok_or_else(|| Error::new("it needs \"start\" and \"states\""))?)?)
}

fn location(site: Option<&Site>) -> Option<Location> {
    site.map(Site::location)
}

/// Adds a state's path to an error, unless that is the outermost machine's, and a line unless the error has one.
fn blame(error: Error, path: &str, site: Option<&Site>) -> Error {
    let error = if path.is_empty() { error } else { error.during(format_args!("state \"{path}\"")) };
    error.located(location(site).as_ref())
}

fn check_no_stray_transition(state: &Value) -> Result<()> {
    if let Some(state) = state.as_table() {
        let advice = "a transition is a table of its own inside its state, as in { to = \"idle\", at_end = true }";
        ensure!(state.raw_get::<Value>("to")?.is_nil(), "no option named \"to\"; {advice}");
    }
    Ok(())
}

impl Reader<'_> {
    fn callback(&self, options: &Options<'_>, key: &str) -> Result<Option<CallbackId>> {
        let Some(function) = options.get::<Function>(key)? else { return Ok(None) };
        self.functions.raw_push(function)?;
        Ok(Some(CallbackId(self.functions.raw_len())))
    }

    fn count_part(&mut self, depth: usize) -> Result<()> {
        self.parts += 1;
        Ok(StateGraph::check_size(self.parts, depth)?)
    }

    /// Reads `start`, `states` and `any`, if the table has them. `path` is that of the state that has the table.
    fn machine(
        &mut self,
        options: &Options<'_>,
        site: Option<&Site>,
        path: &str,
        depth: usize,
    ) -> Result<Option<MachineSpec>> {
        let blame = |error| blame(error, path, site);
        let Some((start, states, any)) = self.machine_parts(options).map_err(blame)? else { return Ok(None) };
        let mut states_site = site.map(|site| site.field("states"));
        let mut own_site = site.cloned();
        if let Some(near) = states_site.as_ref().filter(|site| !site.is_exact()) {
            let names: Vec<&str> = states.iter().map(|(name, _)| name.as_str()).collect();
            if let Some(found) = self.cx.vm().find_table(near, &names) {
                own_site = own_site.filter(Site::is_exact).or_else(|| found.parent()).or_else(|| site.cloned());
                states_site = Some(found);
            }
        }
        let mut machine = MachineSpec::new(start).source(location(own_site.as_ref()));
        let any_site = own_site.map(|site| site.field("any"));
        for transition in self.transitions(&any, any_site.as_ref()).map_err(|error| blame(error.during("any")))? {
            machine = machine.any(transition);
        }
        for (name, table) in &states {
            let path = if path.is_empty() { name.clone() } else { format!("{path}/{name}") };
            let site = states_site.as_ref().map(|site| site.field(name));
            machine = machine.state(self.state(name, table, site.as_ref(), &path, depth)?);
        }
        Ok(Some(machine))
    }

    fn machine_parts(&self, options: &Options<'_>) -> Result<Option<MachineParts>> {
        let any = options.get::<Vec<Value>>("any");
        let any = any.map_err(|error| Error::new(format!("{}; any is a list of transitions", error.cause())))?;
        let table = options.get::<Table>("states")?;
        if let Some(table) = &table {
            ensure!(!table.raw_get::<Value>("start")?.is_string(), "write `start` beside `states`, and not inside it");
        }
        let (start, table) = match (options.get::<String>("start")?, table) {
            (Some(start), Some(table)) => (start, table),
            (None, None) if any.is_none() => return Ok(None),
            (Some(_), None) => bail!("it has \"start\" but no \"states\""),
            (None, Some(_)) => bail!("it has \"states\", so it needs \"start\" to say which comes first"),
            (None, None) => bail!("it has \"any\" but no \"start\" and \"states\""),
        };
        let mut states = Vec::new();
        for (key, state) in self.cx.vm().entries(&table)? {
            ensure!(key.is_string(), "states: expected name = {{ … }}, got {} as a name", describe(&key));
            states.push((text(&key, "states")?.to_owned(), state));
        }
        Ok(Some((start, states, any.unwrap_or_default())))
    }

    fn state(&mut self, name: &str, table: &Value, site: Option<&Site>, path: &str, depth: usize) -> Result<State> {
        let blame = |error| blame(error, path, site);
        self.count_part(depth).map_err(blame)?;
        let options = check_no_stray_transition(table).and_then(|()| Options::with_items(table, "", &STATE_OPTIONS));
        let options = options.map_err(blame)?;
        let state = self.own_parts(State::new(name).source(location(site)), &options, site).map_err(blame)?;
        Ok(match self.machine(&options, site, path, depth + 1)? {
            Some(machine) => state.nest(machine),
            None => state,
        })
    }

    fn own_parts(&mut self, mut state: State, options: &Options<'_>, site: Option<&Site>) -> Result<State> {
        state = state.options(play_options::read_among(options)?);
        if let Some(MotionName(name)) = options.get("play")? {
            state = state.play(name);
        }
        let roles = [("enter", State::enter as fn(_, _) -> _), ("update", State::update), ("exit", State::exit)];
        for (key, set) in roles {
            if let Some(callback) = self.callback(options, key)? {
                state = set(state, callback);
            }
        }
        Ok(self.transitions(options.items(), site)?.into_iter().fold(state, State::transition))
    }

    fn transitions(&mut self, list: &[Value], site: Option<&Site>) -> Result<Vec<Transition>> {
        let read = |(index, table)| {
            let site = site.map(|site| site.item(index, list.len()));
            let (source, transition) = (location(site.as_ref()), self.transition(table, site.as_ref()));
            transition.map_err(|error| error.during(format_args!("transition {}", index + 1)).located(source.as_ref()))
        };
        list.iter().enumerate().map(read).collect()
    }

    fn transition(&mut self, table: &Value, site: Option<&Site>) -> Result<Transition> {
        self.count_part(0)?;
        let options = Options::new(table, "", &TRANSITION_OPTIONS)?;
        let to = options.get::<String>("to")?.ok_or_else(|| Error::new("the option \"to\" is missing"))?;
        for key in ["when", "on", "during"].into_iter().filter(|key| options.raw(key).is_nil()) {
            // A site can be mistaken for a similar table, so the global itself has the last word.
            if let Some(name) = site.and_then(|site| site.global_in(key))
                && self.cx.vm().is_unset_for_caller(name)
            {
                bail!("{key}: the global `{name}` is nil; is it misspelled, or defined further down?");
            }
        }
        let source = location(site);
        let mut transition = Transition::to(to).options(play_options::read_among(&options)?);
        if let Some(name) = options.get::<String>("on")? {
            self.cx.note_awaited_name(&name, source.clone());
            transition = transition.on(&name);
        }
        if let Some(seconds) = options.get("buffer")? {
            transition = transition.buffer(seconds);
        }
        if let Some(interval) = options.get::<String>("during")? {
            self.cx.note_interval_name_at(&interval, source.clone());
            transition = transition.during(&interval);
        }
        if options.get("at_end")? == Some(true) {
            transition = transition.at_end();
        }
        // Last, so that it is called only when the other conditions hold.
        if let Some(callback) = self.callback(&options, "when")? {
            transition = transition.when(callback);
            if let Some(name) = site.and_then(|site| site.variable_in("when")) {
                transition = transition.when_name(name);
            }
        }
        if options.get("always")? == Some(true) {
            transition = transition.always();
        }
        Ok(transition.source(source))
    }
}

/// A machine's start, its states' names and tables, and the tables of its `any`.
type MachineParts = (String, Vec<(String, Value)>, Vec<Value>);
