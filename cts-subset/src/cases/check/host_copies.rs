//! What the checker makes of copies of images that the host does.

use super::checked;
use super::limits::{ensure_finding, ensure_silent};
use crate::cases::image::host_copy::{Region, discard, image, loader, write};
use crate::cases::image::objects::{Bound, Descriptors, run};
use crate::harness::{Case, Gpu, Outcome};

const TEXELS: usize = 8 * 8 * 3;

/// A copy initialises texels, and a transition from the undefined layout discards them.
fn discarded(gpu: &Gpu) -> Outcome {
    let image = image(gpu)?;
    let bound = [Bound::Storage(&[image.view()?])];
    let load = || run(gpu, &loader()?, &bound, TEXELS).map(drop);
    write(gpu, &image, &[Region::WHOLE])?;
    ensure_silent(gpu, load)?;
    discard(gpu, &image)?;
    ensure_finding(gpu, "uninitialized", &[], load)
}

fn before_the_wait(gpu: &Gpu) -> Outcome {
    let image = image(gpu)?;
    let overwrite = || write(gpu, &image, &[Region::WHOLE]);
    overwrite()?;
    let Descriptors { layout, set, .. } =
        Descriptors::new(gpu, &[Bound::Storage(&[image.view()?])], TEXELS)?;
    let pipeline = gpu.pipeline(&loader()?.words, &[layout], &Default::default())?;
    // SAFETY: the commands are being recorded, and the set is for the pipeline.
    let commands = gpu.record(|commands| unsafe {
        pipeline.bind(&gpu.device, commands, &[set]);
        gpu.device.cmd_dispatch(commands, 3, 1, 1);
    })?;
    ensure_silent(gpu, || {
        gpu.wait(gpu.submit(&[commands])?)?;
        Ok(overwrite()?)
    })?;
    ensure_finding(gpu, "host-access", &[], || {
        let fence = gpu.submit(&[commands])?;
        overwrite()?;
        gpu.wait(fence)
    })
}

pub fn cases() -> Vec<Case> {
    vec![
        checked("uninitialized.discarded_by_the_host", discarded),
        checked("host_access.image_copied_before_the_wait", before_the_wait),
    ]
}
