/* Finds the GPU and allocates pinned memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/base/runtime.cuh"

struct device_names {
    char index[16];
    char uuid[48];
    char pci_address[32];
};

static device_names names_of(int index, const cudaDeviceProp &properties)
{
    device_names names;
    snprintf(names.index, sizeof names.index, "%d", index);
    snprintf(names.pci_address, sizeof names.pci_address, "%04x:%02x:%02x.0", properties.pciDomainID,
             properties.pciBusID, properties.pciDeviceID);
    int length = snprintf(names.uuid, sizeof names.uuid, "GPU");
    for (int i = 0; i < 16; i++) {
        bool opens_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        length += snprintf(names.uuid + length, sizeof names.uuid - length, "%s%02x", opens_group ? "-" : "",
                           (unsigned char)properties.uuid.bytes[i]);
    }
    return names;
}

static bool is_selected(const device_names &names, const char *selector)
{
    if (!selector || !*selector)
        return true;
    /* nvidia-smi prints the PCI domain with eight digits. */
    const char *address =
        strlen(selector) == 16 && strncmp(selector, "0000", 4) == 0 ? selector + 4 : selector;
    return strcmp(selector, names.index) == 0 || strcasecmp(selector, names.uuid) == 0 ||
           strcasecmp(address, names.pci_address) == 0;
}

/* CUDA gives the same error for a missing driver as for an old one. */
static bool explain_driver(trk_error *error)
{
    int version = 0;
    cudaDriverGetVersion(&version);
    char found[64] = "no NVIDIA driver is installed";
    if (version > 0)
        snprintf(found, sizeof found, "the NVIDIA driver is too old (for CUDA %d.%d)", version / 1000,
                 version % 1000 / 10);
    return trk_fail(error, "no usable GPU: %s; this build, with CUDA %d.%d, needs driver %d or later", found,
                    CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, CUDART_VERSION >= 13000 ? 580 : 525);
}

bool trk_device_open(trk_device *device, const char *selector, trk_error *error)
{
    /* CUDA reads these at its first call. They load all kernels at start-up, and give each stream its own
     * queue. */
    setenv("CUDA_MODULE_LOADING", "EAGER", 0);
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);

    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver)
        return explain_driver(error);
    if (status != cudaSuccess)
        return trk_fail(error, "no usable GPU: %s", cudaGetErrorString(status));
    for (int index = 0; index < count; index++) {
        cudaDeviceProp properties;
        if (!TRK_CUDA(cudaGetDeviceProperties(&properties, index), error))
            return false;
        device_names names = names_of(index, properties);
        if (!is_selected(names, selector))
            continue;
        if (properties.major * 10 + properties.minor < 75)
            return trk_fail(error, "%s has compute capability %d.%d, and 7.5 is the least", properties.name,
                            properties.major, properties.minor);
        device->index = index;
        snprintf(device->description, sizeof device->description, "%s (%s, %s)", properties.name, names.uuid,
                 names.pci_address);
        size_t free_bytes = 0, total_bytes = 0;
        bool ok = trk_device_use(device, error) && TRK_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes), error);
        device->free_bytes = free_bytes;
        return ok;
    }
    return trk_fail(error, "none of the %d GPUs has the index, UUID or PCI address '%s'", count,
                    selector ? selector : "");
}

bool trk_device_use(const trk_device *device, trk_error *error)
{
    return TRK_CUDA(cudaSetDevice(device->index), error);
}

void *trk_pinned_allocate(uint64_t bytes, trk_error *error)
{
    void *memory = NULL;
    if (TRK_CUDA(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), error))
        return memory;
    trk_fail(error, "cannot pin %llu MiB of host memory: %s", (unsigned long long)(bytes >> 20), error->text);
    return NULL;
}

void trk_pinned_free(void *memory)
{
    if (memory)
        cudaFreeHost(memory);
}

bool trk_device_map(trk_region *region, trk_error *error)
{
    void *base = (void *)region->base, *device_base = NULL;
    cudaError_t status =
        cudaHostRegister(base, region->bytes, cudaHostRegisterMapped | cudaHostRegisterReadOnly);
    if (status == cudaSuccess && (status = cudaHostGetDevicePointer(&device_base, base, 0)) != cudaSuccess)
        cudaHostUnregister(base);
    region->device_base = (const uint8_t *)device_base;
    cudaGetLastError(); /* a refusal must not fail this thread's next batch */
    return status == cudaSuccess ||
           trk_fail(error, "the GPU cannot map %llu MiB of host memory: %s",
                    (unsigned long long)(region->bytes >> 20), cudaGetErrorString(status));
}

void trk_device_unmap(const trk_region *region)
{
    cudaHostUnregister((void *)region->base);
}
