#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "reco/pixel/cms/conditions.h"
#include "reco/pixel/simulation/digitizer.h"
#include "tools/files/results.h"
#include "trackd/pixel.h"

struct trk_engine_handle fuzz_open_engine(const char *pipeline_name, const void *settings)
{
    const struct trk_pipeline *pipeline = trk_pipeline_named(pipeline_name);
    const struct trk_engine_options options = {.backend = TRK_BACKEND_CPU,
                                               .streams = 1,
                                               .capacity = {2, 4 << 20},
                                               .products = (1U << pipeline->product_count) - 1};
    struct trk_error error;
    struct trk_engine_handle handle = {.streams = 1,
                                       .setup = trk_setup_create(pipeline, settings, NULL, &error),
                                       .engine = trk_engine_create(pipeline, &options, &error)};
    if (!handle.setup || !handle.engine || !trk_engine_load(handle.engine, handle.setup, &error))
        abort();
    handle.batches[0] = trk_batch_create(handle.engine, &error);
    return handle;
}

/* The JSON writer gives null for a float that is not finite. */
static void check_result(const struct trk_pipeline_tools *tools, uint32_t message_type, struct trk_bytes body)
{
    char *json = NULL;
    size_t length = 0;
    FILE *file = open_memstream(&json, &length);
    tools->write_json(file, message_type, body);
    if (fclose(file) != 0 || strstr(json, "null"))
        abort();
    free(json);
    struct trk_section section;
    while (trk_next_section(&body, &section) == TRK_DECODE_OK) {
    }
    assert(body.size == 0);
}

const struct trk_batch_event *fuzz_run_event(const struct trk_engine_handle *handle,
                                             const char *pipeline_name, struct trk_bytes body)
{
    struct trk_error error;
    const struct trk_pipeline *pipeline = trk_pipeline_named(pipeline_name);
    struct trk_batch *batch = handle->batches[0];
    batch->event_count = 0;
    for (int copy = 0; copy < 2; copy++)
        if (!trk_batch_add(batch, body))
            abort();
    if (!trk_engine_run(handle->engine, 0, handle->setup, batch, &error))
        abort();
    for (uint32_t i = 0; i < pipeline->product_count; i++) {
        const struct trk_bytes first = batch->events[0].products[i];
        const struct trk_bytes second = batch->events[1].products[i];
        assert(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
        assert(trk_result_of(first).status == batch->events[0].status);
        check_result(trk_tools_named(pipeline_name, &error), pipeline->products[i].message_type, first);
    }
    return &batch->events[0];
}

static struct trk_buffer without_empty_fragments(struct trk_bytes body)
{
    const struct trk_section list = trk_section_or_empty(body, TRK_SECTION_FED_LIST);
    const uint8_t *data = trk_section_or_empty(body, TRK_SECTION_FED_DATA).records;
    struct trk_buffer kept = {0};
    struct trk_fed_record record;
    for (uint64_t i = 0; trk_section_read(&list, i, &record, sizeof record); i++, data += record.bytes)
        if (record.bytes > 2 * sizeof(uint64_t)) {
            trk_buffer_append_section(&kept, TRK_SECTION_FED_LIST, sizeof record, 1, &record);
            trk_buffer_append_section(&kept, TRK_SECTION_FED_DATA, 8, record.bytes / 8, data);
        }
    return kept;
}

struct trk_buffer fuzz_pixel_event(uint32_t tracks)
{
    static struct trk_conditions conditions;
    trk_conditions_ideal(&conditions);
    struct trk_digitizer *digitizer = trk_digitizer_create(&conditions);
    struct trk_random random = trk_random_start(tracks, 0);
    const double vertex_cm[3] = {0, 0, 1};
    struct trk_sim_track sim_track;
    for (uint32_t i = 0; i < tracks; i++)
        trk_digitizer_add_particle(digitizer, trk_helix_from(vertex_cm, 2, 0.4 * (i % 6), 0.02 * i, 1),
                                   &random, &sim_track);
    struct trk_buffer body = {0};
    struct trk_error error;
    if (!trk_digitizer_read_out(digitizer, 1, &random, &body, &error))
        abort();
    const struct trk_buffer kept = without_empty_fragments(trk_buffer_bytes(&body));
    trk_buffer_free(&body);
    trk_digitizer_destroy(digitizer);
    return kept;
}

void fuzz_append_message(struct trk_buffer *buffer, const struct trk_header *header,
                         const struct trk_event *event)
{
    const size_t bytes = sizeof *header + trk_section_bytes(sizeof event->record, 1) + event->body.size;
    struct trk_writer writer = {.data = trk_buffer_extend(buffer, bytes), .capacity = bytes};
    trk_write_header(&writer, header);
    trk_write_event(&writer, &event->record, event->body);
    if (!trk_finish_message(&writer))
        abort();
}
