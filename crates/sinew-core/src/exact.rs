//! Arithmetic on glam's types that gives the same bits on every machine.
//!
//! glam's own methods call the platform's trigonometry, and its SIMD types sum and fuse in an order that depends on the
//! instruction set. Its `libm` and `scalar-math` features would cure that, but Cargo would turn them on in the game's
//! glam too. So `clippy.toml` forbids those methods, and these take their place.
//!
//! `Quat * Vec3` is among them, and is written [`rotate`](ExactRotation::rotate). `Quat * Quat`, matrix products and all
//! operators of the 64-bit types are safe to use.

use glam::{Affine3A, DQuat, DVec3, Mat3, Quat, Vec3, Vec4, Vec4Swizzles};

/// Sums over the four components of a [`Vec4`] or a [`Quat`].
pub trait ExactSum: Copy + Into<Vec4> {
    /// The dot product.
    #[inline]
    fn exact_dot(self, other: Self) -> f32 {
        let products = self.into() * other.into();
        products.x + products.y + products.z + products.w
    }

    /// The length.
    #[inline]
    fn exact_length(self) -> f32 {
        self.exact_dot(self).sqrt()
    }

    /// The unit quaternion in this direction, or the identity if there is no direction.
    #[inline]
    fn to_unit_quat(self) -> Quat {
        let scale = self.exact_length().recip();
        if scale.is_finite() && scale > 0.0 { Quat::from_vec4(self.into() * scale) } else { Quat::IDENTITY }
    }
}

impl ExactSum for Vec4 {}
impl ExactSum for Quat {}

/// What a unit [`Quat`] or [`DQuat`] does.
pub trait ExactRotation {
    /// The vector of the same precision.
    type Vector;
    /// The number of the same precision.
    type Number;

    /// Turns a vector.
    fn rotate(self, vector: Self::Vector) -> Self::Vector;

    /// Interpolates at a constant angular speed, along the shorter arc.
    fn exact_slerp(self, to: Self, share: Self::Number) -> Self;
}

impl ExactRotation for Quat {
    type Vector = Vec3;
    type Number = f32;

    #[inline]
    fn rotate(self, vector: Vec3) -> Vec3 {
        let (axis, w) = (Vec4::from(self).xyz(), self.w);
        vector * (w * w - axis.dot(axis)) + axis * (vector.dot(axis) * 2.0) + axis.cross(vector) * (w * 2.0)
    }

    fn exact_slerp(self, to: Self, share: f32) -> Self {
        self.as_dquat().exact_slerp(to.as_dquat(), share.into()).as_quat()
    }
}

impl ExactRotation for DQuat {
    type Vector = DVec3;
    type Number = f64;

    #[inline]
    fn rotate(self, vector: DVec3) -> DVec3 {
        self * vector
    }

    fn exact_slerp(self, to: Self, share: f64) -> Self {
        let to = if self.dot(to) < 0.0 { -to } else { to };
        let arc = 2.0 * libm::atan2((to - self).length(), (to + self).length());
        let (from_weight, to_weight) =
            if arc < 1e-9 { (1.0 - share, share) } else { (libm::sin((1.0 - share) * arc), libm::sin(share * arc)) };
        (self * from_weight + to * to_weight).normalize()
    }
}

/// The inverse of an [`Affine3A`], and the determinant that says whether it has one.
pub trait ExactAffine {
    /// The transform that undoes this one. It is not finite if the determinant is zero.
    fn exact_inverse(&self) -> Self;

    /// The factor by which volumes grow. It is negative for a transform that mirrors.
    fn exact_determinant(&self) -> f32;
}

impl ExactAffine for Affine3A {
    #[inline]
    fn exact_inverse(&self) -> Self {
        let axes = Mat3::from(self.matrix3).inverse();
        Self::from_mat3_translation(axes, -(axes * Vec3::from(self.translation)))
    }

    #[inline]
    fn exact_determinant(&self) -> f32 {
        Mat3::from(self.matrix3).determinant()
    }
}

/// The rotation by `angle` radians about a unit `axis`.
#[inline]
pub fn from_axis_angle(axis: DVec3, angle: f64) -> DQuat {
    let (sin, cos) = libm::sincos(angle / 2.0);
    DQuat::from_vec4((axis * sin).extend(cos))
}

/// The rotation about a vector, by as many radians as it is long.
pub fn from_scaled_axis(vector: DVec3) -> DQuat {
    vector.try_normalize().map_or(DQuat::IDENTITY, |axis| from_axis_angle(axis, vector.length()))
}

/// A rotation's axis times its angle, the shorter way round.
pub fn to_scaled_axis(rotation: DQuat) -> DVec3 {
    let axis = rotation.xyz() * 1f64.copysign(rotation.w);
    axis.normalize_or_zero() * (2.0 * libm::atan2(axis.length(), rotation.w.abs()))
}

/// The shortest rotation from one direction to another, or the identity if either has no length.
#[inline]
pub fn rotation_arc(from: DVec3, to: DVec3) -> DQuat {
    let lengths = (from.length_squared() * to.length_squared()).sqrt();
    let w = lengths + from.dot(to);
    let arc = DQuat::from_vec4(from.cross(to).extend(w));
    if w > 1e-14 * lengths && arc.length_squared().is_normal() { arc.normalize() } else { unusual_arc(from, to) }
}

/// [`rotation_arc`] for directions that are opposite, or too long or short to multiply.
#[cold]
fn unusual_arc(from: DVec3, to: DVec3) -> DQuat {
    let Some((from, to)) = from.try_normalize().zip(to.try_normalize()) else { return DQuat::IDENTITY };
    let w = 1.0 + from.dot(to);
    if w < 1e-14 {
        return DQuat::from_vec4(from.any_orthonormal_vector().extend(0.0));
    }
    DQuat::from_vec4(from.cross(to).extend(w)).normalize()
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, reason = "glam's methods are the reference")]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn vector() -> impl Strategy<Value = DVec3> {
        [-3.0..3.0, -3.0..3.0, -3.0..3.0].prop_map(DVec3::from_array)
    }

    #[test]
    fn each_agrees_with_glam() {
        let inputs = (vector(), vector(), 0.0..1.0);
        let check = |(a, b, share): (DVec3, DVec3, f64)| {
            let (from, to) = (DQuat::from_scaled_axis(a), DQuat::from_scaled_axis(b));
            prop_assert!(from_scaled_axis(a).abs_diff_eq(from, 1e-12));
            prop_assert!(from_scaled_axis(to_scaled_axis(from)).dot(from).abs() > 1.0 - 1e-12);
            prop_assert!(to_scaled_axis(from).length() <= std::f64::consts::PI);
            prop_assert!(from.exact_slerp(to, share).abs_diff_eq(from.slerp(to, share), 1e-9));
            prop_assert!((rotation_arc(a, b) * a * b.length()).abs_diff_eq(b * a.length(), 1e-6));
            prop_assert!(rotation_arc(a * 1e-100, b * 1e-100).abs_diff_eq(rotation_arc(a, b), 1e-6));
            prop_assert!(rotation_arc(a * 1e100, b * 1e100).abs_diff_eq(rotation_arc(a, b), 1e-6));
            prop_assert!((rotation_arc(a, -a) * a).abs_diff_eq(-a, 1e-6));

            let (turn, point) = (from.as_quat(), b.as_vec3());
            prop_assert!(turn.rotate(point).abs_diff_eq((from * b).as_vec3(), 1e-5));
            prop_assert!((turn * 3.0).to_unit_quat().abs_diff_eq(turn, 1e-6));
            let matrix = Affine3A::from_scale_rotation_translation(Vec3::new(2.0, -1.0, 0.5), turn, point);
            prop_assert!(matrix.exact_inverse().abs_diff_eq(matrix.inverse(), 1e-4));
            prop_assert!((matrix.exact_determinant() + 1.0).abs() < 1e-5);
            Ok(())
        };
        proptest::test_runner::TestRunner::deterministic().run(&inputs, check).unwrap();
        assert_eq!(Vec4::ZERO.to_unit_quat(), Quat::IDENTITY);
    }
}
