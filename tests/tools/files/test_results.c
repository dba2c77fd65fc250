#include <stdlib.h>

#include "reco/base/random.h"
#include "tests/tools/trackctl/trackctl.h"
#include "tools/files/results.h"
#include "tools/files/row.h"
#include "tools/pipelines/registry.h"
#include "trackd/pixel.h"

TestSuite(results, .timeout = 300);

static char text[4096];

static FILE *open_text(void)
{
    FILE *file = fmemopen(text, sizeof text, "w");
    cr_assert_not_null(file);
    return file;
}

static const char *float_text(float value)
{
    struct trk_row row = {.file = open_text(), .empty = true};
    trk_row_float(&row, value);
    (void)fclose(row.file);
    return text;
}

Test(results, floats_are_short_and_read_back_the_same)
{
    cr_assert_str_eq(float_text(0.1F), "0.1");
    cr_assert_str_eq(float_text(-0.00044F), "-0.00044");
    cr_assert_str_eq(float_text(120), "120");
    cr_assert_str_eq(float_text(-0.0F), "-0");
    struct trk_random random = trk_random_start(1, 0);
    for (int i = 0; i < 50000; i++) {
        const int exponent = i % 10 == 0 ? (int)trk_random_below(&random, 276) - 149 : i % 60 - 30;
        const float value = (float)ldexp(trk_random_between(&random, -1, 1), exponent);
        if (strtof(float_text(value), NULL) != value || (float)strtod(text, NULL) != value)
            cr_assert_fail("%a became %s", value, text);
    }
}

static struct trk_buffer example_result(void)
{
    const struct trk_result_record result = {.settings_hash = 0xAB, .conditions_hash = 0xCD};
    const struct trk_pixel_counts counts = {.hits = 9, .tracks = 1, .vertices = 1};
    const struct trk_track track = {0.5F,
                                    -0.01F,
                                    -0.25F,
                                    0,
                                    2,
                                    {4, 0.1F, 0.2F, 9, 0.3F, 16},
                                    {25, 0.4F, 36},
                                    1.5F,
                                    0,
                                    TRK_QUALITY_TIGHT,
                                    3,
                                    {1, 4, 8, TRK_NO_HIT, TRK_NO_HIT, TRK_NO_HIT}};
    const struct trk_vertex vertex = {2, 0.125F, 16, 0.75F, 1, 0};
    const uint32_t missing[] = {3, 5};
    const struct trk_track_layers layers = {5 | UINT64_C(1) << 63};
    struct trk_buffer body = {0};
    trk_buffer_append_section(&body, TRK_SECTION_RESULT, sizeof result, 1, &result);
    trk_buffer_append_section(&body, TRK_SECTION_PIXEL_COUNTS, sizeof counts, 1, &counts);
    trk_buffer_append_section(&body, TRK_SECTION_TRACKS, sizeof track, 1, &track);
    trk_buffer_append_section(&body, TRK_SECTION_VERTICES, sizeof vertex, 1, &vertex);
    trk_buffer_append_section(&body, TRK_SECTION_TRACK_LAYERS, sizeof layers, 1, &layers);
    trk_buffer_append_section(&body, TRK_SECTION_MISSING_SOURCES, sizeof *missing, 2, missing);
    return body;
}

static const struct trk_header header = {.type = TRK_TYPE_RESULTS, .run = 7, .lumi_section = 2};
static const struct trk_event_record record = {.number = UINT64_MAX, .flags = TRK_EVENT_INCOMPLETE};

Test(results, json_and_text_say_what_the_record_holds)
{
    struct trk_error error;
    const struct trk_pipeline_tools *pixel = trk_tools_named(NULL, &error);
    struct trk_buffer body = example_result();
    const struct trk_event event = {record, trk_buffer_bytes(&body)};
    FILE *file = open_text();
    trk_result_write_json(file, pixel, &header, &event);
    trk_result_write_text(file, pixel, &header, &event);
    (void)fclose(file);
    expect_text(
        text, "\"run\":7,\"lumi_section\":2,\"event\":18446744073709551615,\"status\":\"ok\",\"cause\":\"\","
              "\"settings_hash\":\"00000000000000ab\",\"conditions_hash\":\"00000000000000cd\","
              "\"incomplete\":true,\"missing_sources\":[3,5],\"node_id\":0,\"counts\":{\"words\":0,");
    expect_text(
        text,
        "\"tracks\":[{\"track\":0,\"pt\":4,\"eta\":0,\"phi\":0.5,\"charge\":-1,\"tip\":-0.01,\"zip\":2,"
        "\"chi2_per_dof\":1.5,\"qoverpt_error\":4,\"phi_error\":2,\"cot_theta_error\":5,\"tip_error\":3,"
        "\"zip_error\":6,\"vertex\":0,\"hits\":[1,4,8],\"quality\":\"tight\",\"qoverpt\":-0.25,"
        "\"cot_theta\":0,\"cov_phi_tip\":0.1,\"cov_phi_qoverpt\":0.2,\"cov_tip_qoverpt\":0.3,"
        "\"cov_cot_theta_zip\":0.4,\"layers\":[0,2,63]}],\"vertices\":[{\"vertex\":0,\"z\":2,\"z_error\":0."
        "125,"
        "\"sum_pt2\":16,\"chi2\":0.75,\"track_count\":1}]}\n");
    expect_text(text,
                "\nrun 7 section 2 event 18446744073709551615: incomplete (missing sources: 3,5); 9 hits, "
                "1 tracks, 1 vertices; leading track pT 4.00 GeV");
    trk_buffer_free(&body);
}

Test(results, csv_takes_an_event_s_products_apart)
{
    struct trk_error error;
    struct trk_csv *csv = trk_csv_open(trk_tools_named(NULL, &error), scratch_folder(), NULL, &error);
    const struct trk_fed_error fault = {0x07E00001, TRK_NO_DET_ID, 1200, 31};
    struct trk_buffer errors = {0};
    struct trk_buffer body = example_result();
    trk_buffer_append_section(&errors, TRK_SECTION_FED_ERRORS, sizeof fault, 1, &fault);
    cr_assert(csv && trk_csv_write(csv, &(struct trk_header){.type = TRK_TYPE_ERRORS},
                                   &(struct trk_event){{.number = 3}, trk_buffer_bytes(&errors)}, &error));
    cr_assert(trk_csv_write(csv, &header, &(struct trk_event){record, trk_buffer_bytes(&body)}, &error));
    cr_assert(trk_csv_close(csv, &error));

    const char *events = scratch_text("events.csv");
    expect_text(scratch_text("errors.csv"), "\n3,0,1200,31,4294967295,0x07E00001\n");
    expect_text(scratch_text("tracks.csv"),
                "\n18446744073709551615,0,4,0,0.5,-1,-0.01,2,1.5,4,2,5,3,6,0,1 4 8,tight,");
    cr_assert_str_eq(csv_field(scratch_text("tracks.csv"), "cov_cot_theta_zip", 0), "0.4");
    expect_text(events, "\n18446744073709551615,7,2,ok,,1,");
    cr_assert_eq(count_of(events, "\n"), 2);
    cr_assert_eq(count_of(events, ","), 2 * count_of(strchr(events, '\n'), ","), "as many values as columns");
    cr_assert_str_eq(csv_field(events, "hits", 0), "9");
    trk_buffer_free(&errors);
    trk_buffer_free(&body);
}
