//! The runtime's modules depend on each other in one direction: that of the table in `docs/architecture.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// The row of each module.
fn rows() -> BTreeMap<&'static str, usize> {
    let (_, section) = include_str!("../../docs/architecture.md").split_once("## Layers").unwrap();
    let table = section.lines().skip_while(|line| !line.starts_with("| `")).take_while(|line| line.starts_with('|'));
    let names = |line: &'static str| line.split('|').nth(1).unwrap().split('`').skip(1).step_by(2);
    table.enumerate().flat_map(|(row, line)| names(line).map(move |name| (name, row))).collect()
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap()
}

/// The first name of the path at the start of `text`, or of each path in the braces there.
fn heads(text: &str) -> Vec<&str> {
    let (mut heads, mut depth) = (Vec::new(), 0);
    for (at, letter) in text.char_indices() {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        match (depth, letter) {
            (0, _) if at == 0 => return vec![first_word(text)],
            (0, _) => break,
            (1, '{' | ',') => heads.extend(Some(first_word(&text[at + 1..])).filter(|it| !it.is_empty())),
            _ => {}
        }
    }
    heads
}

/// The module that each name at the crate's root comes from.
fn reexports() -> BTreeMap<&'static str, &'static str> {
    let uses = include_str!("../src/lib.rs").split("\npub use ").skip(1).map(|it| it.split_once("::").unwrap());
    uses.flat_map(|(module, names)| heads(names).into_iter().map(move |name| (name, module))).collect()
}

/// The modules that a source names, outside its comments and tests. It lies `depth` modules below the root.
fn imports(source: &str, depth: usize) -> Vec<String> {
    let lines = source.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    let code = lines.map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join("\n");
    let (code, reexports) = (code.replace(&format!("\nuse {}", "super::".repeat(depth)), " crate::"), reexports());
    let names = code.split("crate::").skip(1).flat_map(heads);
    names.map(|name| reexports.get(name).copied().unwrap_or(name).into()).collect()
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => path.extension().is_some_and(|it| it == "rs").then(|| path.into()).into_iter().collect(),
    }
}

#[test]
fn imports_are_seen_through_braces_reexports_and_super() {
    let source = "use crate::{\n    Shader,\n    ir::{Op, Ty},\n}; // crate::exec\nuse super::super::check::Kind;";
    assert_eq!(imports(source, 2), ["shader", "ir", "check"]);
}

#[test]
fn a_module_imports_only_from_the_rows_above_it() {
    let (root, rows) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), rows());
    let (mut unseen, mut faults) = (rows.clone(), Vec::new());
    for path in sources(&root) {
        let name = path.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        if name == "lib" || name == "testing" || name.ends_with("tests") {
            continue;
        }
        let (module, depth) = (first_word(&name), name.trim_end_matches("/mod").split('/').count());
        let row = rows.get(module).unwrap_or_else(|| panic!("`{module}` has no row in docs/architecture.md"));
        unseen.remove(module);
        for import in imports(&fs::read_to_string(&path).unwrap(), depth) {
            if import != module && rows.get(&*import).is_none_or(|other| other >= row) {
                faults.push(format!("{name}.rs imports `{import}`"));
            }
        }
    }
    assert!(faults.is_empty(), "against the order in docs/architecture.md:\n{}", faults.join("\n"));
    assert!(unseen.is_empty(), "docs/architecture.md lists modules that do not exist: {unseen:?}");
}
