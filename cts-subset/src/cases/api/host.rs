//! What a host program may do around the driver. Whatever that is, the driver must not crash the
//! program or leak resources into it.

use std::env::consts::DLL_EXTENSION;
use std::{fs, thread};

use ash::vk;

use super::{APPEND, Log, named};
use crate::harness::system::{self, STDERR, usage};
use crate::harness::{Case, Gpu, GpuOptions, Kernel, Outcome, compile, ensure, ensure_eq};

/// Runs `round` so many times. After the first tenth, the numbers of threads and open files must
/// not grow, and memory may grow only a little.
fn stays_flat(rounds: u64, mut round: impl FnMut(u64) -> Outcome) -> Outcome {
    const SLACK_KIB: u64 = 2048;
    (0..rounds / 10).try_for_each(&mut round)?;
    let before = usage()?;
    (rounds / 10..rounds).try_for_each(&mut round)?;
    // A thread that has been joined may still be counted for a moment.
    thread::sleep(std::time::Duration::from_millis(50));
    let after = usage()?;
    println!(
        "{before:?} after {} rounds, {after:?} after {rounds}",
        rounds / 10
    );
    ensure!(
        after.resident_kib <= before.resident_kib + SLACK_KIB
            && after.threads <= before.threads
            && after.open_files == before.open_files,
        "{before:?} grew to {after:?}"
    );
    Ok(())
}

/// Runs and checks a shader that is large enough to start the driver's helper threads, and to be
/// compiled to machine code.
pub fn busy_kernel(gpu: &Gpu, seed: u32) -> Outcome {
    let source = "void main() { uint v = gid; for (uint i = 0; i < src[1]; i++) v = v * 3 + src[0]; dst[gid] = v; }";
    let expected =
        (0..4096u32).map(|gid| (0..64).fold(gid, |v, _| v.wrapping_mul(3).wrapping_add(seed)));
    Kernel::glsl(64, source)?
        .groups(64)
        .check(gpu, &[seed, 64], expected)
}

/// This loads a copy of the library. The runner holds the original open, so that would never be
/// unloaded.
unsafe fn library_can_be_loaded_a_thousand_times(gpu: &Gpu) -> Outcome {
    let extension = format!("{}.{DLL_EXTENSION}", std::process::id());
    let copy = std::env::current_exe()?.with_extension(extension);
    fs::copy(gpu.library_path()?, &copy)?;
    let outcome = stays_flat(1000, |round| {
        gpu.with_library(&copy, |gpu| busy_kernel(gpu, round as u32))
    });
    // Windows removes no library that is loaded, and this one stays so.
    _ = fs::remove_file(copy);
    outcome
}

/// Makes, uses and destroys objects again and again. `CTS_DISPATCHES` sets the number of
/// dispatches.
unsafe fn soak(gpu: &Gpu) -> Outcome {
    const PER_ROUND: u32 = 100;
    let dispatches = std::env::var("CTS_DISPATCHES").map_or(20_000, |count| {
        count.parse().expect("CTS_DISPATCHES is not a number")
    });
    let words = compile::glsl(APPEND)?;
    stays_flat(dispatches / u64::from(PER_ROUND), |round| {
        let log = Log::with(gpu, &words, &Default::default())?;
        gpu.execute(|commands| {
            for _ in 1..PER_ROUND {
                log.append(gpu, commands, 1);
                crate::harness::barrier(&gpu.device, commands);
            }
        })?;
        ensure_eq!(
            log.digits(),
            (1..PER_ROUND).fold(0u32, |sum, _| sum.wrapping_mul(10).wrapping_add(1))
        );
        busy_kernel(gpu, round as u32)?;
        gpu.clean_up()
    })
}

unsafe fn exit_during_a_dispatch(gpu: &Gpu) -> Outcome {
    busy_kernel(gpu, 1)?;
    super::loss::run_endless(gpu)?;
    std::process::exit(0)
}

/// Has the driver write an error and a finding, and then checks that it still works.
unsafe fn complain(gpu: &Gpu) -> Outcome {
    let refused = gpu.device.create_graphics_pipelines(
        vk::PipelineCache::null(),
        &[Default::default()],
        None,
    );
    ensure!(refused.is_err(), "a graphics pipeline was made");
    Kernel::glsl(1, "void main() { dst[0] = src[src[0]] + 7; }")?.check(gpu, &[100], [7])
}

unsafe fn closed_stderr(gpu: &Gpu) -> Outcome {
    ensure_eq!(libc::close(STDERR), 0);
    complain(gpu)
}

unsafe fn stderr_without_a_reader(gpu: &Gpu) -> Outcome {
    ensure!(
        libc::dup2(system::fatal_pipe()?, STDERR) >= 0,
        "dup2 failed"
    );
    complain(gpu)
}

pub fn on_thread<T: Send>(stack: usize, body: impl FnOnce() -> Outcome<T> + Send) -> Outcome<T> {
    thread::scope(|scope| {
        thread::Builder::new()
            .stack_size(stack)
            .spawn_scoped(scope, body)?
            .join()
            .expect("it panicked")
    })
}

unsafe fn small_stack(gpu: &Gpu) -> Outcome {
    // The shader is then in the suite's cache, and only the driver and the harness use the stack.
    busy_kernel(gpu, 1)?;
    on_thread(64 << 10, || {
        gpu.with_options(&GpuOptions::default(), |gpu| busy_kernel(gpu, 2))
    })
}

/// Rounds up and flushes denormals. On x86-64 it also traps on every exception, which most Arm
/// cores cannot.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
unsafe fn odd_floating_point_mode(gpu: &Gpu) -> Outcome {
    /// The value of MXCSR, or of FPCR.
    const ODD: u64 = if cfg!(target_arch = "x86_64") {
        0xc040
    } else {
        0x340_0000
    };
    let swap = |mut mode: u64| {
        let new = mode;
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]",
            in(reg) &mut mode, in(reg) &new, options(nostack));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}",
            out(reg) mode, in(reg) new, options(nostack));
        mode
    };
    let source = "layout(constant_id = 0) const float two = 2;
        void main() { float x = uintBitsToFloat(src[0]);
        dst[gid] = floatBitsToUint(gid == 0 ? x / 25 : gid == 1 ? two / 50 : x / (x - 1)); }";
    let kernel = Kernel::glsl(3, source)?;
    let expected = [0.04f32, 0.04, f32::INFINITY].map(f32::to_bits);
    let usual = swap(ODD);
    let outcome = gpu.with_options(&GpuOptions::default(), |gpu| {
        kernel.check(gpu, &[1f32.to_bits()], expected)
    });
    ensure_eq!(swap(usual), ODD);
    outcome
}

/// A program that waits for a signal blocks it in its own threads. Were it delivered to the
/// driver's, it would be fatal.
#[cfg(target_os = "linux")]
unsafe fn signals_never_reach_the_drivers_threads(gpu: &Gpu) -> Outcome {
    busy_kernel(gpu, 1)?;
    let blocks = |status: &str, signal: i32| {
        let mask = status
            .lines()
            .find_map(|line| u64::from_str_radix(line.strip_prefix("SigBlk:")?.trim(), 16).ok());
        mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
    };
    let threads = fs::read_dir("/proc/self/task")?
        .map(|task| fs::read_to_string(task?.path().join("status")));
    let threads = threads.collect::<Result<Vec<_>, _>>()?;
    let own: Vec<_> = threads
        .iter()
        .filter(|status| status.starts_with("Name:\thornito-"))
        .collect();
    ensure!(!own.is_empty(), "the driver has no thread");
    for status in own {
        ensure_eq!(
            [libc::SIGTERM, libc::SIGINT, libc::SIGSEGV].map(|signal| blocks(status, signal)),
            [true, true, false]
        );
    }
    ensure!(
        !blocks(
            &fs::read_to_string("/proc/thread-self/status")?,
            libc::SIGTERM
        ),
        "the caller's mask has changed"
    );
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("host":
        library_can_be_loaded_a_thousand_times,
        soak,
        exit_during_a_dispatch,
        small_stack,
    );
    #[cfg(target_os = "linux")]
    cases.extend(named!("host": signals_never_reach_the_drivers_threads));
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    cases.extend(named!("host": odd_floating_point_mode));
    let checked = |case: Case| case.with_setting("HORNITO_CHECK", "all");
    cases.extend(
        named!("host": closed_stderr, stderr_without_a_reader)
            .into_iter()
            .map(checked),
    );
    cases
        .into_iter()
        .map(|case| case.invalid_usage().isolated())
        .collect()
}
