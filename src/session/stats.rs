//! How long ticks take, in memory that doesn't grow with the run.

use std::time::Duration;

use sinew_lua::host::Timings;
use sinew_stage::World;

/// Each power of two is cut into `1 << PRECISION` buckets, so a quantile is within 0.05% of the exact one.
const PRECISION: u32 = 10;

#[derive(Default)]
pub(crate) struct Stats {
    tick: Histogram,
    script: Histogram,
    pose: Histogram,
    /// The window's timings, by the key under which they are reported.
    parts: std::collections::BTreeMap<&'static str, Histogram>,
}

impl Stats {
    pub(super) fn add(&mut self, timings: Timings) {
        self.tick.add(timings.tick);
        self.script.add(timings.script);
        self.pose.add(timings.pose);
    }

    #[cfg(feature = "window")]
    pub fn add_part(&mut self, key: &'static str, time: Duration) {
        self.parts.entry(key).or_default().add(time);
    }

    pub fn json(&self, world: &World) -> serde_json::Value {
        let mut json = serde_json::json!({
            "ticks": self.tick.total,
            "actors": world.actor_count(),
            "clip_bytes": world.clip_bytes(),
            "simd": world.kernels().name(),
            "tick_ns": self.tick.quantile(0.5),
            "script_ns": self.script.quantile(0.5),
            "pose_ns": self.pose.quantile(0.5),
            "tick_p99_ns": self.tick.quantile(0.99),
        });
        for (key, times) in &self.parts {
            json[key] = times.quantile(0.5).into();
        }
        json
    }
}

struct Histogram {
    counts: Vec<u64>,
    total: u64,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { counts: vec![0; bucket(u64::MAX) + 1], total: 0 }
    }
}

impl Histogram {
    fn add(&mut self, time: Duration) {
        self.counts[bucket(time.as_nanos().try_into().unwrap_or(u64::MAX))] += 1;
        self.total += 1;
    }

    /// In nanoseconds; 0 if there are no samples.
    fn quantile(&self, share: f64) -> u64 {
        let (rank, mut seen) = ((self.total as f64 * share).ceil() as u64, 0);
        let reaches = |count: &u64| {
            seen += count;
            seen >= rank
        };
        self.counts.iter().position(reaches).map_or(0, middle)
    }
}

fn bucket(nanoseconds: u64) -> usize {
    let shift = (nanoseconds | 1).ilog2().saturating_sub(PRECISION);
    ((shift as usize) << PRECISION) + (nanoseconds >> shift) as usize
}

fn middle(bucket: usize) -> u64 {
    let shift = (bucket >> PRECISION).saturating_sub(1);
    (((bucket - (shift << PRECISION)) as u64) << shift) + (1 << shift) / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_within_a_twentieth_of_a_percent() {
        assert_eq!(Histogram::default().quantile(0.5), 0);
        for unit in [1, 37, 1_001, 777_777, 12_345_678_901] {
            let mut histogram = Histogram::default();
            (1..=1000).for_each(|step| histogram.add(Duration::from_nanos(step * unit)));
            for (share, exact) in [(0.5, 500 * unit), (0.99, 990 * unit)] {
                assert!(histogram.quantile(share).abs_diff(exact) <= exact / 2000, "{share} of {unit}");
            }
        }
    }
}
