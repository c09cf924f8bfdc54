//! What a script says to the embedder: printed lines, warnings and signals.

use std::rc::Rc;

use super::Host;
use crate::script::Data;

impl Host {
    /// Sends each line that scripts `print`, without its newline, to `listener` instead of stdout.
    pub fn on_print(&self, listener: impl Fn(&str) + 'static) {
        self.script.vm().set_print(Box::new(listener));
    }

    /// Calls `listener` whenever a script calls `sinew.emit`, before the script's own handlers. It replaces any earlier
    /// listener. If a signal carries something that can't leave Lua, such as a function, the listener gets nil.
    pub fn on_signal(&self, listener: impl Fn(&str, &Data) + 'static) {
        self.script.set_signal_listener(Rc::new(listener));
    }

    /// Makes Lua's integers arrive in signals and data functions as [`Data::Integer`], for a game whose language tells
    /// them from floats.
    pub fn keep_integers(&self) {
        self.script.keep_integers();
    }

    /// Takes the warnings that have been queued: Sinew's, and those from the script's `warn`.
    pub fn take_warnings(&self) -> Vec<String> {
        self.world_mut().take_warnings()
    }
}
