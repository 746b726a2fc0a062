// A driver that forwards to the library in $STOPWATCH_DRIVER and times an app's pipelines.
//
// For each pipeline that is used, it appends two times in milliseconds to $STOPWATCH_LOG: creation
// (of the module and the pipeline), and creation plus the first submission that binds it. Pipelines
// that are first bound in the same submission share its time equally.
#include <dlfcn.h>
#include <vulkan/vulkan.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <vector>

namespace {

PFN_vkGetDeviceProcAddr next_GetDeviceProcAddr;
PFN_vkCreateShaderModule next_CreateShaderModule;
PFN_vkCreateComputePipelines next_CreateComputePipelines;
PFN_vkCmdBindPipeline next_CmdBindPipeline;
PFN_vkQueueSubmit next_QueueSubmit;
PFN_vkQueueWaitIdle next_QueueWaitIdle;

// Guards the three maps, and the log.
std::mutex lock;
std::map<VkShaderModule, double> module_times;
std::map<VkPipeline, double> unused_pipelines;
std::map<VkCommandBuffer, std::vector<double>> first_bound;

double now() {
    auto time = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::milli>(time).count();
}

template <typename Function> Function *driver_symbol(const char *name) {
    static void *library = dlopen(getenv("STOPWATCH_DRIVER"), RTLD_NOW);
    if (!library) abort();
    return reinterpret_cast<Function *>(dlsym(library, name));
}

VkResult CreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo *info,
                            const VkAllocationCallbacks *allocator, VkShaderModule *module) {
    double start = now();
    VkResult result = next_CreateShaderModule(device, info, allocator, module);
    double taken = now() - start;
    std::lock_guard guard(lock);
    module_times[*module] = taken;
    return result;
}

VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                const VkComputePipelineCreateInfo *infos,
                                const VkAllocationCallbacks *allocator, VkPipeline *pipelines) {
    double start = now();
    VkResult result = next_CreateComputePipelines(device, cache, count, infos, allocator, pipelines);
    double each = (now() - start) / count;
    std::lock_guard guard(lock);
    for (uint32_t i = 0; i < count; i++)
        unused_pipelines[pipelines[i]] = module_times[infos[i].stage.module] + each;
    return result;
}

void CmdBindPipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline) {
    next_CmdBindPipeline(commands, point, pipeline);
    std::lock_guard guard(lock);
    if (auto unused = unused_pipelines.extract(pipeline))
        first_bound[commands].push_back(unused.mapped());
}

std::vector<double> take_first_bound(uint32_t count, const VkSubmitInfo *submits) {
    std::lock_guard guard(lock);
    std::vector<double> times;
    for (const VkSubmitInfo *submit = submits; submit != submits + count; submit++)
        for (uint32_t i = 0; i < submit->commandBufferCount; i++)
            if (auto bound = first_bound.extract(submit->pCommandBuffers[i]))
                times.insert(times.end(), bound.mapped().begin(), bound.mapped().end());
    return times;
}

VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence) {
    std::vector<double> creations = take_first_bound(count, submits);
    if (creations.empty()) return next_QueueSubmit(queue, count, submits, fence);
    next_QueueWaitIdle(queue);
    double start = now();
    VkResult result = next_QueueSubmit(queue, count, submits, fence);
    next_QueueWaitIdle(queue);
    double each = (now() - start) / creations.size();
    std::lock_guard guard(lock);
    std::ofstream log(getenv("STOPWATCH_LOG"), std::ios::app);
    for (double creation : creations) log << creation << ' ' << creation + each << '\n';
    return result;
}

VkResult QueueWaitIdle(VkQueue queue) { return next_QueueWaitIdle(queue); }

PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name);

PFN_vkVoidFunction intercept(const char *name, PFN_vkVoidFunction next) {
#define INTERCEPT(command)                                            \
    if (next && !strcmp(name, "vk" #command)) {                       \
        next_##command = reinterpret_cast<PFN_vk##command>(next);     \
        return reinterpret_cast<PFN_vkVoidFunction>(command);         \
    }
    INTERCEPT(GetDeviceProcAddr)
    INTERCEPT(CreateShaderModule)
    INTERCEPT(CreateComputePipelines)
    INTERCEPT(CmdBindPipeline)
    INTERCEPT(QueueSubmit)
    INTERCEPT(QueueWaitIdle)
    return next;
}

PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name) {
    return intercept(name, next_GetDeviceProcAddr(device, name));
}

}  // namespace

extern "C" PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    auto next = driver_symbol<decltype(vk_icdGetInstanceProcAddr)>(__func__);
    return intercept(name, next(instance, name));
}

extern "C" PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char *name) {
    return driver_symbol<decltype(vk_icdGetPhysicalDeviceProcAddr)>(__func__)(instance, name);
}

extern "C" VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    // From version 7 the loader would look these three up by name, and so get the driver's own.
    if (*version > 6) *version = 6;
    return driver_symbol<decltype(vk_icdNegotiateLoaderICDInterfaceVersion)>(__func__)(version);
}
