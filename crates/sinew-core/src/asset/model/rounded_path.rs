//! Paths in few bits, for what is worked out from a reduced clip: its root motion, and where its feet go.

use crate::pose::BitWriter;

/// How many points share their lowest values and bit widths.
const RUN: usize = 32;
const MAX_STEPS: f32 = (1 << 24) as f32;

/// Points of `N` numbers at even intervals, each number rounded to a step. The first and last points are exact, and so
/// is a number that never changes.
#[derive(Debug)]
pub(super) struct RoundedPath<const N: usize> {
    ends: [[f32; N]; 2],
    steps: [f32; N],
    last: usize,
    runs: Box<[Run<N>]>,
    bytes: Box<[u8]>,
}

#[derive(Debug)]
struct Run<const N: usize> {
    lowest: [f32; N],
    widths: [u8; N],
    first_byte: u32,
}

impl<const N: usize> RoundedPath<N> {
    /// `None` for fewer than two points, or if they are too many steps apart.
    pub fn new(points: &[[f32; N]], steps: [f32; N]) -> Option<Self> {
        let last = points.len().checked_sub(1).filter(|&last| last > 0)?;
        let (mut runs, mut bytes) = (Vec::new(), Vec::new());
        for points in points.chunks(RUN) {
            let lowest: [f32; N] = std::array::from_fn(|i| points.iter().map(|at| at[i]).fold(f32::MAX, f32::min));
            let rounded = |at: &[f32; N], i: usize| ((at[i] - lowest[i]) / steps[i]).round();
            if !points.iter().all(|at| (0..N).all(|i| rounded(at, i) < MAX_STEPS)) {
                return None;
            }
            let most = |i: usize| points.iter().map(|at| rounded(at, i) as u32).max().unwrap_or(0);
            let widths = std::array::from_fn(|i| (u32::BITS - most(i).leading_zeros()) as u8);
            runs.push(Run { lowest, widths, first_byte: bytes.len().try_into().ok()? });
            let mut writer = BitWriter::new(&mut bytes);
            for at in points {
                (0..N).for_each(|i| writer.write(rounded(at, i) as u32, widths[i].into()));
            }
            writer.finish();
        }
        // A read takes four bytes, wherever it starts.
        bytes.extend([0; 4]);
        Some(Self { ends: [points[0], points[last]], steps, last, runs: runs.into(), bytes: bytes.into() })
    }

    /// The point at a share of the path from 0 to 1.
    #[inline]
    pub fn at(&self, share: f64) -> [f64; N] {
        let position = (share * self.last as f64).clamp(0.0, self.last as f64);
        let index = (position as usize).min(self.last - 1);
        let (from, to, t) = (self.point(index), self.point(index + 1), position - index as f64);
        std::array::from_fn(|i| f64::from(from[i]) + (f64::from(to[i]) - f64::from(from[i])) * t)
    }

    #[inline]
    fn point(&self, index: usize) -> [f32; N] {
        if index == 0 || index == self.last {
            return self.ends[usize::from(index > 0)];
        }
        let Run { lowest, widths, first_byte } = &self.runs[index / RUN];
        let mut bit = *first_byte as usize * 8 + index % RUN * widths.iter().map(|&it| usize::from(it)).sum::<usize>();
        std::array::from_fn(|i| {
            let word = u32::from_le_bytes(self.bytes[bit / 8..].as_chunks().0[0]) >> (bit % 8);
            bit += usize::from(widths[i]);
            lowest[i] + (word & ((1 << widths[i]) - 1)) as f32 * self.steps[i]
        })
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.runs) + self.bytes.len()
    }
}
