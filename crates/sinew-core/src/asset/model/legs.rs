//! A rig's legs, measured once for planting feet.

use std::sync::Arc;

use glam::Vec3;
use smallvec::SmallVec;

use super::Rig;
use crate::asset::edit::rest_position;
use crate::asset::{ClipData, FileClip, ModelFile};
use crate::error::{Error, Result, ensure};
use crate::exact::ExactAffine;
use crate::pose::{LegJoint, Links, Skeleton};

/// A standing pose is on the plane y = 0 if its lowest foot joint is between these heights, in leg lengths.
const ON_THE_PLANE: std::ops::RangeInclusive<f32> = -0.05..=0.5;
/// A rest pose is not standing if two feet differ in height by this many leg lengths.
const POSED: f32 = 0.02;
/// How far a foot reaches behind its ankle, and past its ball, as shares of the distance between those two.
const HEEL: f32 = 0.35;
const TOES: f32 = 0.45;
/// That distance for a foot that is a single joint, in leg lengths.
const PAW: f32 = 0.1;

/// The legs that an actor stands on. Lengths are in model space.
#[derive(Debug, PartialEq)]
pub(crate) struct Legs {
    pub legs: SmallVec<[Leg; 2]>,
    /// Every node from the root down to the feet, and then those of `spine`.
    pub links: Links,
    /// How many of `links` lead to the feet.
    pub leg_links: usize,
    /// The link that is raised and lowered.
    pub hips: usize,
    /// A humanoid's links between the hips and the chest, the chest included. Empty for other rigs.
    pub spine: Vec<usize>,
    /// The height of the first leg's hip joint when standing.
    pub hip_height: f32,
    /// The mean height of the hip joints, or the length of a leg if that is more. It is the measure of other distances.
    pub size: f32,
    /// The height of the ground under the standing pose. It is 0 unless that pose hangs from the origin, or floats.
    pub floor: f32,
}

/// One leg.
#[derive(Debug, PartialEq)]
pub(crate) struct Leg {
    /// The joints that turn, from the hip down.
    pub joints: SmallVec<[LegJoint; 3]>,
    /// The ankle's link.
    pub ankle: usize,
    /// The link that the foot rolls over, which may be the ankle.
    pub ball: usize,
    /// The foot's index in the anatomy's `feet`, and so in a clip's gait.
    pub foot: Option<usize>,
    /// The height of the ankle above the ground when standing.
    pub ankle_height: f32,
    /// The same for the ball.
    pub ball_height: f32,
    /// How far the ball is ahead of the ankle when standing.
    pub arch: f32,
    /// How far the heel is behind the ankle.
    pub heel: f32,
    /// How far the tips of the toes are ahead of the ball.
    pub toes: f32,
    /// The axis across the foot, in the ankle's space. Unlike the foot's length, it stays level as the heel lifts.
    pub across: Vec3,
}

impl Rig {
    /// The legs of the feet that the rig was found to have.
    pub(crate) fn legs(&self) -> Result<&Arc<Legs>> {
        let own = || {
            let ankles: Vec<usize> = self.file.anatomy.feet.iter().map(|foot| foot.ankle).collect();
            ensure!(
                !ankles.is_empty(),
                "found no feet in {}; name them, as in `feet = {{ \"a\", \"b\" }}`",
                self.file.path.display()
            );
            Legs::new(&self.file, &ankles, None, None).map(Arc::new)
        };
        self.legs.get_or_init(own).as_ref().map_err(Error::clone)
    }

    /// Whether the rig was found to have legs whose feet can be planted.
    pub fn has_legs(&self) -> bool {
        self.legs().is_ok()
    }

    /// How high a node is above the ground when the model stands, in model space. This is its height at rest, unless
    /// the rest pose does not stand with both feet on the plane y = 0.
    pub fn standing_height(&self, node: usize) -> f32 {
        let height = rest_position(self.file.anatomy.reference(&self.file), node).y;
        let Ok(legs) = self.legs() else { return height };
        let mut soles = legs.legs.iter().flat_map(|leg| [(leg.ankle, leg.ankle_height), (leg.ball, leg.ball_height)]);
        soles.find(|&(link, _)| legs.links.node(link) == node).map_or(height - legs.floor, |(_, height)| height)
    }

    /// The node that the foot with this ankle rolls over. It is `ankle` itself if the rig has no such foot or no toe.
    pub fn ball_of_foot(&self, ankle: usize) -> usize {
        ball_of(&self.file, ankle)
    }
}

impl Legs {
    /// Measures the legs above `ankles`, of which there must be at least one.
    pub fn new(file: &ModelFile, ankles: &[usize], hips: Option<usize>, joints: Option<usize>) -> Result<Self> {
        let (skeleton, standing) = (&file.skeleton, file.anatomy.reference(file));
        let at = |node: usize| rest_position(standing, node);
        let chains: Vec<Vec<usize>> =
            ankles.iter().map(|&ankle| chain(file, ankle, ankles, joints)).collect::<Result<_>>()?;
        let hips = find_hips(file, &chains, hips)?;

        let lengths = chains.iter().map(|chain| chain.windows(2).map(|bone| at(bone[0]).distance(at(bone[1]))).sum());
        let lengths: Vec<f32> = lengths.collect();
        for (&ankle, length) in ankles.iter().zip(&lengths) {
            ensure!(*length > 0.0, "the leg of \"{}\" has no length", skeleton.name(ankle));
        }
        let length = lengths.iter().sum::<f32>() / ankles.len() as f32;
        let soles = ankles.iter().flat_map(|&ankle| [ankle, ball_of(file, ankle)]);
        let lowest = soles.map(|node| at(node).y).fold(f32::MAX, f32::min);
        let floor = if ON_THE_PLANE.contains(&(lowest / length)) { 0.0 } else { lowest - 0.02 * length };
        let size = length.max(chains.iter().map(|chain| at(chain[0]).y - floor).sum::<f32>() / ankles.len() as f32);

        let mut links = Links::new();
        let leg = |chain: &Vec<usize>| {
            let heights = corrected_heights(file, chain, &chains, length, floor).transpose()?;
            Ok(Leg::new(file, chain, heights, length, floor, &mut links))
        };
        let legs = chains.iter().map(leg).collect::<Result<_>>()?;
        let (hips_link, leg_links) = (links.add(skeleton, hips), links.len());
        let is_above_legs = |&node: &usize| ankles.iter().all(|&ankle| !skeleton.carries(node, ankle));
        let chest = role(file, "chest").or(role(file, "spine")).filter(|&chest| skeleton.carries(hips, chest));
        let spine = chest.into_iter().flat_map(|chest| skeleton.carriers(chest)).take_while(is_above_legs);
        let spine = spine.map(|node| links.add(skeleton, node)).collect();
        Ok(Self { legs, links, leg_links, hips: hips_link, spine, hip_height: at(chains[0][0]).y - floor, size, floor })
    }

    /// Whether planting the feet moves this node.
    pub fn moves(&self, node: usize) -> bool {
        let turned =
            self.legs.iter().flat_map(|leg| leg.joints.iter().map(|joint| joint.link).chain([leg.ankle, leg.ball]));
        turned.chain([self.hips]).any(|link| self.links.node(link) == node)
    }
}

/// The height within which a foot counts as down, for legs of this size. It is a little over a centimetre, unless that
/// is out of proportion.
pub(crate) fn contact_height(size: f64) -> f64 {
    0.0103f64.min(0.03 * size).max(0.01 * size)
}

impl Leg {
    /// `chain` lists the joints from the hip down, and then the ankle. `heights` are those of the ankle and the ball,
    /// if the foot does not stand flat at rest.
    fn new(
        file: &ModelFile,
        chain: &[usize],
        heights: Option<[f32; 2]>,
        length: f32,
        floor: f32,
        links: &mut Links,
    ) -> Self {
        let (skeleton, standing) = (&file.skeleton, file.anatomy.reference(file));
        let at = |node: usize| rest_position(standing, node);
        let local = |node: usize, vector| standing.rest_matrix(node).exact_inverse().transform_vector3(vector);
        let ankle = chain[chain.len() - 1];
        let joint = |index: usize| {
            let (above, node) = (chain[index.max(1) - 1], chain[index]);
            let (upper, lower) = ((at(node) - at(above)).normalize_or(Vec3::NEG_Y), at(chain[index + 1]) - at(node));
            // A knee that is straight at rest points forwards.
            let side = lower.normalize_or_zero().reject_from_normalized(upper) + Vec3::NEG_Z * 0.03;
            LegJoint { link: links.add(skeleton, node), bend: local(above, side) }
        };
        let joints = (0..chain.len() - 1).map(joint).collect();

        let ball = ball_of(file, ankle);
        let [ankle_height, ball_height] = heights.unwrap_or([ankle, ball].map(|node| at(node).y - floor));
        let drop = ankle_height - ball_height;
        let ahead = |node: usize| match (at(node) - at(ankle), heights) {
            (way, None) => way.with_y(0.0),
            (way, Some(_)) => Vec3::Z * (way.length_squared() - drop * drop).max(0.0).sqrt(),
        };
        let end = if ball == ankle { furthest_child(standing, ankle).unwrap_or(ankle) } else { ball };
        let is_long = ahead(end).length() > 0.5 * PAW * length;
        let (forward, foot_length) = if is_long { ahead(end).normalize_and_length() } else { (Vec3::Z, PAW * length) };
        let arch = ahead(ball).dot(forward);
        Self {
            joints,
            ankle: links.add(skeleton, ankle),
            ball: links.add_point(skeleton, ball),
            foot: file.anatomy.feet.iter().position(|foot| foot.ankle == ankle),
            ankle_height,
            ball_height,
            arch,
            heel: HEEL * foot_length,
            toes: (TOES * foot_length).max(foot_length - arch),
            across: local(ankle, Vec3::Y.cross(forward)),
        }
    }
}

/// If the rest pose is caught in mid-stride, so that a foot and its twin on the other side differ: the lowest that
/// either's ankle and ball come, at rest or in the file's first clip.
fn corrected_heights(
    file: &ModelFile,
    chain: &[usize],
    all: &[Vec<usize>],
    length: f32,
    floor: f32,
) -> Option<Result<[f32; 2]>> {
    const SAMPLES: usize = 120;
    let at = |node: usize| rest_position(file.anatomy.reference(file), node);
    let mirrored =
        at(chain[0]).with_x(2.0 * all.iter().map(|it| at(it[0]).x).sum::<f32>() / all.len() as f32 - at(chain[0]).x);
    let gap = |other: &&Vec<usize>| at(other[0]).distance(mirrored);
    let others = all.iter().filter(|other| other[..] != *chain && other.len() == chain.len());
    let twin = others.min_by(|a, b| gap(a).total_cmp(&gap(b))).filter(|twin| gap(twin) < 0.2 * length)?;
    let ankles = [chain, twin].map(|chain| chain[chain.len() - 1]);
    let pairs = [ankles, ankles.map(|ankle| ball_of(file, ankle))];
    let lowest = |pair: [usize; 2], clip: Option<&ClipData>| {
        let in_clip = clip.into_iter().flat_map(|clip| {
            let height = move |sample: usize| {
                clip.model_position(&file.skeleton, pair[sample % 2], clip.duration * sample as f32 / SAMPLES as f32).y
            };
            (0..SAMPLES).map(height)
        });
        (in_clip.chain(pair.map(|node| at(node).y)).fold(f32::MAX, f32::min) - floor).max(0.0)
    };
    pairs.iter().any(|pair| (at(pair[0]).y - at(pair[1]).y).abs() > POSED * length).then(|| {
        let clip = file.clips.first().map(FileClip::keys).transpose()?;
        Ok(pairs.map(|pair| lowest(pair, clip.as_deref())))
    })
}

fn role(file: &ModelFile, name: &str) -> Option<usize> {
    file.anatomy.roles.iter().find(|(role, _)| role == name).map(|&(_, node)| node)
}

fn ball_of(file: &ModelFile, ankle: usize) -> usize {
    let known = file.anatomy.feet.iter().find(|foot| foot.ankle == ankle);
    known.map(|foot| foot.ball).filter(|&ball| file.skeleton.carries(ankle, ball)).unwrap_or(ankle)
}

fn furthest_child(skeleton: &Skeleton, node: usize) -> Option<usize> {
    let distance = |&child: &usize| rest_position(skeleton, child).distance(rest_position(skeleton, node));
    skeleton.children(node).iter().copied().max_by(|a, b| distance(a).total_cmp(&distance(b)))
}

/// The joints of a leg from the hip down, and then its ankle.
fn chain(file: &ModelFile, ankle: usize, ankles: &[usize], joints: Option<usize>) -> Result<Vec<usize>> {
    let (skeleton, anatomy) = (&file.skeleton, &file.anatomy);
    for side in ["left", "right"].into_iter().filter(|_| joints.is_none()) {
        let limb = ["upper_leg", "lower_leg", "foot"].map(|part| role(file, &format!("{side}_{part}")));
        if let [Some(hip), Some(knee), Some(foot)] = limb
            && foot == ankle
            && skeleton.carries(hip, knee)
            && skeleton.carries(knee, foot)
        {
            return Ok(vec![hip, knee, foot]);
        }
    }
    let mut above = skeleton.carriers(ankle).skip(1).filter(|&node| joints.is_some() || !anatomy.is_twist[node]);
    let count = joints.unwrap_or(2);
    let mut chain: Vec<usize> = std::iter::once(ankle).chain(above.by_ref().take(count)).collect();
    ensure!(chain.len() > count, "\"{}\" has fewer than {count} joints above it", skeleton.name(ankle));
    // An animal's leg has a third bone, which no other leg shares.
    let feet = ankles.iter().copied().chain(anatomy.feet.iter().map(|foot| foot.ankle));
    let others: Vec<usize> = feet.filter(|&other| !skeleton.carries(chain[count], other)).collect();
    let is_own = |&node: &usize| !others.is_empty() && others.iter().all(|&other| !skeleton.carries(node, other));
    chain.extend(above.next().filter(|node| joints.is_none() && is_own(node)));
    chain.reverse();
    Ok(chain)
}

/// The given node, or a humanoid's hips, or the lowest node that carries every leg.
fn find_hips(file: &ModelFile, chains: &[Vec<usize>], given: Option<usize>) -> Result<usize> {
    let skeleton = &file.skeleton;
    let hangs = |chain: &Vec<usize>, hips: usize| chain[0] != hips && skeleton.carries(hips, chain[0]);
    let carries_all = |&hips: &usize| chains.iter().all(|chain| hangs(chain, hips));
    let found = || role(file, "hips").filter(carries_all).or_else(|| skeleton.carriers(chains[0][0]).find(carries_all));
    given.or_else(found).filter(carries_all).ok_or_else(|| {
        let loose = chains.iter().find(|chain| given.is_some_and(|hips| !hangs(chain, hips))).unwrap_or(&chains[0]);
        let [top, foot] = [loose[0], loose[loose.len() - 1]].map(|node| skeleton.name(node));
        Error::new(format!("the leg from \"{top}\" to \"{foot}\" must hang from the hips"))
    })
}
