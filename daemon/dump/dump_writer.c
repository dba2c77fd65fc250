#include "daemon/dump/dump_writer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "daemon/base/log.h"
#include "daemon/base/thread.h"
#include "daemon/dump/dump_file.h"
#include "daemon/engine/engine.h"
#include "trackd/recording.h"

#define KIND "refused"
#define QUEUE_BYTES (UINT64_C(64) << 20) /* or one message of any size */
#define STOP_TIMEOUT_NS (2 * TRK_NS_PER_S)
#define RECOUNT_NS (5 * TRK_NS_PER_S) /* how soon deleting files makes room again */

struct item {
    STAILQ_ENTRY(item) in_queue;
    struct trk_result_record hashes;
    uint64_t bytes;
    uint8_t message[];
};

struct trk_dump_writer {
    const char *folder;
    uint64_t quota_bytes;
    uint16_t pipeline;
    struct trk_thread thread;
    pthread_mutex_t lock;
    struct trk_condition changed;
    STAILQ_HEAD(, item) queue;
    uint64_t queued_bytes;
    bool stopping;
    _Atomic uint64_t disk_bytes;
    _Atomic uint64_t saved;
    _Atomic uint64_t unsaved;
    /* The thread's own. */
    struct trk_dump_file file;
    struct trk_result_record file_hashes;
};

static bool write_item(struct trk_dump_writer *writer, const struct item *item, struct trk_error *error)
{
    struct trk_dump_file *file = &writer->file;
    if (file->is_open &&
        (trk_dump_file_was_deleted(file) || item->hashes.settings_hash != writer->file_hashes.settings_hash ||
         item->hashes.conditions_hash != writer->file_hashes.conditions_hash))
        trk_dump_file_close(file);
    if (!file->is_open) {
        if (!trk_dump_file_open(file, writer->folder, KIND, item->hashes, error))
            return false;
        writer->file_hashes = item->hashes;
        writer->disk_bytes += file->whole_bytes;
        TRK_WARN_SPARINGLY("saving refused events in %s", file->path);
    }
    if (!trk_dump_file_append(file, (struct trk_bytes){item->message, item->bytes}, (struct trk_bytes){0},
                              error))
        return false;
    writer->disk_bytes += item->bytes;
    return true;
}

static bool fits_quota(const struct trk_dump_writer *writer, uint64_t bytes)
{
    if (writer->disk_bytes + sizeof(struct trk_recording_header) + bytes <= writer->quota_bytes)
        return true;
    if (writer->quota_bytes > 0)
        TRK_WARN_SPARINGLY("refused events are not saved: faults.quota is used up in %s", writer->folder);
    return false;
}

static void save(struct trk_dump_writer *writer, const struct item *item)
{
    struct trk_error error;
    if (!fits_quota(writer, item->bytes)) {
        writer->unsaved++;
    } else if (write_item(writer, item, &error)) {
        writer->saved++;
    } else {
        writer->unsaved++;
        TRK_WARN_SPARINGLY("refused events are not saved: %s", error.text);
    }
}

static void *run_writer(void *argument)
{
    struct trk_dump_writer *writer = argument;
    uint64_t recount_ns = trk_monotonic_ns() + RECOUNT_NS;
    pthread_mutex_lock(&writer->lock);
    while (!STAILQ_EMPTY(&writer->queue) || !writer->stopping) {
        struct item *item = STAILQ_FIRST(&writer->queue);
        if (item)
            STAILQ_REMOVE_HEAD(&writer->queue, in_queue);
        else
            trk_condition_wait_until(&writer->changed, &writer->lock, recount_ns);
        pthread_mutex_unlock(&writer->lock);
        if (trk_monotonic_ns() >= recount_ns) {
            writer->disk_bytes = trk_dump_file_bytes(writer->folder, KIND);
            recount_ns = trk_monotonic_ns() + RECOUNT_NS;
        }
        uint64_t bytes = item ? item->bytes : 0;
        if (item)
            save(writer, item);
        free(item);
        pthread_mutex_lock(&writer->lock);
        writer->queued_bytes -= bytes;
    }
    pthread_mutex_unlock(&writer->lock);
    trk_dump_file_close(&writer->file);
    return NULL;
}

struct trk_dump_writer *trk_dump_writer_start(const char *folder, uint64_t quota_bytes, uint16_t pipeline,
                                              struct trk_error *error)
{
    struct trk_dump_writer *writer = trk_allocate(sizeof *writer, "the dump writer", error);
    if (!writer)
        return NULL;
    writer->folder = folder;
    writer->quota_bytes = quota_bytes;
    writer->pipeline = pipeline;
    writer->disk_bytes = trk_dump_file_bytes(folder, KIND);
    trk_mutex_init(&writer->lock);
    trk_condition_init(&writer->changed, false);
    STAILQ_INIT(&writer->queue);
    if (trk_thread_start(&writer->thread, "dump", run_writer, writer, error))
        return writer;
    trk_dump_writer_stop(writer);
    return NULL;
}

bool trk_dump_writer_stop(struct trk_dump_writer *writer)
{
    if (!writer)
        return true;
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    trk_condition_notify(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    if (!trk_thread_join_within(&writer->thread, STOP_TIMEOUT_NS)) {
        trk_log(LOG_WARNING, "the last refused events are not saved: %s does not respond", writer->folder);
        return false;
    }
    free(writer);
    return true;
}

static struct item *reserve_item(struct trk_dump_writer *writer, uint64_t bytes,
                                 const struct trk_setup *setup)
{
    struct item *item = NULL;
    if (fits_quota(writer, bytes)) {
        pthread_mutex_lock(&writer->lock);
        if (writer->queued_bytes == 0 || writer->queued_bytes + bytes <= QUEUE_BYTES)
            item = malloc(sizeof *item + bytes);
        writer->queued_bytes += item ? bytes : 0;
        pthread_mutex_unlock(&writer->lock);
    }
    if (item)
        *item = (struct item){.hashes = trk_setup_result(setup, TRK_STATUS_OK), .bytes = bytes};
    else
        writer->unsaved++;
    return item;
}

static void queue_item(struct trk_dump_writer *writer, struct item *item)
{
    TRK_LOCK_SCOPE(&writer->lock);
    STAILQ_INSERT_TAIL(&writer->queue, item, in_queue);
    trk_condition_notify(&writer->changed);
}

uint8_t *trk_dump_writer_reserve(struct trk_dump_writer *writer, const struct trk_event_metadata *metadata,
                                 uint64_t body_bytes)
{
    struct trk_event_head head = trk_event_head(metadata, writer->pipeline, body_bytes);
    struct item *item = reserve_item(writer, sizeof head + body_bytes, metadata->counters->setup);
    if (!item)
        return NULL;
    memcpy(item->message, &head, sizeof head);
    return item->message + sizeof head;
}

void trk_dump_writer_commit(struct trk_dump_writer *writer, uint8_t *body)
{
    queue_item(writer,
               (struct item *)(body - sizeof(struct trk_event_head) - offsetof(struct item, message)));
}

void trk_dump_writer_keep_message(struct trk_dump_writer *writer, struct trk_bytes message,
                                  const struct trk_setup *setup)
{
    struct item *item = reserve_item(writer, message.size, setup);
    if (item) {
        memcpy(item->message, message.data, message.size);
        queue_item(writer, item);
    }
}

void trk_dump_writer_read_stats(struct trk_dump_writer *writer, struct trk_daemon_stats *stats)
{
    stats->saved_messages = writer->saved;
    stats->unsaved_messages = writer->unsaved;
}
