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
use object::Object;

use self::cache::Cache;

const TEMPLATE: &str = include_str!("../../../manifest/hornito_icd.json");
/// The driver that was built with this command, unless a package holds both as files.
static CARRIED: Option<&[u8]> = if cfg!(feature = "packaged") {
    None
} else {
    Some(hornito_embed::shared_library!(driver))
};

pub(crate) fn command() -> Command {
    Command::new("manifest")
        .about("Print the path of a manifest for the driver")
        .after_help("Example:\n  export VK_ICD_FILENAMES=$(hornito manifest)")
}

pub(crate) fn run(_: &ArgMatches) -> Result<ExitCode> {
    let path = install()?;
    if let Some(advice) = crate::loader::advice_if_missing() {
        crate::terminal::warn(advice);
    }
    io::stdout().write_all(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}

/// The path of a manifest for the driver that was built with this command.
pub(crate) fn install() -> Result<PathBuf> {
    let Some(carried) = CARRIED else {
        let library = installed_copies().next().with_context(|| {
            format!(
                "{DLL_PREFIX}hornito{DLL_SUFFIX} is neither beside the command nor in \
                 ../lib/hornito. Keep the package's files together, at a path in UTF-8."
            )
        })?;
        return Cache::first_that_serves(|cache| keep_manifest(cache, &library));
    };
    let build = build_id(carried).context("the driver was linked without a build id")?;
    let installed = installed_copies().find(|path| {
        fs::read(path).is_ok_and(|copy| build_id(&copy).is_some_and(|it| it == build))
    });
    Cache::first_that_serves(|cache| {
        let library = match &installed {
            Some(path) => path.clone(),
            None => {
                let name = named_for(&build, &format!("{DLL_PREFIX}hornito"), DLL_SUFFIX);
                cache.keep_library(&name, carried)?
            }
        };
        keep_manifest(cache, &library)
    })
}

fn keep_manifest(cache: &Cache, library: &Path) -> Result<PathBuf> {
    let manifest = manifest_for(library)?.into_bytes();
    cache.keep(&named_for(&manifest, "hornito_icd", ".json"), &manifest)
}

/// Files are named for their contents, so that several builds can be in use at once.
fn named_for(contents: &[u8], stem: &str, suffix: &str) -> String {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(contents);
    format!("{stem}.{hash:016x}{suffix}")
}

/// The libraries that lie beside the command, or where the packages put one.
fn installed_copies() -> impl Iterator<Item = PathBuf> {
    let name = format!("{DLL_PREFIX}hornito{DLL_SUFFIX}");
    let places = env::current_exe().map(|command| {
        [
            command.with_file_name(&name),
            command.with_file_name("../lib/hornito").join(&name),
        ]
    });
    places
        .into_iter()
        .flatten()
        .filter_map(|place| dunce::canonicalize(place).ok())
        // A manifest holds only paths in UTF-8.
        .filter(|path| path.to_str().is_some())
}

/// The linker's mark that tells one build of a library from another. It outlasts `strip`.
fn build_id(library: &[u8]) -> Option<Vec<u8>> {
    let library = object::File::parse(library).ok()?;
    match library.pdb_info().ok()? {
        Some(record) => Some(record.guid().into()),
        None => library.build_id().ok()?.map(Into::into),
    }
}

fn manifest_for(library: &Path) -> Result<String> {
    let path = library
        .to_str()
        .context("a manifest takes only paths in UTF-8")?;
    let mut manifest: serde_json::Value = serde_json::from_str(TEMPLATE)?;
    manifest["ICD"]["library_path"] = path.into();
    Ok(format!("{manifest:#}\n"))
}
