//! Whatever the host program does around it, the driver must not take that program down, or leak into it.

use std::os::fd::AsRawFd;
use std::{fs, thread};

use ash::vk;

use super::sync::{timeline, wait};
use super::{APPEND, ENDLESS, Log, STORAGE, named};
use crate::harness::{Case, Gpu, GpuOptions, Kernel, Outcome, PATIENCE, Stop, compile, ensure, ensure_eq, ensure_same};

/// A number from the kernel's account of this process. Sizes are in KiB.
fn status(field: &str) -> Outcome<u64> {
    let text = fs::read_to_string("/proc/self/status")?;
    let value = text.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse().ok());
    value.ok_or_else(|| Stop::Failed(format!("the process's status lacks {field}")))
}

/// Runs `round` so many times. After the first tenth, threads and files must stay as they are, and memory nearly so.
fn stays_flat(rounds: u64, mut round: impl FnMut(u64) -> Outcome) -> Outcome {
    const SLACK_KIB: u64 = 2048;
    let usage = || -> Outcome<_> { Ok((status("VmRSS")?, status("Threads")?, fs::read_dir("/proc/self/fd")?.count())) };
    (0..rounds / 10).try_for_each(&mut round)?;
    let before = usage()?;
    (rounds / 10..rounds).try_for_each(&mut round)?;
    // A thread that has been joined may still be counted for a moment.
    thread::sleep(std::time::Duration::from_millis(50));
    let after = usage()?;
    println!("resident KiB, threads and open files: {before:?} after {} rounds, {after:?} after {rounds}", rounds / 10);
    ensure!(
        after.0 <= before.0 + SLACK_KIB && after.1 <= before.1 && after.2 == before.2,
        "{before:?} grew to {after:?}"
    );
    Ok(())
}

/// Enough workgroups for the helper threads, and enough work for machine code.
fn busy_kernel(gpu: &Gpu, seed: u32) -> Outcome {
    let source = "void main() { uint v = gid; for (uint i = 0; i < src[1]; i++) v = v * 3 + src[0]; dst[gid] = v; }";
    let expected = (0..4096u32).map(|gid| (0..64).fold(gid, |v, _| v.wrapping_mul(3).wrapping_add(seed)));
    Kernel::glsl(64, source)?.groups(64).check(gpu, &[seed, 64], expected)
}

/// On a copy of the library, which nothing else holds open.
unsafe fn library_can_be_loaded_a_thousand_times(gpu: &Gpu) -> Outcome {
    let copy = std::env::current_exe()?.with_extension(format!("{}.so", std::process::id()));
    fs::copy(gpu.library_path()?, &copy)?;
    let outcome = stays_flat(1000, |round| gpu.with_library(&copy, |gpu| busy_kernel(gpu, round as u32)));
    fs::remove_file(copy)?;
    outcome
}

/// `CTS_DISPATCHES` sets the length.
unsafe fn soak(gpu: &Gpu) -> Outcome {
    const PER_ROUND: u32 = 100;
    let dispatches =
        std::env::var("CTS_DISPATCHES").map_or(20_000, |it| it.parse().expect("CTS_DISPATCHES is not a number"));
    let words = compile::glsl(APPEND)?;
    stays_flat(dispatches / u64::from(PER_ROUND), |round| {
        let log = Log::with(gpu, &words, &Default::default())?;
        gpu.execute(|commands| {
            for _ in 1..PER_ROUND {
                log.append(gpu, commands, 1);
                crate::harness::barrier(&gpu.device, commands);
            }
        })?;
        ensure_eq!(log.digits(), (1..PER_ROUND).fold(0u32, |sum, _| sum.wrapping_mul(10).wrapping_add(1)));
        busy_kernel(gpu, round as u32)?;
        gpu.clean_up()
    })
}

unsafe fn exit_during_a_dispatch(gpu: &Gpu) -> Outcome {
    busy_kernel(gpu, 1)?;
    let log = Log::with(gpu, &compile::glsl(ENDLESS)?, &Default::default())?;
    gpu.submit(&[log.appending(gpu, 0)?])?;
    while log.digits() == 0 {
        thread::yield_now();
    }
    std::process::exit(0)
}

/// Has the driver write an error and a finding, and then checks that it still works.
unsafe fn complain(gpu: &Gpu) -> Outcome {
    let refused = gpu.device.create_graphics_pipelines(vk::PipelineCache::null(), &[Default::default()], None);
    ensure!(refused.is_err(), "a graphics pipeline was made");
    Kernel::glsl(1, "void main() { dst[0] = src[src[0]] + 7; }")?.check(gpu, &[100], [7])
}

unsafe fn closed_stderr(gpu: &Gpu) -> Outcome {
    ensure_eq!(libc::close(libc::STDERR_FILENO), 0);
    complain(gpu)
}

unsafe fn stderr_without_a_reader(gpu: &Gpu) -> Outcome {
    let (_, writer) = std::io::pipe()?;
    ensure_eq!(libc::dup2(writer.as_raw_fd(), libc::STDERR_FILENO), libc::STDERR_FILENO);
    // Rust programs ignore the signal, unlike most.
    libc::signal(libc::SIGPIPE, libc::SIG_DFL);
    complain(gpu)
}

fn on_thread<T: Send>(stack: usize, body: impl FnOnce() -> Outcome<T> + Send) -> Outcome<T> {
    thread::scope(|scope| {
        thread::Builder::new().stack_size(stack).spawn_scoped(scope, body)?.join().expect("it panicked")
    })
}

unsafe fn small_stack(gpu: &Gpu) -> Outcome {
    // The shader is then in the suite's cache, and only the driver and the harness use the stack.
    busy_kernel(gpu, 1)?;
    on_thread(64 << 10, || gpu.with_options(&GpuOptions::default(), |gpu| busy_kernel(gpu, 2)))
}

/// Rounds up and flushes denormals. On x86-64 it also traps on every exception, which most Arm cores cannot.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
unsafe fn odd_floating_point_mode(gpu: &Gpu) -> Outcome {
    const ODD: u64 = if cfg!(target_arch = "x86_64") { 0xc040 } else { 0x340_0000 };
    let swap = |mut mode: u64| {
        let new = mode;
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut mode, in(reg) &new, options(nostack));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) mode, in(reg) new, options(nostack));
        mode
    };
    let source = "layout(constant_id = 0) const float two = 2;
        void main() { float x = uintBitsToFloat(src[0]);
        dst[gid] = floatBitsToUint(gid == 0 ? x / 25 : gid == 1 ? two / 50 : x / (x - 1)); }";
    let (kernel, expected) = (Kernel::glsl(3, source)?, [0.04f32, 0.04, f32::INFINITY].map(f32::to_bits));
    let usual = swap(ODD);
    let outcome = gpu.with_options(&GpuOptions::default(), |gpu| kernel.check(gpu, &[1f32.to_bits()], expected));
    ensure_eq!(swap(usual), ODD);
    outcome
}

unsafe fn many_threads_on_many_devices(gpu: &Gpu) -> Outcome {
    let own_device = |seed| {
        gpu.with_options(&GpuOptions::default(), |gpu| {
            // The first two families have a queue each, and all threads make their objects on the one device.
            let words = compile::glsl(APPEND)?;
            let on_family = |family: u32| -> Outcome {
                let (log, queue) =
                    (Log::with(gpu, &words, &Default::default())?, gpu.device.get_device_queue(family, 0));
                let (_, commands) = gpu.command_buffer(family, vk::CommandBufferLevel::PRIMARY)?;
                gpu.record_into(commands, |commands| log.append(gpu, commands, family + 1))?;
                for _ in 0..4 {
                    let fence = gpu.fence(vk::FenceCreateFlags::empty())?;
                    gpu.device.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&[commands])], fence)?;
                    gpu.wait(fence)?;
                }
                ensure_eq!(log.digits(), 1111 * (family + 1));
                Ok(())
            };
            together(2, on_family)?;
            busy_kernel(gpu, seed)
        })
    };
    together(8, |thread| (0..5).try_for_each(|round| own_device(8 * round + thread)))
}

fn together(threads: u32, body: impl Fn(u32) -> Outcome + Sync) -> Outcome {
    thread::scope(|scope| {
        let body = &body;
        let threads: Vec<_> = (0..threads).map(|number| scope.spawn(move || body(number))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("it panicked"))
    })
}

unsafe fn a_lost_device_wakes_every_waiter(gpu: &Gpu) -> Outcome {
    let log = Log::with(gpu, &compile::glsl(ENDLESS)?, &Default::default())?;
    let (never, unsubmitted) = (timeline(gpu, 0)?, gpu.fence(vk::FenceCreateFlags::empty())?);
    let fence = gpu.submit(&[log.appending(gpu, 0)?])?;
    together(4, |waiter| {
        let waited = match waiter {
            0 => gpu.device.wait_for_fences(&[fence], true, PATIENCE),
            1 => gpu.device.wait_for_fences(&[unsubmitted], true, PATIENCE),
            2 => wait(gpu, never, 1, PATIENCE),
            _ => gpu.device.queue_wait_idle(gpu.queue),
        };
        ensure_eq!(waited, Err(vk::Result::ERROR_DEVICE_LOST));
        Ok(())
    })
}

/// Runs `body` while the process may map only 128 MiB more.
unsafe fn short_of_memory<T>(body: impl FnOnce() -> T) -> Outcome<T> {
    let mut usual = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    ensure_eq!(libc::getrlimit(libc::RLIMIT_AS, &mut usual), 0);
    let tight = libc::rlimit { rlim_cur: (status("VmSize")? << 10) + (128 << 20), ..usual };
    ensure_eq!(libc::setrlimit(libc::RLIMIT_AS, &tight), 0);
    let result = body();
    ensure_eq!(libc::setrlimit(libc::RLIMIT_AS, &usual), 0);
    Ok(result)
}

unsafe fn memory_that_the_system_refuses(gpu: &Gpu) -> Outcome {
    let info = vk::MemoryAllocateInfo::default().allocation_size(1 << 30);
    ensure_eq!(
        short_of_memory(|| gpu.device.allocate_memory(&info, None))?,
        Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
    );
    Log::new(gpu)?.check_runs(gpu)
}

unsafe fn private_memory_that_the_system_refuses(gpu: &Gpu) -> Outcome {
    let source = "void main() { uint big[200000]; big[src[0]] = gid; dst[gid] = big[src[1]]; }";
    let (kernel, buffer) = (Kernel::glsl(1024, source)?, gpu.buffer(&[0u32; 1024])?);
    busy_kernel(gpu, 1)?;
    let outcome = short_of_memory(|| kernel.dispatch(gpu, &[(STORAGE, buffer.whole()); 2]))?;
    ensure!(matches!(&outcome, Err(Stop::Failed(why)) if why.contains("DEVICE_LOST")), "the dispatch gave {outcome:?}");
    ensure_same(&buffer.read::<u32>(), &[0; 1024])
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("host": library_can_be_loaded_a_thousand_times, soak, exit_during_a_dispatch, small_stack,
        many_threads_on_many_devices);
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    cases.extend(named!("host": odd_floating_point_mode));
    let checked = |case: Case| case.with_setting("HORNITO_CHECK", "all");
    cases.extend(named!("host": closed_stderr, stderr_without_a_reader).into_iter().map(checked));
    cases.extend([
        checked(Case::raw("host.report_that_cannot_be_opened", complain)).with_setting("HORNITO_REPORT", "/"),
        checked(Case::raw("host.report_on_a_full_disk", complain)).with_setting("HORNITO_REPORT", "/dev/full"),
        Case::raw("host.a_lost_device_wakes_every_waiter", a_lost_device_wakes_every_waiter)
            .with_setting("HORNITO_TIMEOUT", "0.3"),
        Case::raw("host.memory_that_the_system_refuses", memory_that_the_system_refuses)
            .with_message(&["out of memory"]),
        Case::raw("host.private_memory_that_the_system_refuses", private_memory_that_the_system_refuses)
            .with_message(&["out of memory"]),
    ]);
    cases.into_iter().map(|case| case.invalid_usage().isolated()).collect()
}
