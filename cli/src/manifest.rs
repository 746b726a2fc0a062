//! Finds the driver's library, and writes a manifest that points the Vulkan loader at it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io, process};

use anyhow::{Context, Result};
use clap::{ArgMatches, Command};

const TEMPLATE: &str = include_str!("../../manifest/hornito_icd.json");

pub(crate) fn command() -> Command {
    Command::new("manifest")
        .about("Print the path of a manifest for the driver")
        .after_help("Example:\n  export VK_ICD_FILENAMES=$(hornito manifest)")
}

pub(crate) fn run(_: &ArgMatches) -> Result<ExitCode> {
    io::stdout().write_all(&[install()?.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}

/// The path of a manifest for the library that came with this command. It is kept in the user's cache.
pub(crate) fn install() -> Result<PathBuf> {
    let text = manifest_for(&find_library()?)?;
    // Named for its contents, so that several builds can be in use at once.
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let directory = cache_directory()?;
    let path = directory.join(format!("hornito_icd.{:016x}.json", hasher.finish()));
    if !fs::read_to_string(&path).is_ok_and(|existing| existing == text) {
        // Renamed into place, so that no loader reads half a file.
        let draft = path.with_extension(process::id().to_string());
        fs::create_dir_all(&directory)
            .and_then(|()| fs::write(&draft, text))
            .and_then(|()| fs::rename(&draft, &path))
            .with_context(|| format!("cannot write {}; XDG_CACHE_HOME chooses the place", path.display()))?;
    }
    Ok(path)
}

/// Beside the command, as Cargo builds them, or in `lib` beside the command's `bin`.
fn find_library() -> Result<PathBuf> {
    let command = env::current_exe().context("cannot find this command's own path")?;
    let name = format!("{DLL_PREFIX}hornito{DLL_SUFFIX}");
    let places = [command.with_file_name(&name), command.with_file_name("../lib").join(&name)];
    places.iter().find_map(|place| place.canonicalize().ok()).with_context(|| {
        let [beside, lib] = places.each_ref().map(|place| place.display());
        format!("the driver is at neither {beside} nor {lib}; `cargo build --release` builds it with this command")
    })
}

fn manifest_for(library: &Path) -> Result<String> {
    let path = library.to_str().with_context(|| format!("a manifest cannot name {library:?}, which is not UTF-8"))?;
    let mut manifest: serde_json::Value = serde_json::from_str(TEMPLATE)?;
    manifest["ICD"]["library_path"] = path.into();
    Ok(format!("{manifest:#}\n"))
}

fn cache_directory() -> Result<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = chosen.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(cache.context("there is no place for the manifest: set HOME or XDG_CACHE_HOME")?.join("hornito"))
}
