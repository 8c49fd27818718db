//! Gets a file's bytes within the limits, and decodes them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use super::fault::{Parsed, fault, quoted};
use super::rows::{MOST_CELL_BYTES, too_long};
use super::settings::{Settings, lease_for_reading};
use crate::base::Bytes;

/// The largest input, unpacked. It is held in memory whole, and line numbers must fit 32 bits.
pub(super) const MOST_BYTES: u64 = 2 << 30;
const MOST_LINE_BYTES: usize = MOST_CELL_BYTES;
/// The size of each read. With no line break in it, a line is too long even in UTF-16.
const CHUNK_BYTES: usize = 4 * MOST_LINE_BYTES;
const FIRST_BYTES: usize = 64 << 10;
/// Bytes given to the slow encoding detector, counted from the first that is not ASCII.
const DETECTED_BYTES: usize = 1 << 20;

pub(super) fn too_large<T>() -> Parsed<T> {
    fault!(0, "the file holds more than {}, which is the limit", Bytes(MOST_BYTES))
}

pub(super) fn open(path: &Path) -> Parsed<(File, u64)> {
    let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    match opened {
        Ok((size, _)) if size > MOST_BYTES => too_large(),
        Ok((size, file)) => Ok((file, size)),
        Err(error) => fault!(0, "cannot be opened: {error}"),
    }
}

pub(super) fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

/// Whether it is a compound file, as an xls workbook is.
pub(super) fn is_compound(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xd0\xcf\x11\xe0")
}

/// Whether a line is a 0/1 solution vector, as may end the common layout. It has no length limit.
fn is_solution_line(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| b"01 \t\r\0".contains(byte))
        && bytes.contains(&b' ')
        && bytes.contains(&b'0')
}

/// Reads all of `source`, which is expected to hold `size` bytes. An oversized file or line is
/// refused as soon as it is seen.
pub(super) fn bytes(mut source: impl Read, size: u64, settings: &Settings) -> Parsed<Vec<u8>> {
    let (mut bytes, memory) = (Vec::new(), settings.memory());
    let mut lease = lease_for_reading(&memory);
    loop {
        let start = bytes.len();
        // The first read is small, so that a small file needs no large buffer.
        let wanted = if start == 0 { FIRST_BYTES } else { CHUNK_BYTES };
        if start > 0 {
            // Reserve the whole file only after one full chunk has passed the checks below.
            let left = (size as usize).checked_sub(start).map(|left| left + 1);
            let more = if start == FIRST_BYTES {
                left.map_or(wanted, |left| left.min(wanted))
            } else {
                left.unwrap_or(wanted)
            };
            lease.reserve(&mut bytes, more)?;
        }
        if let Err(error) = source.by_ref().take(wanted as u64).read_to_end(&mut bytes) {
            return fault!(0, "cannot be read: {error}");
        }
        let chunk = &bytes[start..];
        if chunk.len() < wanted {
            return Ok(bytes);
        }
        if bytes.len() as u64 > MOST_BYTES {
            return too_large();
        }
        let first = bytes.iter().take(4096).find(|byte| byte.is_ascii_graphic());
        let has_lines =
            !(matches!(first, Some(b'{' | b'[')) || is_zip(&bytes) || is_compound(&bytes));
        let is_unbroken =
            || wanted == CHUNK_BYTES && memchr::memchr2(b'\n', b'\r', chunk).is_none();
        if has_lines && is_unbroken() && !is_solution_line(chunk) {
            return too_long(line_at(&bytes, bytes.len()), "the line");
        }
    }
}

pub(super) fn check_lines(text: &str) -> Parsed<()> {
    // Any line that is too long covers a whole block of half the limit.
    if text.as_bytes().chunks_exact(MOST_LINE_BYTES / 2).all(|block| block.contains(&b'\n')) {
        return Ok(());
    }
    let is_too_long =
        |line: &str| line.len() > MOST_LINE_BYTES && !is_solution_line(line.as_bytes());
    text.lines()
        .position(is_too_long)
        .map_or(Ok(()), |index| too_long(index as u64 + 1, "the line"))
}

pub(super) fn line_at(bytes: &[u8], at: usize) -> u64 {
    1 + memchr::memchr_iter(b'\n', &bytes[..at]).count() as u64
}

/// Refuses common binary formats by their magic bytes.
fn refuse_other_kinds(bytes: &[u8]) -> Parsed<()> {
    const KINDS: [(&[u8], &str); 3] = [
        (
            b"PAR1\x15",
            "a Parquet file; save its table as CSV, or give its frame to the Python package",
        ),
        (b"\x1f\x8b", "a gzip file; unpack it first"),
        (b"%PDF-", "a PDF file; save its table as xlsx or CSV"),
    ];
    let kind = KINDS.iter().find(|(start, _)| bytes.starts_with(start));
    kind.map_or(Ok(()), |(_, kind)| fault!(0, "this is {kind}"))
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    // One stray byte makes the detector reject UTF-8, so keep UTF-8 if most characters are valid.
    let tally = |(sound, stray), chunk: std::str::Utf8Chunk<'_>| {
        let leads = chunk.valid().bytes().filter(|&byte| byte >= 0xc0).count();
        (sound + leads, stray + usize::from(!chunk.invalid().is_empty()))
    };
    let plain = Encoding::ascii_valid_up_to(bytes);
    let end = bytes.len().min(plain + DETECTED_BYTES);
    let (sound, stray) = bytes[plain..end].utf8_chunks().fold((0, 0), tally);
    if sound >= stray {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    // The detector was made for prose. Unless it expects Western text, it takes "£5" for "Ł5".
    let is_price = |pair: &[u8]| {
        matches!(pair, [0xa3 | 0xa5, b' '..=b';'] | [b'(' | b'0'..=b'9', 0xa3 | 0xa5])
    };
    detector.guess(
        bytes[plain.saturating_sub(1)..end].windows(2).any(is_price).then_some(b"uk"),
        Utf8Detection::Deny,
    )
}

fn encoding_of(bytes: &[u8], settings: &Settings) -> Parsed<&'static Encoding> {
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    let Some(label) = &settings.encoding else {
        return Ok(marked.unwrap_or_else(|| detect(bytes)));
    };
    match (Encoding::for_label_no_replacement(label.as_bytes()), marked) {
        (None, _) => fault!(
            0,
            "{} is not an encoding such as utf-8, utf-16le, windows-1251 or shift_jis",
            quoted(label)
        ),
        // The label "utf-16" leaves the order of the bytes to the mark.
        (Some(named), Some(marked)) if named != marked && !label.eq_ignore_ascii_case("utf-16") => {
            fault!(0, "its byte-order mark says {}, not {}", marked.name(), named.name())
        }
        (Some(named), _) => Ok(marked.unwrap_or(named)),
    }
}

/// The text, with every line ending in a line feed.
pub(super) fn decode(
    bytes: Vec<u8>,
    settings: &Settings,
    notes: &mut Vec<String>,
) -> Parsed<String> {
    refuse_other_kinds(&bytes)?;
    let encoding = encoding_of(&bytes, settings)?;
    let bytes = match encoding == UTF_8 {
        true => String::from_utf8(bytes).map_err(|error| error.into_bytes()),
        false => Err(bytes),
    };
    let mut text = bytes.or_else(|bytes| {
        lease_for_reading(&settings.memory()).grow(3 * bytes.len() as u64)?;
        let ((text, _, is_damaged), name) = (encoding.decode(&bytes), encoding.name());
        notes.push(name.into());
        if let Some(at) = text.find('\u{fffd}').filter(|_| is_damaged) {
            notes.push(format!(
                "bytes that are not {name} on line {}",
                line_at(text.as_bytes(), at)
            ));
        }
        Parsed::Ok(text.into_owned())
    })?;
    text.drain(..if text.starts_with('\u{feff}') { 3 } else { 0 });
    if let Some(at) = memchr::memchr(0, text.as_bytes()) {
        let [little, big] =
            ["utf-16le", "utf-16be"].map(|name| settings.spell_text("encoding", name));
        let message = format!(
            "found a NUL byte, so this is not a text file, unless it is UTF-16: then use {little} or {big}"
        );
        return fault!(line_at(text.as_bytes(), at), "{message}");
    }
    // DOS ends a file with Ctrl-Z.
    text.truncate(text.trim_end_matches('\x1a').len());
    Ok(with_line_feeds(text))
}

fn with_line_feeds(text: String) -> String {
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return text;
    }
    let (mut bytes, mut after_return) = (text.into_bytes(), false);
    bytes.retain_mut(|byte| {
        let keep = !(after_return && *byte == b'\n');
        after_return = *byte == b'\r';
        *byte = if after_return { b'\n' } else { *byte };
        keep
    });
    String::from_utf8(bytes).expect("only ASCII bytes were changed")
}
