// Transforms a file in place with VkFFT. With no arguments, only prints the device's name.
//
//   fft FILE X Y Z BATCHES DIRECTION DOUBLE REAL DCT LUT
#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>

#include "device.h"

// VkFFT 1.2.26 fills glslang's limits by position, in a layout that glslang 12 no longer has. This
// type takes those values, and hands glslang its own defaults in their place.
struct OutdatedLimits {
    int counts[93];
    glslang_limits_t limits;
    const glslang_resource_t *operator&() const { return glslang_default_resource(); }
};
#define glslang_resource_t OutdatedLimits
#define VKFFT_BACKEND 0
#include <vkFFT.h>

int main(int argc, char **argv) {
    Gpu gpu = open_gpu();
    if (argc == 1) return 0;
    CHECK(argc != 11);

    size_t size;
    const void *input = read_file(argv[1], &size);
    VkBuffer buffer;
    void *data = memcpy(create_buffer(&gpu, size, &buffer), input, size);
    uint64_t buffer_size = size;
    VkFFTConfiguration configuration = {};
    for (int axis = 0; axis < 3; axis++) configuration.size[axis] = atoi(argv[2 + axis]);
    configuration.numberBatches = atoi(argv[5]);
    configuration.doublePrecision = atoi(argv[7]);
    configuration.performR2C = atoi(argv[8]);
    configuration.performDCT = atoi(argv[9]);
    configuration.useLUT = atoi(argv[10]);
    configuration.physicalDevice = &gpu.physical;
    configuration.device = &gpu.device;
    configuration.queue = &gpu.queue;
    configuration.commandPool = &gpu.pool;
    configuration.fence = &gpu.fence;
    configuration.bufferSize = &buffer_size;
    configuration.FFTdim = configuration.size[2] > 1 ? 3 : configuration.size[1] > 1 ? 2 : 1;
    static VkFFTApplication app;
    CHECK(initializeVkFFT(&app, configuration));

    VkCommandBuffer commands = begin_commands(&gpu);
    // Given the buffer while planning, VkFFT 1.2.26 writes its descriptors before the tables for a
    // prime size exist, and its shaders then read null buffers.
    VkFFTLaunchParams launch = {.commandBuffer = &commands, .buffer = &buffer};
    CHECK(VkFFTAppend(&app, atoi(argv[6]), &launch));
    finish_commands(&gpu, commands);
    write_file(argv[1], data, size);
    deleteVkFFT(&app);
    return 0;
}
