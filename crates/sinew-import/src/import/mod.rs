//! Imports model files: from bytes to a [`ModelFile`].
//!
//! [`import`] detects the format and passes the bytes to that format's reader, which fills a `Draft` in the file's own
//! order. The draft is then sorted and named, and the options are applied. Finally `check` validates the result, so
//! that other code can trust every index and number. A reader uses its `Source` to read other files, count memory
//! against the size limit and report warnings.

mod check;
mod draft;
mod files;
mod memory_files;
mod pattern;
mod prune;
mod scale;
mod source;
mod spelling;
#[cfg(test)]
mod tests;
mod texture;
mod turn;
mod vertices;

use std::path::Path;

use glam::{DVec3, Vec3};

use self::check::check;
pub(crate) use draft::{Draft, DraftNode, DraftSkin, decompose};
pub(crate) use files::refuse_lfs_pointer;
pub use files::{Disk, Files};
pub use memory_files::{MemoryFiles, plain_path};
pub(crate) use pattern::find_files;
pub use prune::subtree;
pub(crate) use source::{
    INSTANCE_BYTES, MAX_DECODED, Source, TRACK_BYTES, check_morph_count, check_node_count, describe,
};
pub use spelling::{AnySpelling, is_missing};
pub(crate) use texture::Image;
pub(crate) use vertices::{Influences, Repairs};

use sinew_core::asset::{ClipData, ModelFile, ModelOptions};
use sinew_core::error::{Error, ErrorKind, Result, bail, ensure};
use sinew_core::exact::{ExactRotation, rotation_arc};

/// Changes to make to a model while importing it.
#[derive(Clone, Debug, PartialEq)]
pub struct ImportOptions {
    /// Multiplies every length.
    scale: f32,
    /// The direction in the file that becomes +Z. By default, the format's own convention.
    forward: Option<Vec3>,
    /// The direction in the file that becomes +Y.
    up: Option<Vec3>,
    /// How far the model is raised, in metres.
    lift: f32,
    /// Names of nodes to drop, in which `*` stands for any text.
    skip: Vec<String>,
    /// Whether a primitive that shares a vertex list keeps the whole list, instead of only the vertices that it uses.
    pub(super) whole_vertex_lists: bool,
}

impl ImportOptions {
    /// Validates the options of a model that concern its import: `scale`, `forward`, `up`, `lift` and `skip`.
    pub fn new(given: &ModelOptions) -> Result<Self> {
        let scale = given.scale.unwrap_or(1.0);
        ensure!(scale > 0.0, "scale must be above 0, not {scale}");
        ensure!((scale as f32).is_normal(), "a scale of {scale:e} is out of range");
        let direction =
            |up: Vec3| up.try_normalize().ok_or_else(|| Error::new(format!("up must be a direction, not {up}")));
        let up = given.up.map(direction).transpose()?;
        let level = |forward: Vec3| {
            let unit = forward.try_normalize().filter(|unit| unit.dot(up.unwrap_or(Vec3::Y)).abs() < 1e-4);
            unit.ok_or_else(|| Error::new(format!("forward must be a direction along the ground, not {forward}")))
        };
        let (forward, skip) = (given.forward.map(level).transpose()?, given.skip.clone().unwrap_or_default());
        let lift = given.lift.unwrap_or(0.0) as f32;
        ensure!(lift.is_finite(), "lift is not finite");
        Ok(Self { scale: scale as f32, forward, up, lift, skip, whole_vertex_lists: false })
    }

    /// Options that leave the model as the file stores it, for comparing nodes and vertices with another program's.
    /// With `whole_vertex_lists`, primitives also keep the shared vertices that they don't use.
    pub fn as_stored(whole_vertex_lists: bool) -> Self {
        Self { forward: Some(Vec3::Z), whole_vertex_lists, ..Self::default() }
    }
}

impl Default for ImportOptions {
    fn default() -> Self {
        Self { scale: 1.0, forward: None, up: None, lift: 0.0, skip: Vec::new(), whole_vertex_lists: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Gltf,
    Fbx,
    Bvh,
}

/// Whether the path has the extension of a supported model format.
pub fn is_model_path(path: &Path) -> bool {
    Format::of_name(path).is_some()
}

/// Whether these bytes look like the start of a supported model file.
pub fn is_model_content(bytes: &[u8]) -> bool {
    Format::of_content(bytes).is_some()
}

/// Splits `"pack.glb#Sword"` into a path and a part's name, at the first `#` that follows a model file's extension.
pub fn split_model_name(text: &str) -> (&str, Option<&str>) {
    let split = text.match_indices('#').map(|(at, _)| text.split_at(at)).find(|(path, _)| is_model_path(path.as_ref()));
    split.map_or((text, None), |(path, name)| (path, Some(&name[1..])))
}

/// Imports a glTF, FBX or BVH model. The model and any buffers and textures that it names are read through `files`.
pub fn import(path: &Path, options: &ImportOptions, files: &dyn Files) -> Result<ModelFile> {
    read(path, options, files).map_err(|error| error.in_file(path).with_kind(ErrorKind::File))
}

fn read(path: &Path, options: &ImportOptions, files: &dyn Files) -> Result<ModelFile> {
    let source = Source::new(path, files);
    let bytes = source.read_model()?;
    let draft = match Format::of(path, &bytes)? {
        Format::Gltf => super::gltf::read(&bytes, options, &source)?,
        #[cfg(feature = "fbx")]
        Format::Fbx => super::fbx::read(&bytes, &source)?,
        #[cfg(not(feature = "fbx"))]
        Format::Fbx => bail!("this build of Sinew reads no FBX; turn on its `fbx` feature"),
        Format::Bvh => super::bvh::read(&bytes, &source)?,
    };
    drop(bytes);
    let up = options.up.unwrap_or(Vec3::Y);
    let forward = options
        .forward
        .unwrap_or(rotation_arc(DVec3::Y, up.as_dvec3()).as_quat().rotate(draft.forward.unwrap_or(Vec3::Z)));
    let mut file = draft.finish(&source)?;
    check(&file)?;
    if options.scale != 1.0 || (forward, up, options.lift) != (Vec3::Z, Vec3::Y, 0.0) || !options.skip.is_empty() {
        file = prune::skip(file, &options.skip, &source)?;
        scale::apply(&mut file, options.scale)?;
        turn::apply(&mut file, forward, up, options.lift)?;
        check(&file)?;
    }
    file.clips = file.clip_keys().map(|keys| ClipData::clone(&keys).compacted().into()).collect();
    file.warnings = source.into_warnings();
    Ok(if options.up.is_some() { file.analysed().with_upright_rest() } else { file.analysed() })
}

impl Format {
    fn of_name(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "gltf" | "glb" | "vrm" | "vrma" => Some(Self::Gltf),
            "fbx" => Some(Self::Fbx),
            "bvh" => Some(Self::Bvh),
            _ => None,
        }
    }

    fn of_content(bytes: &[u8]) -> Option<Self> {
        let head = signature(bytes);
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| head.starts_with(prefix));
        if bytes.starts_with(b"glTF") || starts(&["{\""]) {
            Some(Self::Gltf)
        } else if starts(&["kaydarafbx", ";fbx", "fbxheaderextension"]) {
            Some(Self::Fbx)
        } else {
            starts(&["hierarchy"]).then_some(Self::Bvh)
        }
    }

    /// Detects the format by content, or failing that by extension, so that a damaged file gets its own reader's error.
    fn of(path: &Path, bytes: &[u8]) -> Result<Self> {
        const FORMATS: &str = "Sinew reads glTF (.gltf, .glb, .vrm, .vrma), FBX and BVH";
        ensure!(!bytes.is_empty(), "the file is empty");
        files::refuse_lfs_pointer(bytes)?;
        let head = signature(bytes);
        let other = [
            (head.starts_with("<!doctypehtml") || head.starts_with("<html"), "a web page; download the model itself"),
            (bytes.starts_with(b"PK\x03\x04"), "a zip archive; unpack it first"),
            (bytes.starts_with(b"BLENDER"), "a Blender project; export it as glTF"),
        ];
        if let Some((_, what)) = other.iter().find(|(fits, _)| *fits) {
            bail!("not a model but {what}");
        }
        Self::of_content(bytes).or(Self::of_name(path)).ok_or_else(|| Error::new(format!("not a model: {FORMATS}")))
    }
}

/// The start of a file, in lower case and without blanks.
fn signature(bytes: &[u8]) -> String {
    sinew_core::text::beginning(bytes).to_ascii_lowercase().split_whitespace().collect()
}
