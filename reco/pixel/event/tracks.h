/* What the fit, selection and output stages all need to know about tracks. */
#pragma once

#include "reco/pixel/event/event_view.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is a name to declare */
#define TRK_FOR_HITS(i, first, count)                                                                        \
    TRK_UNROLL                                                                                               \
    for (int i = (first); (i) < TRK_TRACK_MAX_HITS; (i)++)                                                   \
        if ((i) < (count))

/* Six at a time, so that the GPU has their loads in flight together. */
#define TRK_FOR_LISTED_HITS(i, count)                                                                        \
    for (uint32_t i##_first = 0; i##_first < (count); i##_first += TRK_TRACK_MAX_HITS)                       \
        TRK_UNROLL                                                                                           \
    for (uint32_t i = i##_first, i##_step = 0; i##_step < TRK_TRACK_MAX_HITS; i##_step++, (i)++)             \
        if ((i) < (count))
/* NOLINTEND(bugprone-macro-parentheses) */

TRK_INLINE bool trk_wants_loose_tracks(const struct trk_pixel_parameters *params)
{
    return params->settings.min_quality == 0;
}

TRK_INLINE uint64_t trk_layer_bit(const struct trk_event_view *view, uint32_t hit)
{
    return UINT64_C(1) << trk_layer_of(view->space_points[hit]);
}

/* A track's hits are scattered in memory, so it pays to ask for all of them before the first is used. */
TRK_INLINE void trk_prefetch_hits(const struct trk_event_view *view, const uint32_t *hits, int count)
{
    TRK_FOR_HITS (i, 0, count) {
        trk_prefetch(&view->hits[hits[i]].x_error_cm);
        trk_prefetch(&view->hits[hits[i]].module);
        trk_prefetch(&view->space_points[hits[i]]);
    }
}

/* Those of three and four hits. With track following there are no others. */
TRK_INLINE uint32_t trk_short_ntuplet_count(const struct trk_event_view *view)
{
    return view->state->four_hit_ntuplets + view->state->three_hit_ntuplets;
}

/* Those of five and six hits, if the event is within the limit. */
TRK_INLINE struct trk_ntuplet *trk_longest_ntuplets(const struct trk_event_view *view)
{
    return &view->ntuplets[view->capacities.ntuplets - view->state->longest_ntuplets];
}

/* A candidate's claim says how many there are. */
TRK_INLINE const uint32_t *trk_hits_of(const struct trk_event_view *view, uint32_t c)
{
    return view->params->follows_tracks ? view->hit_lists[c].hits : view->candidates[c].hits;
}

/* The round is in the top bits, so a new claim beats any old one and best_claims needs no reset. */
TRK_INLINE uint64_t trk_claim_value(float score, uint32_t tie_break, uint32_t round)
{
    return (uint64_t)round << 56 | (uint64_t)(uint32_t)trk_clamp((1024 - score) * 4096, 0, 0xFFFFFF) << 32 |
           tie_break;
}

/* A track with a lower score is so likely real that the shorter ones on its hits are not worth a fit. */
#define TRK_SURE_SCORE (-3.0F)

TRK_BLOCK_INLINE void trk_note_terms(const struct trk_event_view *view, uint32_t c, int first,
                                     const float *terms, int count)
{
    if (TRK_ON_GPU_ELSE(false, view->terms))
        memcpy(&view->terms[c][first], terms, count * sizeof *terms);
}

TRK_INLINE const struct trk_track_cuts *trk_cuts_for(const struct trk_pixel_parameters *params,
                                                     uint32_t hit_count)
{
    return hit_count == 3 ? &params->settings.three_hit_tracks : &params->settings.quadruplets;
}

/* The beam's offset from its configured place, if the event's tracks show one beyond doubt; otherwise 0. */
TRK_INLINE struct trk_xy trk_beam_offset(const struct trk_beam_fit_record *fit)
{
    const float x = fit->offset_cm[0], y = fit->offset_cm[1], *weights = fit->weights_per_cm2;
    const bool is_clear =
        fit->track_count >= 12 && x * x * weights[0] + 2 * x * y * weights[1] + y * y * weights[2] > 25;
    const struct trk_xy offset_cm = {is_clear ? x : 0, is_clear ? y : 0};
    return offset_cm;
}

/* A track's z where it passes the event's beam. */
TRK_INLINE float trk_z_at_beam(const struct trk_track *track, const struct trk_beam_fit_record *fit)
{
    return track->zip_cm +
           track->cot_theta * trk_xy_dot(trk_beam_offset(fit), trk_direction_of(track->phi_rad));
}

/* Returns the index of the vertex nearest in z. Requires count > 0. */
TRK_INLINE uint32_t trk_nearest_vertex(const struct trk_vertex *vertices, uint32_t count, float z_cm)
{
    uint32_t low = 0, high = count - 1;
    while (low < high) {
        const uint32_t middle = (low + high + 1) / 2;
        const bool above = 2 * z_cm >= vertices[middle - 1].z_cm + vertices[middle].z_cm;
        low = above ? middle : low;
        high = above ? high : middle - 1;
    }
    return low;
}
