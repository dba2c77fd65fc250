/* Across the beam, the fitted position is the weighted mean of the events' own fits. Along it, it is the mean
 * of the vertices. */
#include "reco/pixel/output/sums.h"

#include <math.h>
#include <string.h>

#define MIN_VERTEX_TRACKS 5
#define MIN_VERTICES 30
#define MAX_ERROR_CM 0.002
#define MIN_AZIMUTH_SPREAD 0.05 /* the determinant of the weights, over that for a full circle */
/* From these offsets on, three-hit tracks are lost, or collisions fall outside the search in z. */
#define HARMFUL_ACROSS_CM 0.005
#define HARMFUL_ALONG_CM 1.0
#define SIGMAS 5

_Static_assert(sizeof(struct trk_pixel_sums) == TRK_MAX_SUMS * sizeof(double),
               "the daemon has room for them");

static bool read_one(struct trk_bytes result, uint32_t type, void *record, size_t bytes)
{
    struct trk_section section;
    return trk_find_section(result, type, &section) && trk_section_read(&section, 0, record, bytes);
}

void trk_pixel_sums_add(struct trk_pixel_sums *sums, struct trk_bytes result)
{
    struct trk_result_record head;
    struct trk_pixel_counts counts;
    struct trk_crossing_record crossing;
    struct trk_section vertices;
    if (!read_one(result, TRK_SECTION_RESULT, &head, sizeof head) || head.status != TRK_STATUS_OK ||
        !read_one(result, TRK_SECTION_PIXEL_COUNTS, &counts, sizeof counts) ||
        !read_one(result, TRK_SECTION_CROSSING, &crossing, sizeof crossing) ||
        !trk_find_section(result, TRK_SECTION_VERTICES, &vertices))
        return;
    sums->events++;
    sums->clusters += counts.clusters;
    sums->hits += counts.hits;
    sums->tracks += counts.tracks;
    sums->vertices += counts.vertices;
    const float *weights = crossing.beam_fit.weights_per_cm2, *spot_cm = crossing.beam_spot_cm;
    for (int i = 0; i < 3; i++) {
        sums->beam_spot_cm[i] += spot_cm[i];
        sums->beam_weights_per_cm2[i] += weights[i];
    }
    const double x_cm = (double)spot_cm[0] + crossing.beam_fit.offset_cm[0];
    const double y_cm = (double)spot_cm[1] + crossing.beam_fit.offset_cm[1];
    sums->beam_weighted_per_cm[0] += weights[0] * x_cm + weights[1] * y_cm;
    sums->beam_weighted_per_cm[1] += weights[1] * x_cm + weights[2] * y_cm;
    struct trk_vertex vertex;
    for (uint64_t i = 0; trk_section_read(&vertices, i, &vertex, sizeof vertex); i++)
        if (vertex.track_count >= MIN_VERTEX_TRACKS) {
            const double z_cm = (double)spot_cm[2] + vertex.z_cm;
            sums->z_vertices++;
            sums->z_cm += z_cm;
            sums->z2_cm2 += z_cm * z_cm;
        }
}

struct trk_fitted_beam trk_beam_of_sums(const struct trk_pixel_sums *sums)
{
    struct trk_fitted_beam beam = {{NAN, NAN, NAN}, {NAN, NAN, NAN}};
    const double xx = sums->beam_weights_per_cm2[0], xy = sums->beam_weights_per_cm2[1],
                 yy = sums->beam_weights_per_cm2[2];
    const double x = sums->beam_weighted_per_cm[0], y = sums->beam_weighted_per_cm[1];
    const double determinant = xx * yy - xy * xy;
    if (4 * determinant > MIN_AZIMUTH_SPREAD * (xx + yy) * (xx + yy) &&
        fmax(xx, yy) < determinant * MAX_ERROR_CM * MAX_ERROR_CM)
        beam =
            (struct trk_fitted_beam){{(x * yy - y * xy) / determinant, (y * xx - x * xy) / determinant, NAN},
                                     {sqrt(yy / determinant), sqrt(xx / determinant), NAN}};
    if (sums->z_vertices >= MIN_VERTICES) {
        const double z_cm = beam.position_cm[2] = sums->z_cm / sums->z_vertices;
        beam.errors_cm[2] = sqrt(fmax(sums->z2_cm2 / sums->z_vertices - z_cm * z_cm, 0) / sums->z_vertices);
    }
    return beam;
}

static void add(double sums[TRK_MAX_SUMS], struct trk_bytes result)
{
    struct trk_pixel_sums record;
    memcpy(&record, sums, sizeof record);
    trk_pixel_sums_add(&record, result);
    memcpy(sums, &record, sizeof record);
}

static bool check_beam(const double sums[TRK_MAX_SUMS], struct trk_error *warning)
{
    struct trk_pixel_sums record;
    memcpy(&record, sums, sizeof record);
    const struct trk_fitted_beam beam = trk_beam_of_sums(&record);
    double offsets_cm[3];
    for (int i = 0; i < 3; i++)
        offsets_cm[i] = beam.position_cm[i] - record.beam_spot_cm[i] / record.events;
    const double across_cm = hypot(offsets_cm[0], offsets_cm[1]), along_cm = fabs(offsets_cm[2]);
    const bool is_across =
        across_cm > fmax(HARMFUL_ACROSS_CM, SIGMAS * fmax(beam.errors_cm[0], beam.errors_cm[1]));
    const bool is_along = along_cm > fmax(HARMFUL_ALONG_CM, SIGMAS * beam.errors_cm[2]);
    return !(is_across || is_along) ||
           trk_fail(warning,
                    "the beam is %.2g mm from the configured beam spot, %s; 'trackctl calibrate' finds "
                    "pixel.beam_spot_cm",
                    10 * (is_across ? across_cm : along_cm), is_across ? "in x and y" : "in z");
}

const struct trk_sums_kind trk_pixel_sums_kind = {TRK_SECTION_PIXEL_SUMS, sizeof(struct trk_pixel_sums), add,
                                                  check_beam};
