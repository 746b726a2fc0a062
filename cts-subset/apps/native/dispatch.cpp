// Times a shader. Prints the device's name, then the milliseconds from creating the shader module to
// the end of the first submission, then the milliseconds of each further submission.
//
//   dispatch SHADER.spv X Y Z DISPATCHES SUBMISSIONS FILE...
//
// The files are bindings 0, 1 and so on. Every submission starts from their contents, and the last
// binding is afterwards written to its file's name with ".out" added.
#include <chrono>
#include <cstring>
#include <string>
#include <vector>

#include "device.h"

using Clock = std::chrono::steady_clock;
const VkDescriptorType STORAGE = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
const VkPipelineBindPoint COMPUTE = VK_PIPELINE_BIND_POINT_COMPUTE;

struct Buffer {
    size_t size;
    const void *contents;
    void *mapping;
    VkDescriptorBufferInfo range = {.range = VK_WHOLE_SIZE};
};

// Makes a descriptor set of the buffers, and a pipeline layout for it.
static VkDescriptorSet describe(const Gpu &gpu, const std::vector<Buffer> &buffers,
                                VkPipelineLayout *layout) {
    const uint32_t count = buffers.size();
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    for (uint32_t i = 0; i < count; i++) bindings.push_back({i, STORAGE, 1, VK_SHADER_STAGE_COMPUTE_BIT});
    VkDescriptorSetLayoutCreateInfo set_info = {
        TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = count, .pBindings = bindings.data()};
    VkDescriptorSetLayout set_layout;
    CHECK(vkCreateDescriptorSetLayout(gpu.device, &set_info, nullptr, &set_layout));
    VkDescriptorPoolSize pool_size = {STORAGE, count};
    VkDescriptorPoolCreateInfo pool_info = {TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1,
                                            .poolSizeCount = 1, .pPoolSizes = &pool_size};
    VkDescriptorSetAllocateInfo allocation = {
        TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorSetCount = 1, .pSetLayouts = &set_layout};
    CHECK(vkCreateDescriptorPool(gpu.device, &pool_info, nullptr, &allocation.descriptorPool));
    VkWriteDescriptorSet write = {
        TYPE(WRITE_DESCRIPTOR_SET), .descriptorCount = 1, .descriptorType = STORAGE};
    CHECK(vkAllocateDescriptorSets(gpu.device, &allocation, &write.dstSet));
    for (; write.dstBinding < count; write.dstBinding++) {
        write.pBufferInfo = &buffers[write.dstBinding].range;
        vkUpdateDescriptorSets(gpu.device, 1, &write, 0, nullptr);
    }
    VkPipelineLayoutCreateInfo layout_info = {
        TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1, .pSetLayouts = &set_layout};
    CHECK(vkCreatePipelineLayout(gpu.device, &layout_info, nullptr, layout));
    return write.dstSet;
}

static VkPipeline create_pipeline(const Gpu &gpu, const void *code, size_t size, VkPipelineLayout layout) {
    VkComputePipelineCreateInfo info = {
        TYPE(COMPUTE_PIPELINE_CREATE_INFO),
        .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = layout};
    VkShaderModuleCreateInfo module_info = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = size,
                                            .pCode = static_cast<const uint32_t *>(code)};
    CHECK(vkCreateShaderModule(gpu.device, &module_info, nullptr, &info.stage.module));
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    return pipeline;
}

int main(int argc, char **argv) {
    CHECK(argc < 8);
    Gpu gpu = open_gpu();
    size_t code_size;
    const void *code = read_file(argv[1], &code_size);
    std::vector<Buffer> buffers(argc - 7);
    for (size_t i = 0; i < buffers.size(); i++) {
        buffers[i].contents = read_file(argv[7 + i], &buffers[i].size);
        buffers[i].mapping = create_buffer(&gpu, buffers[i].size, &buffers[i].range.buffer);
    }
    VkPipelineLayout layout;
    VkDescriptorSet set = describe(gpu, buffers, &layout);
    VkPipeline pipeline = VK_NULL_HANDLE;
    VkMemoryBarrier barrier = {TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;

    for (int submission = 0; submission < atoi(argv[6]); submission++) {
        for (const Buffer &buffer : buffers) memcpy(buffer.mapping, buffer.contents, buffer.size);
        Clock::time_point start = Clock::now();
        if (submission == 0) pipeline = create_pipeline(gpu, code, code_size, layout);
        VkCommandBuffer commands = begin_commands(&gpu);
        vkCmdBindPipeline(commands, COMPUTE, pipeline);
        vkCmdBindDescriptorSets(commands, COMPUTE, layout, 0, 1, &set, 0, nullptr);
        for (int left = atoi(argv[5]); left > 0; left--) {
            vkCmdDispatch(commands, atoi(argv[2]), atoi(argv[3]), atoi(argv[4]));
            vkCmdPipelineBarrier(commands, stage, stage, 0, 1, &barrier, 0, nullptr, 0, nullptr);
        }
        if (submission > 0) start = Clock::now();
        finish_commands(&gpu, commands);
        printf("%f\n", std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
    const std::string output = std::string(argv[argc - 1]) + ".out";
    write_file(output.c_str(), buffers.back().mapping, buffers.back().size);
    return 0;
}
