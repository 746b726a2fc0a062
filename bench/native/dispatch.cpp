// Times a shader. Prints the device's name, then the milliseconds from creating the shader module to
// the end of the first submission, then the milliseconds of each further submission, then the
// process's peak resident MiB apart from the files' data.
//
//   dispatch SHADER.spv X Y Z DISPATCHES SUBMISSIONS FILE...
//
// With no arguments it prints the name alone. If the device lacks a feature that the shader needs, the
// exit status is 77. It stops early once the further submissions have taken three seconds.
//
// The files are bindings 0, 1 and so on. Every submission starts from their contents, and the last
// binding is afterwards written to its file's name with ".out" added. A file is a storage buffer,
// unless its name follows "storage:FORMAT:WIDTH:HEIGHT:" or the same with "sampled". It is then a 2D
// image of that VkFormat; a sampled one comes with a bilinear sampler that clamps to the edge.
#include <chrono>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "device.h"

using Clock = std::chrono::steady_clock;
const VkPipelineBindPoint COMPUTE = VK_PIPELINE_BIND_POINT_COMPUTE;

struct Binding {
    const char *path;
    size_t size;
    const void *contents;
    void *mapping;
    VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorBufferInfo buffer = {.range = VK_WHOLE_SIZE};
    VkDescriptorImageInfo image = {.imageLayout = VK_IMAGE_LAYOUT_GENERAL};
};

// Makes a mapped image whose rows have no gaps. CPU drivers store linear and optimal images alike.
static void create_image(const Gpu &gpu, VkFormat format, VkExtent3D extent, bool sampled, Binding *binding) {
    VkImageCreateInfo info = {
        TYPE(IMAGE_CREATE_INFO), .imageType = VK_IMAGE_TYPE_2D, .format = format, .extent = extent,
        .mipLevels = 1, .arrayLayers = 1, .samples = VK_SAMPLE_COUNT_1_BIT, .tiling = VK_IMAGE_TILING_LINEAR,
        .usage = sampled ? VK_IMAGE_USAGE_SAMPLED_BIT : VK_IMAGE_USAGE_STORAGE_BIT};
    VkImage image;
    CHECK(vkCreateImage(gpu.device, &info, nullptr, &image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(gpu.device, image, &needs);
    VkMemoryAllocateInfo allocation = {TYPE(MEMORY_ALLOCATE_INFO), .allocationSize = needs.size};
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(gpu.device, &allocation, nullptr, &memory));
    CHECK(vkBindImageMemory(gpu.device, image, memory, 0));
    CHECK(vkMapMemory(gpu.device, memory, 0, VK_WHOLE_SIZE, 0, &binding->mapping));
    const VkImageSubresource first = {VK_IMAGE_ASPECT_COLOR_BIT};
    VkSubresourceLayout layout;
    vkGetImageSubresourceLayout(gpu.device, image, &first, &layout);
    CHECK(layout.offset != 0 || layout.rowPitch * extent.height != binding->size);

    const VkImageSubresourceRange whole = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
    VkImageViewCreateInfo view = {TYPE(IMAGE_VIEW_CREATE_INFO), .image = image, .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = format, .subresourceRange = whole};
    CHECK(vkCreateImageView(gpu.device, &view, nullptr, &binding->image.imageView));
    const VkSamplerAddressMode edge = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
    VkSamplerCreateInfo sampler = {TYPE(SAMPLER_CREATE_INFO), .magFilter = VK_FILTER_LINEAR,
                                   .minFilter = VK_FILTER_LINEAR, .addressModeU = edge, .addressModeV = edge};
    CHECK(vkCreateSampler(gpu.device, &sampler, nullptr, &binding->image.sampler));
    binding->type = sampled ? VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER : VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;

    VkImageMemoryBarrier change = {TYPE(IMAGE_MEMORY_BARRIER), .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                   .image = image, .subresourceRange = whole};
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkCommandBuffer commands = begin_commands(&gpu);
    vkCmdPipelineBarrier(commands, all, all, 0, 0, nullptr, 0, nullptr, 1, &change);
    finish_commands(&gpu, commands);
}

static Binding create_binding(const Gpu &gpu, const char *argument) {
    char kind[8];
    int format, path_start = 0;
    VkExtent3D extent = {.depth = 1};
    sscanf(argument, "%7[a-z]:%d:%u:%u:%n", kind, &format, &extent.width, &extent.height, &path_start);
    Binding binding = {argument + path_start};
    binding.contents = read_file(binding.path, &binding.size);
    if (path_start == 0) {
        binding.mapping = create_buffer(&gpu, binding.size, &binding.buffer.buffer);
    } else {
        create_image(gpu, VkFormat(format), extent, strcmp(kind, "sampled") == 0, &binding);
    }
    return binding;
}

// Unlike getrusage's figure, this owes nothing to the parent process.
static double peak_bytes() {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != "VmHWM:";) {}
    double kibibytes = 0;
    CHECK(!(status >> kibibytes));
    return 1024 * kibibytes;
}

// Makes a descriptor set of the bindings, and a pipeline layout for it.
static VkDescriptorSet describe(const Gpu &gpu, const std::vector<Binding> &bindings,
                                VkPipelineLayout *layout) {
    const uint32_t count = bindings.size();
    std::vector<VkDescriptorSetLayoutBinding> entries;
    std::vector<VkDescriptorPoolSize> pool_sizes;
    for (uint32_t i = 0; i < count; i++) {
        entries.push_back({i, bindings[i].type, 1, VK_SHADER_STAGE_COMPUTE_BIT});
        pool_sizes.push_back({bindings[i].type, 1});
    }
    VkDescriptorSetLayoutCreateInfo set_info = {
        TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = count, .pBindings = entries.data()};
    VkDescriptorSetLayout set_layout;
    CHECK(vkCreateDescriptorSetLayout(gpu.device, &set_info, nullptr, &set_layout));
    VkDescriptorPoolCreateInfo pool_info = {TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1,
                                            .poolSizeCount = count, .pPoolSizes = pool_sizes.data()};
    VkDescriptorSetAllocateInfo allocation = {
        TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorSetCount = 1, .pSetLayouts = &set_layout};
    CHECK(vkCreateDescriptorPool(gpu.device, &pool_info, nullptr, &allocation.descriptorPool));
    VkWriteDescriptorSet write = {TYPE(WRITE_DESCRIPTOR_SET), .descriptorCount = 1};
    CHECK(vkAllocateDescriptorSets(gpu.device, &allocation, &write.dstSet));
    for (; write.dstBinding < count; write.dstBinding++) {
        const Binding &binding = bindings[write.dstBinding];
        write.descriptorType = binding.type;
        write.pBufferInfo = &binding.buffer;
        write.pImageInfo = &binding.image;
        vkUpdateDescriptorSets(gpu.device, 1, &write, 0, nullptr);
    }
    VkPipelineLayoutCreateInfo layout_info = {
        TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1, .pSetLayouts = &set_layout};
    CHECK(vkCreatePipelineLayout(gpu.device, &layout_info, nullptr, layout));
    return write.dstSet;
}

// A driver may do anything with a module that needs a feature which it lacks.
static void require_features(const Gpu &gpu, const void *code) {
    const uint32_t HEADER_WORDS = 5, OP_CAPABILITY = 2 << 16 | 17, STORAGE_16_BIT = 4433, STORAGE_8_BIT = 4448;
    for (auto *word = static_cast<const uint32_t *>(code) + HEADER_WORDS; word[0] == OP_CAPABILITY; word += 2) {
        if ((word[1] == STORAGE_16_BIT && !gpu.has_16_bit_storage) ||
            (word[1] == STORAGE_8_BIT && !gpu.has_8_bit_storage)) {
            fputs("the device lacks 8- or 16-bit storage\n", stderr);
            exit(77);
        }
    }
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
    Gpu gpu = open_gpu();
    if (argc == 1) return 0;
    CHECK(argc < 8);
    size_t code_size;
    const void *code = read_file(argv[1], &code_size);
    require_features(gpu, code);
    std::vector<Binding> bindings;
    for (int i = 7; i < argc; i++) bindings.push_back(create_binding(gpu, argv[i]));
    VkPipelineLayout layout;
    VkDescriptorSet set = describe(gpu, bindings, &layout);
    VkPipeline pipeline = VK_NULL_HANDLE;
    VkMemoryBarrier barrier = {TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;

    double spent = 0;
    for (int submission = 0; submission < atoi(argv[6]) && spent < 3000; submission++) {
        for (const Binding &binding : bindings) memcpy(binding.mapping, binding.contents, binding.size);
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
        const double milliseconds = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
        if (submission > 0) spent += milliseconds;
        printf("%f\n", milliseconds);
    }
    double bytes = peak_bytes();
    for (const Binding &binding : bindings) bytes -= 2 * binding.size;
    printf("%f\n", bytes / (1 << 20));
    const std::string output = std::string(bindings.back().path) + ".out";
    write_file(output.c_str(), bindings.back().mapping, bindings.back().size);
    return 0;
}
