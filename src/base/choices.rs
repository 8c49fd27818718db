//! Enums that are also words on a command line or in Python.

/// Gives `$choice` a `FromStr` whose error lists the choices. `$kind` names the setting in that error.
macro_rules! named_choices {
    ($kind:literal, $choice:ident) => {
        impl std::str::FromStr for $choice {
            type Err = $crate::Error;

            fn from_str(name: &str) -> $crate::Result<Self> {
                let all = <Self as strum::VariantArray>::VARIANTS;
                let names = Vec::from_iter(all.iter().map(Self::to_string));
                let at = names.iter().position(|it| it.eq_ignore_ascii_case(name));
                let unknown =
                    || format!("unknown {} {name:?}; choose from {}", $kind, names.join(", "));
                at.map(|at| all[at]).ok_or_else(|| $crate::Error::InvalidArgument(unknown()))
            }
        }
    };
}
pub(crate) use named_choices;
