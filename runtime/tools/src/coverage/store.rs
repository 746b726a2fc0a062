//! An LCOV file, and the folder beside it that has copies of sources.
//!
//! Readers of LCOV merge the records of one source file. So a process adds to the file by appending
//! to it, and what it has reached is there even if it is killed. Tidying then leaves one record for
//! each source. Processes take turns by a lock in the folder, and nothing is rewritten in place.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{self, Path, PathBuf};

use hornito_base::text::decode;

use super::Coverage;
use super::lcov::{self, Tracefile};
use super::sources::{self, SourceFile};
use crate::files::{try_writing, write_whole};

/// Where coverage is kept.
#[derive(Debug)]
pub struct Store {
    path: PathBuf,
    folder: PathBuf,
}

/// Keeps other processes from the store.
struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing would not do, if another thread has forked meanwhile.
        _ = self.0.unlock();
    }
}

impl Store {
    /// The store whose LCOV file is `path`, or the file that a link there leads to.
    pub fn new(path: &Path) -> io::Result<Self> {
        let path = path::absolute(path)?;
        if fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let path = match (dunce::canonicalize(&path), path.parent(), path.file_name()) {
            (Err(_), Some(parent), Some(name)) => dunce::canonicalize(parent)?.join(name),
            (found, ..) => found?,
        };
        let name = path.to_str().filter(|it| !it.contains(char::is_control));
        let name = name.ok_or_else(|| io::Error::other("LCOV cannot hold that path"))?;
        Ok(Self {
            folder: format!("{name}.sources").into(),
            path,
        })
    }

    /// The same, unless the file is there and is not LCOV, or could not be written.
    pub fn open(path: &Path) -> io::Result<Self> {
        let store = Self::new(path)?;
        store.parse()?;
        try_writing(&store.path)?;
        Ok(store)
    }

    /// The LCOV file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// All that has been appended, with the texts of its sources.
    pub fn read(&self) -> io::Result<Coverage> {
        let mut merged = Tracefile::default();
        merged.add_settled(self.additions()?);
        let mut files = merged.take_files();
        files.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Coverage { files })
    }

    /// Appends to `other` all that has been appended here.
    pub fn pass_on(&self, other: &Self) -> io::Result<()> {
        other.append(&self.additions()?)
    }

    /// A process may have run in another directory, from which it could not find an original.
    fn additions(&self) -> io::Result<Vec<SourceFile>> {
        let mut files = self.parse()?.take_files();
        for file in &mut files {
            file.text = sources::read(&self.folder.join(&file.path)).unwrap_or_default();
            file.find_original();
        }
        Ok(files)
    }

    /// Adds `files` at the end. One whose text is empty must have been added with its text before.
    pub(super) fn append(&self, files: &[SourceFile]) -> io::Result<()> {
        let _lock = self.lock()?;
        self.write_copies(files)?;
        if !self.ends_with_record()? {
            self.drop_torn_record()?;
        }
        let mut file = File::options().create(true).append(true).open(&self.path)?;
        file.write_all(lcov::print_additions(files, &self.folder).as_bytes())
    }

    /// Adds `files`, and leaves one record for each source.
    pub fn merge(&self, files: &[SourceFile]) -> io::Result<()> {
        let _lock = self.lock()?;
        let mut tracefile = self.parse()?;
        if files.is_empty() && !tracefile.has_additions {
            return Ok(());
        }
        self.write_copies(files)?;
        let known = tracefile.take_files();
        tracefile.add_settled(known);
        files.iter().for_each(|file| tracefile.add(file.clone()));
        self.write(&tracefile)
    }

    /// Makes `files` all that the store has.
    pub fn replace(&self, files: &[SourceFile]) -> io::Result<()> {
        // Sources that are all on disk need no folder.
        let has_folder = self.folder.exists() || files.iter().any(|it| it.path.is_relative());
        let _lock = has_folder.then(|| self.lock()).transpose()?;
        let old = self.parse()?.take_files();
        self.write_copies(files)?;
        let mut new = Tracefile::default();
        files.iter().for_each(|file| new.add(file.clone()));
        self.write(&new)?;
        let kept: BTreeSet<_> = files.iter().map(|file| &file.path).collect();
        let copies = old
            .iter()
            .map(|file| &file.path)
            .filter(|it| it.is_relative());
        for copy in copies.filter(|it| !kept.contains(it)) {
            _ = fs::remove_file(self.folder.join(copy));
        }
        Ok(())
    }

    fn lock(&self) -> io::Result<Lock> {
        match fs::create_dir(&self.folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let mut options = File::options();
        options.create(true).truncate(false).write(true);
        let file = options.open(self.folder.join(".lock"))?;
        file.lock()?;
        Ok(Lock(file))
    }

    fn parse(&self) -> io::Result<Tracefile> {
        /// A slip may name a model's weights, which are known by their start.
        const START: u64 = 4096;
        let not_lcov = || io::Error::other("it exists and is not LCOV, so it is left as it is");
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Tracefile::default()),
            file => file?,
        };
        let mut bytes = Vec::new();
        if (&mut file).take(START).read_to_end(&mut bytes)? as u64 == START
            && !decode(&bytes).contains("SF:")
        {
            return Err(not_lcov());
        }
        file.read_to_end(&mut bytes)?;
        let text = decode(&bytes);
        // Bytes that are not text would not be written back as they were.
        let last_end = text.rfind(lcov::END.trim_end()).unwrap_or(0);
        if text[..last_end].contains(char::REPLACEMENT_CHARACTER) {
            return Err(io::Error::other("it is not UTF-8, so it is left as it is"));
        }
        Tracefile::parse(&text, &self.folder).map_err(|_| not_lcov())
    }

    /// Whether a record can be appended as the file is.
    fn ends_with_record(&self) -> io::Result<bool> {
        let Ok(mut file) = File::open(&self.path) else {
            return Ok(true);
        };
        let length = file.metadata()?.len();
        file.seek(SeekFrom::Start(
            length.saturating_sub(lcov::END.len() as u64),
        ))?;
        let mut end = Vec::new();
        file.read_to_end(&mut end)?;
        Ok(end.is_empty() || end == lcov::END.as_bytes())
    }

    /// Cuts off what a killed process has left of its last record.
    fn drop_torn_record(&self) -> io::Result<()> {
        self.parse()?;
        let text = decode(&fs::read(&self.path)?);
        let whole = text.rfind(lcov::END.trim_end()).map(|at| &text[..at]);
        let whole = whole.map(|records| format!("{records}{}", lcov::END));
        write_whole(&self.path, &whole.unwrap_or_default())
    }

    fn write(&self, tracefile: &Tracefile) -> io::Result<()> {
        write_whole(&self.path, &tracefile.print(&self.folder))
    }

    /// A copy's name says what text it has. Only the padding after that may have to grow.
    fn write_copies(&self, files: &[SourceFile]) -> io::Result<()> {
        for file in files.iter().filter(|file| file.path.is_relative()) {
            let path = self.folder.join(&file.path);
            let found = fs::symlink_metadata(&path).ok().filter(|it| it.is_file());
            if found.map_or(0, |it| it.len()) < file.text.len() as u64 {
                write_whole(&path, &file.text)?;
            }
        }
        Ok(())
    }
}
