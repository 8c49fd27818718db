//! Walks JSON text without building anything from it, so that numbers keep their digits.
//!
//! serde_json validates the text once. The rest relies on that, and only finds where values end.

use std::borrow::Cow;

use serde_json::value::RawValue;

use crate::formats::fault::{Parsed, fault, quoted};
use crate::formats::load::line_at;

const MOST_DEPTH: usize = 64;

/// Fails unless `text` is a series of JSON values.
pub(super) fn check(text: &str) -> Parsed<()> {
    let (mut depth, mut at) = (0usize, 0);
    while let Some(byte) = text.as_bytes().get(at) {
        depth = match byte {
            b'[' | b'{' => depth + 1,
            b']' | b'}' => depth.saturating_sub(1),
            _ => depth,
        };
        if depth > MOST_DEPTH {
            let line = line_at(text.as_bytes(), at);
            return fault!(line, "the nesting is deeper than {MOST_DEPTH}, which is the limit");
        }
        at += if *byte == b'"' { string_length(&text.as_bytes()[at..]) } else { 1 };
    }
    let Some(error) =
        serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().find_map(Result::err)
    else {
        return Ok(());
    };
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or("").as_bytes();
    let rest = &line[error.column().saturating_sub(1).min(line.len())..];
    let found = String::from_utf8_lossy(&rest[..rest.len().min(24)]);
    fault!(error.line() as u64, "this is not valid JSON: {error}, near {}", quoted(&found))
}

#[inline]
fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        at += 1 + usize::from(byte == b'\\');
        if byte == b'"' {
            break;
        }
    }
    at.min(bytes.len())
}

/// The length of the value that `bytes` start with.
#[inline]
fn value_length(bytes: &[u8]) -> usize {
    match bytes[0] {
        b'"' => string_length(bytes),
        b'[' | b'{' => {
            let (mut depth, mut at) = (1, 1);
            while depth > 0 {
                depth += i32::from(matches!(bytes[at], b'[' | b'{'))
                    - i32::from(matches!(bytes[at], b']' | b'}'));
                at += if bytes[at] == b'"' { string_length(&bytes[at..]) } else { 1 };
            }
            at
        }
        _ => bytes
            .iter()
            .position(|&byte| !byte.is_ascii_alphanumeric() && !b"+-.".contains(&byte))
            .unwrap_or(bytes.len()),
    }
}

/// The values in `text`, up to the end of the array or the object that they are in.
pub(super) fn values(mut text: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let start =
            text.bytes().position(|byte| !byte.is_ascii_whitespace() && !b",:".contains(&byte))?;
        let rest = Some(&text[start..]).filter(|rest| !rest.starts_with([']', '}']))?;
        let value;
        (value, text) = rest.split_at(value_length(rest.as_bytes()));
        Some(value)
    })
}

/// An array's elements, or `None` if the value is no array.
pub(crate) fn elements(value: &str) -> Option<impl Iterator<Item = &str> + Clone> {
    value.strip_prefix('[').map(values)
}

/// An object's keys, as they are written, and their values.
pub(super) fn members(object: &str) -> impl Iterator<Item = (&str, &str)> + Clone {
    let mut values = values(object.strip_prefix('{').unwrap_or(""));
    std::iter::from_fn(move || values.next().zip(values.next()))
}

/// A string's contents, or any other value's own text.
#[inline]
pub(super) fn unquoted(value: &str) -> Cow<'_, str> {
    match value.strip_prefix('"') {
        None => value.into(),
        Some(_) if value.contains('\\') => {
            serde_json::from_str::<String>(value).map_or(value.into(), Cow::from)
        }
        Some(inner) => inner[..inner.len() - 1].into(),
    }
}
