//! A workbook as a zip archive: size checks, and the XML details that calamine does not expose.

use std::cell::OnceCell;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::Error;
use crate::formats::fault::{Fault, Parsed, quoted};
use crate::formats::load::{MOST_BYTES, too_large};
use crate::formats::rows::{MOST_CELL_BYTES, too_long};
use crate::formats::settings::lease_for_reading;
use crate::platform::memory::{Lease, Memory, system};

/// The most bytes read between memory checks. Deflate expands them to about 2 MiB at most.
const METERED_BYTES: usize = 2048;
/// The allowance for a cell's XML tag, on top of the limit on its text.
const TAG_BYTES: usize = 1024;

pub(super) type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub(super) fn damaged(error: impl std::fmt::Display) -> Fault {
    let error = quoted(&error.to_string());
    Fault::At(
        0,
        format!(
            "cannot be read as a workbook ({error}); save it again as xlsx or CSV, with no password"
        ),
    )
}

pub(super) fn open(bytes: &[u8]) -> Parsed<Archive<'_>> {
    ZipArchive::new(Cursor::new(bytes)).map_err(damaged)
}

/// Decompresses and discards every part, since a small archive can hide a huge part or cell.
pub(super) fn check_sizes(bytes: &[u8]) -> Parsed<()> {
    let (mut archive, mut total) = (open(bytes)?, 0);
    if archive.decompressed_size().is_some_and(|size| size > MOST_BYTES.into()) {
        return too_large();
    }
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_ascii_lowercase();
        let has_cells = name.ends_with(".xml")
            && ["worksheets/", "sharedstrings", "content.xml"]
                .iter()
                .any(|part| name.contains(part));
        let (declared, mut size, mut since_tag) = (part.size(), 0, 0);
        let mut part = BufReader::new(part);
        while let piece @ [_, ..] = part.fill_buf().map_err(damaged)? {
            let length = piece.len();
            let longest = since_tag + memchr::memchr(b'<', piece).unwrap_or(length);
            since_tag = memchr::memrchr(b'<', piece).map_or(longest, |at| length - at);
            (size, total) = (size + length as u64, total + length as u64);
            if size > declared || total > MOST_BYTES {
                return too_large();
            } else if has_cells && longest > MOST_CELL_BYTES + TAG_BYTES {
                return too_long(0, "a cell");
            }
            part.consume(length);
        }
    }
    Ok(())
}

/// Feeds the archive to calamine within the memory limit. Its allocations cannot be leased ahead,
/// so they are measured between small reads, and leased twice over since its vectors double.
pub(super) struct Metered<'a> {
    bytes: Cursor<&'a [u8]>,
    memory: &'a Memory,
    lease: Lease<'a>,
    resident_at_start: u64,
    unmeasured: usize,
    shortage: &'a OnceCell<Error>,
}

impl<'a> Metered<'a> {
    pub fn new(bytes: &'a [u8], memory: &'a Memory, shortage: &'a OnceCell<Error>) -> Self {
        let (lease, resident_at_start) = (lease_for_reading(memory), system::resident().total());
        Self {
            bytes: Cursor::new(bytes),
            memory,
            lease,
            resident_at_start,
            unmeasured: 0,
            shortage,
        }
    }
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(METERED_BYTES / 2);
        self.unmeasured += most;
        if self.unmeasured > METERED_BYTES / 2 {
            self.unmeasured = 0;
            let accounted = self.resident_at_start + self.memory.used() - self.lease.bytes();
            if let Err(shortage) =
                self.lease.resize(2 * system::resident().total().saturating_sub(accounted))
            {
                self.shortage.get_or_init(|| shortage);
                return Err(io::ErrorKind::OutOfMemory.into());
            }
        }
        self.bytes.read(&mut buffer[..most])
    }
}

impl Seek for Metered<'_> {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.bytes.seek(position)
    }
}

/// The elements of one part, in order.
pub(super) struct Elements<'a> {
    xml: quick_xml::Reader<Box<dyn BufRead + 'a>>,
    buffer: Vec<u8>,
}

pub(super) fn attribute(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let mut attributes = element.attributes();
    let found = attributes
        .with_checks(false)
        .flatten()
        .find(|attribute| attribute.key.local_name().as_ref() == name)?;
    Some(quick_xml::escape::unescape(&found.value).ok()?.into_owned())
}

impl<'a> Elements<'a> {
    /// Opens the part whose path has this ending, in any case. A missing part has no elements.
    pub fn new(archive: &'a mut Archive<'_>, ending: &str) -> Self {
        let ending = ending.trim_start_matches(['/', '.']).to_ascii_lowercase();
        let count = archive.len();
        let is_wanted = |&index: &usize| {
            archive.by_index_raw(index).is_ok_and(|part| {
                String::from_utf8_lossy(part.name_raw())
                    .replace('\\', "/")
                    .to_ascii_lowercase()
                    .ends_with(&ending)
            })
        };
        let index = (0..count).find(is_wanted);
        let part = index.and_then(|index| archive.by_index(index).ok());
        let part: Box<dyn BufRead> =
            part.map_or(Box::new(io::empty()), |part| Box::new(BufReader::new(part)));
        Self { xml: quick_xml::Reader::from_reader(part), buffer: Vec::new() }
    }

    /// Advances to the next element for which `look` returns `Some`, and returns that.
    pub fn find<T>(
        &mut self,
        mut look: impl FnMut(&str, &BytesStart<'_>) -> Option<T>,
    ) -> Option<T> {
        loop {
            self.buffer.clear();
            match self.xml.read_event_into(&mut self.buffer).ok()? {
                Event::Start(element) | Event::Empty(element) => {
                    if let Some(found) = look(element.local_name().as_ref(), &element) {
                        return Some(found);
                    }
                }
                Event::Eof => return None,
                _ => {}
            }
        }
    }
}

/// The path of a sheet's part.
pub(super) fn sheet_path(archive: &mut Archive<'_>, sheet: &str) -> Option<String> {
    let id = Elements::new(archive, "workbook.xml").find(|tag, element| {
        (tag == "sheet" && attribute(element, "name")? == sheet)
            .then(|| attribute(element, "id"))?
    })?;
    Elements::new(archive, "workbook.xml.rels").find(|_, element| {
        (attribute(element, "Id")? == id).then(|| attribute(element, "Target"))?
    })
}

/// Whether formulas may be uncalculated: the workbook sets `fullCalcOnLoad` or has no `calcPr`.
pub(super) fn awaits_calculation(archive: &mut Archive<'_>) -> bool {
    let asks = Elements::new(archive, "workbook.xml")
        .find(|tag, element| (tag == "calcPr").then(|| is_set(element, "fullCalcOnLoad")));
    asks.unwrap_or(true)
}

pub(super) fn is_set(element: &BytesStart<'_>, name: &str) -> bool {
    attribute(element, name).is_some_and(|value| value == "1" || value == "true")
}
