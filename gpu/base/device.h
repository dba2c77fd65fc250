/* The engine's access to the GPU. In a build without nvcc, absent.c makes these calls fail. */
#pragma once

#include "reco/api/backend.h"

struct trk_device {
    int index;
    uint64_t free_bytes;
    char description[384];
};

/* `selector` is an index, a UUID or a PCI address; NULL or empty takes the first device. */
bool trk_device_open(struct trk_device *device, const char *selector, struct trk_error *error);
/* Makes the device current in the calling thread. */
bool trk_device_use(const struct trk_device *device, struct trk_error *error);

void *trk_pinned_allocate(uint64_t bytes, struct trk_error *error);
void trk_pinned_free(void *memory);

/* Pins the region for the GPU to read, and sets its device_base. */
bool trk_device_map(struct trk_region *region, struct trk_error *error);
void trk_device_unmap(const struct trk_region *region);
