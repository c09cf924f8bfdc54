//! Completion for the window's console. It looks at the live values, and runs none of the script's code.

use mlua::{Function, Table, Value};
use sinew_core::asset::Model;
use sinew_core::text::{is_lua_name, lua_string};
use sinew_core::world::Actor;

use super::math::Vector;
use super::vm::native::object::type_name;
use super::{Script, api};

/// The most keys that are read from one table.
const MAX_KEYS: usize = 10_000;
/// The most fields that are followed in a chain such as `a.b.c`.
const MAX_FIELDS: usize = 16;
const MAX_COMPLETIONS: usize = 200;

/// The ways to finish the last word of some Lua.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Completions {
    /// The byte at which the unfinished word starts.
    pub start: usize,
    /// What can replace the text from `start` on: first the names that start with the word, and then those that contain
    /// it. A string's content comes escaped, with its closing quote.
    pub names: Vec<String>,
}

/// A member's name, and whether it is called with a colon.
type Member = (String, bool);

fn is_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Splits off the name that `text` ends with, which may be empty.
fn last_word(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(is_letter).len())
}

/// Where the string that `text` leaves open starts, at its quote.
fn open_quote(text: &str) -> Option<usize> {
    let (mut open, mut letters) = (None, text.char_indices());
    while let Some((at, letter)) = letters.next() {
        match (open, letter) {
            (Some(_), '\\') => drop(letters.next()),
            (Some((_, quote)), _) if quote == letter => open = None,
            (None, '"' | '\'') => open = Some((at, letter)),
            _ => {}
        }
    }
    open.map(|(at, _)| at)
}

/// The name of the function whose call `text` ends with.
fn last_call(text: &str) -> Option<&str> {
    let mut depth = 0;
    let opens_it = |&(_, letter): &(usize, char)| {
        depth += i32::from(letter == ')') - i32::from(letter == '(');
        depth == 0
    };
    let (at, _) = text.char_indices().rev().find(opens_it).filter(|_| text.ends_with(')'))?;
    Some(last_word(&text[..at]).1)
}

/// The `names` that contain `word` in any letter case, with those that start with it first.
fn matching(mut names: Vec<String>, word: &str) -> Vec<String> {
    let word = word.to_lowercase();
    // A letter or two is in the middle of too many names to mean anything.
    names.retain(|name| name.to_lowercase().find(&word).is_some_and(|at| at == 0 || word.len() > 2));
    names.sort_by_cached_key(|name| (!name.to_lowercase().starts_with(&word), name.clone()));
    names.dedup();
    names.truncate(MAX_COMPLETIONS);
    names
}

/// The names that the first argument of the method `method` can have, for an actor.
fn names_for(method: &str, actor: &Actor) -> Vec<String> {
    let model: &Model = actor.declarations();
    let blends = model.blends().map(|blend| &*blend.name);
    let names: Vec<&str> = match method {
        "play" => model.clip_names().chain(blends).chain(model.databases().map(|it| &*it.name)).collect(),
        "clip" => model.clip_names().collect(),
        "node" | "explain" => model.node_names().chain(model.rig.file.anatomy.roles.iter().map(|it| &*it.0)).collect(),
        "layer" => actor.layers().iter().map(|layer| layer.id.name()).collect(),
        "on" | "active" | "wait" => {
            let clips = model.clip_names().filter(|name| model.declares_clip(name));
            let clips: Vec<_> = clips.filter_map(|name| model.clip(name).ok()).collect();
            return clips.iter().flat_map(|clip| clip.events()).map(|event| event.name().to_owned()).collect();
        }
        _ => Vec::new(),
    };
    names.into_iter().map(str::to_owned).collect()
}

fn keys_of(table: &Table) -> impl Iterator<Item = Member> {
    let entries = table.pairs::<Value, Value>().take(MAX_KEYS).flatten();
    entries.filter_map(|(key, value)| Some((key.as_string()?.to_str().ok()?.to_owned(), value.is_function())))
}

impl Script {
    /// Suggests how to finish `text`, which is a line for [`evaluate`](Self::evaluate) up to the cursor.
    ///
    /// It knows globals and actors, the members of tables and objects, and the names of clips, nodes, layers, events and
    /// actors where a call takes one.
    pub fn complete(&self, text: &str) -> Completions {
        let _budget = self.vm().budget();
        if let Some(quote) = open_quote(text) {
            let (mark, start) = (&text[quote..=quote], quote + 1);
            let names = matching(self.names_for_call(&text[..quote]), &text[start..]);
            let escaped = |name: &String| {
                let quoted = lua_string(name);
                let content = &quoted[1..quoted.len() - 1];
                format!("{}{mark}", if mark == "'" { content.replace('\'', "\\'") } else { content.to_owned() })
            };
            return Completions { start, names: names.iter().map(escaped).collect() };
        }
        let (before, word) = last_word(text);
        let names = match before.strip_suffix(['.', ':']).filter(|_| !before.ends_with("..")) {
            Some(owner) => self.members_after(owner, before.ends_with(':')),
            None if word.is_empty() => Vec::new(),
            None => self.names_in_scope(),
        };
        let names = names.into_iter().filter(|name| is_lua_name(name)).collect();
        Completions { start: before.len(), names: matching(names, word) }
    }

    fn names_in_scope(&self) -> Vec<String> {
        let globals = self.loaded_globals().ok();
        let mut names: Vec<String> = globals.iter().flat_map(keys_of).map(|(name, _)| name).collect();
        names.extend(self.world().actors().map(|actor| actor.name().to_owned()));
        names.push("state".to_owned());
        names
    }

    /// The strings that can follow `call`, which ends just before an argument's quote.
    fn names_for_call(&self, call: &str) -> Vec<String> {
        let (receiver, method) = last_word(call.trim_end().trim_end_matches('(').trim_end());
        let world = self.world();
        if receiver.ends_with("sinew.") {
            let takes_actor = matches!(method, "actor" | "find");
            return world.actors().filter(|_| takes_actor).map(|actor| actor.name().to_owned()).collect();
        }
        // Unless the chain starts at an actor, an actor of each model stands in.
        let chain = receiver.rsplit([' ', ',', '=']).next().unwrap_or_default();
        let named = chain.split(|letter| !is_letter(letter)).find_map(|name| world.find(name));
        let of_each_model = || world.model_ids().into_iter().filter_map(|model| world.actors_of(model).min()).collect();
        let actors: Vec<_> = named.map_or_else(of_each_model, |actor| vec![actor]);
        actors.into_iter().filter_map(|id| world.actor(id).ok()).flat_map(|actor| names_for(method, actor)).collect()
    }

    /// The names that can follow the expression at the end of `text`, after a colon or a dot.
    fn members_after(&self, text: &str, is_method: bool) -> Vec<String> {
        let members = match (last_call(text), self.value_at_end(text, MAX_FIELDS)) {
            // A call may have effects, so it is not made. Most are named after the type that they return.
            (Some(function), _) => api::members_of(if function == "play" { "playback" } else { function }),
            (None, Some(Value::Table(table))) => match self.namespace_of(&table) {
                Some(_) if is_method => Vec::new(),
                Some(name) => api::members_of(name).into_iter().map(|(name, _)| (name, false)).collect(),
                None => keys_of(&table).map(|(name, is_function)| (name, is_function && is_method)).collect(),
            },
            (None, Some(object @ Value::UserData(_))) => match Vector::read(&object) {
                Some(vector) => vector.members(),
                None => self.members_of_object(&object),
            },
            _ => Vec::new(),
        };
        members.into_iter().filter(|member| member.1 == is_method).map(|(name, _)| name).collect()
    }

    fn members_of_object(&self, object: &Value) -> Vec<Member> {
        let members = api::members_of(&type_name(object).unwrap_or_default());
        if !members.is_empty() {
            return members;
        }
        // The likes of `actor.slots` have keys instead.
        let source = "local keys = {} for key in pairs(...) do keys[#keys + 1] = key end return keys";
        let keys = self.call_helper::<Vec<String>>(source, object).unwrap_or_default();
        keys.into_iter().map(|key| (key, false)).collect()
    }

    /// Runs a built-in snippet, among globals that the script has not touched.
    fn call_helper<R: mlua::FromLuaMulti>(&self, source: &str, arguments: impl mlua::IntoLuaMulti) -> Option<R> {
        let globals = self.vm().fresh_globals(std::path::Path::new("")).ok()?;
        let helper: Function = self.vm().load_text("console", source, &globals).ok()?;
        self.vm().call(&helper, arguments).ok()
    }

    /// The name of a table of the API whose fields are computed, such as `sinew.input`.
    fn namespace_of(&self, table: &Table) -> Option<&'static str> {
        let sinew: Table = self.loaded_globals().ok()?.raw_get("sinew").ok()?;
        let is_it = |name: &&str| sinew.raw_get::<Table>(*name).is_ok_and(|inner| inner == *table);
        (sinew == *table).then_some("sinew").or_else(|| ["input", "draw"].into_iter().find(is_it))
    }

    /// The value of the chain of fields, such as `hero.model`, that `text` ends with.
    fn value_at_end(&self, text: &str, depth: usize) -> Option<Value> {
        let (before, name) = last_word(text);
        let Some(owner) = before.strip_suffix('.').filter(|_| !before.ends_with("..")) else {
            let global: Value = self.loaded_globals().ok()?.raw_get(name).ok()?;
            let actor = self.world().find(name);
            return match actor {
                _ if !global.is_nil() => Some(global),
                _ if name == "state" => self.states().ok()?.raw_get(0).ok(),
                actor => api::actor_object(self.cx(), actor?).ok(),
            };
        };
        match self.value_at_end(owner, depth.checked_sub(1)?)? {
            // A script's own table may have an `__index` that runs its code.
            Value::Table(table) if self.namespace_of(&table).is_none() => table.raw_get(name).ok(),
            owner @ (Value::Table(_) | Value::UserData(_)) => {
                self.call_helper("local owner, key = ... return owner[key]", (owner, name))
            }
            _ => None,
        }
    }
}
