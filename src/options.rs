//! The shape that every set of options has.

/// Declares a set of options. Each may be left out, has a setter of its name, and `merge` takes over those given.
macro_rules! options {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $kind:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq)]
        $visibility struct $name {
            $(pub(crate) $field: Option<$kind>,)*
        }

        impl $name {
            $(
                $(#[$field_meta])*
                #[must_use]
                pub fn $field(mut self, value: impl Into<$kind>) -> Self {
                    self.$field = Some(value.into());
                    self
                }
            )*

            /// Takes over the options that `given` has, and keeps the rest.
            pub fn merge(&mut self, given: &Self) {
                $(if given.$field.is_some() {
                    self.$field.clone_from(&given.$field);
                })*
            }
        }
    };
}
pub(crate) use options;
