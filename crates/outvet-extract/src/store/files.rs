//! The ways of reading and writing that a killed process cannot spoil.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::locked;
use crate::Error;

pub fn cannot<E: Into<io::Error>>(verb: &'static str, path: &Path) -> impl FnOnce(E) -> Error {
    move |error| Error::io(format!("{verb} {}", path.display()))(error.into())
}

/// Opens a file that serves as a lock. The system releases it when the process ends, however that happens.
pub fn open_lock(path: &Path) -> Result<File, Error> {
    File::options().create(true).write(true).truncate(false).open(path).map_err(cannot("write", path))
}

/// The next content of a file, which takes its place whole or not at all. The caller holds a lock.
pub struct Draft {
    pub out: BufWriter<File>,
    pub path: PathBuf,
    target: PathBuf,
}

impl Draft {
    pub const EXTENSION: &str = "draft";

    /// The draft's name is fixed, so that killed runs leave no litter.
    pub fn new(state: &Path, target: PathBuf) -> Result<Self, Error> {
        let path = state.join(target.file_name().unwrap_or_default()).with_extension(Self::EXTENSION);
        let file = File::create(&path).map_err(cannot("write", &path))?;
        Ok(Self { out: BufWriter::new(file), path, target })
    }

    pub fn commit(self) -> Result<(), Error> {
        let Self { out, path, target } = self;
        out.into_inner().map_err(io::Error::from).and_then(|file| file.sync_all()).map_err(cannot("write", &path))?;
        fs::rename(&path, &target).map_err(cannot("replace", &target))
    }
}

/// Reads the lines of a file by their offsets.
pub struct Lines {
    pub path: PathBuf,
    /// With its offset, so that reading in order keeps the buffer.
    reader: Mutex<(BufReader<File>, u64)>,
}

impl Lines {
    pub fn open(path: PathBuf) -> Result<Self, Error> {
        let file = File::open(&path).map_err(cannot("read", &path))?;
        Ok(Self::of_file(path, file))
    }

    /// `file` stands at its start.
    pub fn of_file(path: PathBuf, file: File) -> Self {
        Self { path, reader: Mutex::new((BufReader::new(file), 0)) }
    }

    /// The line with its line break. It is empty at the end of the file.
    pub fn at(&self, offset: u64) -> Result<Vec<u8>, Error> {
        let (reader, position) = &mut *locked(&self.reader);
        reader.seek_relative(offset.wrapping_sub(*position).cast_signed()).map_err(cannot("read", &self.path))?;
        let mut line = Vec::new();
        let read = reader.read_until(b'\n', &mut line);
        *position = offset + line.len() as u64;
        read.map_err(cannot("read", &self.path))?;
        Ok(line)
    }
}
