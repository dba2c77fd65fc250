/* The kernels that unpack FED fragments and cluster them into hits. */
#pragma once

#include "gpu/pixel/input/fragment_jobs.cuh"

/* Lets a clustering kernel have one of `memory_shares` parts of a multiprocessor's shared memory, and says
 * for how many words that serves. */
bool trk_allow_cluster_words(const void *kernel, uint32_t memory_shares, const cudaDeviceProp &device,
                             uint32_t *words, trk_error *error);

/* Once, before any batch is planned. */
bool trk_fit_size_classes(trk_hit_plan *plan, const cudaDeviceProp &device, trk_error *error);

/* `jobs` is the device's copy of the list from trk_plan_hits. */
void trk_queue_hits(const trk_launch &launch, const trk_hit_plan &plan, const trk_fragment_job *jobs,
                    trk_stream *stream);
