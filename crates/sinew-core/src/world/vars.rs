//! An actor's variables: values of the game's own that are saved and restored with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Actor;
use crate::asset::Value;
use crate::error::{Result, ensure};

const MAX_VARS: usize = 16_384;
const MAX_VAR_BYTES: usize = 16_384;

impl Actor {
    /// One of the actor's variables, which are saved and restored with the actor.
    pub fn var(&self, name: &str) -> &Value {
        self.vars.get(name).unwrap_or(&Value::Absent)
    }

    /// Every variable, sorted by name.
    pub fn vars(&self) -> &BTreeMap<Arc<str>, Value> {
        &self.vars
    }

    /// Removes the variables whose names start with `prefix`.
    pub fn remove_vars(&mut self, prefix: &str) {
        self.vars.retain(|name, _| !name.starts_with(prefix));
    }

    /// Sets a variable, or with [`Value::Absent`] removes it.
    pub fn set_var(&mut self, name: &str, value: impl Into<Value>) -> Result<()> {
        let (value, count) = (value.into(), self.vars.len());
        let length = name.len().max(value.as_text().map_or(0, str::len));
        ensure!(length <= MAX_VAR_BYTES, "a variable's name or text holds at most {MAX_VAR_BYTES} bytes");
        match self.vars.get_mut(name) {
            _ if value == Value::Absent => drop(self.vars.remove(name)),
            Some(old) => *old = value,
            None => {
                ensure!(count < MAX_VARS, "an actor has at most {MAX_VARS} variables");
                self.vars.insert(name.into(), value);
            }
        }
        Ok(())
    }
}
