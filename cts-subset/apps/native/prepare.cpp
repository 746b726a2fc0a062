// Prints the device's name, then the milliseconds from creating a shader module to the end of its
// first dispatch. The shader runs as one workgroup on the file DATA, which is binding 0.
//
//   prepare SHADER.spv DATA
#include <chrono>
#include <cstring>

#include "device.h"

int main(int argc, char **argv) {
    CHECK(argc != 3);
    Gpu gpu = open_gpu();
    size_t code_size, size;
    const void *code = read_file(argv[1], &code_size), *input = read_file(argv[2], &size);
    VkDescriptorBufferInfo range = {.range = VK_WHOLE_SIZE};
    void *data = memcpy(create_buffer(&gpu, size, &range.buffer), input, size);

    const VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding binding = {0, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo set_info = {
        TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = 1, .pBindings = &binding};
    VkDescriptorSetLayout set_layout;
    CHECK(vkCreateDescriptorSetLayout(gpu.device, &set_info, nullptr, &set_layout));
    VkDescriptorPoolSize pool_size = {storage, 1};
    VkDescriptorPoolCreateInfo pool_info = {TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1,
                                            .poolSizeCount = 1, .pPoolSizes = &pool_size};
    VkDescriptorSetAllocateInfo allocation = {
        TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorSetCount = 1, .pSetLayouts = &set_layout};
    CHECK(vkCreateDescriptorPool(gpu.device, &pool_info, nullptr, &allocation.descriptorPool));
    VkWriteDescriptorSet write = {TYPE(WRITE_DESCRIPTOR_SET), .descriptorCount = 1,
                                  .descriptorType = storage, .pBufferInfo = &range};
    CHECK(vkAllocateDescriptorSets(gpu.device, &allocation, &write.dstSet));
    vkUpdateDescriptorSets(gpu.device, 1, &write, 0, nullptr);
    VkPipelineLayoutCreateInfo layout_info = {
        TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1, .pSetLayouts = &set_layout};
    VkComputePipelineCreateInfo info = {
        TYPE(COMPUTE_PIPELINE_CREATE_INFO),
        .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"}};
    CHECK(vkCreatePipelineLayout(gpu.device, &layout_info, nullptr, &info.layout));
    VkCommandBuffer commands = begin_commands(&gpu);

    auto start = std::chrono::steady_clock::now();
    VkShaderModuleCreateInfo module_info = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = code_size,
                                            .pCode = static_cast<const uint32_t *>(code)};
    CHECK(vkCreateShaderModule(gpu.device, &module_info, nullptr, &info.stage.module));
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    const VkPipelineBindPoint compute = VK_PIPELINE_BIND_POINT_COMPUTE;
    vkCmdBindPipeline(commands, compute, pipeline);
    vkCmdBindDescriptorSets(commands, compute, info.layout, 0, 1, &write.dstSet, 0, nullptr);
    vkCmdDispatch(commands, 1, 1, 1);
    finish_commands(&gpu, commands);
    std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;

    printf("%f\n", taken.count());
    write_file(argv[2], data, size);
    return 0;
}
