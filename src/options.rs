//! The shape that every set of options has.

/// Declares a set of options. Each may be left out, has a setter of its name, and `merge` takes over those given.
macro_rules! options {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $kind:tt $(<$of:ty>)?,)* }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq)]
        $visibility struct $name {
            $(pub(crate) $field: Option<$kind $(<$of>)?>,)*
        }

        impl $name {
            $(
                $(#[$field_meta])*
                #[must_use]
                pub fn $field(mut self, value: $crate::options::given!($kind $(<$of>)?)) -> Self {
                    self.$field = Some(value.into());
                    self
                }
            )*

            /// Takes over the options that `given` has, and keeps the rest.
            #[allow(dead_code, reason = "only options that are declared in parts are merged")]
            pub(crate) fn merge(&mut self, given: &Self) {
                $(if given.$field.is_some() {
                    self.$field.clone_from(&given.$field);
                })*
            }
        }
    };
}
pub(crate) use options;

/// What a setter takes. A bare `2` is an `i32` where `Into` is asked for, so whole numbers are taken as they are.
macro_rules! given {
    (usize) => { usize };
    (u64) => { u64 };
    ($kind:ty) => { impl Into<$kind> };
}
pub(crate) use given;
