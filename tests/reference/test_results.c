/* Compares the results for fixed simulated samples with the hashes in tests/reference/hashes, so that no
 * change alters them unnoticed. After a deliberate change, `tools/quickstart renew` writes the hashes again.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "daemon/config/config.h"
#include "daemon/engine/engine.h"
#include "tests/support/backends.h"
#include "tools/files/results.h"
#include "tools/pipelines/registry.h"
#include "trackd/pixel.h"
#include "trackd/tpc.h"

struct sample {
    const char *name;
    const char *config_path; /* also names the pipeline */
    uint32_t events;
    char *simulator_flags[8];
};

/* Each kind of record has its own hash, so that a failure tells which stage changed. */
static const struct part {
    const char *name;
    uint32_t section_type;
} parts[] = {
    {"counts", TRK_SECTION_PIXEL_COUNTS},   {"hits", TRK_SECTION_HITS},
    {"tracks", TRK_SECTION_TRACKS},         {"vertices", TRK_SECTION_VERTICES},
    {"counts", TRK_SECTION_TPC_COUNTS},     {"rows", TRK_SECTION_TPC_ROWS},
    {"clusters", TRK_SECTION_TPC_CLUSTERS},
};
#define PART_COUNT (sizeof parts / sizeof *parts)

struct hashes {
    uint64_t input;
    uint64_t of_part[PART_COUNT];
    uint64_t records[PART_COUNT];
};

static void add_event(struct hashes *hashes, struct trk_bytes body, const struct trk_batch_event *event)
{
    cr_assert_eq(event->status, TRK_STATUS_OK);
    hashes->input = XXH64(body.data, body.size, hashes->input);
    for (size_t p = 0; p < PART_COUNT; p++)
        for (uint32_t product = 0; product < TRK_MAX_PRODUCTS; product++) {
            struct trk_section section =
                trk_section_or_empty(event->products[product], parts[p].section_type);
            if (section.record_count > 0)
                hashes->of_part[p] =
                    XXH64(section.records, section.record_count * section.record_bytes, hashes->of_part[p]);
            hashes->records[p] += section.record_count;
        }
}

static void simulate(struct sample *sample, const struct trk_simulator_tools *tools, struct trk_batch *batch)
{
    struct trk_error error;
    int flag_count = 0, exit_code;
    while (sample->simulator_flags[flag_count])
        flag_count++;
    void *options = calloc(1, tools->options_bytes);
    cr_assert(trk_parse_options(&(struct trk_command_line){.options = tools->options, .values = options},
                                flag_count, sample->simulator_flags, &exit_code));
    void *simulator = tools->open(&(struct trk_simulation){.seed = 1, .options = options}, &error);
    cr_assert(simulator, "%s", error.text);
    for (uint64_t number = 1; number <= sample->events; number++) {
        struct trk_buffer body = {0};
        cr_assert(tools->next(simulator, number, &body, &error), "%s", error.text);
        cr_assert(trk_batch_add(batch, trk_buffer_bytes(&body)));
        trk_buffer_free(&body);
    }
    cr_assert(tools->close(simulator, &error), "%s", error.text);
    free(options);
}

static struct hashes reconstruct(struct sample *sample, enum trk_backend_kind backend)
{
    struct trk_error error;
    struct trk_config *config = trk_config_read(sample->config_path, TRK_CONFIG_FOR_TOOL, &error);
    cr_assert(config, "%s", error.text);
    const struct trk_engine_options options = {
        .backend = backend, .streams = 1, .capacity = {sample->events, 64 << 20}, .products = ~0U};
    struct trk_engine *engine = trk_engine_create(config->pipeline, &options, &error);
    cr_assert(engine, "%s", error.text);
    struct trk_setup *setup = trk_setup_create(config->pipeline, config->pipeline_settings, NULL, &error);
    struct trk_batch *batch = trk_batch_create(engine, &error);
    cr_assert(setup && batch && trk_engine_load(engine, setup, &error), "%s", error.text);
    simulate(sample, &trk_tools_named(config->pipeline->name, &error)->simulator, batch);
    cr_assert(trk_engine_run(engine, 0, setup, batch, &error), "%s", error.text);

    struct hashes hashes = {0};
    for (const struct trk_batch_event *e = batch->events; e < batch->events + batch->event_count; e++)
        add_event(&hashes, (struct trk_bytes){batch->input + e->offset, e->bytes}, e);
    trk_batch_destroy(batch);
    trk_setup_destroy(setup);
    trk_engine_destroy(engine);
    free(config);
    return hashes;
}

static void check(struct sample sample, enum trk_backend_kind backend)
{
    const struct hashes hashes = reconstruct(&sample, backend);
    char found[1024], stored[1024] = "", path[256];
    int length = snprintf(found, sizeof found, "input %016" PRIx64 "\n", hashes.input);
    for (size_t p = 0; p < PART_COUNT; p++)
        if (hashes.records[p] > 0)
            length += snprintf(found + length, sizeof found - length, "%s %016" PRIx64 " of %" PRIu64 "\n",
                               parts[p].name, hashes.of_part[p], hashes.records[p]);

    const bool renew = backend == TRK_BACKEND_CPU && getenv("TRACKD_RENEW");
    snprintf(path, sizeof path, "tests/reference/hashes/%s.txt", sample.name);
    FILE *file = fopen(path, renew ? "w+" : "r");
    cr_assert(file, "cannot open %s", path);
    if (renew)
        fputs(found, file);
    rewind(file);
    stored[fread(stored, 1, sizeof stored - 1, file)] = '\0';
    fclose(file);
    cr_assert_str_eq(found, stored, "%s has\n%sbut this build gives\n%s", path, stored, found);
}

#define SAMPLE(name, config, events, ...)                                                                    \
    TestOnBothBackends(reference, name)                                                                      \
    {                                                                                                        \
        check((struct sample){#name, config, events, {"simulate", __VA_ARGS__}}, backend);                   \
    }

SAMPLE(pileup_50, "config/minimal.yaml", 8, "--pileup", "50")
SAMPLE(pileup_200, "config/minimal.yaml", 2, "--pileup", "200")
SAMPLE(muons, "config/minimal.yaml", 20, "--pileup", "0", "--muons", "10", "--pt", "100")
SAMPLE(quadruplets, "config/quadruplets.yaml", 3, "--pileup", "50")
SAMPLE(patatrack_selection, "config/peer-selection.yaml", 3, "--pileup", "50")
SAMPLE(tpc_digits, "config/tpc.yaml", 1, "--orbits", "2", "--format", "digits")
SAMPLE(tpc_pages_v1, "config/tpc.yaml", 1, "--orbits", "2", "--format", "pages-v1")
SAMPLE(tpc_pages_v2, "config/tpc.yaml", 1, "--orbits", "2", "--format", "pages-v2")
