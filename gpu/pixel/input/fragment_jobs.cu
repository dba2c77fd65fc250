/* Sorts the jobs by size class with a counting sort. */
#include "gpu/pixel/input/fragment_jobs.cuh"

/* A batch too small to fill the card is done soonest by the widest blocks that all run at once. */
static uint32_t narrowest_class_for(const trk_hit_plan &plan, const trk_event_input *inputs,
                                    uint32_t event_count)
{
    uint32_t fragments = 0, k = TRK_SHARED_SIZE_CLASSES - 1;
    for (uint32_t event = 0; event < event_count; event++)
        fragments += inputs[event].fragment_count;
    while (k > 0 && fragments > plan.classes[k].jobs_at_once)
        k--;
    return k;
}

uint32_t trk_plan_hits(trk_hit_plan *plan, const trk_event_input *inputs, uint32_t event_count,
                       trk_fragment_job *jobs)
{
    const uint32_t narrowest = narrowest_class_for(*plan, inputs, event_count);
    const auto for_each_job = [&](auto visit) {
        for (uint32_t event = 0; event < event_count; event++)
            for (uint32_t f = 0; f < inputs[event].fragment_count; f++) {
                const trk_fragment_job job = {inputs[event].fragments[f], event};
                trk_size_class *fitting = &plan->classes[narrowest];
                while (2 * job.fragment.length > fitting->most_words)
                    fitting++;
                visit(job, *fitting);
            }
    };
    for (trk_size_class &size_class : plan->classes)
        size_class = {size_class.most_words, size_class.jobs_at_once, 0, 0, 0};
    for_each_job([](trk_fragment_job job, trk_size_class &size_class) {
        size_class.job_count++;
        size_class.capacity_words = trk_max_u32(size_class.capacity_words, 2 * job.fragment.length);
    });
    uint32_t job_count = 0;
    for (trk_size_class &size_class : plan->classes)
        size_class.first_job = job_count += size_class.job_count;
    for_each_job(
        [=](trk_fragment_job job, trk_size_class &size_class) { jobs[--size_class.first_job] = job; });
    return job_count;
}
