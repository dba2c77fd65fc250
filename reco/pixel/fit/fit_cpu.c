#include "reco/pixel/fit/fit_cpu.h"

#include "reco/pixel/fit/seeds.h"

TRK_DEFINE_SOA(trk_fitted)
TRK_DEFINE_SOA(trk_path)

enum {
    MOST_GROUPED_HITS = 5 /* only a constant length gives vectors, and longer n-tuplets are rare */
};

struct group {
    uint32_t count;
    struct trk_ntuplet *ntuplets[TRK_SIMD_WIDTH];
    struct trk_fit_hit_soa hits[MOST_GROUPED_HITS];
    struct trk_path_soa paths;
};

TRK_INLINE void score_group(const struct trk_pixel_parameters *params, const struct trk_fitted_soa *results,
                            int hit_count, bool as_seeds, float *restrict scores)
{
    TRK_FOR_LANES (lane) {
        const struct trk_fitted fitted = trk_fitted_get(results, lane);
        scores[lane] = trk_score_of(params, fitted.terms, hit_count, as_seeds);
    }
}

/* Lanes beyond the count compute on what they held before, and are not read. */
TRK_INLINE void fit_group(const struct trk_event_view *view, struct group *group, int hit_count)
{
    struct trk_fitted_soa results;
    TRK_FOR_LANES (lane) {
        const struct trk_fit_input input = {view, NULL, hit_count, hit_count, true, group->hits, lane};
        const struct trk_path path = trk_path_get(&group->paths, lane);
        union trk_fitted_words fitted; /* a copy of so large a struct would stop the vectoriser */
        trk_fit_track(input, &path, &fitted.item);
        TRK_UNROLL
        for (size_t word = 0; word < TRK_COUNT_OF(fitted.words); word++)
            results.words[word][lane] = fitted.words[word];
    }
    const bool as_seeds = view->params->follows_tracks;
    float scores[TRK_SIMD_WIDTH];
    if (as_seeds)
        score_group(view->params, &results, hit_count, true, scores);
    else
        score_group(view->params, &results, hit_count, false, scores);
    const float most_score = as_seeds ? view->params->settings.following.max_seed_score
                             : trk_wants_loose_tracks(view->params)
                                 ? INFINITY
                                 : trk_cuts_for(view->params, hit_count)->max_tight_score;
    for (uint32_t lane = 0; lane < group->count; lane++) {
        if (scores[lane] > most_score) /* most are, and this saves copying them */
            continue;
        const struct trk_fitted fitted = trk_fitted_get(&results, lane);
        struct trk_ntuplet *ntuplet = group->ntuplets[lane];
        const struct trk_fit_input input = trk_fit_input_of(view, ntuplet->hits, hit_count, hit_count);
        if (as_seeds)
            trk_claim_as_seed(input, &fitted, scores[lane], ntuplet);
        else
            trk_add_ntuplet_as_candidate(input, &fitted, scores[lane]);
    }
    group->count = 0;
}

TRK_INLINE void add_to_group(const struct trk_event_view *view, struct group *group,
                             struct trk_ntuplet *ntuplet, int hit_count)
{
    for (int i = 0; i < hit_count; i++)
        trk_fit_hit_put(&group->hits[i], group->count, trk_fit_hit_of(view, ntuplet->hits[i]));
    trk_path_put(&group->paths, group->count,
                 trk_path_of_ntuplet(trk_fit_input_of(view, ntuplet->hits, hit_count, hit_count)));
    group->ntuplets[group->count++] = ntuplet;
}

/* Asks for what the fit reads of the hits' modules. */
TRK_INLINE void prefetch_modules(const struct trk_event_view *view, const uint32_t *hits, int count)
{
    TRK_FOR_HITS (i, 0, count) {
        const uint32_t module = view->hits[hits[i]].module;
        trk_prefetch(&view->params->conditions.modules[module].axes);
        trk_prefetch(&view->params->conditions.modules[module].sensor);
        trk_prefetch(&view->module_hits[module]);
        trk_prefetch(&view->module_first_hit[module]);
        trk_prefetch(&view->module_first_number[module]);
    }
}

/* Fits those of the n-tuplets that have this many hits. */
TRK_INLINE void fit_in_groups(const struct trk_event_view *view, struct trk_ntuplet *ntuplets, uint32_t count,
                              int hit_count)
{
    struct group group = {0};
    for (uint32_t i = 0; i < count; i++) {
        trk_prefetch_hits(view, ntuplets[trk_min_u32(i + TRK_SIMD_WIDTH, count - 1)].hits, hit_count);
        prefetch_modules(view, ntuplets[trk_min_u32(i + TRK_SIMD_WIDTH / 2, count - 1)].hits, hit_count);
        if (trk_hit_count(&ntuplets[i]) == hit_count)
            add_to_group(view, &group, &ntuplets[i], hit_count);
        if (group.count == TRK_SIMD_WIDTH || i == count - 1)
            fit_group(view, &group, hit_count);
    }
}

TRK_WIDE_VECTORS static void fit_grouped(const struct trk_event_view *view, bool three_hits)
{
    const struct trk_event_state *state = view->state;
    if (three_hits) {
        fit_in_groups(view, &view->ntuplets[state->four_hit_ntuplets], state->three_hit_ntuplets, 3);
    } else {
        fit_in_groups(view, view->ntuplets, state->four_hit_ntuplets, 4);
        fit_in_groups(view, trk_longest_ntuplets(view), state->longest_ntuplets, 5);
    }
}

static void fit_longest(const struct trk_event_view *view)
{
    const struct trk_ntuplet *ntuplets = trk_longest_ntuplets(view);
    for (uint32_t i = 0; i < view->state->longest_ntuplets; i++) {
        const int hit_count = trk_hit_count(&ntuplets[i]);
        if (hit_count <= MOST_GROUPED_HITS)
            continue;
        const struct trk_fit_input input =
            trk_fit_input_of(view, ntuplets[i].hits, hit_count, TRK_MAX_LISTED_HITS);
        const struct trk_fitted fitted = trk_fit_ntuplet(input);
        trk_add_ntuplet_as_candidate(input, &fitted,
                                     trk_score_of(view->params, fitted.terms, hit_count, false));
    }
}

void trk_cpu_fit_ntuplets(const struct trk_event_view *view, bool three_hits)
{
    fit_grouped(view, three_hits);
    if (!three_hits)
        fit_longest(view);
}
