//! Columns of whole numbers that take only the bits that they need. A column is one channel of eight neighbouring joints.
//!
//! Frames are cut into segments, and each segment gives every lane of every component a bit width of its own. An even
//! frame is stored as its offset from the segment's lowest value. An odd frame is stored as its difference from the mean
//! of its neighbours, which is small in smooth motion. The bytes are a header for each segment, and then the segments,
//! each a run of records that hold two frames:
//!
//! ```text
//! header: first byte (u32) | record size (u32) | for each column: 6 rows of bit offsets (u8), 3 of lowest values (i16)
//! record: for each column: even x | even y | even z | odd x | odd y | odd z
//! ```
//!
//! A row of a record fits in 16 bytes, so one load and one byte shuffle put each of its numbers in its lane. A row of a
//! header has only the lanes from the first that moves to the last. A load fills the others with neighbouring bytes, and
//! their steps are zero.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, u8x16, u8x32, u32x8};

use super::lanes::{LANES, Row, Vectors, unroll};
use super::quantized::QuantizedTrack;
use super::{Channel, prefetch};

/// The frames from the start of a segment to its end. The last is also the first of the next segment.
const SEGMENT: usize = 64;
/// The bytes of a header before its first column.
const PREAMBLE: usize = 8;
/// The bytes of one load. A row may start at any bit of the first.
const WINDOW: usize = 16;
/// How many bytes of a header or a record the loads of one column may touch.
const COLUMN_WINDOW: usize = 128;
const MAX_ROW_BITS: u32 = 120;
const MAX_WIDTH: u32 = 24;

#[derive(Debug)]
pub(super) struct BitColumns {
    pub columns: Box<[BitColumn]>,
    header_size: usize,
    bytes: Box<[u8]>,
}

#[derive(Debug)]
pub(super) struct BitColumn {
    /// What each lane's whole numbers are multiplied by.
    step: Row,
    /// Where in a header lane 0 of its first row would be.
    header_at: u32,
    pub block: u32,
    pub channel: Channel,
    /// A bit for each lane that has a track.
    pub moving: u8,
    /// The first lane that a header has, and how many it has.
    first: u8,
    stored: u8,
    /// Its lowest values are shifted left by this much.
    shift: u8,
}

/// Reads two neighbouring frames of each column in turn.
pub(super) struct Reader<'a> {
    header: &'a [u8],
    /// The record of the odd frame, and those of the even frames on either side, the nearer first.
    records: [&'a [u8]; 3],
    /// Where in a record the next column starts.
    at: usize,
}

impl BitColumns {
    /// Packs tracks that all have the same number of keys, two or more. `None` if a track needs too many bits.
    pub fn new(tracks: &[QuantizedTrack]) -> Option<Self> {
        let spans = (tracks.first()?.keys.len() - 1).next_multiple_of(2);
        let place = |track: &&QuantizedTrack| (track.joint / LANES, track.channel);
        let mut sorted = Vec::from_iter(tracks);
        sorted.sort_by_key(|track| (place(track), track.joint));
        let mut groups = Vec::from_iter(sorted.chunk_by(|a, b| place(a) == place(b)).rev());
        let (mut columns, mut lanes, mut header_size) = (Vec::new(), Vec::new(), PREAMBLE);
        while let Some(group) = groups.pop() {
            match BitColumn::new(group, spans, header_size) {
                Some((column, its_lanes)) => {
                    header_size += 6 * (its_lanes.len() + 1) + 3 * 2 * its_lanes.len();
                    columns.push(column);
                    lanes.push(its_lanes);
                }
                None if group.len() == 1 => return None,
                None => groups.extend([&group[group.len() / 2..], &group[..group.len() / 2]]),
            }
        }
        let (mut headers, mut records) = (Vec::new(), Vec::new());
        for segment in 0..spans.div_ceil(SEGMENT) {
            let (start, count) = (records.len(), (spans - segment * SEGMENT).min(SEGMENT) / 2 + 1);
            (0..count).for_each(|record| write_record(&lanes, segment, record, &mut records));
            headers.extend(u32::try_from(spans.div_ceil(SEGMENT) * header_size + start).ok()?.to_le_bytes());
            headers.extend((((records.len() - start) / count) as u32).to_le_bytes());
            write_header(&lanes, segment, &mut headers);
        }
        let bytes = [&headers[..], &records, &[0; COLUMN_WINDOW]].concat().into();
        Some(Self { columns: columns.into(), header_size, bytes })
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.columns) + self.bytes.len()
    }

    /// A reader of `frame` and the frame after it, which must exist.
    #[inline(always)]
    pub fn reader(&self, frame: usize) -> Reader<'_> {
        let header = &self.bytes[frame / SEGMENT * self.header_size..];
        prefetch(&header[..self.header_size]);
        let [start, size] = unroll!(i in [0 1] => u32::from_le_bytes(header.as_chunks().0[i]) as usize);
        let (own, step) = (start + frame % SEGMENT / 2 * size, frame % 2 * size);
        prefetch(&self.bytes[own..own + 2 * size]);
        Reader {
            header,
            records: unroll!(i in [0 1 2] => &self.bytes[[own, own + step, own + size - step][i]..]),
            at: 0,
        }
    }
}

impl Reader<'_> {
    /// The values of the next column at the even frame, and at the odd frame.
    #[inline(always)]
    pub fn next<S: Simd>(&mut self, simd: S, column: &BitColumn) -> [Vectors<f32x8<S>>; 2] {
        // Each `min` lets the compiler see that every load is inside the window.
        let (first, stored) = (usize::from(column.first).min(LANES - 1), usize::from(column.stored).min(LANES));
        let header = &self.header[column.header_at as usize..][..COLUMN_WINDOW];
        let [own, near, far] = unroll!(i in [0 1 2] => &self.records[i][self.at..][..COLUMN_WINDOW]);
        let mut at = 0;
        let rows = unroll!(row in [0 1 2 3 4 5] => {
            let offsets = &header[row * (stored + 1)..][..WINDOW];
            let layout = RowLayout::new(simd, offsets, at);
            at += usize::from(offsets[first + stored] / 8) % WINDOW;
            layout
        });
        self.at += at;
        let step = column.step.load(simd);
        let axes = unroll!(axis in [0 1 2] => {
            let (near, far, odd) = (rows[axis].read(near), rows[axis].read(far), &rows[3 + axis]);
            let between = ((near + far) >> 1u32) + ((odd.mask >> 1u32).bitcast::<i32x8<S>>() - odd.read(own));
            let lowest = &header[(6 * (stored + 1) + axis * 2 * stored).saturating_sub(first)..][..WINDOW];
            let lowest = widen_shorts(simd, lowest) << u32::from(column.shift);
            [f32x8::float_from(lowest + near) * step, f32x8::float_from(lowest + between) * step]
        });
        unroll!(which in [0 1] => Vectors(unroll!(axis in [0 1 2] => axes[axis][which])))
    }
}

/// Where the lanes of a row are.
struct RowLayout<S: Simd> {
    /// The byte that the row starts in, from the start of its column.
    at: usize,
    /// For each lane, the four bytes that hold its number, and the bits to drop from their low end and to keep.
    bytes: u32x8<S>,
    shift: u32x8<S>,
    mask: u32x8<S>,
}

impl<S: Simd> RowLayout<S> {
    /// `offsets` has the first bit of each lane, and then the bit after the last lane.
    #[inline(always)]
    fn new(simd: S, offsets: &[u8], at: usize) -> Self {
        let offsets = in_both_halves(simd, offsets);
        let starts = shuffle(offsets, repeated(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
        let widths = (shuffle(offsets, repeated(simd, [1, 2, 3, 4, 5, 6, 7, 8])) - starts) & 31;
        // What an index past the window picks depends on the processor, but it lies above the number's last bit.
        let bytes = ((starts >> 3u32) & 0x0f0f_0f0f) + 0x0302_0100;
        Self { at, bytes, shift: starts & 7, mask: !(u32x8::splat(simd, u32::MAX) << widths) }
    }

    #[inline(always)]
    fn read(&self, column: &[u8]) -> i32x8<S> {
        let window = in_both_halves(self.mask.simd, &column[self.at..]);
        ((shuffle(window, self.bytes) >> self.shift) & self.mask).bitcast()
    }
}

#[inline(always)]
fn in_both_halves<S: Simd>(simd: S, bytes: &[u8]) -> u32x8<S> {
    u8x32::block_splat(u8x16::from_slice(simd, &bytes[..WINDOW])).bitcast()
}

/// Picks bytes from within each half of `vector`.
#[inline(always)]
fn shuffle<S: Simd>(vector: u32x8<S>, bytes: u32x8<S>) -> u32x8<S> {
    vector.swizzle_dyn_within_blocks(bytes.bitcast::<u8x32<S>>())
}

/// Each of these bytes four times.
#[inline(always)]
fn repeated<S: Simd>(simd: S, bytes: [u32; LANES]) -> u32x8<S> {
    u32x8::load_array(simd, unroll!(lane in [0 1 2 3 4 5 6 7] => bytes[lane] * 0x0101_0101))
}

#[inline(always)]
fn widen_shorts<S: Simd>(simd: S, bytes: &[u8]) -> i32x8<S> {
    let shorts = &bytes.as_chunks().0[..LANES];
    i32x8::load_array(simd, unroll!(lane in [0 1 2 3 4 5 6 7] => i32::from(i16::from_le_bytes(shorts[lane]))))
}

/// One lane of a column, ready to write: for each segment, its three components.
type Lane = Vec<[Run; 3]>;

/// One component of one lane, through one segment.
#[derive(Clone)]
struct Run {
    lowest: i16,
    /// The widths of the even frames and of the odd frames.
    widths: [u32; 2],
    numbers: [u32; SEGMENT + 2],
}

impl BitColumn {
    /// The column of tracks of one block and channel, and its stored lanes. `None` if a row would have too many bits.
    fn new(tracks: &[&QuantizedTrack], spans: usize, header_at: usize) -> Option<(Self, Vec<Lane>)> {
        let largest = tracks.iter().flat_map(|track| &track.keys).flatten().map(|key| key.unsigned_abs()).max()?;
        let shift = Some(bits_of(largest)).filter(|&bits| bits <= MAX_WIDTH)?.saturating_sub(15);
        let (first, last) = (tracks[0].joint % LANES, tracks[tracks.len() - 1].joint % LANES);
        let lane = |keys: &[[i32; 3]]| -> Lane {
            let run = |start: usize, axis: usize| {
                Run::new(|frame| keys[(start + frame).min(keys.len() - 1)][axis], SEGMENT.min(spans - start), shift)
            };
            (0..spans).step_by(SEGMENT).map(|start| [0, 1, 2].map(|axis| run(start, axis))).collect()
        };
        let track = |lane: usize| tracks.iter().find(|track| track.joint % LANES == lane);
        let lanes = Vec::from_iter((first..=last).map(|index| lane(track(index).map_or(&[[0; 3]], |it| &it.keys))));
        let fits = |segment: usize, row: usize| {
            let widths = lanes.iter().map(|lane| lane[segment][row % 3].widths[row / 3]);
            widths.clone().all(|width| width <= MAX_WIDTH) && widths.sum::<u32>() <= MAX_ROW_BITS
        };
        let column = Self {
            step: Row(std::array::from_fn(|lane| track(lane).map_or(0.0, |track| track.step))),
            header_at: (header_at - first) as u32,
            block: (tracks[0].joint / LANES) as u32,
            channel: tracks[0].channel,
            moving: tracks.iter().fold(0, |lanes, track| lanes | 1 << (track.joint % LANES)),
            first: first as u8,
            stored: lanes.len() as u8,
            shift: shift as u8,
        };
        (0..lanes[0].len()).all(|segment| (0..6).all(|row| fits(segment, row))).then_some((column, lanes))
    }
}

impl Run {
    /// The run of the keys from 0 to `spans`, which is even.
    fn new(key: impl Fn(usize) -> i32, spans: usize, shift: u32) -> Self {
        let lowest = (0..=spans).step_by(2).map(&key).min().unwrap_or(0) >> shift;
        let miss = |odd: usize| key(odd) - ((key(odd - 1) + key(odd + 1)) >> 1);
        let signed_bits = |number: i32| bits_of(((number << 1) ^ (number >> 31)) as u32);
        let odd_width = (1..spans).step_by(2).map(|odd| signed_bits(miss(odd))).max().unwrap_or(0);
        let mut numbers = [0; SEGMENT + 2];
        for (frame, number) in numbers[..=spans].iter_mut().enumerate() {
            // A miss is subtracted from the middle of its range, so that it needs no sign.
            let middle = ((1 << odd_width) - 1) >> 1;
            *number = if frame % 2 == 0 { key(frame) - (lowest << shift) } else { middle - miss(frame) } as u32;
        }
        let even_width = bits_of(numbers.iter().step_by(2).fold(0, |all, number| all | number));
        Self { lowest: lowest as i16, widths: [even_width, odd_width], numbers }
    }
}

fn bits_of(number: u32) -> u32 {
    u32::BITS - number.leading_zeros()
}

fn write_header(columns: &[Vec<Lane>], segment: usize, bytes: &mut Vec<u8>) {
    let mut bit = 0;
    for lanes in columns {
        for row in 0..6 {
            bit %= 8;
            bytes.push(bit);
            for lane in lanes {
                bit += lane[segment][row % 3].widths[row / 3] as u8;
                bytes.push(bit);
            }
        }
        for axis in 0..3 {
            bytes.extend(lanes.iter().flat_map(|lane| lane[segment][axis].lowest.to_le_bytes()));
        }
    }
}

fn write_record(columns: &[Vec<Lane>], segment: usize, record: usize, bytes: &mut Vec<u8>) {
    let mut writer = BitWriter::new(bytes);
    for (lanes, row) in columns.iter().flat_map(|lanes| (0..6).map(move |row| (lanes, row))) {
        for run in lanes.iter().map(|lane| &lane[segment][row % 3]) {
            writer.write(run.numbers[2 * record + row / 3], run.widths[row / 3]);
        }
    }
    writer.finish();
}

/// Appends numbers of any width to some bytes, lowest bit first.
pub(crate) struct BitWriter<'a> {
    bytes: &'a mut Vec<u8>,
    pending: u64,
    count: u32,
}

impl<'a> BitWriter<'a> {
    pub fn new(bytes: &'a mut Vec<u8>) -> Self {
        Self { bytes, pending: 0, count: 0 }
    }

    /// `number` must fit in `width` bits.
    pub fn write(&mut self, number: u32, width: u32) {
        self.pending |= u64::from(number) << self.count;
        self.count += width;
        if self.count >= 32 {
            self.bytes.extend_from_slice(&(self.pending as u32).to_le_bytes());
            (self.pending, self.count) = (self.pending >> 32, self.count - 32);
        }
    }

    /// Writes out what is left, up to a whole byte.
    pub fn finish(self) {
        self.bytes.extend_from_slice(&self.pending.to_le_bytes()[..self.count.div_ceil(8) as usize]);
    }
}
