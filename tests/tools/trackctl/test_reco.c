#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include "tests/support/backends.h"
#include "tests/tools/trackctl/trackctl.h"

static void simulate_sample(void)
{
    trackctl_ok("simulate --events 5 --pileup 2 --out . --no-truth");
}

TestSuite(reco, .init = simulate_sample, .timeout = 300);

static size_t column_sum(const char *csv, const char *column)
{
    size_t sum = 0;
    for (size_t row = 0; row + 1 < count_of(csv, "\n"); row++)
        sum += strtoul(csv_field(csv, column, row), NULL, 10);
    return sum;
}

Test(reco, writes_a_row_for_every_record)
{
    cr_assert_str_empty(trackctl_ok("reco raw.bin --backend cpu --csv new/folder").err);
    const char *events = scratch_text("new/folder/events.csv");
    cr_assert_eq(count_of(events, ",ok,"), 5);
    cr_assert_str_eq(csv_field(events, "event", 4), "5");
    cr_assert_gt(column_sum(events, "vertices"), 4);
    cr_assert_eq(count_of(scratch_text("new/folder/hits.csv"), "\n"), 1 + column_sum(events, "hits"));
    cr_assert_eq(count_of(scratch_text("new/folder/tracks.csv"), "\n"), 1 + column_sum(events, "tracks"));
    cr_assert_eq(count_of(scratch_text("new/folder/vertices.csv"), "\n"), 1 + column_sum(events, "vertices"));
    cr_assert_str_eq(scratch_text("new/folder/errors.csv"), "event,error,fed,type,det_id,word\n");
}

TestOnBothBackends(reco, files_do_not_depend_on_streams_or_batches)
{
    trackctl_ok("reco raw.bin --backend cpu --threads 1 --batch 5 --csv a");
    trackctl_ok(backend == TRK_BACKEND_CPU ? "reco raw.bin --backend cpu --threads 3 --batch 1 --csv b"
                                           : "reco raw.bin --backend cuda --streams 3 --batch 2 --csv b");
    cr_assert_str_eq(scratch_text("a/events.csv"), scratch_text("b/events.csv"));
    cr_assert_eq(strcmp(scratch_text("a/tracks.csv"), scratch_text("b/tracks.csv")), 0);
    cr_assert_eq(strcmp(scratch_text("a/hits.csv"), scratch_text("b/hits.csv")), 0);
}

Test(reco, writes_only_the_tables_and_events_asked_for)
{
    trackctl_ok("reco raw.bin --backend cpu --csv all");
    trackctl_ok("reco raw.bin --backend cpu --csv few --tables vertices,events --events 2");
    const char *few = scratch_text("few/events.csv");
    cr_assert_eq(count_of(few, "\n"), 3);
    expect_text(scratch_text("all/events.csv"), few);
    cr_assert(access(scratch_path("few/vertices.csv"), F_OK) == 0 &&
              access(scratch_path("few/hits.csv"), F_OK) != 0);
    expect_failure("reco raw.bin --backend cpu --csv few --tables hits,track", 1, "no table 'track'");
}

Test(reco, takes_settings_from_a_configuration_and_warns_of_statuses)
{
    const char good[] = "backend: cuda\npixel: {limits: {hits: 10}}\n";
    const char bad[] = "pixel: {limmits: {hits: 10}}\n";
    scratch_write("good.yaml", good, strlen(good));
    scratch_write("bad.yaml", bad, strlen(bad));
    expect_text(trackctl_ok("reco raw.bin --config good.yaml --backend cpu --csv out").err,
                "5 of 5 events have a status other than ok; the first is event 1: over_limit");
    cr_assert_str_eq(csv_field(scratch_text("out/events.csv"), "status", 4), "over_limit");
    cr_assert_str_not_empty(csv_field(scratch_text("out/events.csv"), "cause", 4));
    expect_failure("reco raw.bin --config bad.yaml --csv out", EX_CONFIG, "bad.yaml:1: ");
    expect_failure("reco raw.bin --config good.yaml --pipeline tpc --csv out", EX_CONFIG, "not tpc");
}

Test(reco, warns_of_faulty_input_that_leaves_the_status_ok)
{
    const uint32_t short_fragment[] = {1, 1200, 8, 0, 0}, digit_in_no_row[] = {0, 0, 0x00FF0000};
    scratch_write("pixel.bin", short_fragment, sizeof short_fragment);
    scratch_write("tpc.bin", digit_in_no_row, sizeof digit_in_no_row);
    expect_text(trackctl_ok("reco pixel.bin --backend cpu --csv out").err, "warning: FED errors: 1;");
    expect_text(trackctl_ok("reco tpc.bin --pipeline tpc --backend cpu --csv out").err,
                "warning: dropped digits and pages: 1;");
}

Test(reco, an_event_larger_than_a_batch_gets_its_status_in_its_place)
{
    const uint32_t front[] = {1, 1200, 1U << 20};
    const struct trk_bytes sample = scratch_read("raw.bin");
    FILE *file = fopen(scratch_path("raw.bin"), "abe");
    cr_assert(file && fwrite(front, sizeof front, 1, file) == 1 && fflush(file) == 0);
    cr_assert_eq(ftruncate(fileno(file), ftell(file) + front[2]), 0);
    cr_assert(fwrite(sample.data, sample.size, 1, file) == 1 && fclose(file) == 0);
    expect_text(trackctl_ok("reco raw.bin --backend cpu --batch-mib 1 --csv out --tables events").err,
                "1 of 11 events have a status other than ok; the first is event 6: too_large");
    const char *events = scratch_text("out/events.csv");
    cr_assert_str_eq(csv_field(events, "status", 5), "too_large");
    char *first_hash = strdup(csv_field(events, "hash", 0));
    cr_assert_str_eq(csv_field(events, "hash", 6), first_hash);
    cr_assert_str_neq(csv_field(events, "hash", 7), first_hash);
    free(first_hash);
}

Test(reco, a_file_cut_short_keeps_its_whole_events_and_fails)
{
    const struct trk_bytes sample = scratch_read("raw.bin");
    scratch_write("cut.bin", sample.data, sample.size - 1);
    expect_failure("reco cut.bin --backend cpu --csv out", 1, "cut.bin: event 5: fragment 108 of 108");
    cr_assert_eq(count_of(scratch_text("out/events.csv"), ",ok,"), 4);
}

Test(reco, unusable_input_leaves_earlier_results_alone)
{
    trackctl_ok("reco raw.bin --backend cpu --csv out --tables events");
    expect_failure("reco absent.bin --csv out", 1, "cannot open absent.bin: No such file");
    expect_failure("reco out --csv out", 1, "out is a folder");
    expect_failure("reco out/events.csv --csv out", 1, "out/events.csv:");
    expect_failure("reco raw.bin --conditions out --csv out", 1, "out/cpefast.bin: No such file");
    scratch_write("empty.bin", "", 0);
    expect_failure("reco empty.bin --csv out", 1, "holds no event, so the results in out are left");
    cr_assert_eq(link(scratch_path("raw.bin"), scratch_path("out/hits.csv")), 0);
    expect_failure("reco raw.bin --csv out", 1, "writing out/hits.csv would destroy the input");
    expect_failure("show raw.bin --backend cpu --out ./raw.bin", 1, "would destroy the input");
    cr_assert_eq(count_of(scratch_text("out/events.csv"), ",ok,"), 5);
}

Test(reco, output_that_cannot_be_written_is_a_failure)
{
    expect_failure("reco raw.bin --backend cpu --csv raw.bin/out", 1, "cannot make the folder raw.bin/out");
    cr_assert_eq(mkdir(scratch_path("full"), 0700), 0);
    cr_assert_eq(symlink("/dev/full", scratch_path("full/hits.csv")), 0);
    expect_failure("reco raw.bin --backend cpu --threads 2 --batch 1 --csv full", 1,
                   "cannot write full/hits.csv: No space left");
}

Test(reco, show_draws_the_event_asked_for)
{
    trackctl_ok("reco raw.bin --backend cpu --csv out --tables events");
    const char *events = scratch_text("out/events.csv");
    const size_t tracks = strtoul(csv_field(events, "tracks", 2), NULL, 10);
    const size_t vertices = strtoul(csv_field(events, "vertices", 2), NULL, 10);
    const size_t hits = strtoul(csv_field(events, "hits", 2), NULL, 10);
    char title[128];
    (void)snprintf(title, sizeof title, "Event 3: %zu hits, %zu tracks, %zu vertices<", hits, tracks,
                   vertices);

    const char *svg = trackctl_ok("show raw.bin --backend cpu --event 3").out;
    expect_text(svg, title);
    cr_assert_eq(count_of(svg, "class='vertex'"), 2 * vertices);
    cr_assert_eq(count_of(svg, "L"), 3 * 6 * tracks);
    cr_assert(count_of(svg, "h.1") > 2 * hits && count_of(svg, "nan") == 0);
    trackctl_ok("show raw.bin --backend cpu --event 3 --out event.svg");
    cr_assert_eq(strcmp(scratch_text("event.svg"), svg), 0);
    expect_failure("show raw.bin --event 6", 1, "raw.bin has no event 6 among its 5");
}
