//! Exact nearest-neighbour search, which motion matching finds its frames with.
//!
//! Points are turned onto their principal axes, so that the first few coordinates hold most of any distance. They are
//! then sorted into a tree of bounding boxes, with eight boxes or eight points to a SIMD vector. A search visits the
//! nearer boxes first, and gives up on a vector as soon as its first coordinates rule out all eight.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8};

use super::lanes::{LANES, Row, unroll};
use super::{Kernels, prefetch};

/// How many coordinates a point has.
pub(crate) const DIMENSIONS: usize = 32;
/// Coordinates are summed in runs of this many, between which a search may give up.
const RUN: usize = 8;
/// How many runs of coordinates a box bounds. The later ones vary too little to rule anything out.
const BOXED_RUNS: usize = 2;
/// The principal axes are estimated from about this many points, and a split from the second number.
const AXES_SAMPLES: usize = 2048;
const SPLIT_SAMPLES: usize = 48;
/// Enough for a tree of more points than a `u32` counts.
const STACK_SIZE: usize = 12 * LANES;

pub(crate) type Point = [f32; DIMENSIONS];
type Run = [Row; RUN];

/// Points with ids, arranged for [`Kernels::nearest`].
#[derive(Debug)]
pub(crate) struct PointTree {
    mean: Point,
    /// For each coordinate as given, what it adds to each coordinate on the principal axes.
    axes: Box<[Point; DIMENSIONS]>,
    nodes: Vec<Node>,
    /// The first run of coordinates of each block of eight points. Most blocks are read no further.
    heads: Vec<Run>,
    tails: Vec<[Run; DIMENSIONS / RUN - 1]>,
    ids: Vec<[u32; LANES]>,
}

/// The bounding boxes of up to eight children. An unused lane is infinitely far from everything.
#[derive(Clone, Debug)]
struct Node {
    /// The first child's index: in the blocks if this is a bottom node, and otherwise in the nodes.
    first: u32,
    is_bottom: bool,
    /// The low and the high side.
    bounds: [[Run; 2]; BOXED_RUNS],
}

const FAR: Run = [Row([f32::INFINITY; LANES]); RUN];
const EMPTY: Node =
    Node { first: 0, is_bottom: true, bounds: [[FAR, [Row([f32::NEG_INFINITY; LANES]); RUN]]; BOXED_RUNS] };

impl PointTree {
    /// Arranges finite points, each of which comes with its id.
    pub fn new(mut points: Vec<(u32, Point)>) -> Self {
        let (mean, axes) = principal_axes(&points);
        let mut tree = Self { mean, axes, nodes: vec![EMPTY], heads: Vec::new(), tails: Vec::new(), ids: Vec::new() };
        for (_, point) in &mut points {
            *point = tree.turned(point);
        }
        let mut order: Vec<(f32, u32)> = (0..points.len() as u32).map(|index| (0.0, index)).collect();
        tree.fill(0, &points, &mut order);
        tree
    }

    /// The memory that the tree takes, in bytes.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.nodes) + size_of_val(&*self.heads) + size_of_val(&*self.tails) + size_of_val(&*self.ids)
    }

    #[inline(always)]
    fn turned(&self, point: &Point) -> Point {
        let mut turned = [0.0; DIMENSIONS];
        for (given, feature) in point.iter().enumerate() {
            let (value, axis) = (feature - self.mean[given], &self.axes[given]);
            for index in 0..DIMENSIONS {
                turned[index] += value * axis[index];
            }
        }
        turned
    }

    /// Makes `node` the root of a tree of the points that `order` lists.
    fn fill(&mut self, node: usize, points: &[(u32, Point)], order: &mut [(f32, u32)]) {
        let mut capacity = LANES;
        while capacity * LANES < order.len() {
            capacity *= LANES;
        }
        split(points, order, capacity);
        let is_bottom = capacity == LANES;
        let first = if is_bottom { self.heads.len() } else { self.nodes.len() };
        (self.nodes[node].first, self.nodes[node].is_bottom) = (first as u32, is_bottom);
        if !is_bottom {
            self.nodes.resize(first + order.len().div_ceil(capacity), EMPTY);
        }
        for (lane, part) in order.chunks_mut(capacity).enumerate() {
            if is_bottom {
                self.add_block(part.iter().map(|&(_, index)| &points[index as usize]));
            } else {
                self.fill(first + lane, points, part);
            }
            for run in 0..BOXED_RUNS {
                let [lows, highs] = match run {
                    _ if !is_bottom => self.nodes[first + lane].bounds[run],
                    0 => [self.heads[first + lane]; 2],
                    _ => [self.tails[first + lane][run - 1]; 2],
                };
                let (used, [low, high]) = (part.len().min(LANES), &mut self.nodes[node].bounds[run]);
                for index in 0..RUN {
                    low[index].0[lane] = lows[index].0[..used].iter().copied().fold(f32::INFINITY, f32::min);
                    high[index].0[lane] = highs[index].0[..used].iter().copied().fold(f32::NEG_INFINITY, f32::max);
                }
            }
        }
    }

    fn add_block<'a>(&mut self, points: impl Iterator<Item = &'a (u32, Point)>) {
        let (mut runs, mut ids) = ([FAR; DIMENSIONS / RUN], [u32::MAX; LANES]);
        for (lane, (id, point)) in points.enumerate() {
            ids[lane] = *id;
            for (row, value) in runs.as_flattened_mut().iter_mut().zip(point) {
                row.0[lane] = *value;
            }
        }
        let [head, tail @ ..] = runs;
        self.heads.push(head);
        self.tails.push(tail);
        self.ids.push(ids);
    }
}

/// Reorders points so that each chunk of `capacity` is compact, by halving them along their widest coordinate.
fn split(points: &[(u32, Point)], order: &mut [(f32, u32)], capacity: usize) {
    if order.len() <= capacity {
        return;
    }
    let (mut sums, mut squares, mut count) = ([0f32; BOXED_RUNS * RUN], [0f32; BOXED_RUNS * RUN], 0.0);
    for &(_, index) in order.iter().step_by(order.len().div_ceil(SPLIT_SAMPLES)) {
        for ((sum, square), value) in sums.iter_mut().zip(&mut squares).zip(&points[index as usize].1) {
            *sum += value;
            *square += value * value;
        }
        count += 1.0;
    }
    let spread = |axis: &usize| squares[*axis] - sums[*axis] * sums[*axis] / count;
    let widest = (0..sums.len()).max_by(|a, b| spread(a).total_cmp(&spread(b))).unwrap_or(0);
    for (key, index) in order.iter_mut() {
        *key = points[*index as usize].1[widest];
    }
    let middle = order.len().div_ceil(capacity).div_ceil(2) * capacity;
    order.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
    let (low, high) = order.split_at_mut(middle);
    split(points, low, capacity);
    split(points, high, capacity);
}

/// The points' mean, and a rotation onto their principal axes, widest first. It uses Jacobi's eigenvalue method.
fn principal_axes(points: &[(u32, Point)]) -> (Point, Box<[Point; DIMENSIONS]>) {
    const SWEEPS: usize = 5;
    let samples = points.iter().step_by(points.len().div_ceil(AXES_SAMPLES).max(1)).map(|(_, point)| point);
    let count = samples.len().max(1) as f32;
    let mean: Point = std::array::from_fn(|axis| samples.clone().map(|point| point[axis]).sum::<f32>() / count);
    let mut covariance = [[0f64; DIMENSIONS]; DIMENSIONS];
    for point in samples {
        let centred: [f64; DIMENSIONS] = std::array::from_fn(|axis| f64::from(point[axis] - mean[axis]));
        for (row, factor) in covariance.iter_mut().zip(centred) {
            for (sum, value) in row.iter_mut().zip(&centred) {
                *sum += factor * value;
            }
        }
    }
    let mut vectors: [[f64; DIMENSIONS]; DIMENSIONS] =
        std::array::from_fn(|row| std::array::from_fn(|column| f64::from(row == column)));
    let pairs = (0..DIMENSIONS).flat_map(|p| (p + 1..DIMENSIONS).map(move |q| (p, q)));
    for (p, q) in std::iter::repeat_n(pairs, SWEEPS).flatten() {
        if covariance[p][q].abs() < 1e-9 {
            continue;
        }
        let theta = (covariance[q][q] - covariance[p][p]) / (2.0 * covariance[p][q]);
        let tan = 1f64.copysign(theta) / (theta.abs() + (theta * theta + 1.0).sqrt());
        let cos = 1.0 / (tan * tan + 1.0).sqrt();
        let turn = |a: f64, b: f64| (cos * (a - tan * b), cos * (b + tan * a));
        for row in covariance.iter_mut().chain(&mut vectors) {
            (row[p], row[q]) = turn(row[p], row[q]);
        }
        let [upper, lower] = covariance.get_disjoint_mut([p, q]).expect("p is less than q");
        for (a, b) in upper.iter_mut().zip(lower) {
            (*a, *b) = turn(*a, *b);
        }
    }
    let mut widest: [usize; DIMENSIONS] = std::array::from_fn(|axis| axis);
    widest.sort_by(|&a, &b| covariance[b][b].total_cmp(&covariance[a][a]));
    (mean, Box::new(vectors.map(|row| widest.map(|axis| row[axis] as f32))))
}

impl Kernels {
    /// The id and squared distance of the point nearest to `query`, among those that are nearer than `limit` and whose
    /// ids are allowed. The lowest id wins a tie, so the answer doesn't depend on the shape of the tree.
    pub(crate) fn nearest(
        self,
        tree: &PointTree,
        query: &Point,
        limit: f32,
        is_allowed: &dyn Fn(u32) -> bool,
    ) -> Option<(u32, f32)> {
        let mut best = Best { id: None, distance: limit.min(f32::MAX), is_allowed };
        // Instruction sets disagree about the maximum of NaNs.
        if query.iter().all(|value| value.abs() < 1e15) {
            dispatch!(self.level, simd => search(simd, tree, query, &mut best));
        }
        Some((best.id?, best.distance))
    }
}

struct Best<'a> {
    id: Option<u32>,
    distance: f32,
    is_allowed: &'a dyn Fn(u32) -> bool,
}

impl Best<'_> {
    #[inline(never)]
    fn offer(&mut self, ids: &[u32; LANES], distances: &Row) {
        for (&id, distance) in ids.iter().zip(distances.0) {
            let wins_tie = distance == self.distance && self.id.is_some_and(|best| id < best);
            if (distance < self.distance || wins_tie) && (self.is_allowed)(id) {
                (self.id, self.distance) = (Some(id), distance);
            }
        }
    }
}

#[inline(always)]
fn search<S: Simd>(simd: S, tree: &PointTree, query: &Point, best: &mut Best<'_>) {
    let query = tree.turned(query);
    let (query, _) = query.as_chunks::<RUN>();
    let (mut stack, mut height) = ([(0f32, 0u32); STACK_SIZE], 1);
    'nodes: while height > 0 {
        height -= 1;
        if stack[height].0 > best.distance {
            continue;
        }
        let node = &tree.nodes[stack[height].1 as usize];
        let (mut sum, mut near) = (f32x8::splat(simd, 0.0), 0);
        for (bounds, query) in node.bounds.iter().zip(query) {
            sum += to_boxes(simd, bounds, query);
            near = sum.simd_le(best.distance).to_bitmask();
            if near == 0 {
                continue 'nodes;
            }
        }
        let (mut distances, floor) = (Row::default(), height);
        distances.store(sum);
        if node.is_bottom {
            for lane in (0..LANES).filter(|lane| near >> lane & 1 == 1) {
                super::prefetch_near(&tree.heads, node.first as usize + lane, 1);
            }
        }
        'lanes: while near != 0 {
            let lane = near.trailing_zeros() as usize % LANES;
            near &= near - 1;
            let child = node.first as usize + lane;
            if !node.is_bottom {
                prefetch(&tree.nodes[child].bounds[0]);
                // The nearest child ends up on top.
                let mut at = height;
                while at > floor && stack[at - 1].0 < distances.0[lane] {
                    stack[at] = stack[at - 1];
                    at -= 1;
                }
                (stack[at], height) = ((distances.0[lane], child as u32), height + 1);
                continue;
            }
            let mut sum = to_points(simd, &tree.heads[child], &query[0]);
            for (run, query) in tree.tails[child].iter().zip(&query[1..]) {
                if !sum.simd_le(best.distance).any_true() {
                    continue 'lanes;
                }
                sum += to_points(simd, run, query);
            }
            if sum.simd_le(best.distance).any_true() {
                let mut found = Row::default();
                found.store(sum);
                best.offer(&tree.ids[child], &found);
            }
        }
    }
}

#[inline(always)]
fn to_points<S: Simd>(simd: S, run: &Run, query: &[f32; RUN]) -> f32x8<S> {
    sum_of_squares(unroll!(i in [0 1 2 3 4 5 6 7] => run[i].load(simd) - query[i]))
}

#[inline(always)]
fn to_boxes<S: Simd>(simd: S, [low, high]: &[Run; 2], query: &[f32; RUN]) -> f32x8<S> {
    sum_of_squares(unroll!(i in [0 1 2 3 4 5 6 7] => {
        let at = f32x8::splat(simd, query[i]);
        at.min(high[i].load(simd)).max(low[i].load(simd)) - at
    }))
}

/// Boxes and points are summed in the same order, so rounding never puts a box further away than a point inside it.
#[inline(always)]
fn sum_of_squares<S: Simd>(gaps: [f32x8<S>; RUN]) -> f32x8<S> {
    let [a, b, c, d, e, f, g, h] = unroll!(i in [0 1 2 3 4 5 6 7] => gaps[i] * gaps[i]);
    ((a + b) + (c + d)) + ((e + f) + (g + h))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Points near a curved surface, as a database's frames are, with some repeated.
    fn points(count: u32, seed: f32) -> Vec<(u32, Point)> {
        let coordinate = |id: u32, axis: usize| {
            let (along, across, axis) = ((id % 1500) as f32 * 0.37 + seed, (id % 1500 / 40) as f32, axis as f32);
            (along * (1.0 + axis % 3.0) + axis).sin() + (across * 0.2 * axis).cos() * 0.5
        };
        (0..count).map(|id| (id, std::array::from_fn(|axis| coordinate(id, axis)))).collect()
    }

    #[test]
    fn every_instruction_set_finds_what_a_plain_search_does() {
        for count in [0, 1, 8, 9, 64, 65, 513, 2000] {
            let (all, is_allowed) = (points(count, 0.0), |id: u32| id % 7 != 3);
            let tree = PointTree::new(all.clone());
            for (_, query) in points(40, 0.1) {
                let distance = |point: &Point| point.iter().zip(query).map(|(a, b)| (a - b) * (a - b)).sum::<f32>();
                let allowed = all.iter().filter(|(id, _)| is_allowed(*id));
                let least = allowed.map(|(_, point)| distance(point)).reduce(f32::min);
                let found = Kernels::detect().nearest(&tree, &query, f32::INFINITY, &is_allowed);
                assert_eq!(found.is_some(), least.is_some());
                for kernels in Kernels::available() {
                    assert_eq!(kernels.nearest(&tree, &query, f32::INFINITY, &is_allowed), found);
                }
                let Some(((id, cost), least)) = found.zip(least) else { continue };
                assert!(is_allowed(id) && distance(&all[id as usize].1) <= least * 1.0001);
                assert!((cost - least).abs() < 1e-3 * least);
                assert!(id < 1500 || !is_allowed(id - 1500), "the lowest id wins a tie");
                assert_eq!(Kernels::detect().nearest(&tree, &query, cost, &is_allowed), None);
            }
        }
    }
}
