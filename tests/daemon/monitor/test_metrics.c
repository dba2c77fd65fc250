#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/monitor/snapshot.h"
#include "reco/pixel/output/monitor.h"

static double bins[1 << 16];
static struct trk_snapshot snapshot = {.bins = bins, .stats = {.pipeline = "pixel", .engine = "cpu"}};
static char text[1 << 17];

TestSuite(metrics, .timeout = 120);

static void print_metrics(const struct trk_pipeline *pipeline)
{
    snapshot.pipeline = pipeline;
    FILE *out = fmemopen(text, sizeof text, "w");
    trk_print_metrics(&snapshot, out);
    fclose(out);
}

Test(metrics, samples_have_the_values_of_the_snapshot)
{
    static const char *const lines[] = {
        "\n# TYPE trackd_run gauge\ntrackd_run 380001\n",
        "\n# TYPE trackd_engine_busy_seconds_total counter\ntrackd_engine_busy_seconds_total 1.5\n",
        "\ntrackd_state{state=\"idle\"} 0\ntrackd_state{state=\"running\"} 1\n",
        "\ntrackd_received_total{level=\"events\"} 5000000001\n",
        "\ntrackd_dropped_total{level=\"fragments\",reason=\"late\"} 4\n",
        "\ntrackd_batches{queue=\"free\"} 5\ntrackd_batches{queue=\"filling\"} 1\n",
        "\ntrackd_source_age_seconds{source=\"17\"} 0.25\n",
        "\ntrackd_input_peers{input=\"0\",endpoint=\"ipc://a\\\"b\\\\c\\n\"} 2\n",
        "\ntrackd_latency_seconds_bucket{le=\"0.0001\"} 3\n",
        "\ntrackd_latency_seconds_bucket{le=\"+Inf\"} 7\n",
        "\ntrackd_latency_seconds_sum 20\ntrackd_latency_seconds_count 7\n",
        "\ntrackd_pixel_fed_errors_total{type=\"timeout\"} 9\n",
    };
    const struct trk_pipeline *pixel = trk_pipeline_named("pixel");
    struct trk_daemon_stats *stats = &snapshot.stats;
    stats->state = TRK_STATE_RUNNING;
    stats->run = 380001;
    stats->lumi_section = 12;
    stats->engine_busy_ns = 1500000000;
    stats->totals.books.in[TRK_LEVEL_EVENTS] = 5000000001;
    stats->totals.books.dropped_for[TRK_DROP_LATE] = 4;
    stats->batches = 8;
    stats->free_batches = 5;
    stats->running_batches = 2;
    stats->sources[stats->source_count++] = (struct trk_source_stats){.id = 17, .age_ns = 250000000};
    stats->inputs[stats->input_count++] = (struct trk_input_stats){.endpoint = "ipc://a\"b\\c\n", .peers = 2};
    stats->latency = (struct trk_duration_histogram){{3, [TRK_DURATION_BUCKETS - 1] = 4}, 20000000000};
    bins[trk_first_bin(pixel, TRK_PIXEL_SERIES_FED_ERRORS) + 2] = 9;
    print_metrics(pixel);
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        cr_expect_not_null(strstr(text, lines[i]), "no %s", lines[i]);
    cr_expect_null(strstr(text, "module_hits"));
}

Test(metrics, the_manual_names_every_metric)
{
    static char page[1 << 16];
    FILE *file = fopen("docs/monitoring.md", "r");
    cr_assert(file && fread(page, 1, sizeof page - 1, file) > 0);
    fclose(file);
    for (const struct trk_pipeline *const *pipeline = trk_pipelines; *pipeline; pipeline++) {
        print_metrics(*pipeline);
        for (const char *name = text; (name = strstr(name, "# TYPE trackd_"));) {
            char quoted[128];
            name += strlen("# TYPE trackd_");
            snprintf(quoted, sizeof quoted, "`%.*s`", (int)strcspn(name, " "), name);
            cr_expect_not_null(strstr(page, quoted), "docs/monitoring.md lacks %s", quoted);
        }
    }
}
