//! Clip edits: pure functions from keyframes to keyframes, run once when a clip is declared.
//!
//! A declaration applies the edits in this order: `fit` (binding by name, or retargeting), `cut`, `close_loop`,
//! `mirror`, `additive`, `quantize`. An edit that is a linear map of each key (`keys`) is exact, and keeps key times and
//! interpolation. The other edits pose the whole skeleton frame by frame and record new keys (`frames`).
//!
//! `travel`, `course`, `feet`, `turn`, `footfalls` and `stairs` analyse a clip to find its root motion and footsteps.
//!
//! `quantize` shrinks a clip for playback and `reduce` for a file, each within the error that `gauge` measures.

mod additive;
mod bind;
mod close_loop;
mod compare;
mod course;
mod cut;
mod feet;
mod fit;
mod follow;
mod footfalls;
mod frames;
mod gauge;
mod keys;
mod mirror;
mod quantize;
mod reduce;
mod retarget;
mod stairs;
mod symmetry;
#[cfg(test)]
pub(crate) mod tests;
mod thin;
mod travel;
mod turn;

pub(crate) use additive::additive;
use bind::bind;
pub(crate) use close_loop::close_loop;
pub(crate) use course::Course;
pub(crate) use cut::cut;
pub use cut::{cut_curve, first_key};
pub(crate) use feet::{travel_from_feet, travel_from_own_feet};
pub(crate) use fit::{Fit, fit};
pub(crate) use footfalls::{footfalls, footfalls_in_reverse};
pub use frames::{Recorder, moments, twist};
pub(super) use frames::{quantile, rest_position};
pub use gauge::skin_radii;
pub(crate) use gauge::{Playback, skeleton_size};
pub(super) use keys::{angle, at_times};
pub use keys::{mapped, moves, turned};
pub(crate) use mirror::mirror;
pub(crate) use quantize::quantize;
pub use reduce::reduce;
pub(crate) use reduce::thin_properties;
use retarget::retarget;
pub use travel::longest_moving;
pub(crate) use travel::{companions, headings, is_moving};
