//! Writes what the shaders of this process reach, after each dispatch that has news.
//!
//! So a process that crashes or is killed loses only the dispatch that it was in.

use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::{io, process};

use hornito_runtime::{Module, Reached, Shader};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::file_map::FileMap;
use super::graph::{Graph, Progress};
use super::map::{self, Mapped};
use super::sources::{self, SourceFile};
use super::store::Store;
use crate::session;
use crate::settings::{COVERAGE_VARIABLE as VARIABLE, Settings};

struct Recorder {
    /// That of the `hornito run` that this process belongs to, which tidies it.
    of_run: Option<Store>,
    /// One that the process has been given apart from that.
    own: Option<Store>,
    /// By the hash of their words. An app may make the same module any number of times.
    modules: Mutex<FxHashMap<u64, Arc<Tracked>>>,
    /// The last process that has written anything. A forked child inherits this.
    writer: AtomicU32,
}

struct Tracked {
    flags: Arc<Reached>,
    /// Present once the module's records have been written.
    written: Mutex<Option<Written>>,
}

/// What the stores have been told of a module.
struct Written {
    graph: Graph,
    progress: Progress,
    files: Vec<WrittenFile>,
}

struct WrittenFile {
    /// Without its text and its hits.
    file: SourceFile,
    map: FileMap,
}

impl Written {
    /// Also gives the records, which have every line.
    fn new(module: &Module, flags: &Reached) -> (Self, Vec<SourceFile>) {
        let (graph, mapped) = map::of(module);
        let progress = graph.progress(|point| flags.has(point));
        let mut records = Vec::new();
        let mut files = Vec::new();
        for Mapped { source, map } in mapped {
            let record = SourceFile::new(source, map.hits(&progress));
            let file = SourceFile {
                name: record.name.clone(),
                path: record.path.clone(),
                stamp: record.stamp.clone(),
                original: record.original.clone(),
                ..SourceFile::default()
            };
            files.push(WrittenFile { file, map });
            records.push(record);
        }
        let written = Self {
            graph,
            progress,
            files,
        };
        (written, records)
    }

    /// Gives records of the lines that have changed.
    fn advance(&mut self, flags: &Reached) -> Vec<SourceFile> {
        let now = self.graph.progress(|point| flags.has(point));
        let before = std::mem::replace(&mut self.progress, now);
        let news = |WrittenFile { file, map }: &WrittenFile| {
            Some(SourceFile {
                hits: map.hits(&self.progress).since(&map.hits(&before))?,
                ..file.clone()
            })
        };
        self.files.iter().filter_map(news).collect()
    }
}

impl Recorder {
    fn open() -> Result<Option<Self>, String> {
        let settings = Settings::get();
        let of_run = (settings.session.as_ref()).and_then(|_| Settings::coverage_of_run());
        let own = (settings.coverage.as_ref()).filter(|&path| Some(path) != of_run.as_ref());
        let open = |path: &Path, how: fn(&Path) -> io::Result<Store>| {
            how(path).map_err(|it| format!("{VARIABLE}: cannot use `{}`: {it}", path.display()))
        };
        let recorder = Self {
            own: own.map(|path| open(path, open_own)).transpose()?,
            of_run: of_run.map(|path| open(&path, Store::new)).transpose()?,
            modules: Mutex::default(),
            writer: 0.into(),
        };
        Ok((recorder.own.is_some() || recorder.of_run.is_some()).then_some(recorder))
    }

    fn tracked(&self, module: &Module) -> Arc<Tracked> {
        // Two listings of assembly may give the same words.
        let texts = module.source_texts().into_iter();
        let mut identity = module.to_bytes();
        identity.extend(texts.flat_map(|it| (it.file + &it.text).into_bytes()));
        let key = sources::hash(&identity);
        let new = || {
            Arc::new(Tracked {
                flags: Reached::new(module.size() / size_of::<u32>()).into(),
                written: Mutex::default(),
            })
        };
        self.modules.lock().entry(key).or_insert_with(new).clone()
    }

    fn record(&self, module: &Module) {
        let tracked = self.tracked(module);
        let mut written = tracked.written.lock();
        let records = match &mut *written {
            Some(written) => written.advance(&tracked.flags),
            None => {
                let (new, records) = Written::new(module, &tracked.flags);
                *written = Some(new);
                records
            }
        };
        if !records.is_empty() {
            self.writer.store(process::id(), Relaxed);
            for store in self.of_run.iter().chain(&self.own) {
                fail_unless(store, store.append(&records));
            }
        }
    }
}

/// Also tidies up after processes that ended without doing so.
fn open_own(path: &Path) -> io::Result<Store> {
    let store = Store::open(path)?;
    if store.path().exists() {
        store.merge(&[])?;
    }
    Ok(store)
}

/// Coverage that could not be written fails the run.
fn fail_unless(store: &Store, result: io::Result<()>) {
    if let Err(error) = result {
        let path = store.path().display();
        let message = format!("{VARIABLE}: cannot write `{path}`: {error}");
        if session::failure().as_ref() != Some(&message) {
            log::error!("{message}");
            session::fail(&message);
        }
    }
}

static RECORDER: LazyLock<Result<Option<Recorder>, String>> = LazyLock::new(Recorder::open);

fn recorder() -> Option<&'static Recorder> {
    RECORDER.as_ref().ok()?.as_ref()
}

/// Fails if the settings ask for coverage in a file that cannot have it.
pub fn start() -> Result<(), String> {
    RECORDER.as_ref().map(drop).map_err(String::clone)
}

/// Whether this process gathers coverage.
pub fn is_on() -> bool {
    recorder().is_some()
}

/// What a shader of `module` needs among its options.
pub fn flags_for(module: &Module) -> Option<Arc<Reached>> {
    Some(recorder()?.tracked(module).flags.clone())
}

/// Writes the records of a pipeline's shader, so that it shows as 0 if it is never dispatched.
pub(crate) fn announce(shader: &Shader) {
    // wgpu makes pipelines of its own for every device, which have no lines even if the app's do.
    // They are most of a small project's code, and no test of the app's shaders reaches them.
    let module = shader.module();
    let may_be_internal = || module.is_from_wgsl() && !module.has_lines();
    if is_on() && !may_be_internal() {
        record(shader);
    }
}

/// Writes what is new of a shader. Call it after each dispatch.
pub fn record(shader: &Shader) {
    if (shader.options().coverage.as_ref()).is_some_and(|flags| flags.take_news())
        && let Some(recorder) = recorder()
    {
        recorder.record(shader.module());
    }
}

/// Tidies the file that this process has added to, since the process is ending.
pub fn finish() {
    let Some(Recorder {
        own: Some(store),
        writer,
        ..
    }) = recorder()
    else {
        return;
    };
    match writer.load(Relaxed) {
        0 => log::warn!(
            "{VARIABLE}: this process made no pipeline, and added nothing to `{}`",
            store.path().display()
        ),
        id if id == process::id() => fail_unless(store, store.merge(&[])),
        _ => {}
    }
}
