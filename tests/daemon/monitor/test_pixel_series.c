/* The pixel pipeline's series, from results made by hand. */
#include <criterion/criterion.h>
#include <math.h>

#include "reco/api/backend.h"
#include "reco/pixel/cms/conditions.h"
#include "reco/pixel/output/monitor.h"

static struct trk_pixel_monitor monitor;
static struct trk_pixel_parameters params;
static struct trk_pixel_monitor_counts monitor_counts;
static struct trk_crossing_record crossing;
static struct trk_module_map map;
static double bins[TRK_PIXEL_HISTOGRAM_BINS];

static void use_ideal_detector(void)
{
    trk_conditions_ideal(&params.conditions);
}

TestSuite(pixel_series, .init = use_ideal_detector, .timeout = 120);

/* A batch that holds the same event twice. */
static void observe(const struct trk_track *tracks, uint32_t track_count, const struct trk_vertex *vertex)
{
    struct trk_buffer body = {0};
    struct trk_result_record result = {0};
    struct trk_pixel_counts counts = {.tracks = track_count, .vertices = 1};
    cr_assert(trk_buffer_append_section(&body, TRK_SECTION_RESULT, sizeof result, 1, &result) &&
              trk_buffer_append_section(&body, TRK_SECTION_PIXEL_COUNTS, sizeof counts, 1, &counts) &&
              trk_buffer_append_section(&body, TRK_SECTION_TRACKS, sizeof *tracks, track_count, tracks) &&
              trk_buffer_append_section(&body, TRK_SECTION_VERTICES, sizeof *vertex, 1, vertex) &&
              trk_buffer_append_section(&body, TRK_SECTION_CROSSING, sizeof crossing, 1, &crossing));
    struct trk_batch_event events[] = {{.status = TRK_STATUS_MALFORMED},
                                       {.products = {trk_buffer_bytes(&body)}},
                                       {.products = {trk_buffer_bytes(&body)}}};
    struct trk_batch_store store = {.monitor_counts = &monitor_counts};
    monitor.next_sample_ns = 0;
    trk_pixel_observe(&monitor, &(struct trk_run_context){.parameters = &params},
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
        {.q_over_pt_per_gev = -1 / 2.05F, .cot_theta = sinhf(1.1F), .phi_rad = 0.01F},
        {.q_over_pt_per_gev = 0, .cot_theta = -1000}};
    monitor_counts.module_hits[1855] = 7;
    monitor_counts.module_hits[0] = 1;
    monitor_counts.errors[TRK_FED_ERROR_TIMEOUT] = 3;
    observe(tracks, 2, &(struct trk_vertex){.z_cm = -14.2F});
    cr_expect_eq(bin(TRK_PIXEL_SERIES_TRACKS, 0), 4);
    cr_expect_eq(bin(TRK_PIXEL_SERIES_VERTICES, 0), 2);
    cr_expect_eq(bin(TRK_PIXEL_SERIES_HITS, 0), 8);

    cr_expect_str_eq(trk_pixel_series[TRK_PIXEL_SERIES_FED_ERRORS].labels[2], "timeout");
    cr_expect_eq(bin(TRK_PIXEL_SERIES_FED_ERRORS, 2), 3);
    cr_expect(bin(TRK_PIXEL_SERIES_TRACK_PT, 20) == 1 && bin(TRK_PIXEL_SERIES_TRACK_PT, 59) == 1);
    cr_expect(bin(TRK_PIXEL_SERIES_TRACK_ETA, 37) == 1 && bin(TRK_PIXEL_SERIES_TRACK_ETA, 0) == 1);
    cr_expect_eq(bin(TRK_PIXEL_SERIES_TRACK_PHI, 30), 2);
    cr_expect_eq(bin(TRK_PIXEL_SERIES_VERTEX_Z, 1), 1);
    cr_expect(isnan(bin(TRK_PIXEL_SERIES_BEAM_FITTED, 0)) && isnan(bins[2]), "too few to fit");
}

/* Two windows of events whose own fits give this offset in x. */
static void observe_beam_at(float offset_cm, float y_weight_per_cm2)
{
    crossing =
        (struct trk_crossing_record){.beam_spot_cm = {0.01F, 0.04F, -1},
                                     .beam_fit = {{offset_cm, -0.02F}, {1e6F, 0, y_weight_per_cm2}, 100}};
    for (int batch = 0; batch < 2 * (TRK_PIXEL_WINDOW_EVENTS / 3 + 1); batch++)
        observe(NULL, 0, &(struct trk_vertex){.z_cm = batch % 2 ? 3 : -2, .track_count = 20});
}

Test(pixel_series, the_fit_finds_a_displaced_beam_and_follows_it)
{
    params.conditions.beam = (struct trk_beam_spot){.position_cm = {0.01F, 0.04F, -1}};
    observe_beam_at(0.05F, 1e6F);
    cr_expect_float_eq(bin(TRK_PIXEL_SERIES_BEAM_FITTED, 0), 0.06, 1e-6, "%g", bins[0]);
    cr_expect_float_eq(bins[1], 0.02, 1e-6);
    cr_expect_float_eq(bins[2], -0.5, 1e-6);
    cr_expect_float_eq(bin(TRK_PIXEL_SERIES_BEAM_CONFIGURED, 1), 0.04, 1e-6);
    observe_beam_at(-0.04F, 1e6F);
    cr_expect_float_eq(bin(TRK_PIXEL_SERIES_BEAM_FITTED, 0), -0.03, 1e-6);
}

Test(pixel_series, tracks_in_one_direction_fix_no_position)
{
    observe_beam_at(0.05F, 1e3F);
    cr_expect(isnan(bin(TRK_PIXEL_SERIES_BEAM_FITTED, 0)) && isnan(bins[1]));
}

Test(pixel_series, the_map_has_the_rings_of_the_detector_and_marks_dead_hot_and_masked_modules)
{
    enum {
        FIRST_DISK = 1184,
        DISK_MODULES = 112
    };
    for (uint32_t m = 0; m < TRK_CMS_MODULES; m++)
        monitor_counts.module_hits[m] = m >= FIRST_DISK && m < FIRST_DISK + DISK_MODULES ? m % 3 : 1000;
    monitor_counts.module_hits[7] = 3100;
    monitor_counts.module_hits[8] = 2900;
    monitor_counts.module_hits[9] = 0;
    params.conditions.modules[9].is_masked = true;
    observe(NULL, 0, &(struct trk_vertex){0});
    cr_expect(bin(TRK_PIXEL_SERIES_MODULES, TRK_MODULE_HOT) == 1 && bins[TRK_MODULE_MASKED] == 1);
    cr_expect_eq(bins[TRK_MODULE_DEAD], DISK_MODULES);
    trk_pixel_read_map(&monitor, &map);
    cr_assert_eq(map.count, TRK_CMS_MODULES);
    cr_expect_eq(map.modules[map.count - 1].ring + 1, 4 * 8 + 6 * 2);
    for (uint32_t i = 0; i < map.count; i++)
        cr_expect_eq(map.modules[i].state == TRK_MODULE_HOT, map.modules[i].number == 7);
}
