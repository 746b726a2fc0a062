//! Finds or unpacks the driver's library, and writes a manifest that points the Vulkan loader at
//! it.

mod cache;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use anyhow::{Context, Result};
use clap::{ArgMatches, Command};

use self::cache::Cache;

const TEMPLATE: &str = include_str!("../../../manifest/hornito_icd.json");
/// The driver that was built with this command.
static CARRIED: Option<&[u8]> = hornito_embed::shared_library!(driver);

pub(crate) fn command() -> Command {
    Command::new("manifest")
        .about("Print the path of a manifest for the driver")
        .after_help("Example:\n  export VK_ICD_FILENAMES=$(hornito manifest)")
}

pub(crate) fn run(_: &ArgMatches) -> Result<ExitCode> {
    io::stdout().write_all(&[install()?.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}

/// The path of a manifest for the driver that was built with this command.
pub(crate) fn install() -> Result<PathBuf> {
    let carried = CARRIED.context("this command was built without its driver")?;
    let (build, installed) = (build_of(carried), installed_copy(carried));
    Cache::first_that_serves(|cache| {
        let unpack = || {
            cache.keep_library(
                &named_for(build, &format!("{DLL_PREFIX}hornito"), DLL_SUFFIX),
                carried,
            )
        };
        let text = manifest_for(&installed.clone().map_or_else(unpack, Ok)?)?;
        cache.keep(
            &named_for(text.as_bytes(), "hornito_icd", ".json"),
            text.as_bytes(),
        )
    })
}

/// Files are named for their contents, so that several builds can be in use at once.
fn named_for(contents: &[u8], stem: &str, suffix: &str) -> String {
    format!(
        "{stem}.{:016x}{suffix}",
        BuildHasherDefault::<DefaultHasher>::default().hash_one(contents)
    )
}

/// The same library beside the command, as Cargo builds them, or where the packages put it. One
/// that another build has left there does not count, and nor does one whose path a manifest cannot
/// hold.
fn installed_copy(library: &[u8]) -> Option<PathBuf> {
    let (command, name) = (
        env::current_exe().ok()?,
        format!("{DLL_PREFIX}hornito{DLL_SUFFIX}"),
    );
    [
        command.with_file_name(&name),
        command.with_file_name("../lib/hornito").join(&name),
    ]
    .iter()
    .filter_map(|place| {
        place
            .canonicalize()
            .ok()
            .filter(|path| path.to_str().is_some())
    })
    .find(|path| fs::read(path).is_ok_and(|copy| build_of(&copy) == build_of(library)))
}

/// What tells one build of a library from another: the linker's build id, which outlasts `strip`,
/// or else every byte.
fn build_of(library: &[u8]) -> &[u8] {
    const NT_GNU_BUILD_ID: u32 = 3;
    // Linkers put that note in the first page. It is the sizes of its name and id, its type, the
    // name and the id.
    let (words, _) = library[..library.len().min(4096)].as_chunks::<4>();
    let is_note = |head: &[[u8; 4]]| {
        [head[0], head[2], head[3]]
            == [4u32.to_ne_bytes(), NT_GNU_BUILD_ID.to_ne_bytes(), *b"GNU\0"]
    };
    let id = |at: usize| {
        words[at + 4..]
            .as_flattened()
            .get(..u32::from_ne_bytes(words[at + 1]) as usize)
    };
    words
        .windows(4)
        .position(is_note)
        .and_then(id)
        .unwrap_or(library)
}

fn manifest_for(library: &Path) -> Result<String> {
    let mut manifest: serde_json::Value = serde_json::from_str(TEMPLATE)?;
    manifest["ICD"]["library_path"] = library
        .to_str()
        .context("a manifest takes only paths in UTF-8")?
        .into();
    Ok(format!("{manifest:#}\n"))
}
