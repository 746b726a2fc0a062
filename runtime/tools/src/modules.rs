//! `HORNITO_SAVE_MODULES`: a directory with each module that a pipeline was made from.
//!
//! Findings and profiles name a module by its fingerprint, and so do these files. That is how the
//! command gets the source text that an app's modules hold.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use hornito_spirv::Module;
use tempfile::NamedTempFile;

use crate::coverage::texts;
use crate::session;
use crate::settings::Settings;

const BINARY: &str = "spv";
const ASSEMBLY: &str = "spvasm";
/// Starts the last line of saved assembly, which names the file that it came from as JSON does.
const ORIGIN: &str = "\n; Saved from ";

/// Saves a module, if the settings ask for that. If it cannot be saved, the run fails.
pub fn save(settings: &Settings, module: &Module) {
    let Some(directory) = &settings.save_modules else {
        return;
    };
    if let Err(error) = write(directory, module) {
        let message = format!("HORNITO_SAVE_MODULES: cannot write in {directory:?}: {error}");
        log::error!("{message}");
        session::fail(&message);
    }
}

fn write(directory: &Path, module: &Module) -> io::Result<()> {
    // Assembly that names no lines is its own source, which its binary would lose.
    let own_source = module.source_line(0).filter(|_| !module.has_lines());
    let extension = own_source.as_ref().map_or(BINARY, |_| ASSEMBLY);
    let path = directory.join(format!("{}.{extension}", module.fingerprint()));
    if path.exists() {
        return Ok(());
    }
    fs::create_dir_all(directory)?;
    // Another process may be saving the same module, or this one may be killed halfway.
    let mut file = NamedTempFile::new_in(directory)?;
    match own_source {
        Some(first) => {
            let lines = module.source_lines(&first.file).into_values();
            let text = String::from_iter(lines.map(|line| line + "\n"));
            let name = serde_json::to_string(&first.file)?;
            file.write_all(format!("{text}{ORIGIN}{name}\n").as_bytes())?;
        }
        None => file.write_all(&module.to_bytes())?,
    }
    match file.persist(&path) {
        Err(failure) if !path.exists() => Err(failure.error),
        _ => Ok(()),
    }
}

/// The modules in a directory, in the order of their fingerprints. Other files are passed over.
pub fn load(directory: &Path) -> Vec<Module> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().filter_map(|path| read(path)).collect()
}

fn read(path: &Path) -> Option<Module> {
    let module = match path.extension()?.to_str()? {
        BINARY => Module::parse(&fs::read(path).ok()?),
        ASSEMBLY => {
            let contents = fs::read_to_string(path).ok()?;
            let (text, name) = contents.rsplit_once(ORIGIN)?;
            Module::read(&serde_json::from_str::<String>(name).ok()?, text.as_bytes())
        }
        _ => return None,
    };
    module
        .ok()
        .filter(|it| path.file_stem() == Some(it.fingerprint().as_ref()))
}

/// The source that a module holds: for the name of each file, its lines by their numbers.
pub fn source_files(module: &Module) -> BTreeMap<String, BTreeMap<u32, String>> {
    texts::of(module).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_module_comes_back_and_a_file_that_only_has_its_name_does_not() {
        let directory = tempfile::tempdir().unwrap();
        let module = Module::parse(include_bytes!("../../tests/double.spv")).unwrap();
        write(directory.path(), &module).unwrap();
        fs::write(directory.path().join("00000000.spv"), module.to_bytes()).unwrap();
        let saved = load(directory.path());
        assert_eq!(saved.len(), 1);
        assert_eq!(saved[0].to_bytes(), module.to_bytes());
    }
}
