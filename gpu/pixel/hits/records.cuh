/* The kernels that make hits of digis and of space points. */
#pragma once

#include "gpu/pixel/event/launch.cuh"

struct trk_record_plan {
    uint32_t group_digis;             /* that fit a block's shared memory on this device */
    uint32_t most_digis, most_points; /* of any event in this batch */
};

/* Once, before any batch is planned. */
bool trk_fit_digi_groups(trk_record_plan *plan, const cudaDeviceProp &device, trk_error *error);

/* `inputs` is on the host. */
void trk_plan_records(trk_record_plan *plan, const trk_event_input *inputs, uint32_t event_count);

void trk_queue_records(const trk_launch &launch, const trk_record_plan &plan, trk_stream *stream);
