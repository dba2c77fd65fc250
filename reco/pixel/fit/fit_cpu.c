#include "reco/pixel/fit/fit_cpu.h"

#include "reco/pixel/fit/candidate.h"

TRK_DEFINE_SOA(trk_fitted)

struct group {
    uint32_t count;
    const struct trk_ntuplet *ntuplets[TRK_SIMD_WIDTH];
    struct trk_fit_hit_columns hits[TRK_TRACK_MAX_HITS];
};

/* Lanes beyond the count compute on what they held before, and are not read. */
TRK_INLINE void fit_lanes(const struct trk_event_view *work, const struct group *group, int hit_count,
                          struct trk_fitted_columns *restrict results)
{
    TRK_FOR_LANES (lane) {
        const struct trk_fit_input input = {group->hits, lane};
        struct trk_incidence incidences[TRK_TRACK_MAX_HITS];
        struct trk_fitted fitted;
        trk_fit_track(work->model, input, hit_count, &fitted, incidences);
        fitted.score = trk_track_score(work, input, hit_count, &fitted, incidences);
        trk_fitted_put(results, lane, fitted);
    }
}

TRK_WIDE_VECTORS static void fit_group(const struct trk_event_view *work, struct group *group, int hit_count)
{
    struct trk_fitted_columns results;
    if (hit_count == 3) /* only a constant length gives vectors, and longer ones are rare */
        fit_lanes(work, group, 3, &results);
    else if (hit_count == 4)
        fit_lanes(work, group, 4, &results);
    else
        fit_lanes(work, group, hit_count, &results);
    for (uint32_t lane = 0; lane < group->count; lane++) {
        const struct trk_fitted fitted = trk_fitted_get(&results, lane);
        if (trk_fit_is_acceptable(&fitted, trk_cuts_for(work->model, hit_count)))
            trk_add_candidate(work, group->ntuplets[lane], hit_count, &fitted);
    }
    group->count = 0;
}

/* The hits lie all over the memory, and each names its module. */
TRK_INLINE void prefetch_ahead(const struct trk_event_view *work, uint32_t index)
{
    const uint32_t lead = 4, last = work->state->counts.ntuplets - 1;
    const uint32_t *soon = work->ntuplets[trk_min_u32(index + lead, last)].hits;
    const uint32_t *later = work->ntuplets[trk_min_u32(index + 2 * lead, last)].hits;
    for (int i = 0; i < 3; i++) {
        const struct trk_module *module = &work->model->conditions.modules[work->hits[soon[i]].module];
        __builtin_prefetch(module->axes);
        __builtin_prefetch(module->lorentz_width_cm);
        __builtin_prefetch(&module->layer);
        __builtin_prefetch(&work->hits[later[i]].x_error_cm);
        __builtin_prefetch(&work->hits[later[i]].module);
    }
}

void trk_cpu_fit_ntuplets(const struct trk_event_view *work)
{
    struct group groups[TRK_TRACK_MAX_HITS - 2] = {0};
    for (uint32_t index = 0; index < work->state->counts.ntuplets; index++) {
        const struct trk_ntuplet *ntuplet = &work->ntuplets[index];
        prefetch_ahead(work, index);
        const int hit_count = trk_hit_count(ntuplet);
        if (hit_count < (int)work->model->settings.min_hits)
            continue;
        struct group *group = &groups[hit_count - 3];
        for (int i = 0; i < hit_count; i++)
            trk_fit_hit_put(&group->hits[i], group->count, trk_fit_hit_of(work, ntuplet->hits[i]));
        group->ntuplets[group->count++] = ntuplet;
        if (group->count == TRK_SIMD_WIDTH)
            fit_group(work, group, hit_count);
    }
    for (int hit_count = 3; hit_count <= TRK_TRACK_MAX_HITS; hit_count++)
        if (groups[hit_count - 3].count > 0)
            fit_group(work, &groups[hit_count - 3], hit_count);
}
