//! Finds or unpacks the driver's library, and writes a manifest that points the Vulkan loader at it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io, process};

use anyhow::{Context, Result};
use clap::{ArgMatches, Command};

const TEMPLATE: &str = include_str!("../../manifest/hornito_icd.json");
/// The driver that was built with this command, and its hash.
const CARRIED: Option<(u64, &[u8])> = hornito_embed::shared_library!(driver);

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
    let text = manifest_for(&library()?)?;
    // Named for its contents, so that several builds can be in use at once.
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    cached(&format!("hornito_icd.{:016x}.json", hasher.finish()), text.as_bytes())
}

/// The library beside the command, as Cargo builds them, or where the packages put it. Else the one that it carries.
fn library() -> Result<PathBuf> {
    let command = env::current_exe().context("cannot find this command's own path")?;
    let name = format!("{DLL_PREFIX}hornito{DLL_SUFFIX}");
    let places = [command.with_file_name(&name), command.with_file_name("../lib/hornito").join(&name)];
    if let Some(found) = places.iter().find_map(|place| place.canonicalize().ok()) {
        return Ok(found);
    }
    let (hash, bytes) = CARRIED.with_context(|| format!("this command was built without {name}"))?;
    cached(&format!("{DLL_PREFIX}hornito.{hash:016x}{DLL_SUFFIX}"), bytes)
}

/// The path of a file in the user's cache, which is written unless it holds `contents` already.
fn cached(name: &str, contents: &[u8]) -> Result<PathBuf> {
    let directory = cache_directory()?;
    let path = directory.join(name);
    if !fs::read(&path).is_ok_and(|existing| existing == contents) {
        // Renamed into place, so that no loader reads half a file.
        let draft = path.with_extension(process::id().to_string());
        fs::create_dir_all(&directory)
            .and_then(|()| fs::write(&draft, contents))
            .and_then(|()| fs::rename(&draft, &path))
            .with_context(|| format!("cannot write {}; XDG_CACHE_HOME chooses the place", path.display()))?;
    }
    Ok(path)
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
