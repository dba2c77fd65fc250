#include "daemon/batch/run_on_engine.h"

#include <inttypes.h>
#include <stdio.h>

#include "daemon/base/log.h"
#include "daemon/dump/dump_file.h"

#define KIND "fault"

enum {
    NUMBERS_A_LINE = 64
};

struct dump {
    const char *folder;
    uint16_t pipeline;
    bool failed;
    struct trk_error error;
    struct trk_dump_file file;
    struct trk_buffer body;
    uint64_t saved;
};

static void log_numbers(const struct trk_pooled_batch *pooled)
{
    struct trk_result_record hashes = trk_setup_result(pooled->setup, TRK_STATUS_OK);
    char numbers[NUMBERS_A_LINE * sizeof " 18446744073709551615"];
    size_t used = 0;
    for (uint32_t i = 0; i < pooled->event_count; i++) {
        used += (size_t)snprintf(numbers + used, sizeof numbers - used, " %" PRIu64,
                                 pooled->entries[i].metadata.number);
        if ((i + 1) % NUMBERS_A_LINE == 0 || i + 1 == pooled->event_count) {
            trk_log(LOG_ERR, "%s in run %u (settings %016" PRIx64 ", conditions %016" PRIx64 "): events%s",
                    pooled->state == TRK_BATCH_RUNNING ? "running" : "waiting",
                    pooled->entries[i].metadata.run, hashes.settings_hash, hashes.conditions_hash, numbers);
            used = 0;
        }
    }
}

static void save_batch(void *context, const struct trk_pooled_batch *pooled)
{
    struct dump *dump = context;
    log_numbers(pooled);
    if (!dump->failed && !dump->file.is_open)
        dump->failed = !trk_dump_file_open(&dump->file, dump->folder, KIND,
                                           trk_setup_result(pooled->setup, TRK_STATUS_OK), &dump->error);
    for (uint32_t i = 0; !dump->failed && i < pooled->event_count; i++) {
        const uint64_t bytes = pooled->batch->events[i].bytes;
        struct trk_event_head head = trk_event_head(&pooled->entries[i].metadata, dump->pipeline, bytes);
        dump->body.size = 0;
        if (bytes > 0 && !trk_buffer_extend(&dump->body, bytes)) {
            dump->failed = !trk_fail(&dump->error, "out of memory");
            return;
        }
        if (bytes > 0)
            trk_batch_read_body(pooled->batch, i, dump->body.data);
        dump->failed =
            !trk_dump_file_append(&dump->file, (struct trk_bytes){(const uint8_t *)&head, sizeof head},
                                  trk_buffer_bytes(&dump->body), &dump->error);
        dump->saved += !dump->failed;
    }
}

void trk_save_in_flight(struct trk_batcher *batcher, const struct trk_path_state *state, const char *folder)
{
    struct dump dump = {.folder = folder, .pipeline = state->pipeline->wire_id};
    if (trk_dump_file_bytes(folder, KIND) > state->settings->faults.quota_bytes)
        dump.failed = !trk_fail(&dump.error, "earlier faults have used up faults.quota in %s", folder);
    trk_batcher_freeze(batcher, save_batch, &dump);
    trk_dump_file_close(&dump.file);
    trk_buffer_free(&dump.body);
    if (dump.saved > 0)
        trk_log(LOG_ERR, "saved %" PRIu64 " events in flight as %s", dump.saved, dump.file.path);
    if (dump.failed)
        trk_log(LOG_ERR, "the events in flight are not all saved: %s", dump.error.text);
}
