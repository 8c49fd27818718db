//! The numbers that a model may be given.

use crate::{Decimal, Result};

/// What a [`Model`](crate::Model) takes for a number: an integer, a [`Decimal`], or a float, which is
/// read as its shortest decimal.
pub trait Amount: sealed::ToDecimal {}

pub(super) mod sealed {
    pub trait ToDecimal {
        fn to_decimal(self) -> crate::Result<crate::Decimal>;
    }
}

macro_rules! amounts {
    ($($kind:ty),* => $convert:expr) => {$(
        impl Amount for $kind {}
        impl sealed::ToDecimal for $kind {
            fn to_decimal(self) -> Result<Decimal> {
                $convert(self)
            }
        }
    )*};
}

amounts!(i32, i64, u32, u64, usize => |whole| Ok(Decimal::signed(whole as i128, 0)));
amounts!(f64 => Decimal::try_from);
amounts!(Decimal => Ok);
