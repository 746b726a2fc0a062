//! Paths, permissions and the user's directories.

use std::borrow::Cow;
use std::fs::{DirBuilder, File, Metadata, Permissions};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use rustix::fs::StatVfsMountFlags;
use rustix::process::geteuid;

/// What may stand between the paths of a list. The first is the one at which the Vulkan loader
/// splits.
pub const LIST_SEPARATORS: &[char] = &[':', ';'];

/// The text of a path, with `/` between its parts.
pub fn with_slashes(path: &str) -> Cow<'_, str> {
    path.into()
}

/// A path as one would type it in the system's shell.
pub fn shell_word(path: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "/-._".contains(letter);
    if path.chars().all(is_plain) {
        return path.into();
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}

/// A standard stream as a file, which shares its position.
pub fn duplicate(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

/// Gives standard output, and leads whatever else the process writes there to standard error.
pub fn take_standard_output() -> io::Result<File> {
    let output = duplicate(io::stdout())?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(output)
}

/// Where the user's programs keep their caches by default.
pub fn cache_directory() -> Option<PathBuf> {
    Some(env::home_dir()?.join(".cache"))
}

/// A place among the temporary files for a directory of this user's.
pub fn spare_directory(name: &str) -> PathBuf {
    env::temp_dir().join(format!("{name}-{}", geteuid().as_raw()))
}

/// Makes a directory and its parents, so that other users cannot change them.
pub fn make_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o755).create(path)
}

/// Whether no other user can change a [`spare_directory`].
pub fn is_private(directory: &Metadata) -> bool {
    directory.uid() == geteuid().as_raw() && directory.mode() & 0o022 == 0
}

/// Gives a temporary file the permissions of an ordinary one.
pub fn make_readable(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o644))
}

/// Whether a library in this directory can be loaded.
pub fn can_hold_code(directory: &Path) -> bool {
    !rustix::fs::statvfs(directory)
        .is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC))
}
