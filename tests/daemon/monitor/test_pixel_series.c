/* The pixel pipeline's series, from results made by hand. */
#include <criterion/criterion.h>
#include <math.h>

#include "reco/api/backend.h"
#include "reco/pixel/cms/conditions.h"
#include "reco/pixel/output/monitor.h"

static struct trk_pixel_monitor monitor;
static struct trk_conditions conditions;
static struct trk_pixel_monitor_counts monitor_counts;
static double bins[TRK_CMS_MODULES];

TestSuite(pixel_series, .timeout = 120);

/* A batch that holds the same event twice. */
static void observe(const struct trk_track *tracks, uint32_t track_count, const struct trk_vertex *vertex)
{
    struct trk_buffer body = {0};
    struct trk_pixel_counts counts = {.tracks = track_count, .vertices = 1};
    cr_assert(trk_buffer_append_section(&body, TRK_SECTION_PIXEL_COUNTS, sizeof counts, 1, &counts) &&
              trk_buffer_append_section(&body, TRK_SECTION_TRACKS, sizeof *tracks, track_count, tracks) &&
              trk_buffer_append_section(&body, TRK_SECTION_VERTICES, sizeof *vertex, 1, vertex));
    struct trk_batch_event events[] = {{.status = TRK_STATUS_MALFORMED},
                                       {.products = {trk_buffer_bytes(&body)}},
                                       {.products = {trk_buffer_bytes(&body)}}};
    struct trk_batch_store store = {.monitor_counts = &monitor_counts};
    monitor.next_sample_ns = 0;
    trk_pixel_observe(&monitor, &conditions,
                      &(struct trk_batch){.events = events, .event_count = 3, .store = &store});
    trk_buffer_free(&body);
}

static double bin(enum trk_pixel_series_id series, uint32_t index)
{
    trk_pixel_read_series(&monitor, series, bins);
    return bins[index];
}

Test(pixel_series, totals_count_every_event_and_histograms_a_sample)
{
    const struct trk_track tracks[] = {
        {.q_over_pt_per_gev = -1 / 2.05F, .cot_theta = sinhf(1.05F), .phi_rad = 0.01F},
        {.q_over_pt_per_gev = 0, .cot_theta = -1000}};
    monitor_counts.module_hits[1855] = 7;
    monitor_counts.module_hits[0] = 1;
    monitor_counts.errors[TRK_FED_ERROR_TIMEOUT] = 3;
    observe(tracks, 2, &(struct trk_vertex){.z_cm = -14.2F});
    cr_expect_eq(bin(TRK_PIXEL_SERIES_TRACKS, 0), 4);
    cr_expect_eq(bin(TRK_PIXEL_SERIES_VERTICES, 0), 2);
    cr_expect_eq(bin(TRK_PIXEL_SERIES_HITS, 0), 8);
    cr_expect_eq(bin(TRK_PIXEL_SERIES_MODULE_HITS, 1855), 7);
    cr_expect_str_eq(trk_pixel_series[TRK_PIXEL_SERIES_FED_ERRORS].labels[2], "timeout");
    cr_expect_eq(bin(TRK_PIXEL_SERIES_FED_ERRORS, 2), 3);
    cr_expect(bin(TRK_PIXEL_SERIES_TRACK_PT, 20) == 1 && bin(TRK_PIXEL_SERIES_TRACK_PT, 59) == 1);
    cr_expect(bin(TRK_PIXEL_SERIES_TRACK_ETA, 40) == 1 && bin(TRK_PIXEL_SERIES_TRACK_ETA, 0) == 1);
    cr_expect_eq(bin(TRK_PIXEL_SERIES_TRACK_PHI, 30), 2);
    cr_expect_eq(bin(TRK_PIXEL_SERIES_VERTEX_Z, 1), 1);
    cr_expect(isnan(bin(TRK_PIXEL_SERIES_BEAM_FITTED, 0)) && isnan(bins[2]), "too few to fit");
}

/* Tracks from (x, y), one in five from a decay 2 mm to one side. */
static void observe_beam_at(float x_cm, float y_cm, float phi_span_rad)
{
    struct trk_track tracks[200];
    const float *spot_cm = conditions.beam.position_cm;
    for (int i = 0; i < 200; i++) {
        float phi = phi_span_rad * (float)i / 200;
        float tip_cm = (x_cm + (i % 5 ? 0 : 0.2F) - spot_cm[0]) * sinf(phi) - (y_cm - spot_cm[1]) * cosf(phi);
        tracks[i] = (struct trk_track){.phi_rad = phi,
                                       .tip_cm = tip_cm,
                                       .q_over_pt_per_gev = 0.5F,
                                       .circle_covariance = {[3] = 25e-6F},
                                       .hit_count = 4};
    }
    for (int batch = 0; batch < TRK_BEAM_FIT_MIN_SAMPLES; batch++)
        observe(tracks, 200, &(struct trk_vertex){.z_cm = batch % 2 ? 3 : -2, .track_count = 20});
}

Test(pixel_series, the_fit_finds_a_displaced_beam_and_follows_it)
{
    conditions.beam = (struct trk_beam_spot){.position_cm = {0.01F, 0.04F, -1}};
    observe_beam_at(0.06F, 0.02F, 2 * M_PI);
    cr_expect_float_eq(bin(TRK_PIXEL_SERIES_BEAM_FITTED, 0), 0.06, 5e-4, "%g", bins[0]);
    cr_expect_float_eq(bins[1], 0.02, 5e-4);
    cr_expect_float_eq(bins[2], -0.5, 1e-6);
    cr_expect_float_eq(bin(TRK_PIXEL_SERIES_BEAM_CONFIGURED, 1), 0.04, 1e-6);
    observe_beam_at(-0.03F, 0.02F, 2 * M_PI);
    cr_expect_float_eq(bin(TRK_PIXEL_SERIES_BEAM_FITTED, 0), -0.03, 5e-4);
}

Test(pixel_series, tracks_in_one_direction_fix_no_position)
{
    observe_beam_at(0.06F, 0.02F, 0.1F);
    cr_expect(isnan(bin(TRK_PIXEL_SERIES_BEAM_FITTED, 0)) && isnan(bins[1]));
}

Test(pixel_series, each_column_of_the_map_is_one_ring_of_the_detector)
{
    const struct trk_series *map = &trk_pixel_series[TRK_PIXEL_SERIES_MODULE_HITS];
    uint32_t module = 0;
    trk_conditions_ideal(&conditions);
    for (const struct trk_map_panel *panel = map->panels; panel < map->panels + map->panel_count; panel++) {
        cr_assert_eq(panel->first_bin, module);
        for (uint32_t i = 0; i < panel->columns * panel->rows; i++, module++) {
            const float *centre = conditions.modules[module].centre_cm;
            const float *first = conditions.modules[panel->first_bin + i % panel->columns].centre_cm;
            cr_expect_float_eq(centre[2], first[2], 2.5, "module %u",
                               module); /* blades are staggered by 2.2 cm */
            cr_expect_float_eq(hypotf(centre[0], centre[1]), hypotf(first[0], first[1]), 1, "module %u",
                               module);
        }
    }
    cr_assert_eq(module, TRK_CMS_MODULES);
}
