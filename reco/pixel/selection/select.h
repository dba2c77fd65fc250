/* Selects an event's tracks and vertices from its candidates, with one block.
 *
 * Candidates of four hits or more are rarely fake, so they claim their hits first. Three-hit
 * candidates are mostly fake, so they are also scored by how many of those long tracks start near them. The
 * tight tracks of both kinds then make the vertices. */
#pragma once

#include "reco/pixel/selection/sort.h"
#include "reco/pixel/selection/vertices.h"

TRK_BLOCK_INLINE void trk_admit_long_tracks(const struct trk_event_view *view)
{
    TRK_BLOCK_FOR (c, view->state->counts.candidates) {
        const struct trk_hit_claim *claim = &view->claims[c];
        if (claim->hit_count > 3 && claim->state == TRK_CLAIM_WAITING)
            trk_enter_resolution(view, c);
    }
}

/* Many collisions have no long track, so having none nearby is only a penalty. */
TRK_INLINE float trk_no_collision_term(float tracks_per_cm)
{
    return trk_clamp(9 - trk_rough_log(tracks_per_cm + 1e-3F), 0, 8);
}

TRK_BLOCK_INLINE void trk_admit_three_hit_tracks(const struct trk_event_view *view)
{
    const struct trk_track_cuts *cuts = &view->params->settings.three_hit_tracks;
    TRK_BLOCK_FOR (c, view->state->counts.candidates) {
        struct trk_hit_claim *claim = &view->claims[c];
        if (claim->hit_count > 3)
            continue;
        const float term = trk_no_collision_term(trk_collision_density(view, &view->candidates[c]));
        trk_note_terms(view, c, TRK_TERM_NO_COLLISION, &term, 1);
        claim->score += cuts->weights[TRK_TERM_NO_COLLISION] * term;
        if (claim->state == TRK_CLAIM_WAITING && claim->score <= cuts->max_tight_score)
            trk_enter_resolution(view, c);
    }
}

TRK_BLOCK_INLINE void trk_admit_the_rest(const struct trk_event_view *view)
{
    TRK_BLOCK_FOR (c, view->state->counts.candidates)
        if (view->claims[c].state <= TRK_CLAIM_ONLY_LOOSE)
            trk_enter_resolution(view, c);
}

TRK_BLOCK_INLINE void trk_number_vertices(const struct trk_event_view *view, uint32_t count)
{
    TRK_BLOCK_FOR (v, count)
        trk_sort_add(view, v, -view->vertices[v].sum_pt2_gev2, v, -64, 0);
    trk_sort_finish(view);
    TRK_BLOCK_FOR (number, count)
        view->vertex_numbers[view->order[number]] = number;
}

/* Returns the number of hits in all the tracks' lists. */
TRK_BLOCK_INLINE uint32_t trk_place_hit_lists(const struct trk_event_view *view, uint32_t track_count)
{
    TRK_BLOCK_FOR (t, track_count)
        view->list_starts[t] = view->claims[view->order[t]].listed_hits;
    return trk_block_scan(view->list_starts, track_count);
}

/* Leaves the accepted candidates in view->order. A lower quality never changes what a higher one accepted, so
 * the loose tracks are resolved only if they are wanted. */
TRK_BLOCK_INLINE void trk_select_tracks(const struct trk_event_view *view)
{
    const uint32_t least_quality = TRK_QUALITY_LOOSE + view->params->settings.min_quality;
    if (trk_thread_index() == 0)
        view->block->undecided = view->block->claimants = view->block->items_to_sort =
            view->block->vertex_tracks = 0;
    trk_block_sync();
    trk_admit_long_tracks(view);
    trk_resolve_ambiguities(view, TRK_QUALITY_HIGH_PURITY);
    trk_map_collisions(view);
    trk_admit_three_hit_tracks(view);
    trk_resolve_ambiguities(view, TRK_QUALITY_TIGHT);
    trk_drop_overlap_duplicates(view, false);
    const uint32_t vertex_count = trk_find_vertices(view);
    trk_number_vertices(view, vertex_count);
    if (least_quality <= TRK_QUALITY_LOOSE) {
        trk_admit_the_rest(view);
        trk_resolve_ambiguities(view, TRK_QUALITY_LOOSE);
        trk_drop_overlap_duplicates(view, true);
    }

    TRK_BLOCK_FOR (c, view->state->counts.candidates)
        if (view->claims[c].state == TRK_CLAIM_ACCEPTED && view->candidates[c].quality >= least_quality)
            trk_sort_add(view, c, fabsf(view->candidates[c].q_over_pt_per_gev), view->claims[c].tie_break, 0,
                         3);
    const uint32_t track_count = trk_sort_finish(view);
    const uint32_t track_hits = view->params->follows_tracks ? trk_place_hit_lists(view, track_count) : 0;
    if (trk_thread_index() == 0) {
        view->state->track_hits = track_hits;
        view->state->counts.tracks = track_count;
        view->state->counts.vertices = vertex_count;
    }
}
