#include "tools/tune/true_tracks.h"

#include <stdio.h>
#include <stdlib.h>

#include "reco/pixel/event/circle.h"

struct owned_hit {
    uint32_t particle, hit;
    float r_cm;
};

static int by_particle_and_radius(const void *a, const void *b)
{
    const struct owned_hit *left = a, *right = b;
    if (left->particle != right->particle)
        return left->particle > right->particle ? 1 : -1;
    if (left->r_cm != right->r_cm)
        return left->r_cm > right->r_cm ? 1 : -1;
    return (left->hit > right->hit) - (left->hit < right->hit);
}

static bool add_track(struct trk_true_tracks *all, const struct trk_event_view *view,
                      const struct owned_hit *owned, size_t count)
{
    struct trk_true_track track = {.first_hit = (uint32_t)TRK_ITEM_COUNT(struct trk_hit, all->hits)};
    uint64_t layers = 0;
    for (size_t i = 0; i < count && track.hit_count < TRK_MAX_LISTED_HITS; i++) {
        const struct trk_space_point point = view->space_points[owned[i].hit];
        if (layers >> trk_layer_of(point) & 1U)
            continue;
        layers |= UINT64_C(1) << trk_layer_of(point);
        track.hit_count++;
        if (!trk_buffer_append(&all->hits, &view->hits[owned[i].hit], sizeof(struct trk_hit)) ||
            !trk_buffer_append(&all->points, &point, sizeof point))
            return false;
    }
    if (track.hit_count < 3)
        return true;
    const struct trk_hit *hits = &TRK_ITEMS(struct trk_hit, all->hits)[track.first_hit];
    const struct trk_circle circle =
        trk_circle_through(trk_hit_xy(&hits[0]), trk_hit_xy(&hits[1]), trk_hit_xy(&hits[2]));
    track.tip_cm = trk_closest_approach(&circle, (struct trk_xy){0, 0}).offset_cm;
    return trk_buffer_append(&all->tracks, &track, sizeof track);
}

bool trk_add_true_tracks(struct trk_true_tracks *all, const struct trk_trial *trial, float min_pt_gev,
                         struct trk_error *error)
{
    const struct trk_hit_owner *owners = TRK_ITEMS(struct trk_hit_owner, trial->owners);
    const struct trk_tune_particle *particles = TRK_ITEMS(struct trk_tune_particle, trial->event->particles);
    const size_t count = TRK_ITEM_COUNT(struct trk_hit_owner, trial->owners);
    struct owned_hit *owned = trk_allocate((count + 1) * sizeof *owned, "the truth", error);
    if (!owned)
        return false;
    for (size_t i = 0; i < count; i++)
        owned[i] = (struct owned_hit){owners[i].particle, owners[i].hit,
                                      trial->view->space_points[owners[i].hit].r_cm};
    qsort(owned, count, sizeof *owned, by_particle_and_radius);
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && owned[end].particle == owned[first].particle)
            end++;
        if (particles[owned[first].particle].pt_gev >= min_pt_gev)
            ok = add_track(all, trial->view, &owned[first], end - first);
    }
    free(owned);
    return ok || trk_fail(error, "no memory for the truth");
}

void trk_true_tracks_free(struct trk_true_tracks *all)
{
    trk_buffer_free(&all->tracks);
    trk_buffer_free(&all->hits);
    trk_buffer_free(&all->points);
}

static int by_value(const void *a, const void *b)
{
    const uint32_t left = trk_float_order(*(const float *)a), right = trk_float_order(*(const float *)b);
    return (left > right) - (left < right);
}

float trk_quantile(struct trk_buffer *values, double share)
{
    const size_t count = TRK_ITEM_COUNT(float, *values);
    if (count == 0)
        return 0;
    qsort(values->data, count, sizeof(float), by_value);
    return TRK_ITEMS(float, *values)[(size_t)lround(share * (double)(count - 1))];
}

float trk_rounded(double value)
{
    char text[32];
    (void)snprintf(text, sizeof text, "%.3g", value);
    return strtof(text, NULL);
}
