//! Models across loads. Set-up says all that it has to say of them again each time; what the run said is kept.

use std::path::Path;

use super::Cx;
use crate::asset::{ClipOptions, ClipSource, Declaration, ModelOptions};
use crate::error::{Error, Result};
use crate::world::ModelId;

impl Cx<'_> {
    pub(super) fn load_model(&self, path: &Path, part: Option<&str>, given: &ModelOptions) -> Result<ModelId> {
        let known = self.world().models_of(path, part);
        let mut kept = self.loads.kept.borrow_mut();
        let fits = |id: &ModelId| *given == ModelOptions::default() || self.world().loads_like(*id, given);
        if let Some(id) = kept.setup_models.iter().copied().filter(|id| known.contains(id)).find(fits) {
            return Ok(id);
        }
        if self.in_setup() {
            let id = self.vm().unmetered(|| self.world().load_in_setup(path, part, given, &kept.setup_models))?;
            kept.setup_models.push(id);
            return Ok(id);
        }
        if let Some(id) = known.into_iter().find(fits) {
            return Ok(id);
        }
        // Loading is not the script's time.
        let id = self.vm().unmetered(|| self.world().load(path, part, given))?;
        kept.models.entry(id).or_default();
        Ok(id)
    }

    pub(super) fn declare_on_model(&self, id: ModelId, name: &str, declaration: &Declaration) -> Result<()> {
        self.add_declaration_memory();
        let declare = || self.world().declare(id, name, declaration);
        // Reading and reducing a clip count as loading, but only the first time: a loop that redeclares it is metered.
        let is_heavy = |clip: &ClipOptions| matches!(clip.from, Some(ClipSource::File(..))) || clip.reduce.is_some();
        let loads = matches!(declaration, Declaration::Clip(clip) if is_heavy(clip))
            && !self.world().model(id)?.declares_clip(name);
        if loads { self.vm().unmetered(declare) } else { declare() }?;
        if !self.in_setup() {
            let mut kept = self.loads.kept.borrow_mut();
            let declared = kept.models.entry(id).or_default();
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
        let failures = kept.models.iter().flat_map(|(&model, declared)| {
            let failures = declared.repeat(|name, declaration| self.world().declare(model, name, declaration));
            failures.into_iter().map(move |(noun, name, error)| (model, noun, name.to_owned(), error))
        });
        self.vm().unmetered(|| failures.collect())
    }
}
