/* Primary vertices along the beam, by one team.
 *
 * Tracks are sorted by z. Each gets a density from its neighbours, and the peaks of that density are the
 * seeds. Each seed is then fitted a few times to the tracks that are nearer to it than to the next. One
 * thread sums one vertex, in order of z, so that rounding is the same everywhere. */
#ifndef RECO_PIXEL_VERTEX_H
#define RECO_PIXEL_VERTEX_H

#include "pixel/contest.h"
#include "pixel/sort.h"

TRK_INLINE bool trk_serves_vertices(const struct trk_work *work, uint32_t c)
{
    const struct trk_track *track = &work->candidates[c];
    return work->bids[c].state == TRK_BID_ACCEPTED &&
           fabsf(track->q_over_pt_per_gev) * work->model->settings.vertices.min_pt_gev <= 1 &&
           trk_square(track->tip_cm) <= work->model->settings.tune[2] * track->circle_covariance[3];
}

/* For sums of pT squared: above it a pixel track's pT is mostly noise. */
#define TRK_VERTEX_MOST_PT_GEV 75.0F

TRK_TEAM_INLINE uint32_t trk_collect_vertex_tracks(const struct trk_work *work)
{
    TRK_TEAM_FOR (c, work->state->counts.candidates)
        if (trk_serves_vertices(work, c))
            trk_sort_add(work, c, work->candidates[c].zip_cm, work->bids[c].tie_break, -12, 12);
    const uint32_t count = trk_sort_finish(work);
    TRK_TEAM_FOR (i, count) {
        const struct trk_track *track = &work->candidates[work->order[i]];
        const float inverse_pt = trk_max(fabsf(track->q_over_pt_per_gev), 1 / TRK_VERTEX_MOST_PT_GEV);
        const struct trk_vertex_track vertex_track = {track->zip_cm, track->line_covariance[2],
                                                      1 / trk_square(inverse_pt), work->order[i], 0};
        work->vertex_tracks[i] = vertex_track;
    }
    trk_team_sync();
    return count;
}

/* The first track that lies at z or above. */
TRK_INLINE uint32_t trk_first_track_from(const struct trk_vertex_track *tracks, uint32_t count, float z_cm)
{
    uint32_t low = 0;
    while (low < count) {
        const uint32_t middle = (low + count) / 2;
        if (tracks[middle].z_cm < z_cm)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

TRK_INLINE float trk_track_density(const struct trk_work *work, uint32_t count, uint32_t i)
{
    const struct trk_vertex_settings *settings = &work->model->settings.vertices;
    const struct trk_vertex_track *tracks = work->vertex_tracks;
    const float z_cm = tracks[i].z_cm, blur_cm2 = trk_square(work->model->settings.tune[3]);
    float density = 0;
    for (uint32_t j = trk_first_track_from(tracks, count, z_cm - settings->max_dz_cm);
         j < count && tracks[j].z_cm <= z_cm + settings->max_dz_cm; j++) {
        const float weight = 1 / (tracks[j].variance_cm2 + blur_cm2);
        density += sqrtf(weight) *
                   trk_square(trk_max(0, 1 - trk_square(tracks[j].z_cm - z_cm) * weight * (1.0F / 9)));
    }
    return density;
}

TRK_INLINE bool trk_is_density_peak(const struct trk_work *work, uint32_t count, uint32_t i)
{
    const struct trk_vertex_settings *settings = &work->model->settings.vertices;
    const struct trk_vertex_track *tracks = work->vertex_tracks, track = tracks[i];
    if (track.variance_cm2 > trk_square(settings->max_seed_error_cm))
        return false;
    for (uint32_t j = trk_first_track_from(tracks, count, track.z_cm - settings->max_dz_cm);
         j < count && tracks[j].z_cm <= track.z_cm + settings->max_dz_cm; j++) {
        const bool denser =
            tracks[j].density > track.density || (tracks[j].density == track.density && j < i);
        if (denser && trk_square(tracks[j].z_cm - track.z_cm) <=
                          work->model->settings.tune[4] *
                              (track.variance_cm2 + trk_square(work->model->settings.tune[5])))
            return false;
    }
    return true;
}

TRK_TEAM_INLINE uint32_t trk_seed_vertices(const struct trk_work *work, uint32_t track_count)
{
    TRK_TEAM_FOR (i, track_count)
        work->vertex_tracks[i].density = trk_track_density(work, track_count, i);
    trk_team_sync();
    uint32_t seeds = 0;
    for (uint32_t first = 0; first < track_count; first += trk_team_size()) {
        const uint32_t i = first + trk_team_rank();
        const bool is_seed = i < track_count && trk_is_density_peak(work, track_count, i);
        const uint32_t place = trk_team_compact(is_seed, &seeds);
        if (is_seed) {
            const struct trk_vertex seed = {
                work->vertex_tracks[i].z_cm, sqrtf(work->vertex_tracks[i].variance_cm2), 0, 0, 0, 0};
            work->vertices[place] = seed;
        }
    }
    trk_team_sync();
    return seeds;
}

TRK_INLINE float trk_vertex_chi2(const struct trk_vertex *vertex, float z_cm, float variance_cm2)
{
    return trk_square(z_cm - vertex->z_cm) / (variance_cm2 + trk_square(vertex->z_error_cm));
}

/* Tracks from here upwards are nearer to vertex v than to the one below. */
TRK_INLINE float trk_vertex_border_cm(const struct trk_vertex *vertices, uint32_t count, uint32_t v)
{
    if (v == 0 || v == count)
        return v == 0 ? -FLT_MAX : FLT_MAX;
    return 0.5F * (vertices[v - 1].z_cm + vertices[v].z_cm);
}

TRK_INLINE struct trk_vertex trk_refit_vertex(const struct trk_work *work, uint32_t track_count,
                                              uint32_t count, uint32_t v)
{
    const struct trk_vertex old = work->vertices[v];
    const float end_cm = trk_vertex_border_cm(work->vertices, count, v + 1);
    struct trk_vertex vertex = {old.z_cm, old.z_error_cm, 0, 0, 0, 0};
    float weights = 0, shifts = 0;
    for (uint32_t i = trk_first_track_from(work->vertex_tracks, track_count,
                                           trk_vertex_border_cm(work->vertices, count, v));
         i < track_count && work->vertex_tracks[i].z_cm < end_cm; i++) {
        const struct trk_vertex_track track = work->vertex_tracks[i];
        if (trk_vertex_chi2(&old, track.z_cm, track.variance_cm2) > work->model->settings.vertices.max_chi2)
            continue;
        const float weight = 1 / track.variance_cm2, dz_cm = track.z_cm - old.z_cm;
        weights += weight;
        shifts += weight * dz_cm;
        vertex.chi2 += weight * dz_cm * dz_cm;
        vertex.sum_pt2_gev2 += track.pt2_gev2;
        vertex.track_count++;
    }
    if (!(weights > 0 && trk_is_finite(weights + shifts + vertex.chi2))) {
        vertex.track_count = 0;
        return vertex;
    }
    vertex.z_cm += shifts / weights;
    vertex.chi2 = trk_max(0, vertex.chi2 - shifts * (shifts / weights));
    /* Tracks that scatter more than their errors allow widen the vertex's. */
    vertex.z_error_cm =
        sqrtf(trk_max(1, vertex.chi2 / (float)trk_max_u32(vertex.track_count - 1, 1)) / weights);
    return vertex;
}

/* Refits every vertex, and keeps those that have enough tracks. */
TRK_TEAM_INLINE uint32_t trk_refit_vertices(const struct trk_work *work, uint32_t track_count, uint32_t count)
{
    TRK_TEAM_FOR (v, count)
        work->refitted_vertices[v] = trk_refit_vertex(work, track_count, count, v);
    uint32_t kept = 0;
    for (uint32_t first = 0; first < count; first += trk_team_size()) {
        const uint32_t v = first + trk_team_rank();
        const bool keep =
            v < count && work->refitted_vertices[v].track_count >= work->model->settings.vertices.min_tracks;
        const uint32_t place =
            trk_team_compact(keep, &kept); /* its barrier ends the reads of the old vertices */
        if (keep)
            work->vertices[place] = work->refitted_vertices[v];
    }
    trk_team_sync();
    return kept;
}

/* Uses the tracks accepted so far, and returns the number of vertices. */
TRK_TEAM_INLINE uint32_t trk_find_vertices(const struct trk_work *work)
{
    const int fits = 3;
    const uint32_t track_count = trk_collect_vertex_tracks(work);
    uint32_t count = trk_seed_vertices(work, track_count);
    for (int fit = 0; fit < fits; fit++)
        count = trk_refit_vertices(work, track_count, count);
    return count;
}

/* There must be one. */
TRK_INLINE uint32_t trk_nearest_vertex(const struct trk_vertex *vertices, uint32_t count, float z_cm)
{
    uint32_t low = 0, high = count - 1;
    while (low < high) {
        const uint32_t middle = (low + high + 1) / 2;
        if (z_cm >= trk_vertex_border_cm(vertices, count, middle))
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

#endif
