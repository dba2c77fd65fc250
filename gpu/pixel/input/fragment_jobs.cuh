/* The host makes one job of each FED fragment in a batch, and groups the jobs into size classes. Each class
 * is one launch of the kernel in gpu/pixel/hits, which unpacks and clusters in one pass. */
#pragma once

#include "gpu/pixel/event/launch.cuh"

enum {
    TRK_SHARED_SIZE_CLASSES = 4
};

struct alignas(16) trk_fragment_job {
    trk_fed_fragment fragment;
    uint32_t event;
};

/* Words have 32 bits here. */
struct trk_size_class {
    uint32_t most_words, jobs_at_once; /* on this device */
    uint32_t capacity_words;           /* that this batch needs */
    uint32_t first_job, job_count;
};

struct trk_hit_plan {
    trk_size_class classes[TRK_SHARED_SIZE_CLASSES + 1]; /* the last is for global memory */
};

/* Lists the fragments by class, and returns their number. `inputs` and `jobs` are on the host. */
uint32_t trk_plan_hits(trk_hit_plan *plan, const trk_event_input *inputs, uint32_t event_count,
                       trk_fragment_job *jobs);
