//! JSON output, with exact numbers and with terminal control characters escaped.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::value::RawValue;

use super::failure::Fallible;
use super::output;
use super::text::is_unsafe;
use crate::Decimal;

/// A decimal as a JSON number, with all of its digits.
pub fn number(decimal: Decimal) -> Box<RawValue> {
    RawValue::from_string(decimal.to_string()).expect("a decimal prints as a JSON number")
}

struct Escaping;

impl serde_json::ser::Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let mut written = 0;
        for (at, c) in text.char_indices().filter(|&(_, c)| is_unsafe(c)) {
            write!(out, "{}\\u{:04x}", &text[written..at], c as u32)?;
            written = at + c.len_utf8();
        }
        out.write_all(&text.as_bytes()[written..])
    }
}

/// Writes `value` on one line, piece by piece, so that a long answer takes no memory.
pub fn write(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, Escaping))?;
    writeln!(out)
}

pub fn print(value: &impl Serialize) -> Fallible {
    output::to_stdout(|out| write(value, out))
}

/// Serialises the iterator that `F` returns as an array, without collecting it.
pub struct Each<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Each<F> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// An object with these keys, in their order.
pub struct Pairs<'a, T>(pub Vec<(&'a str, T)>);

impl<T: Serialize> Serialize for Pairs<'_, T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}
