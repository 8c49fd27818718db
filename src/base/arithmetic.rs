//! Whole-number helpers.

pub(crate) fn product(a: u64, b: u64) -> u128 {
    u128::from(a) * u128::from(b)
}

/// The high and the low half of a product. `ethnum` is not used, since its comparisons with `u128`
/// make `x <= y.into()` ambiguous in every crate that depends on this one.
pub(crate) fn wide_product(a: u128, b: u128) -> (u128, u128) {
    let halves = |number: u128| (number >> 64, u128::from(number as u64));
    let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
    let first = a_high * b_low + ((a_low * b_low) >> 64);
    let second = a_low * b_high + halves(first).1;
    (a_high * b_high + (first >> 64) + (second >> 64), a.wrapping_mul(b))
}

/// A one-to-one shuffle, for breaking ties in a way that is repeatable and has no pattern.
pub(crate) fn scatter(number: u64) -> u64 {
    let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// 1, 2, 4, ... and a remainder: their subsets add up to every count from 0 to `copies`.
pub(crate) fn bundle_sizes(mut copies: u64) -> impl Iterator<Item = u64> {
    (0..u64::BITS).map_while(move |doublings| {
        let size = copies.min(1 << doublings);
        copies -= size;
        (size > 0).then_some(size)
    })
}

/// The greatest common divisor, or 0 if every number is.
pub(crate) fn gcd(numbers: impl IntoIterator<Item = i128>) -> i128 {
    let mut divisor = 0;
    for mut number in numbers.into_iter().map(i128::abs) {
        while number != 0 {
            (divisor, number) = (number, divisor % number);
        }
        if divisor == 1 {
            break;
        }
    }
    divisor
}

/// Binary search: the first number in `low..high` that `passes`, or `high`. All later ones must pass too.
pub(crate) fn first_where(mut low: i128, mut high: i128, passes: impl Fn(i128) -> bool) -> i128 {
    while low < high {
        let middle = low + (high - low) / 2;
        if passes(middle) { high = middle } else { low = middle + 1 }
    }
    low
}
