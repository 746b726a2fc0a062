//! Reads the scripts and modules that a user names.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use hornito_base::limits::MODULE_BYTES;
use hornito_base::text::printable;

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
        if path.as_os_str() == "-" {
            Self::take("<stdin>".into(), io::stdin())
        } else {
            Self::file(path)
        }
    }

    pub(super) fn file(path: &Path) -> io::Result<Self> {
        Self::take(printable(&path.to_string_lossy()), File::open(path)?)
    }

    /// A slip may name a model's weights, or a device that never ends.
    fn take(name: String, source: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        if source.take(MODULE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MODULE_BYTES {
            let problem = format!("it is larger than {} MiB", MODULE_BYTES >> 20);
            return Err(io::Error::new(ErrorKind::FileTooLarge, problem));
        }
        Ok(Self { name, bytes })
    }
}
