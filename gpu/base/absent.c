/* The device interface of a build without nvcc. */
#include "gpu/base/device.h"

static bool refuse(struct trk_error *error)
{
    return trk_fail(error, "this program was built without CUDA");
}

bool trk_device_open(struct trk_device *device, const char *selector, struct trk_error *error)
{
    (void)device;
    (void)selector;
    return refuse(error);
}

bool trk_device_use(const struct trk_device *device, struct trk_error *error)
{
    (void)device;
    return refuse(error);
}

void *trk_pinned_allocate(uint64_t bytes, struct trk_error *error)
{
    (void)bytes;
    refuse(error);
    return NULL;
}

void trk_pinned_free(void *memory)
{
    (void)memory;
}

bool trk_device_map(struct trk_region *region, struct trk_error *error)
{
    (void)region;
    return refuse(error);
}

void trk_device_unmap(const struct trk_region *region)
{
    (void)region;
}
