/* From candidates to the event's tracks and vertices, by one team.
 *
 * Candidates of four hits or more are rarely fake, so they pick their hits first and make the vertices.
 * Triplets are mostly fake, and are then also judged by whether they come from one of those vertices. */
#ifndef RECO_PIXEL_SELECTION_SELECT_H
#define RECO_PIXEL_SELECTION_SELECT_H

#include "reco/pixel/selection/vertices.h"

TRK_BLOCK_INLINE void trk_admit_long_tracks(const struct trk_event_view *work)
{
    TRK_BLOCK_FOR (c, work->state->counts.candidates) {
        const struct trk_hit_claim *bid = &work->bids[c];
        if (bid->hit_count > 3 && trk_may_be_tight(work->model, &work->candidates[c], bid->score))
            trk_enter_resolution(work, c);
    }
}

/* For triplets, with the nearest vertex or NULL. Many collisions give no vertex, so its lack is only a doubt.
 */
TRK_INLINE float trk_vertex_score(const struct trk_track *track, const struct trk_vertex *vertex)
{
    const float no_vertex = 6.6F;
    if (!vertex)
        return no_vertex;
    const float variance_cm2 = track->line_covariance[2] + trk_square(vertex->z_error_cm);
    const float spread = trk_rough_log(1e6F * variance_cm2 / trk_square((float)vertex->track_count));
    return trk_clamp(0.66F * (trk_square(track->zip_cm - vertex->z_cm) / variance_cm2 + spread),
                     TRK_SCORE_AT_VERTEX, no_vertex);
}

TRK_BLOCK_INLINE void trk_admit_prompt_triplets(const struct trk_event_view *work, uint32_t vertex_count)
{
    TRK_BLOCK_FOR (c, work->state->counts.candidates) {
        struct trk_hit_claim *bid = &work->bids[c];
        if (bid->hit_count > 3)
            continue;
        const struct trk_track *track = &work->candidates[c];
        const struct trk_vertex *nearest =
            vertex_count > 0
                ? &work->vertices[trk_nearest_vertex(work->vertices, vertex_count, track->zip_cm)]
                : NULL;
        bid->score += trk_vertex_score(track, nearest);
        if (trk_may_be_tight(work->model, track, bid->score))
            trk_enter_resolution(work, c);
    }
}

TRK_BLOCK_INLINE void trk_admit_the_rest(const struct trk_event_view *work)
{
    TRK_BLOCK_FOR (c, work->state->counts.candidates)
        if (work->bids[c].state == TRK_CLAIM_WAITING)
            trk_enter_resolution(work, c);
}

TRK_BLOCK_INLINE void trk_number_vertices(const struct trk_event_view *work, uint32_t count)
{
    TRK_BLOCK_FOR (v, count)
        trk_sort_add(work, v, -work->vertices[v].sum_pt2_gev2, v, -64, 0);
    trk_sort_finish(work);
    TRK_BLOCK_FOR (number, count)
        work->vertex_numbers[work->order[number]] = number;
}

/* Leaves the accepted candidates in work->order. A contest changes nothing that an earlier one accepted, so
 * the lower ones are only held if their tracks are wanted. */
TRK_BLOCK_INLINE void trk_select_tracks(const struct trk_event_view *work)
{
    const uint32_t least_quality = TRK_QUALITY_LOOSE + work->model->settings.min_quality;
    if (trk_thread_index() == 0)
        work->team->entrants = work->team->bidders = work->team->items_to_sort = 0;
    trk_block_sync();
    trk_admit_long_tracks(work);
    trk_resolve_ambiguities(work, TRK_QUALITY_HIGH_PURITY);
    const uint32_t vertex_count = trk_find_vertices(work);
    trk_number_vertices(work, vertex_count);
    if (least_quality <= TRK_QUALITY_TIGHT) {
        trk_admit_prompt_triplets(work, vertex_count);
        trk_resolve_ambiguities(work, TRK_QUALITY_TIGHT);
    }
    if (least_quality <= TRK_QUALITY_LOOSE) {
        trk_admit_the_rest(work);
        trk_resolve_ambiguities(work, TRK_QUALITY_LOOSE);
    }

    TRK_BLOCK_FOR (c, work->state->counts.candidates)
        if (work->bids[c].state == TRK_CLAIM_ACCEPTED)
            trk_sort_add(work, c, fabsf(work->candidates[c].q_over_pt_per_gev), work->bids[c].tie_break, 0,
                         3);
    const uint32_t track_count = trk_sort_finish(work);
    if (trk_thread_index() == 0) {
        work->state->counts.tracks = track_count;
        work->state->counts.vertices = vertex_count;
    }
}

#endif
