// Opens the first Vulkan device, for the small programs in this folder.
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define CHECK(call) check(#call, (call))

static void check(const char *call, int result) {
    if (result != 0) {
        fprintf(stderr, "%s returned %d\n", call, result);
        exit(1);
    }
}

struct Gpu {
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkFence fence;
    bool has_8_bit_storage, has_16_bit_storage;
};

// Enables every core feature but robust access, and prints the device's name.
static Gpu open_gpu() {
    Gpu gpu;
    VkInstance instance;
    VkApplicationInfo app = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo instance_info = {TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &app};
    CHECK(vkCreateInstance(&instance_info, nullptr, &instance));
    uint32_t count = 1;
    CHECK(vkEnumeratePhysicalDevices(instance, &count, &gpu.physical) < 0 || count == 0);
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(gpu.physical, &properties);
    puts(properties.deviceName);

    VkPhysicalDeviceVulkan12Features features12 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)};
    VkPhysicalDeviceVulkan11Features features11 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES),
                                                   .pNext = &features12};
    VkPhysicalDeviceFeatures2 features = {TYPE(PHYSICAL_DEVICE_FEATURES_2), .pNext = &features11};
    vkGetPhysicalDeviceFeatures2(gpu.physical, &features);
    features.features.robustBufferAccess = VK_FALSE;
    gpu.has_8_bit_storage = features12.storageBuffer8BitAccess;
    gpu.has_16_bit_storage = features11.storageBuffer16BitAccess;
    const float priority = 1;
    VkDeviceQueueCreateInfo queue_info = {
        TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo device_info = {TYPE(DEVICE_CREATE_INFO), .pNext = &features,
                                      .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue_info};
    CHECK(vkCreateDevice(gpu.physical, &device_info, nullptr, &gpu.device));
    vkGetDeviceQueue(gpu.device, 0, 0, &gpu.queue);
    VkCommandPoolCreateInfo pool_info = {TYPE(COMMAND_POOL_CREATE_INFO)};
    CHECK(vkCreateCommandPool(gpu.device, &pool_info, nullptr, &gpu.pool));
    VkFenceCreateInfo fence_info = {TYPE(FENCE_CREATE_INFO)};
    CHECK(vkCreateFence(gpu.device, &fence_info, nullptr, &gpu.fence));
    return gpu;
}

// Creates a storage buffer and returns its mapping. A CPU driver's first memory type is coherent.
static void *create_buffer(const Gpu *gpu, VkDeviceSize size, VkBuffer *buffer) {
    VkBufferCreateInfo info = {
        TYPE(BUFFER_CREATE_INFO), .size = size, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    CHECK(vkCreateBuffer(gpu->device, &info, nullptr, buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(gpu->device, *buffer, &needs);
    VkMemoryAllocateInfo allocation = {TYPE(MEMORY_ALLOCATE_INFO), .allocationSize = needs.size};
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(gpu->device, &allocation, nullptr, &memory));
    CHECK(vkBindBufferMemory(gpu->device, *buffer, memory, 0));
    void *mapping;
    CHECK(vkMapMemory(gpu->device, memory, 0, VK_WHOLE_SIZE, 0, &mapping));
    return mapping;
}

static VkCommandBuffer begin_commands(const Gpu *gpu) {
    VkCommandBufferAllocateInfo info = {
        TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = gpu->pool, .commandBufferCount = 1};
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(gpu->device, &info, &commands));
    VkCommandBufferBeginInfo begin = {TYPE(COMMAND_BUFFER_BEGIN_INFO)};
    CHECK(vkBeginCommandBuffer(commands, &begin));
    return commands;
}

// Runs the commands to their end and makes their writes visible to the host.
static void finish_commands(const Gpu *gpu, VkCommandBuffer commands) {
    VkMemoryBarrier barrier = {TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                         0, 1, &barrier, 0, nullptr, 0, nullptr);
    CHECK(vkEndCommandBuffer(commands));
    VkSubmitInfo submit = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &commands};
    CHECK(vkQueueSubmit(gpu->queue, 1, &submit, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(gpu->queue));
}

// Reads a whole file into memory that lives as long as the program.
static void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    CHECK(file == nullptr || fseek(file, 0, SEEK_END));
    *size = ftell(file);
    rewind(file);
    void *data = malloc(*size);
    CHECK(data == nullptr || fread(data, 1, *size, file) != *size);
    fclose(file);
    return data;
}

static void write_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    CHECK(file == nullptr || fwrite(data, 1, size, file) != size || fclose(file));
}
