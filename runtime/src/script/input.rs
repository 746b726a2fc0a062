//! Reads the scripts and modules that a user names.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use crate::check::printable;

/// No module is larger. A slip may name a model's weights, or a device that never ends.
const LARGEST: u64 = 256 << 20;

/// The contents of a file.
#[derive(Debug)]
pub struct Input {
    /// What messages call it.
    pub name: String,
    /// All of it.
    pub bytes: Vec<u8>,
}

impl Input {
    /// Reads the file at `path`, or standard input if that is `-`.
    pub fn read(path: &Path) -> io::Result<Self> {
        if path.as_os_str() == "-" { Self::take("<stdin>".into(), io::stdin()) } else { Self::file(path) }
    }

    pub(super) fn file(path: &Path) -> io::Result<Self> {
        Self::take(printable(&path.to_string_lossy()), File::open(path)?)
    }

    fn take(name: String, source: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        if source.take(LARGEST + 1).read_to_end(&mut bytes)? as u64 > LARGEST {
            return Err(io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than {} MiB", LARGEST >> 20)));
        }
        Ok(Self { name, bytes })
    }
}
