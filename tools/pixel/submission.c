/* A TrackML submission gives every hit of the challenge's file a track, or 0. A hit that tracks share goes to
 * the one with the highest pT. A cluster that was made from cells stands for the nearest such hit on its
 * module. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/files/results.h"
#include "tools/pixel/pixel_tools.h"
#include "tools/pixel/trackml.h"
#include "tools/validation/match.h"

struct row {
    uint32_t track;          /* from 1 */
    uint32_t next_in_module; /* the index of a source hit, plus one */
};

struct submission {
    uint32_t first_in_module[UINT16_MAX + 1]; /* likewise */
    struct row rows[];
};

static const struct trk_local_hit *nearest_source_hit(const struct submission *submission,
                                                      const struct trk_local_hit *all,
                                                      const struct trk_hit *hit)
{
    const struct trk_local_hit *nearest = NULL;
    double least_cm = INFINITY;
    for (uint32_t i = submission->first_in_module[hit->module]; i > 0;
         i = submission->rows[i - 1].next_in_module) {
        const double distance_cm =
            hypot(all[i - 1].position_cm[0] - hit->x_local_cm, all[i - 1].position_cm[1] - hit->y_local_cm);
        nearest = distance_cm < least_cm ? &all[i - 1] : nearest;
        least_cm = fmin(distance_cm, least_cm);
    }
    return nearest;
}

static void assign_tracks(struct submission *submission, struct trk_bytes source_hits,
                          const struct trk_bytes *products)
{
    const struct trk_local_hit *all = (const struct trk_local_hit *)source_hits.data;
    const struct trk_section tracks = trk_section_or_empty(products[0], TRK_SECTION_TRACKS);
    const struct trk_section hits = trk_section_or_empty(products[1], TRK_SECTION_HITS);
    const bool has_points = trk_section_or_empty(products[1], TRK_SECTION_HIT_NUMBERS).record_count > 0;
    struct trk_listed_track listed;
    for (uint64_t t = 0, next_hit = 0; trk_section_read(&tracks, t, &listed.track, sizeof listed.track);
         t++) {
        trk_complete_track(&listed, products[0], t, &next_hit);
        for (uint32_t i = 0; i < listed.hit_count; i++) {
            const struct trk_local_hit *source = NULL;
            struct trk_hit hit;
            if (has_points)
                source = trk_trackml_find_hit(source_hits, listed.hits[i]);
            else if (trk_section_read(&hits, listed.hits[i], &hit, sizeof hit))
                source = nearest_source_hit(submission, all, &hit);
            if (source && submission->rows[source - all].track == 0)
                submission->rows[source - all].track = (uint32_t)t + 1;
        }
    }
}

bool trk_write_submission(FILE *file, uint64_t event_number, struct trk_bytes source_hits,
                          const struct trk_bytes *products, struct trk_error *error)
{
    const struct trk_local_hit *all = (const struct trk_local_hit *)source_hits.data;
    const uint32_t count = (uint32_t)(source_hits.size / sizeof *all);
    struct submission *submission =
        trk_allocate(sizeof *submission + count * sizeof(struct row), "the submission", error);
    if (!submission)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (all[i].module <= UINT16_MAX) {
            submission->rows[i].next_in_module = submission->first_in_module[all[i].module];
            submission->first_in_module[all[i].module] = i + 1;
        }
    assign_tracks(submission, source_hits, products);
    for (uint32_t i = 0; i < count; i++)
        (void)fprintf(file, "%" PRIu64 ",%u,%u\n", event_number, all[i].number, submission->rows[i].track);
    free(submission);
    return true;
}
