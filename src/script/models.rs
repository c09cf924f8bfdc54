//! Models across loads. Set-up says all that it has to say of them again each time; what the run said is kept.

use std::path::Path;

use super::Cx;
use crate::asset::{ClipOptions, ClipSource, Declaration, ModelOptions};
use crate::error::{Error, Result};
use crate::world::ModelId;

impl Cx<'_> {
    pub(super) fn load_model(&self, path: &Path, part: Option<&str>, given: &ModelOptions) -> Result<ModelId> {
        // The first time that a load names a model, the options that the last load gave it are forgotten.
        let known = self.world().find_model(path, part);
        let mut kept = self.loads.kept.borrow_mut();
        let first = self.in_setup() && known.is_none_or(|id| !kept.setup_models.contains(&id));
        let live = known.and_then(|id| kept.models.get(&id)).filter(|_| first);
        let mut options = live.map(|live| live.0.clone()).unwrap_or_default();
        options.merge(given);
        // Loading is not the script's time, but a loop that keeps changing a model's options is.
        let load = || self.world().load(path, part, &options, !first);
        let id = if first || known.is_none() { self.vm().unmetered(load) } else { load() }?;
        if first {
            kept.setup_models.push(id);
        } else if !self.in_setup() && (known.is_none() || *given != ModelOptions::default()) {
            kept.models.entry(id).or_default().0.merge(given);
        }
        Ok(id)
    }

    pub(super) fn declare_on_model(&self, id: ModelId, name: &str, declaration: &Declaration) -> Result<()> {
        let declare = || self.world().declare(id, name, declaration);
        // Reading and reducing a clip count as loading, but only the first time: a loop that redeclares it is metered.
        let is_heavy = |clip: &ClipOptions| matches!(clip.from, Some(ClipSource::File(..))) || clip.reduce.is_some();
        let loads = matches!(declaration, Declaration::Clip(clip) if is_heavy(clip))
            && !self.world().model(id)?.declares_clip(name);
        if loads { self.vm().unmetered(declare) } else { declare() }?;
        if !self.in_setup() {
            let mut kept = self.loads.kept.borrow_mut();
            let declared = &mut kept.models.entry(id).or_default().1;
            if let Some(merged) = declared.merged(name, declaration) {
                declared.insert(name, merged);
            }
        }
        Ok(())
    }

    /// Declares again what was declared at run time, and returns what doesn't hold: model, noun, name and reason. It
    /// is tried before, between and after the scripts and the behaviors, as either side may build on the other.
    pub(super) fn repeat_live_declarations(&self) -> Vec<(ModelId, &'static str, String, Error)> {
        let kept = self.loads.kept.borrow();
        let failures = kept.models.iter().flat_map(|(&model, (_, declared))| {
            let failures = declared.repeat(|name, declaration| self.world().declare(model, name, declaration));
            failures.into_iter().map(move |(noun, name, error)| (model, noun, name.to_owned(), error))
        });
        self.vm().unmetered(|| failures.collect())
    }
}
