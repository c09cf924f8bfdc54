//! The rate that a clip was authored at, which most files don't record.

use super::Clip;

/// The rates to try for keys that are not evenly spaced. The first is also the answer if none fits.
const USUAL_RATES: [f64; 6] = [30.0, 24.0, 25.0, 60.0, 50.0, 120.0];
/// Evenly spaced keys outside these rates are a few poses or an oversampled curve, rather than frames.
const PLAUSIBLE_RATES: std::ops::RangeInclusive<f64> = 11.5..=1000.5;
const MAX_KEYS_EXAMINED: usize = 256;
/// How far from a frame a key may be, in frames.
const TOLERANCE: f64 = 0.02;

impl Clip {
    /// The frames a second that the clip seems to have been authored at, judged by the times of its keys. It is 30 if
    /// the keys don't tell. Playback doesn't depend on it.
    pub fn frame_rate(&self) -> f64 {
        rate_of(self.animation.densest_curve().map_or(&[], |curve| &curve.times[..]))
    }
}

fn rate_of(times: &[f32]) -> f64 {
    let times: Vec<f64> = times.iter().take(MAX_KEYS_EXAMINED).map(|&time| time.into()).collect();
    let mut gaps: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect();
    gaps.sort_by(f64::total_cmp);
    // A cut leaves an odd gap at each end, so only most gaps need to agree.
    let median = gaps.get(gaps.len() / 2).copied().unwrap_or(f64::INFINITY);
    let even: Vec<f64> = gaps.iter().copied().filter(|gap| (gap / median - 1.0).abs() < TOLERANCE).collect();
    let rate = even.len() as f64 / even.iter().sum::<f64>();
    if even.len() * 4 >= gaps.len() * 3 && PLAUSIBLE_RATES.contains(&rate) {
        // NTSC's rates are a thousandth below a whole number.
        return if (rate / rate.round() - 1.0).abs() < 5e-4 { rate.round() } else { (rate * 1e3).round() / 1e3 };
    }
    let fits = |rate: &f64| times.iter().all(|time| (time * rate - (time * rate).round()).abs() < TOLERANCE);
    USUAL_RATES.into_iter().find(fits).unwrap_or(USUAL_RATES[0])
}

#[cfg(test)]
mod tests {
    use super::rate_of;

    #[test]
    fn the_rate_is_found_from_even_cut_and_sparse_keys() {
        let at = |rate: f64, frames: &[f64]| rate_of(&Vec::from_iter(frames.iter().map(|frame| (frame / rate) as f32)));
        let even = Vec::from_iter((0..400).map(f64::from));
        assert_eq!([24.0, 29.97, 120.0].map(|rate| at(rate, &even)), [24.0, 29.97, 120.0]);
        assert_eq!(at(25.0, &[0.0, 0.4, 1.4, 2.4, 3.4, 4.4, 5.4, 6.4, 7.4, 7.7]), 25.0);
        assert_eq!(at(24.0, &[0.0, 7.0, 11.0, 30.0]), 24.0);
        assert_eq!([at(1.0, &[0.0, 0.5, 1.0]), at(1.0, &[0.0, 0.1234]), at(1.0, &[])], [30.0; 3]);
    }
}
