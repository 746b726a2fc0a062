//! Shader modules, pipelines and pipeline caches.

use ash::{Device, vk};

use super::{APPEND, Log, STORAGE, named};
use crate::harness::{
    Case, Gpu, Kernel, Outcome, PipelineOptions, binding, compile, ensure, ensure_eq,
};

unsafe fn cache(gpu: &Gpu, data: &[u8]) -> Outcome<vk::PipelineCache> {
    let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
    Ok(gpu.own(
        gpu.device.create_pipeline_cache(&info, None)?,
        Device::destroy_pipeline_cache,
    ))
}

/// Makes and runs a pipeline with a cache that starts from `data`, and returns that cache.
unsafe fn run_with_cache(gpu: &Gpu, data: &[u8]) -> Outcome<vk::PipelineCache> {
    let cache = cache(gpu, data)?;
    Log::with(
        gpu,
        &compile::glsl(APPEND)?,
        &PipelineOptions {
            cache,
            ..Default::default()
        },
    )?
    .check_runs(gpu)?;
    Ok(cache)
}

unsafe fn cache_round_trip_and_merge(gpu: &Gpu) -> Outcome {
    let merged = cache(gpu, &[])?;
    gpu.device
        .merge_pipeline_caches(merged, &[run_with_cache(gpu, &[])?])?;
    let data = gpu.device.get_pipeline_cache_data(merged)?;
    let header = [32, 1, gpu.properties.vendor_id, gpu.properties.device_id];
    let header = [
        bytemuck::cast_slice(&header),
        &gpu.properties.pipeline_cache_uuid[..],
    ]
    .concat();
    ensure_eq!(data.get(..32), Some(&header[..]));
    run_with_cache(gpu, &data).map(drop)
}

unsafe fn cache_data_needs_room_for_its_header(gpu: &Gpu) -> Outcome {
    let mut size = 8;
    let mut data = [0u8; 8];
    let get = gpu.device.fp_v1_0().get_pipeline_cache_data;
    let result = get(
        gpu.device.handle(),
        cache(gpu, &[])?,
        &mut size,
        data.as_mut_ptr().cast(),
    );
    ensure_eq!((result, size), (vk::Result::INCOMPLETE, 0));
    Ok(())
}

unsafe fn damaged_cache_is_ignored(gpu: &Gpu) -> Outcome {
    let good = gpu
        .device
        .get_pipeline_cache_data(run_with_cache(gpu, &[])?)?;
    let flipped = |at: usize| {
        (0..good.len())
            .map(|i| if i == at { !good[i] } else { good[i] })
            .collect()
    };
    let blobs = [
        good[..5].to_vec(),
        good[..good.len() - 1].to_vec(),
        [&good[..], &[0xff; 100]].concat(),
        vec![0xff; 4096],
    ];
    let mut blobs = blobs
        .into_iter()
        .chain([0, 3, 4, 8, 16, good.len() - 1].map(flipped));
    blobs.try_for_each(|blob| run_with_cache(gpu, &blob).map(drop))
}

unsafe fn entry_point_is_chosen_by_name(gpu: &Gpu) -> Outcome {
    let function = |name, value| {
        format!(
            "%{name} = OpFunction %void None %signature %{name}_entry = OpLabel
            %{name}_out = OpAccessChain %word %dst %zero OpStore %{name}_out %{value} OpReturn OpFunctionEnd\n"
        )
    };
    let source = format!(
        "OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %a \"main\" %dst OpEntryPoint GLCompute %b \"größer\" %dst
        OpExecutionMode %a LocalSize 1 1 1 OpExecutionModeId %b LocalSizeId %one %one %one
        OpDecorate %block Block OpMemberDecorate %block 0 Offset 0 OpDecorate %dst DescriptorSet 0
        OpDecorate %dst Binding 1
        %void = OpTypeVoid %signature = OpTypeFunction %void %u = OpTypeInt 32 0 %zero = OpConstant %u 0
        %one = OpConstant %u 1
        %block = OpTypeStruct %u %buffer = OpTypePointer StorageBuffer %block %word = OpTypePointer StorageBuffer %u
        %dst = OpVariable %buffer StorageBuffer {}{}",
        function("a", "zero"),
        function("b", "one")
    );
    let mut kernel = Kernel::new(compile::assemble(&source)?);
    kernel.check(gpu, &[0], [0])?;
    kernel.options.entry_point = Some(c"größer");
    kernel.check(gpu, &[0], [1])
}

/// Makes three pipelines in one call, and runs each in place of the log's own.
unsafe fn remake(gpu: &Gpu, log: &mut Log, info: vk::ComputePipelineCreateInfo<'_>) -> Outcome {
    let stage = info
        .stage
        .stage(vk::ShaderStageFlags::COMPUTE)
        .name(c"main");
    let infos = [info.stage(stage).layout(log.pipeline.layout); 3];
    let made = gpu
        .device
        .create_compute_pipelines(vk::PipelineCache::null(), &infos, None)
        .map_err(|(_, error)| error)?;
    for handle in made {
        log.pipeline.handle = gpu.own(handle, Device::destroy_pipeline);
        log.check_runs(gpu)?;
    }
    Ok(())
}

unsafe fn several_at_once_with_feedback(gpu: &Gpu) -> Outcome {
    let module = gpu.device.create_shader_module(
        &vk::ShaderModuleCreateInfo::default().code(&compile::glsl(APPEND)?),
        None,
    )?;
    let stage = vk::PipelineShaderStageCreateInfo::default()
        .module(gpu.own(module, Device::destroy_shader_module));
    let mut feedback = vk::PipelineCreationFeedback::default()
        .flags(vk::PipelineCreationFeedbackFlags::from_raw(!0));
    let mut request =
        vk::PipelineCreationFeedbackCreateInfo::default().pipeline_creation_feedback(&mut feedback);
    remake(
        gpu,
        &mut Log::new(gpu)?,
        vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .push_next(&mut request),
    )?;
    ensure!(feedback.flags.as_raw() < 8, "the feedback was not written");
    Ok(())
}

unsafe fn module_given_inline(gpu: &Gpu) -> Outcome {
    gpu.require("maintenance5")?;
    let words = compile::glsl(APPEND)?;
    let mut module = vk::ShaderModuleCreateInfo::default().code(&words);
    let stage = vk::PipelineShaderStageCreateInfo::default().push_next(&mut module);
    remake(
        gpu,
        &mut Log::new(gpu)?,
        vk::ComputePipelineCreateInfo::default().stage(stage),
    )
}

unsafe fn made_on_many_threads(gpu: &Gpu) -> Outcome {
    let mut log = Log::new(gpu)?;
    let words = compile::glsl(APPEND)?;
    let options = PipelineOptions {
        cache: cache(gpu, &[])?,
        ..Default::default()
    };
    let layouts = [log.set_layout];
    let pipelines = std::thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(|| gpu.pipeline(&words, &layouts, &options)))
            .map(|thread| thread.join().unwrap())
    });
    pipelines.into_iter().try_for_each(|pipeline| {
        log.pipeline = pipeline?;
        log.check_runs(gpu)
    })
}

unsafe fn layouts_may_be_destroyed_early(gpu: &Gpu) -> Outcome {
    let mut log = Log::new(gpu)?;
    let bindings = [binding(0, STORAGE, 1)];
    let sets = [gpu.device.create_descriptor_set_layout(
        &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
        None,
    )?];
    let push = [vk::PushConstantRange::default()
        .stage_flags(vk::ShaderStageFlags::COMPUTE)
        .size(gpu.properties.limits.max_push_constants_size)];
    let layout = gpu.device.create_pipeline_layout(
        &vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&push),
        None,
    )?;
    log.pipeline.handle = gpu.try_pipeline(
        &vk::ShaderModuleCreateInfo::default().code(&compile::glsl(APPEND)?),
        layout,
        &Default::default(),
    )?;
    gpu.device.destroy_descriptor_set_layout(sets[0], None);
    gpu.device.destroy_pipeline_layout(layout, None);
    log.check_runs(gpu)
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("api.pipeline":
        cache_round_trip_and_merge,
        cache_data_needs_room_for_its_header,
        entry_point_is_chosen_by_name,
        several_at_once_with_feedback,
        made_on_many_threads,
        layouts_may_be_destroyed_early,
    );
    cases.extend(
        named!("api.pipeline": module_given_inline)
            .into_iter()
            .map(Case::newer_than_layer),
    );
    cases.extend(
        named!("api.pipeline": damaged_cache_is_ignored)
            .into_iter()
            .map(Case::invalid_usage),
    );
    cases
}
