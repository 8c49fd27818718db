//! Standard output, and files that appear whole or not at all.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::failure::{Failure, Fallible};
use super::terminal::winding_down;

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn buffered(
    sink: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut sink = BufWriter::new(sink);
    write(&mut sink).and_then(|()| sink.flush())
}

fn failure(what: impl Display, error: &io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::Other(format!("cannot write {what}: {error}")),
    }
}

pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Fallible {
    buffered(io::stdout().lock(), write).map_err(|error| failure("to standard output", &error))
}

pub fn print(text: impl Display) -> Fallible {
    to_stdout(|out| writeln!(out, "{text}"))
}

/// An output path. A regular file is written under a temporary name and then renamed.
pub struct Destination(PathBuf);

impl Destination {
    /// Finds out now, rather than after a long solve, whether the file can be written.
    pub fn new(path: &Path, input: Option<&Path>) -> Fallible<Self> {
        let destination = Self(path.canonicalize().unwrap_or_else(|_| path.into()));
        let refuse = |why: &dyn Display| {
            Err(Failure::Usage(format!("cannot write {}: {why}", path.display())))
        };
        // Standard input may be redirected from the output file.
        let input = input
            .map(|input| if is_standard_stream(input) { Path::new("/dev/stdin") } else { input });
        let input = input.and_then(|input| input.canonicalize().ok());
        if input.as_ref() == Some(&destination.0) && !destination.is_stream() {
            return refuse(&"it is the input; choose another name");
        }
        if path.is_dir() {
            return refuse(&"it is a folder; give a file's name");
        }
        if !destination.is_stream()
            && let Err(error) = winding_down(|| destination.temporary().map(drop))
        {
            return refuse(&error.kind());
        }
        Ok(destination)
    }

    /// Standard output, a pipe or a device: these are written to, never replaced.
    fn is_stream(&self) -> bool {
        is_standard_stream(&self.0) || self.0.metadata().is_ok_and(|metadata| !metadata.is_file())
    }

    fn temporary(&self) -> io::Result<tempfile::NamedTempFile> {
        let folder = self
            .0
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        // Opened as an ordinary new file would be, so that it gets the usual permissions.
        tempfile::Builder::new()
            .prefix(".haversack-")
            .make_in(folder, |path| std::fs::File::create_new(path))
    }

    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Fallible {
        if is_standard_stream(&self.0) {
            return to_stdout(write);
        }
        let written = match self.is_stream() {
            true => std::fs::File::options()
                .write(true)
                .open(&self.0)
                .and_then(|file| buffered(file, write)),
            false => winding_down(|| {
                let file = self.temporary()?;
                if let Ok(old) = self.0.metadata() {
                    file.as_file().set_permissions(old.permissions())?;
                }
                buffered(file.as_file(), write)?;
                file.as_file().sync_all()?;
                file.persist(&self.0).map(drop).map_err(|error| error.error)
            }),
        };
        written.map_err(|error| failure(self.0.display(), &error))
    }
}

/// Where a selection is to be written, and as what.
pub struct AnswerFile {
    destination: Destination,
    is_json: bool,
}

impl AnswerFile {
    /// `prefers_json` decides for standard output, which has no extension.
    pub fn new(path: &Path, input: &Path, prefers_json: bool) -> Fallible<Self> {
        if ["xlsx", "xls", "ods", "svg"].contains(&&*extension(path)) {
            return Err(Failure::Usage(format!(
                "cannot write {}: a selection is written as .csv or .json, and --annotate writes a workbook",
                path.display()
            )));
        }
        let is_json = extension(path) == "json" || (prefers_json && is_standard_stream(path));
        Ok(Self { destination: Destination::new(path, Some(input))?, is_json })
    }

    pub fn write(
        &self,
        as_json: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        as_csv: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Fallible {
        self.destination.write(|out| if self.is_json { as_json(out) } else { as_csv(out) })
    }
}

pub fn csv_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
