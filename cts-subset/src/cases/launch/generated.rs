//! Device-generated commands.

use std::ptr::null;

use hornito_registry::vk::{self, IndirectCommandsTokenTypeEXT as Type};

use super::rig::{Rig, command};
use crate::harness::{Buffer, Case, Gpu, Outcome, Stop, barrier, ensure, ensure_eq};

const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// The words of a sequence. It adds to the counter that has its own number.
#[derive(Clone, Copy)]
pub struct Sequence {
    /// Entry 0 of the execution set has the factor 1, and entry 2 has 100. Entry 1 is never written.
    pub entry: u32,
    pub amount: u32,
    pub workgroups: u32,
}

impl Sequence {
    pub const PLAIN: Self = Self {
        entry: 0,
        amount: 1,
        workgroups: 1,
    };

    /// The index's placeholder and the padding hold what would be a fault anywhere else.
    pub fn words(self) -> [u32; 7] {
        [
            self.entry,
            self.amount,
            u32::MAX,
            self.workgroups,
            1,
            1,
            u32::MAX,
        ]
    }
}

const SEQUENCES: [Sequence; 4] = [
    Sequence {
        entry: 2,
        amount: 3,
        workgroups: 2,
    },
    Sequence {
        entry: 0,
        amount: 5,
        workgroups: 0,
    },
    Sequence {
        entry: 0,
        amount: 7,
        workgroups: 3,
    },
    Sequence {
        entry: 2,
        amount: 1,
        workgroups: 1,
    },
];

/// How a case generates its commands.
#[derive(Clone, Copy, Default)]
pub struct Style {
    /// The sequences choose among shader objects.
    pub chooses: bool,
    pub is_explicit: bool,
    /// All sequences add to counter 0.
    pub shares_counter: bool,
}

/// The objects of one stream.
pub struct Generator<'a> {
    rig: &'a Rig<'a>,
    style: Style,
    first_shader: vk::ShaderEXT,
    /// Its stream and its count may be changed.
    pub info: vk::GeneratedCommandsInfoEXT<'static>,
    pub stream: Buffer,
    bind: vk::PFN_vkCmdBindShadersEXT,
    preprocess: vk::PFN_vkCmdPreprocessGeneratedCommandsEXT,
    execute: vk::PFN_vkCmdExecuteGeneratedCommandsEXT,
}

fn layout(rig: &Rig<'_>, style: Style) -> Outcome<vk::IndirectCommandsLayoutEXT> {
    let gpu = rig.gpu;
    let create = command!(gpu, PFN_vkCreateIndirectCommandsLayoutEXT);
    let destroy = command!(gpu, PFN_vkDestroyIndirectCommandsLayoutEXT);
    let choice = vk::IndirectCommandsExecutionSetTokenEXT {
        ty: vk::IndirectExecutionSetInfoTypeEXT::SHADER_OBJECTS,
        shader_stages: COMPUTE,
    };
    let [slot, amount] = [0, 4].map(|offset| vk::IndirectCommandsPushConstantTokenEXT {
        update_range: vk::PushConstantRange {
            stage_flags: COMPUTE,
            offset,
            size: 4,
        },
    });
    let token = |ty, offset, data| vk::IndirectCommandsLayoutTokenEXT {
        ty,
        data,
        offset,
        ..Default::default()
    };
    type Data = vk::IndirectCommandsTokenDataEXT;
    let tokens = [
        style.chooses.then(|| {
            token(
                Type::EXECUTION_SET,
                0,
                Data {
                    p_execution_set: &choice,
                },
            )
        }),
        Some(token(
            Type::PUSH_CONSTANT,
            4,
            Data {
                p_push_constant: &amount,
            },
        )),
        (!style.shares_counter).then(|| {
            token(
                Type::SEQUENCE_INDEX,
                8,
                Data {
                    p_push_constant: &slot,
                },
            )
        }),
        Some(token(Type::DISPATCH, 12, Data::default())),
    ];
    let tokens: Vec<_> = tokens.into_iter().flatten().collect();
    let info = vk::IndirectCommandsLayoutCreateInfoEXT {
        flags: vk::IndirectCommandsLayoutUsageFlagsEXT::from_raw(style.is_explicit.into()),
        shader_stages: COMPUTE,
        indirect_stride: size_of_val(&Sequence::PLAIN.words()) as u32,
        pipeline_layout: rig.pipeline.layout,
        token_count: tokens.len() as u32,
        p_tokens: tokens.as_ptr(),
        ..Default::default()
    };
    let mut layout = vk::IndirectCommandsLayoutEXT::null();
    // SAFETY: all that the structure points to is in this function, and the layout is new.
    unsafe {
        create(gpu.device.handle(), &info, null(), &mut layout).result()?;
        Ok(gpu.own_by_command(layout, destroy))
    }
}

fn execution_set(rig: &Rig<'_>, first: vk::ShaderEXT) -> Outcome<vk::IndirectExecutionSetEXT> {
    let gpu = rig.gpu;
    let create = command!(gpu, PFN_vkCreateIndirectExecutionSetEXT);
    let destroy = command!(gpu, PFN_vkDestroyIndirectExecutionSetEXT);
    let update = command!(gpu, PFN_vkUpdateIndirectExecutionSetShaderEXT);
    let pushed = vk::PushConstantRange::default()
        .stage_flags(COMPUTE)
        .size(gpu.properties.limits.max_push_constants_size);
    let shaders = vk::IndirectExecutionSetShaderInfoEXT {
        shader_count: 1,
        p_initial_shaders: &first,
        max_shader_count: 3,
        push_constant_range_count: 1,
        p_push_constant_ranges: &pushed,
        ..Default::default()
    };
    let info = vk::IndirectExecutionSetCreateInfoEXT {
        ty: vk::IndirectExecutionSetInfoTypeEXT::SHADER_OBJECTS,
        info: vk::IndirectExecutionSetInfoEXT {
            p_shader_info: &shaders,
        },
        ..Default::default()
    };
    let write = vk::WriteIndirectExecutionSetShaderEXT {
        index: 2,
        shader: rig.shader(100)?,
        ..Default::default()
    };
    let mut set = vk::IndirectExecutionSetEXT::null();
    // SAFETY: all that the structures point to is in this function, and the set is new.
    unsafe {
        create(gpu.device.handle(), &info, null(), &mut set).result()?;
        update(gpu.device.handle(), set, 1, &write);
        Ok(gpu.own_by_command(set, destroy))
    }
}

impl<'a> Generator<'a> {
    pub fn new(rig: &'a Rig<'a>, style: Style, sequences: &[Sequence]) -> Outcome<Self> {
        let gpu = rig.gpu;
        let get_requirements = command!(gpu, PFN_vkGetGeneratedCommandsMemoryRequirementsEXT);
        let first_shader = rig.shader(1)?;
        let set = style.chooses.then(|| execution_set(rig, first_shader));
        let mut bound = vk::GeneratedCommandsPipelineInfoEXT {
            pipeline: rig.pipeline.handle,
            ..Default::default()
        };
        let query = vk::GeneratedCommandsMemoryRequirementsInfoEXT {
            p_next: if style.chooses {
                std::ptr::null_mut()
            } else {
                (&raw mut bound).cast()
            },
            indirect_execution_set: set.transpose()?.unwrap_or_default(),
            indirect_commands_layout: layout(rig, style)?,
            max_sequence_count: sequences.len() as u32,
            ..Default::default()
        };
        let mut needed = vk::MemoryRequirements2::default();
        // SAFETY: the objects last until the case ends.
        unsafe { get_requirements(gpu.device.handle(), &query, &mut needed) };
        let scratch = gpu.buffer(&vec![0u8; needed.memory_requirements.size.max(1) as usize])?;
        let words: Vec<_> = sequences.iter().flat_map(|it| it.words()).collect();
        let stream = gpu.buffer(&words)?;
        Ok(Self {
            info: vk::GeneratedCommandsInfoEXT {
                shader_stages: COMPUTE,
                indirect_execution_set: query.indirect_execution_set,
                indirect_commands_layout: query.indirect_commands_layout,
                indirect_address: stream.address,
                indirect_address_size: stream.size,
                preprocess_address: scratch.address,
                preprocess_size: scratch.size,
                max_sequence_count: query.max_sequence_count,
                ..Default::default()
            },
            rig,
            style,
            first_shader,
            stream,
            bind: command!(gpu, PFN_vkCmdBindShadersEXT),
            preprocess: command!(gpu, PFN_vkCmdPreprocessGeneratedCommandsEXT),
            execute: command!(gpu, PFN_vkCmdExecuteGeneratedCommandsEXT),
        })
    }

    /// Binds the state that the commands start from, and shows `record` their structure.
    ///
    /// # Safety
    /// `commands` is being recorded.
    unsafe fn with_state(
        &self,
        commands: vk::CommandBuffer,
        record: impl FnOnce(&vk::GeneratedCommandsInfoEXT<'_>),
    ) {
        let mut info = self.info;
        let mut bound = vk::GeneratedCommandsPipelineInfoEXT {
            pipeline: self.rig.pipeline.handle,
            ..Default::default()
        };
        // SAFETY: the shader has the pipeline's layout.
        unsafe {
            self.rig.bind(commands, 0, 0);
            if self.style.chooses {
                (self.bind)(commands, 1, &COMPUTE, &self.first_shader);
            } else {
                info.p_next = (&raw mut bound).cast();
            }
        }
        record(&info);
    }

    /// # Safety
    /// `commands` is being recorded.
    pub unsafe fn preprocess(&self, commands: vk::CommandBuffer) {
        // SAFETY: the buffer has the state that the commands will run with.
        unsafe { self.with_state(commands, |info| (self.preprocess)(commands, info, commands)) }
    }

    /// # Safety
    /// `commands` is being recorded.
    pub unsafe fn execute(&self, commands: vk::CommandBuffer) {
        let is_preprocessed = self.style.is_explicit.into();
        // SAFETY: the state is bound, and all objects last until the case ends.
        unsafe {
            self.with_state(commands, |info| {
                (self.execute)(commands, is_preprocessed, info)
            })
        }
    }

    /// Takes all steps, and gives the first counters.
    pub fn run(&self) -> Outcome<Vec<u32>> {
        // SAFETY: the buffer is being recorded.
        self.rig.gpu.execute(|commands| unsafe {
            if self.style.is_explicit {
                self.preprocess(commands);
                barrier(&self.rig.gpu.device, commands);
            }
            self.execute(commands);
        })?;
        Ok(self.rig.counters()[..SEQUENCES.len()].to_vec())
    }
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (way, is_explicit) in [("at_once", false), ("preprocessed", true)] {
        let plain = Style {
            is_explicit,
            ..Style::default()
        };
        let choosing = Style {
            chooses: true,
            ..plain
        };
        let name = |what| format!("launch.generated.{what}.{way}");
        cases.extend([
            counted(name("bound_pipeline"), plain, None, [6, 0, 21, 1]),
            counted(name("execution_set"), choosing, None, [600, 0, 21, 100]),
            counted(name("counted"), choosing, Some(3), [600, 0, 21, 0]),
            counted(name("none"), choosing, Some(0), [0; 4]),
            counted(
                name("count_past_the_most"),
                plain,
                Some(u32::MAX),
                [6, 0, 21, 1],
            )
            .invalid_usage(),
        ]);
    }
    cases.extend([
        refused(
            "unwritten_entry",
            &["sequence 3", "entry 1", "never been written"],
            |it| last_entry(it, 1),
        ),
        refused(
            "entry_past_the_set",
            &["sequence 3", "entry 4294967295", "among the 3"],
            |it| last_entry(it, u32::MAX),
        ),
        refused(
            "short_stream",
            &["4 sequences", "overrun a stream of 104 bytes"],
            |it| it.info.indirect_address_size -= 8,
        ),
        Case::new("bad_input.generated.never_preprocessed", never_preprocessed)
            .invalid_usage()
            .with_message(&["have not been preprocessed"]),
    ]);
    cases
}

/// With a `count`, a buffer has the number of sequences.
fn counted(name: String, style: Style, count: Option<u32>, expected: [u32; 4]) -> Case {
    let body = move |gpu: &Gpu| {
        let rig = Rig::new(gpu)?;
        let mut generator = Generator::new(&rig, style, &SEQUENCES)?;
        if let Some(count) = count {
            generator.info.sequence_count_address = gpu.buffer(&[0, count])?.address + 4;
        }
        ensure_eq!(generator.run()?, expected);
        Ok(())
    };
    Case::new(name, body).newer_than_layer()
}

fn last_entry(generator: &mut Generator<'_>, entry: u32) {
    let mut sequences = SEQUENCES;
    sequences[3].entry = entry;
    generator.stream.write(&sequences.map(Sequence::words));
}

/// Fails unless `outcome` is the loss of the device.
pub fn ensure_lost<T: std::fmt::Debug>(outcome: Outcome<T>) -> Outcome {
    let is_lost = matches!(&outcome, Err(Stop::Failed(why)) if why.contains("DEVICE_LOST"));
    ensure!(is_lost, "the submission gave {outcome:?}");
    Ok(())
}

/// After `spoil`, the device must be lost before any sequence has run.
fn refused(name: &str, message: &'static [&'static str], spoil: fn(&mut Generator<'_>)) -> Case {
    let body = move |gpu: &Gpu| {
        let rig = Rig::new(gpu)?;
        let style = Style {
            chooses: true,
            ..Style::default()
        };
        let mut generator = Generator::new(&rig, style, &SEQUENCES)?;
        spoil(&mut generator);
        ensure_lost(generator.run())?;
        ensure_eq!(rig.counters()[0], 0);
        Ok(())
    };
    Case::new(format!("bad_input.generated.{name}"), body)
        .invalid_usage()
        .with_message(message)
}

fn never_preprocessed(gpu: &Gpu) -> Outcome {
    let rig = Rig::new(gpu)?;
    let style = Style {
        is_explicit: true,
        ..Style::default()
    };
    let generator = Generator::new(&rig, style, &SEQUENCES)?;
    // SAFETY: the buffer is being recorded.
    ensure_lost(gpu.execute(|commands| unsafe { generator.execute(commands) }))
}
