#include "tools/validation/match.h"

#include <math.h>
#include <stdlib.h>

/* A hit's position is corrected for Lorentz drift and the box is not, so the box is widened. */
#define BOX_MARGIN_CM 0.01
#define MIN_PURITY 0.75
#define MIN_OWNED_HITS 3

static int by_module(const void *a, const void *b)
{
    const struct trk_truth_crossing *left = a, *right = b;
    return (left->module > right->module) - (left->module < right->module);
}

static int by_hit_and_particle(const void *a, const void *b)
{
    const struct trk_hit_owner *left = a, *right = b;
    if (left->hit != right->hit)
        return left->hit > right->hit ? 1 : -1;
    return (left->particle > right->particle) - (left->particle < right->particle);
}

/* The index of the first item that is not less than the key. */
static size_t lower_bound(const void *key, const void *items, size_t count, size_t item_bytes,
                          int (*compare)(const void *, const void *))
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (compare((const char *)items + middle * item_bytes, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holds(const struct trk_truth_crossing *crossing, const struct trk_local_hit *hit)
{
    bool inside = true;
    for (int axis = 0; axis < 2; axis++)
        inside = inside && hit->position_cm[axis] >= crossing->low_cm[axis] - BOX_MARGIN_CM &&
                 hit->position_cm[axis] <= crossing->high_cm[axis] + BOX_MARGIN_CM;
    return inside;
}

void trk_sort_hit_owners(struct trk_buffer *owners)
{
    if (owners->size > 0)
        qsort(owners->data, owners->size / sizeof(struct trk_hit_owner), sizeof(struct trk_hit_owner),
              by_hit_and_particle);
}

bool trk_find_hit_owners(const struct trk_local_hit *hits, size_t hit_count,
                         struct trk_truth_crossing *crossings, size_t crossing_count,
                         struct trk_buffer *owners)
{
    owners->size = 0;
    if (crossing_count > 0)
        qsort(crossings, crossing_count, sizeof *crossings, by_module);
    for (size_t h = 0; h < hit_count; h++) {
        const struct trk_truth_crossing key = {.module = hits[h].module};
        size_t c = lower_bound(&key, crossings, crossing_count, sizeof key, by_module);
        for (; c < crossing_count && crossings[c].module == key.module; c++) {
            const struct trk_hit_owner owner = {hits[h].number, crossings[c].particle};
            if (holds(&crossings[c], &hits[h]) && !trk_buffer_append(owners, &owner, sizeof owner))
                return false;
        }
    }
    trk_sort_hit_owners(owners);
    return true;
}

/* A hit that the track lists twice counts once. */
static size_t count_owned(const struct trk_hit_owner *owners, size_t owner_count, uint32_t particle,
                          const uint32_t *hits, size_t hit_count)
{
    size_t owned = 0;
    for (size_t h = 0; h < hit_count; h++) {
        size_t first = 0;
        while (hits[first] != hits[h])
            first++;
        const struct trk_hit_owner key = {hits[h], particle};
        owned += first == h && bsearch(&key, owners, owner_count, sizeof key, by_hit_and_particle);
    }
    return owned;
}

size_t trk_match_track(const struct trk_buffer *owners, const struct trk_truth_particle *particles,
                       const uint32_t *hits, size_t hit_count, double qoverpt)
{
    const struct trk_hit_owner *all = (const struct trk_hit_owner *)owners->data;
    const size_t count = owners->size / sizeof *all;
    size_t best = TRK_NO_MATCH,
           best_owned = (size_t)fmax(MIN_OWNED_HITS, ceil(MIN_PURITY * (double)hit_count));
    double best_distance = INFINITY;
    /* A particle that owns none of the first few hits cannot own enough of the rest. */
    for (size_t h = 0; h + best_owned <= hit_count; h++) {
        const struct trk_hit_owner key = {hits[h], 0};
        size_t i = lower_bound(&key, all, count, sizeof key, by_hit_and_particle);
        for (; i < count && all[i].hit == key.hit; i++) {
            const uint32_t particle = all[i].particle;
            if (particle == best)
                continue;
            const struct trk_perigee *truth = &particles[particle].perigee;
            const size_t owned = count_owned(all, count, particle, hits, hit_count);
            const double distance = fabs(truth->charge / truth->pt_gev - qoverpt);
            const bool nearer = distance < best_distance || (distance == best_distance && particle < best);
            if (owned > best_owned || (owned == best_owned && nearer)) {
                best = particle;
                best_owned = owned;
                best_distance = distance;
            }
        }
    }
    return best;
}
