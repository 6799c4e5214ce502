//! Reads inputs, and writes outputs whole or not at all.

#[cfg(unix)]
mod interrupts;

use std::borrow::Cow;
use std::fmt::Display;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::compiler::in_file;
use crate::{Error, ErrorKind, Result, input};

/// As many symbolic links as Linux follows.
const LINK_LIMIT: usize = 40;

pub(super) fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The name of an input in diagnostics.
pub(super) fn name(path: &Path) -> Cow<'_, str> {
    if is_standard_stream(path) { "<stdin>".into() } else { path.to_string_lossy() }
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read =
        if is_standard_stream(path) { io::stdin().read_to_end(&mut bytes).map(|_| bytes) } else { fs::read(path) };
    read.map_err(|error| Error::new(ErrorKind::Io, format!("cannot read `{}`: {error}", name(path))))
}

pub(super) fn read_text(path: &Path) -> Result<String> {
    in_file(&name(path), input::text_of(&read(path)?).map(String::from))
}

/// Writes `bytes` to `path`. A reader that has closed its pipe has had all that it wanted, so that is no error.
pub(super) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_pieces(path, &[bytes.into()])
}

/// As [`write()`], for content in several pieces.
pub(super) fn write_pieces(path: &Path, pieces: &[Cow<'_, [u8]>]) -> Result<()> {
    let fill = |file: &mut dyn Write| pieces.iter().try_for_each(|piece| file.write_all(piece));
    let written = if is_standard_stream(path) {
        let mut stdout = io::stdout().lock();
        fill(&mut stdout).and_then(|()| stdout.flush())
    } else {
        replace(path, fill)
    };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(ErrorKind::Io, format!("cannot write `{}`: {error}", path.display())))
        }
        _ => Ok(()),
    }
}

pub(super) fn print_lines(lines: impl IntoIterator<Item = impl Display>) -> Result<()> {
    let text: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
    write(Path::new("-"), text.as_bytes())
}

/// Writes a line to standard error, in one piece. There is nowhere to report a failure to.
pub(super) fn report(message: impl Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

/// Renames a finished file over the old one, so that a failure or a signal leaves the old one whole.
fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    let destination = follow_links(path)?;
    // Devices, pipes and open descriptors (`/dev/stdout`) are written through, not replaced.
    if old.as_ref().is_some_and(|old| !old.is_file()) || is_descriptor(&destination) {
        return fill(&mut fs::OpenOptions::new().append(true).open(path)?);
    }
    // Declared first, so that it ends after the temporary file has been renamed or removed.
    #[cfg(unix)]
    let _deferral = interrupts::Deferral::new();
    let folder = destination.parent().unwrap_or(Path::new(""));
    let create = |path: &Path| fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".spirula").make_in(folder, create)?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    fill(&mut file)?;
    file.persist(destination)?;
    Ok(())
}

fn is_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path.starts_with("/proc")
}

/// The file that `path` stands for, which need not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_path_buf();
    for _ in 0..LINK_LIMIT {
        match fs::read_link(&path) {
            Ok(link) if !is_descriptor(&path) => path = path.parent().unwrap_or(Path::new("")).join(link),
            _ => return Ok(path),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
