/* The density of tracks along the beam, as a histogram in the block's memory. Its peaks seed the vertices.
 * Once summed up, it gives the number of tracks in any range of z with two loads. */
#pragma once

#include "reco/pixel/selection/vertex_tracks.h"

#define TRK_DENSITY_ONE 4096.0F /* one track, summed over its bins */

TRK_INLINE float trk_density_bins_per_cm(const struct trk_pixel_parameters *params)
{
    const float max_z_cm =
        trk_max(params->settings.quadruplets.max_zip_cm, params->settings.three_hit_tracks.max_zip_cm);
    return 0.5F * TRK_DENSITY_BINS / trk_max(max_z_cm, 10);
}

/* In bins, with the fraction. */
TRK_INLINE float trk_density_place(const struct trk_pixel_parameters *params, float z_cm)
{
    return trk_clamp(z_cm * trk_density_bins_per_cm(params) + 0.5F * TRK_DENSITY_BINS, 0,
                     TRK_DENSITY_BINS - 1);
}

/* Each track adds a bump that is narrower than its error, so that close vertices give separate peaks. */
TRK_BLOCK_INLINE void trk_fill_density(const struct trk_event_view *view, uint32_t track_count)
{
    const float most_bins = 8, bins_per_cm = trk_density_bins_per_cm(view->params);
    uint32_t *bins = view->block->density;
    trk_block_fill(bins, TRK_DENSITY_BINS, 0);
    trk_block_sync();
    TRK_BLOCK_FOR (i, track_count) {
        const struct trk_vertex_track *track = &view->vertex_tracks[i];
        if (track->per_error_cm == 0)
            continue;
        const float centre = trk_density_place(view->params, track->z_cm);
        const float half_width = trk_max(0.8F * bins_per_cm / track->per_error_cm, 1.2F);
        const float reach = trk_min(half_width, most_bins), per_reach = 1 / reach,
                    height = (15.0F / 16) / half_width;
        const uint32_t end = (uint32_t)trk_min(centre + reach + 0.5F, TRK_DENSITY_BINS);
        for (uint32_t bin = (uint32_t)trk_max(centre - reach + 0.5F, 0); bin < end; bin++) {
            const float distance = ((float)bin + 0.5F - centre) * per_reach;
            trk_fetch_add(&bins[bin],
                          trk_fixed(height * trk_square(1 - distance * distance), TRK_DENSITY_ONE));
        }
    }
    trk_block_sync();
}

/* Needs the bins summed up. */
TRK_BLOCK_INLINE float trk_tracks_per_cm(const struct trk_event_view *view, float z_cm, float reach_cm)
{
    const uint32_t low = (uint32_t)trk_density_place(view->params, z_cm - reach_cm);
    const uint32_t high =
        trk_min_u32((uint32_t)trk_density_place(view->params, z_cm + reach_cm) + 1, TRK_DENSITY_BINS - 1);
    return trk_fixed_value(view->block->density[high] - view->block->density[low], TRK_DENSITY_ONE) *
           trk_density_bins_per_cm(view->params) / (float)trk_max_u32(high - low, 1);
}

/* Fits the beam to the tracks accepted so far and fills the histogram. Returns the number of vertex_tracks.
 */
TRK_BLOCK_INLINE uint32_t trk_histogram_tracks(const struct trk_event_view *view)
{
    const uint32_t count = trk_collect_vertex_tracks(view);
    const struct trk_beam_fit_record fit = trk_fit_beam(view, count);
    if (trk_thread_index() == 0)
        view->state->beam_fit = fit;
    trk_move_to_beam(view, count, trk_beam_offset(&fit));
    trk_fill_density(view, count);
    return count;
}

/* Prepares trk_collision_density, whose last call the block must synchronise after. */
TRK_BLOCK_INLINE void trk_map_collisions(const struct trk_event_view *view)
{
    trk_histogram_tracks(view);
    trk_block_scan(view->block->density, TRK_DENSITY_BINS);
}

/* The mapped tracks per cm at this track's z, smoothed with its error. */
TRK_BLOCK_INLINE float trk_collision_density(const struct trk_event_view *view, const struct trk_track *track)
{
    const float z_cm = trk_z_at_beam(track, &view->state->beam_fit),
                error_cm = sqrtf(track->line_covariance[2]);
    return 0.5F *
           (trk_tracks_per_cm(view, z_cm, 0.8F * error_cm) + trk_tracks_per_cm(view, z_cm, 2 * error_cm));
}
