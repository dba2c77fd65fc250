#include "reco/pixel/fit/fit_cpu.h"

#include "reco/pixel/fit/candidate.h"

TRK_DEFINE_SOA(trk_fitted)

struct group {
    uint32_t count;
    const struct trk_ntuplet *ntuplets[TRK_SIMD_WIDTH];
    struct trk_fit_hit_soa hits[TRK_TRACK_MAX_HITS];
};

/* Lanes beyond the count compute on what they held before, and are not read. */
TRK_INLINE void fit_lanes(const struct trk_event_view *view, const struct group *group, int hit_count,
                          struct trk_fitted_soa *restrict results)
{
    TRK_FOR_LANES (lane) {
        const struct trk_fit_input input = {group->hits, lane};
        struct trk_incidence incidences[TRK_TRACK_MAX_HITS];
        struct trk_fitted fitted;
        trk_fit_track(view->params, input, hit_count, &fitted, incidences);
        fitted.score = trk_fit_score(input, hit_count, &fitted, incidences);
        trk_fitted_put(results, lane, fitted);
    }
}

TRK_WIDE_VECTORS static void fit_group(const struct trk_event_view *view, struct group *group, int hit_count)
{
    struct trk_fitted_soa results;
    if (hit_count == 3) /* only a constant length gives vectors, and longer ones are rare */
        fit_lanes(view, group, 3, &results);
    else if (hit_count == 4)
        fit_lanes(view, group, 4, &results);
    else
        fit_lanes(view, group, hit_count, &results);
    for (uint32_t lane = 0; lane < group->count; lane++) {
        struct trk_fitted fitted = trk_fitted_get(&results, lane);
        if (!trk_fit_is_acceptable(&fitted, trk_cuts_for(view->params, hit_count)))
            continue;
        fitted.score = trk_track_score(view, (struct trk_fit_input){group->hits, lane}, hit_count, &fitted);
        trk_add_candidate(view, group->ntuplets[lane], hit_count, &fitted);
    }
    group->count = 0;
}

/* The hits are scattered in memory, and a hit must be loaded before its module can be. */
TRK_INLINE void prefetch_ahead(const struct trk_event_view *view, uint32_t index)
{
    const uint32_t lead = 4, last = view->state->counts.ntuplets - 1;
    const uint32_t *soon = view->ntuplets[trk_min_u32(index + lead, last)].hits;
    const uint32_t *later = view->ntuplets[trk_min_u32(index + 2 * lead, last)].hits;
    for (int i = 0; i < 3; i++) {
        const struct trk_module *module = &view->params->conditions.modules[view->hits[soon[i]].module];
        __builtin_prefetch(module->axes);
        __builtin_prefetch(&module->layer);
        __builtin_prefetch(&view->hits[later[i]].x_error_cm);
        __builtin_prefetch(&view->hits[later[i]].module);
    }
}

void trk_cpu_fit_ntuplets(const struct trk_event_view *view)
{
    struct group groups[TRK_TRACK_MAX_HITS - 2] = {0};
    for (uint32_t index = 0; index < view->state->counts.ntuplets; index++) {
        const struct trk_ntuplet *ntuplet = &view->ntuplets[index];
        prefetch_ahead(view, index);
        const int hit_count = trk_hit_count(ntuplet);
        if (hit_count < (int)view->params->settings.min_hits)
            continue;
        struct group *group = &groups[hit_count - 3];
        for (int i = 0; i < hit_count; i++)
            trk_fit_hit_put(&group->hits[i], group->count, trk_fit_hit_of(view, ntuplet->hits[i]));
        group->ntuplets[group->count++] = ntuplet;
        if (group->count == TRK_SIMD_WIDTH)
            fit_group(view, group, hit_count);
    }
    for (int hit_count = 3; hit_count <= TRK_TRACK_MAX_HITS; hit_count++)
        if (groups[hit_count - 3].count > 0)
            fit_group(view, &groups[hit_count - 3], hit_count);
}
