//! Hornito's checker, which reports bugs in shaders and commands as *findings*.
//!
//! Most cases are a *pair*: two forms of one program. The corrected form must give no finding. The
//! defective form must give exactly the text in `expected/`, which quotes the shader's lines and
//! their numbers. Running a pair with `CTS_BLESS=1` rewrites its file; review the difference.

mod barriers;
mod commands;
mod derivatives;
mod features;
mod forward_progress;
mod host_access;
mod host_copies;
mod images;
mod launches;
mod limits;
mod litmus;
mod matrices;
mod non_finite;
mod planes;
mod proofs;
mod queues;
mod races;
mod rays;
mod render_passes;
mod settings;
mod shaders;
mod stored_descriptors;
mod twins;

use std::path::Path;
use std::sync::Mutex;

use ash::{ext, vk};

use crate::harness::{Case, Gpu, Kernel, Outcome, compile, ensure};

pub fn cases() -> Vec<Case> {
    [
        shaders::cases,
        commands::cases,
        barriers::cases,
        queues::cases,
        launches::cases,
        derivatives::cases,
        images::cases,
        planes::cases,
        render_passes::cases,
        races::cases,
        rays::cases,
        proofs::cases,
        stored_descriptors::cases,
        litmus::cases,
        limits::cases,
        features::cases,
        host_access::cases,
        host_copies::cases,
        non_finite::cases,
        matrices::cases,
        forward_progress::cases,
        settings::cases,
    ]
    .into_iter()
    .flat_map(|area| area())
    .collect()
}

/// A case that runs in a process of its own, with every check on. It uses one thread, so that the
/// counts in its findings are the same in each run.
fn checked(name: &str, body: impl Fn(&Gpu) -> Outcome + Send + 'static) -> Case {
    let case = Case::new(format!("check.{name}"), body).invalid_usage();
    case.with_setting("HORNITO_CHECK", "all")
        .with_setting("HORNITO_THREADS", "1")
}

/// A pair, whose `body` is told whether to take its defective form. The name starts with the kind
/// of finding.
fn pair(name: &'static str, body: impl Fn(&Gpu, bool) -> Outcome + Send + 'static) -> Case {
    checked(name, move |gpu| {
        let alarms = messages(gpu, || body(gpu, false))?;
        ensure!(
            alarms.is_empty(),
            "the corrected form draws:\n{}",
            alarms.join("\n")
        );
        let found = messages(gpu, || body(gpu, true))?.join("\n") + "\n";
        let kind = name.split('.').next().unwrap_or_default().replace('_', "-");
        ensure!(
            found.contains(&format!("Hornito: {kind}: ")),
            "the defective form draws no {kind}:\n{found}"
        );
        let file = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("src/cases/check/expected/{name}.txt"));
        if std::env::var_os("CTS_BLESS").is_some() {
            std::fs::write(&file, &found)?;
        }
        ensure!(
            std::fs::read_to_string(&file)? == found,
            "{} differs from:\n{found}",
            file.display()
        );
        Ok(())
    })
}

/// A pair whose forms are two lists of steps.
struct Sequences<Step: 'static> {
    name: &'static str,
    defective: &'static [Step],
    corrected: &'static [Step],
}

impl<Step: Sync> Sequences<Step> {
    /// `take` carries out a list of steps.
    fn case(&'static self, take: fn(&Gpu, &[Step]) -> Outcome) -> Case {
        pair(self.name, move |gpu, is_bad| {
            take(
                gpu,
                if is_bad {
                    self.defective
                } else {
                    self.corrected
                },
            )
        })
    }
}

/// One side of a memory barrier.
#[derive(Clone, Copy)]
struct BarrierScope {
    stage: vk::PipelineStageFlags2,
    access: vk::AccessFlags2,
}

const fn scope(stage: vk::PipelineStageFlags2, access: vk::AccessFlags2) -> BarrierScope {
    BarrierScope { stage, access }
}

/// The messages that the app's messenger gets while `body` runs. The shader's path and the module's
/// fingerprint are taken out, since they depend on the machine and on glslang.
fn messages(gpu: &Gpu, body: impl FnOnce() -> Outcome) -> Outcome<Vec<String>> {
    use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
    let debug = ext::debug_utils::Instance::new(gpu.entry(), &gpu.instance);
    let texts = Mutex::new(Vec::<String>::new());
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::ERROR | Severity::INFO)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
        .pfn_user_callback(Some(Gpu::collect_message))
        .user_data(std::ptr::from_ref(&texts).cast_mut().cast());
    // SAFETY: `texts` outlives the messenger.
    unsafe {
        let messenger = debug.create_debug_utils_messenger(&info, None)?;
        let outcome = body();
        debug.destroy_debug_utils_messenger(messenger, None);
        outcome?;
    }
    let plain = |line: &str| match (line.split_once(".comp:"), line.split_once("module ")) {
        (Some((path, number)), _) => {
            format!("{}shader:{number}", &path[..path.find('/').unwrap_or(0)])
        }
        (_, Some((before, after))) => format!("{before}module *{}", &after[8..]),
        _ => line.into(),
    };
    let plain_text = |text: &String| text.lines().map(plain).collect::<Vec<_>>().join("\n");
    Ok(texts.into_inner().unwrap().iter().map(plain_text).collect())
}

/// A shader of 64 invocations with `uint src[]` and `uint dst[]`, and 16 pushed zeros. Its own text
/// starts on line 1.
fn kernel(source: &str) -> Outcome<Kernel> {
    let head = "layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer Source { uint src[]; };
        layout(binding = 1) buffer Destination { uint dst[]; };";
    let words = compile::glsl_with_lines(&format!("#line 900\n{head}\n#line 1\n{source}"))?;
    Ok(Kernel {
        push: vec![0; 16],
        ..Kernel::new(words)
    })
}

/// Runs with `src[i] = i` and as many zeros in `dst`, and gives `dst`.
fn run(gpu: &Gpu, kernel: &Kernel) -> Outcome<Vec<u32>> {
    kernel.run(gpu, &(0..256).collect::<Vec<u32>>(), &[0u32; 256])
}
