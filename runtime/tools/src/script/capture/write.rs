//! Writes a recording as `dispatch-N.tcf`, with its module and contents in `dispatch-N.data/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use hornito_base::Binding;
use hornito_base::text::printable;
use hornito_memory::image::{Image, ViewInfo};
use hornito_memory::{Descriptor, MemoryRange};
use hornito_spirv::scalar::ScalarType;
use hornito_spirv::{Decoration, Module, Op};

use super::snapshot::{Allocation, Snapshot, merged};
use super::{Record, Recording, memories, pipeline};
use crate::script::VERSION;
use crate::script::bindings::{STATES, Slot};

use crate::script::images::{format_name, image_operands, view_options};
use crate::script::samplers::sampler_options;
use crate::script::scalar::SCALARS;
use crate::script::words::keyword;

/// The dump of a larger result is left as a comment.
const LARGEST_DUMP: u64 = 1024;

/// Resources that share memory keep their offsets modulo this, which is more than any access needs.
const ALIGNMENT: u64 = 16;

macro_rules! put {
    ($writer:expr, $($arg:tt)*) => { _ = writeln!($writer.text, $($arg)*) };
}

pub(super) fn save(
    recording: &Recording<'_>,
    record: &Record,
    troubles: &[String],
) -> io::Result<PathBuf> {
    let stem = claim(recording.directory, recording.number)?;
    let data = format!("{stem}.data");
    let mut writer = Writer::new(recording, record, &data);
    put!(
        writer,
        "# Dispatch {} of an app, with its inputs. `hornito script` replays it.",
        recording.number
    );
    troubles
        .iter()
        .for_each(|trouble| put!(writer, "# {}", printable(trouble)));
    put!(writer, "VERSION {VERSION}\n");
    // The script comes last, so that one that exists is whole.
    let path = recording.directory.join(format!("{stem}.tcf"));
    let written = writer
        .pipeline()
        .and_then(|()| writer.resources())
        .and_then(|()| fs::write(&path, &writer.text));
    if written.is_err() {
        _ = fs::remove_dir_all(recording.directory.join(&data));
        _ = fs::remove_file(&path);
    }
    written.map(|()| path)
}

/// Makes the directory for a capture that no other run or process has made. Gives its name without
/// the extension.
fn claim(directory: &Path, number: u64) -> io::Result<String> {
    fs::create_dir_all(directory)?;
    let name = format!("dispatch-{number}");
    let mut stems = (1..)
        .map(|nth| numbered(&name, '-', nth))
        .filter(|it| !directory.join(format!("{it}.tcf")).exists());
    loop {
        let stem = stems.next().ok_or(ErrorKind::AlreadyExists)?;
        match fs::create_dir(directory.join(format!("{stem}.data"))) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => return made.map(|()| stem),
        }
    }
}

/// The first of a name has no number.
fn numbered(name: &str, separator: char, nth: u64) -> String {
    if nth == 1 {
        name.into()
    } else {
        format!("{name}{separator}{nth}")
    }
}

/// Memory that has been declared, and that resources can lie in.
struct Home {
    name: String,
    addresses: Range<u64>,
}

/// Resources that agree in all of this are declared once.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Declaration {
    command: &'static str,
    operands: String,
    /// 0 for a resource that has no memory.
    address: u64,
}

/// The memory behind a descriptor that the dispatch used.
struct Used {
    memory: MemoryRange,
    is_buffer: bool,
}

struct Writer<'a> {
    recording: &'a Recording<'a>,
    record: &'a Record,
    /// The directory of the capture's files, from the script.
    data: &'a str,
    text: String,
    /// The commands that follow the dispatch.
    dumps: String,
    names: BTreeSet<String>,
    /// How many names each stem has given, so that a long array of descriptors takes linear time.
    stems: BTreeMap<String, u64>,
    homes: Vec<Home>,
    /// The name of each resource.
    declared: BTreeMap<Declaration, String>,
    /// `UNWRITTEN` commands. They follow the images, whose declaration counts as writing them.
    unwritten: String,
}

impl<'a> Writer<'a> {
    fn new(recording: &'a Recording<'a>, record: &'a Record, data: &'a str) -> Self {
        Self {
            recording,
            record,
            data,
            text: String::new(),
            dumps: String::new(),
            names: BTreeSet::new(),
            stems: BTreeMap::new(),
            homes: Vec::new(),
            declared: BTreeMap::new(),
            unwritten: String::new(),
        }
    }

    fn pipeline(&mut self) -> io::Result<()> {
        let module = self.recording.dispatch.shader.module().to_bytes();
        let file = self.file("module.spv", [&module[..]].into_iter())?;
        if let Some(command) = pipeline::device(self.recording, self.data)? {
            put!(self, "{command}");
        }
        put!(self, "MODULE {file}");
        _ = pipeline::write(self.recording, &mut self.text);
        put!(self, "");
        Ok(())
    }

    fn resources(&mut self) -> io::Result<()> {
        let Record { bindings, snapshot } = self.record;
        let dispatch = self.recording.dispatch;
        let slots: BTreeMap<_, _> = bindings.slots.iter().collect();
        let mut used: Vec<_> = slots
            .values()
            .flat_map(|slot| {
                memories(&slot.descriptor).into_iter().map(|memory| Used {
                    memory,
                    is_buffer: matches!(slot.descriptor, Descriptor::Buffer(_)),
                })
            })
            .collect();
        let key = |used: &Used| (used.memory.address(), used.memory.size(), used.is_buffer);
        used.sort_by_key(key);
        // Buffers of the same bytes become one. Images of the same bytes may differ in all else.
        used.dedup_by(|a, b| a.is_buffer && key(a) == key(b));
        for (&address, allocation) in &snapshot.0 {
            let own: Vec<_> = used
                .iter()
                .map(|used| used.memory.place())
                .filter_map(|(whole, bytes)| (whole.address() == address).then_some(bytes))
                .collect();
            match self.recording.address_watcher {
                Some(_) => self.allocation(allocation)?,
                None => self.shared_memory(allocation, &own)?,
            }
        }

        let mut descriptors = String::new();
        for (place, Slot { descriptor, fault }) in slots {
            let variable = dispatch.shader.bindings().iter().find(|it| place.is_of(it));
            let resource = variable
                .map(|variable| self.resource(variable, descriptor))
                .transpose()?
                .flatten();
            if let Some(resource) = &resource {
                _ = writeln!(descriptors, "DESCRIPTOR_SET {place} {resource}");
            }
            if resource.is_none() || fault.is_some() {
                _ = writeln!(
                    descriptors,
                    "DESCRIPTOR_STATE {place} {}",
                    keyword(STATES, fault.as_ref())
                );
            }
        }
        for ([set, binding], count) in BTreeMap::from_iter(&bindings.counts) {
            _ = writeln!(descriptors, "DESCRIPTOR_COUNT {set} {binding} {count}");
        }
        let triple = |[x, y, z]: [u32; 3]| format!("{x} {y} {z}");
        let base = (dispatch.base_workgroup != [0; 3])
            .then(|| format!("_BASE {}", triple(dispatch.base_workgroup)));
        let count = triple(dispatch.workgroup_count);
        _ = write!(
            self.text,
            "{}\n{descriptors}\nDISPATCH{} {count}\n{}",
            self.unwritten,
            base.unwrap_or_default(),
            self.dumps
        );
        Ok(())
    }

    /// Declares an allocation at its own address, since that may be stored anywhere.
    fn allocation(&mut self, allocation: &Allocation) -> io::Result<()> {
        let name = self.name("memory");
        let address = allocation.whole.address();
        let size = allocation.whole.size();
        put!(self, "ALLOCATION {name} {size} {address:#x}");
        for bytes in allocation.kept() {
            let contents = self.contents(&name, allocation, bytes.clone(), bytes.start)?;
            put!(
                self,
                "WRITE {name} {} {} {contents}",
                bytes.start,
                bytes.end - bytes.start
            );
        }
        self.homes.push(Home {
            name,
            addresses: address..address + size,
        });
        for bytes in allocation.buffers.iter().flatten() {
            let size = bytes.end - bytes.start;
            self.stored(
                "BUFFER",
                "buffer",
                size.to_string(),
                (allocation, bytes.clone()),
                None,
            )?;
        }
        Ok(())
    }

    /// Declares a buffer for each run of `ranges` that overlap.
    fn shared_memory(&mut self, allocation: &Allocation, ranges: &[Range<u64>]) -> io::Result<()> {
        for run in merged(ranges.iter().cloned(), 1)
            .into_iter()
            .filter(|run| !run.is_empty())
        {
            if run.start % ALIGNMENT != 0
                || ranges.iter().filter(|it| run.contains(&it.start)).count() > 1
            {
                let name = self.name("memory");
                let bytes = run.start / ALIGNMENT * ALIGNMENT..run.end;
                let contents = self.contents(&name, allocation, bytes.clone(), 0)?;
                put!(self, "BUFFER {name} {} {contents}", bytes.end - bytes.start);
                let address = allocation.whole.address();
                self.homes.push(Home {
                    name,
                    addresses: address + bytes.start..address + bytes.end,
                });
            }
        }
        Ok(())
    }

    /// Declares what a descriptor refers to. Gives the last operands of its `DESCRIPTOR_SET`.
    fn resource(
        &mut self,
        variable: &Binding,
        descriptor: &Descriptor,
    ) -> io::Result<Option<String>> {
        let (view, sampler) = match descriptor {
            Descriptor::Image(view) => (Some(view), None),
            Descriptor::Sampler(sampler) => (None, Some(sampler)),
            Descriptor::CombinedImageSampler(view, sampler) => (Some(view), Some(sampler)),
            Descriptor::Null | Descriptor::Buffer(_) => (None, None),
            Descriptor::AccelerationStructure(address) => {
                let operands = format!("{address:#x}");
                return Ok(Some(self.plain(
                    "ACCELERATION_STRUCTURE",
                    "scene",
                    operands,
                )));
            }
        };
        let mut names = Vec::new();
        let hint = variable.name.as_str();
        if let Some(memory) = memories(descriptor).first() {
            let (whole, bytes) = memory.place();
            let place = (&self.record.snapshot.0[&whole.address()], bytes);
            names.push(match view.map(|view| (view, view.origin())) {
                None => {
                    let ty = element_type(self.recording.dispatch.shader.module(), variable);
                    self.stored("BUFFER", hint, memory.size().to_string(), place, ty)?
                }
                Some((view, None)) => {
                    let operands = format!("{} {}", format_name(view.format()), memory.size());
                    self.stored("TEXEL_BUFFER", hint, operands, place, None)?
                }
                Some((_, Some((image, info)))) => self.view(hint, image, info)?,
            });
        }
        names.extend(
            sampler.map(|sampler| self.plain("SAMPLER", "sampler", sampler_options(sampler))),
        );
        Ok((!names.is_empty()).then(|| names.join(" WITH ")))
    }

    /// Declares an image and a view of it. Gives the name that binds the view.
    fn view(&mut self, hint: &str, image: &Image, info: &ViewInfo) -> io::Result<String> {
        let mut planes = Vec::new();
        for plane in image.planes() {
            let memory = plane.texels();
            let (whole, bytes) = memory.place();
            let place = (&self.record.snapshot.0[&whole.address()], bytes);
            planes.push(self.stored("IMAGE", hint, image_operands(plane), place, None)?);
        }
        let mut name = planes.join(" ");
        if planes.len() > 1 {
            let format = format_name(image.info().format);
            name = self.plain("IMAGE_PLANES", hint, format!("{format} {name}"));
        }
        let options = view_options(image, info);
        if !options.is_empty() {
            name = self.plain("IMAGE_VIEW", "view", name + &options);
        }
        Ok(name)
    }

    /// Declares a resource that has no memory, unless one like it has been declared. Gives its
    /// name.
    fn plain(&mut self, command: &'static str, hint: &str, operands: String) -> String {
        let key = Declaration {
            command,
            operands,
            address: 0,
        };
        self.declared.get(&key).cloned().unwrap_or_else(|| {
            let name = self.name(hint);
            put!(self, "{command} {name} {}", key.operands);
            self.declared.insert(key, name.clone());
            name
        })
    }

    /// The same for one that has memory. If the dispatch has changed that, its result is saved, and
    /// dumped as `ty`.
    fn stored(
        &mut self,
        command: &'static str,
        hint: &str,
        operands: String,
        (allocation, bytes): (&Allocation, Range<u64>),
        ty: Option<ScalarType>,
    ) -> io::Result<String> {
        let address = allocation.whole.address() + bytes.start;
        let size = bytes.end - bytes.start;
        let key = Declaration {
            command,
            operands,
            address,
        };
        if let Some(name) = self.declared.get(&key) {
            return Ok(name.clone());
        }
        let name = self.name(hint);
        let home = self
            .homes
            .iter()
            .find(|home| home.addresses.contains(&address) && address + size <= home.addresses.end);
        let storage = match home {
            Some(home) => format!("IN {} {}", home.name, address - home.addresses.start),
            None => self.contents(&name, allocation, bytes.clone(), 0)?,
        };
        put!(self, "{command} {name} {} {storage}", key.operands);
        let mut now = Snapshot::default();
        let now = now.keep(&allocation.whole.slice(bytes.start, size));
        if now
            .contents(bytes.clone())
            .ne(allocation.contents(bytes.clone()))
        {
            let result = self.initializer(&format!("{name}.result.bin"), now.contents(bytes))?;
            _ = writeln!(self.dumps, "# EXPECT {name} {result}");
            let comment = if size > LARGEST_DUMP { "# " } else { "" };
            _ = writeln!(
                self.dumps,
                "{comment}DUMP {} {name}",
                ty.map_or("RAW", |ty| keyword(SCALARS, ty))
            );
        }
        self.declared.insert(key, name.clone());
        Ok(name)
    }

    /// An initialiser for `bytes`, which lie at `offset` in the resource `name`.
    fn contents(
        &mut self,
        name: &str,
        allocation: &Allocation,
        bytes: Range<u64>,
        offset: u64,
    ) -> io::Result<String> {
        let stem = if offset == 0 {
            name.into()
        } else {
            format!("{name}.{offset}")
        };
        let mask = self.initializer(
            &format!("{stem}.unwritten"),
            allocation.unwritten(bytes.clone()),
        )?;
        if mask != "FILL UINT8 0" {
            _ = writeln!(
                self.unwritten,
                "UNWRITTEN {name} {offset} {} {mask}",
                bytes.end - bytes.start
            );
        }
        self.initializer(&format!("{stem}.bin"), allocation.contents(bytes))
    }

    fn initializer<'b>(
        &self,
        file: &str,
        pieces: impl Iterator<Item = &'b [u8]> + Clone,
    ) -> io::Result<String> {
        let first = pieces.clone().flatten().next().copied().unwrap_or(0);
        if pieces.clone().flatten().all(|&byte| byte == first) {
            return Ok(format!("FILL UINT8 {first}"));
        }
        Ok(format!("BINFILE {}", self.file(file, pieces)?))
    }

    /// Writes a file. Gives its path from the script.
    fn file<'b>(
        &self,
        name: &str,
        mut pieces: impl Iterator<Item = &'b [u8]>,
    ) -> io::Result<String> {
        let path = format!("{}/{name}", self.data);
        let mut file =
            BufWriter::with_capacity(1 << 20, File::create(self.recording.directory.join(&path))?);
        pieces.try_for_each(|piece| file.write_all(piece))?;
        file.flush().map(|()| path)
    }

    /// A new name, which also suits a file.
    fn name(&mut self, hint: &str) -> String {
        let name: String = hint
            .chars()
            .map(|it| if it.is_alphanumeric() { it } else { '_' })
            .take(48)
            .collect();
        let name = if name.starts_with(char::is_alphabetic) {
            name
        } else {
            format!("id{name}")
        };
        let uses = self.stems.entry(name.clone()).or_default();
        loop {
            *uses += 1;
            let name = numbered(&name, '_', *uses);
            if self.names.insert(name.to_lowercase()) {
                return name;
            }
        }
    }
}

/// The type of the scalars at the end of a buffer's block.
fn element_type(module: &Module, binding: &Binding) -> Option<ScalarType> {
    let is_bound = |id| {
        let [set, number] =
            [Decoration::DescriptorSet, Decoration::Binding].map(|it| module.decoration(id, it));
        set.unwrap_or(0) == binding.set && number == Some(binding.binding)
    };
    let variable = module
        .globals()
        .find(|it| it.op == Op::Variable && is_bound(it.result))?;
    let block = module.definition(variable.result_type).ok()?.operand(1);
    let inner = |&ty: &u32| {
        let ty = module.definition(ty).ok()?;
        match ty.op {
            Op::TypeStruct => ty.operands.last().copied(),
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix | Op::TypeVector => {
                Some(ty.operand(0))
            }
            _ => None,
        }
    };
    std::iter::successors(Some(block), inner)
        .take(32)
        .find_map(|ty| ScalarType::of(module, ty))
        .filter(|&it| it != ScalarType::Bool)
}
