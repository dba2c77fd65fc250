#include "daemon/dump/dump_writer.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/base/log.h"
#include "daemon/base/thread.h"
#include "daemon/dump/dump_file.h"
#include "daemon/engine/engine.h"
#include "trackd/recording.h"

#define KIND "refused"
#define QUEUE_BYTES (UINT64_C(64) << 20) /* or one message of any size */
#define RECOUNT_NS (5 * TRK_NS_PER_S)    /* how soon deleting files makes room again */

struct item {
    struct item *next;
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
    pthread_cond_t changed;
    struct item *first;
    struct item *last;
    uint64_t queued_bytes;
    bool stopping;
    _Atomic uint64_t disk_bytes;
    _Atomic uint64_t saved;
    _Atomic uint64_t unsaved;
    /* The thread's own. */
    struct trk_dump_file file;
    struct trk_result_record file_hashes;
};

static bool write_item(struct trk_dump_writer *saver, const struct item *item, struct trk_error *error)
{
    struct trk_dump_file *file = &saver->file;
    if (file->is_open &&
        (trk_dump_file_was_deleted(file) || item->hashes.settings_hash != saver->file_hashes.settings_hash ||
         item->hashes.conditions_hash != saver->file_hashes.conditions_hash))
        trk_dump_file_close(file);
    if (!file->is_open) {
        if (!trk_dump_file_open(file, saver->folder, KIND, item->hashes, error))
            return false;
        saver->file_hashes = item->hashes;
        saver->disk_bytes += file->whole_bytes;
        TRK_WARN_SPARINGLY("saving refused events in %s", file->path);
    }
    if (!trk_dump_file_append(file, (struct trk_bytes){item->message, item->bytes}, (struct trk_bytes){0},
                              error))
        return false;
    saver->disk_bytes += item->bytes;
    return true;
}

static bool fits_quota(const struct trk_dump_writer *saver, uint64_t bytes)
{
    if (saver->disk_bytes + sizeof(struct trk_recording_header) + bytes <= saver->quota_bytes)
        return true;
    if (saver->quota_bytes > 0)
        TRK_WARN_SPARINGLY("refused events are not saved: faults.quota is used up in %s", saver->folder);
    return false;
}

static void save(struct trk_dump_writer *saver, const struct item *item)
{
    struct trk_error error;
    if (!fits_quota(saver, item->bytes)) {
        saver->unsaved++;
    } else if (write_item(saver, item, &error)) {
        saver->saved++;
    } else {
        saver->unsaved++;
        TRK_WARN_SPARINGLY("refused events are not saved: %s", error.text);
    }
}

static void *run_saver(void *argument)
{
    struct trk_dump_writer *saver = argument;
    uint64_t recount_ns = trk_monotonic_ns() + RECOUNT_NS;
    pthread_mutex_lock(&saver->lock);
    while (saver->first || !saver->stopping) {
        struct item *item = saver->first;
        if (item)
            saver->first = item->next;
        else
            trk_condition_wait_until(&saver->changed, &saver->lock, recount_ns);
        pthread_mutex_unlock(&saver->lock);
        if (trk_monotonic_ns() >= recount_ns) {
            saver->disk_bytes = trk_dump_file_bytes(saver->folder, KIND);
            recount_ns = trk_monotonic_ns() + RECOUNT_NS;
        }
        uint64_t bytes = item ? item->bytes : 0;
        if (item)
            save(saver, item);
        free(item);
        pthread_mutex_lock(&saver->lock);
        saver->queued_bytes -= bytes;
    }
    pthread_mutex_unlock(&saver->lock);
    return NULL;
}

struct trk_dump_writer *trk_dump_writer_start(const char *folder, uint64_t quota_bytes, uint16_t pipeline,
                                              struct trk_error *error)
{
    struct trk_dump_writer *saver = calloc(1, sizeof *saver);
    if (!saver) {
        trk_fail(error, "no memory for the saver");
        return NULL;
    }
    saver->folder = folder;
    saver->quota_bytes = quota_bytes;
    saver->pipeline = pipeline;
    saver->disk_bytes = trk_dump_file_bytes(folder, KIND);
    trk_mutex_init(&saver->lock);
    trk_condition_init(&saver->changed);
    if (trk_thread_start(&saver->thread, "saver", run_saver, saver, error))
        return saver;
    trk_dump_writer_stop(saver);
    return NULL;
}

void trk_dump_writer_stop(struct trk_dump_writer *saver)
{
    if (!saver)
        return;
    pthread_mutex_lock(&saver->lock);
    saver->stopping = true;
    pthread_cond_signal(&saver->changed);
    pthread_mutex_unlock(&saver->lock);
    trk_thread_join(&saver->thread);
    trk_dump_file_close(&saver->file);
    pthread_mutex_destroy(&saver->lock);
    pthread_cond_destroy(&saver->changed);
    free(saver);
}

static struct item *reserve_item(struct trk_dump_writer *saver, uint64_t bytes, const struct trk_setup *setup)
{
    struct item *item = NULL;
    if (fits_quota(saver, bytes)) {
        pthread_mutex_lock(&saver->lock);
        if (saver->queued_bytes == 0 || saver->queued_bytes + bytes <= QUEUE_BYTES)
            item = malloc(sizeof *item + bytes);
        saver->queued_bytes += item ? bytes : 0;
        pthread_mutex_unlock(&saver->lock);
    }
    if (item)
        *item = (struct item){.hashes = trk_setup_result(setup, TRK_STATUS_OK), .bytes = bytes};
    else
        saver->unsaved++;
    return item;
}

static void queue_item(struct trk_dump_writer *saver, struct item *item)
{
    pthread_mutex_lock(&saver->lock);
    *(saver->first ? &saver->last->next : &saver->first) = item;
    saver->last = item;
    pthread_cond_signal(&saver->changed);
    pthread_mutex_unlock(&saver->lock);
}

uint8_t *trk_dump_writer_reserve(struct trk_dump_writer *saver, const struct trk_event_metadata *note,
                                 uint64_t body_bytes)
{
    struct trk_event_head head = trk_event_head(note, saver->pipeline, body_bytes);
    struct item *item = reserve_item(saver, sizeof head + body_bytes, note->account->setup);
    if (!item)
        return NULL;
    memcpy(item->message, &head, sizeof head);
    return item->message + sizeof head;
}

void trk_dump_writer_commit(struct trk_dump_writer *saver, uint8_t *body)
{
    queue_item(saver, (struct item *)(body - sizeof(struct trk_event_head) - offsetof(struct item, message)));
}

void trk_dump_writer_keep_message(struct trk_dump_writer *saver, struct trk_bytes message,
                                  const struct trk_setup *setup)
{
    struct item *item = reserve_item(saver, message.size, setup);
    if (item) {
        memcpy(item->message, message.data, message.size);
        queue_item(saver, item);
    }
}

void trk_dump_writer_read_stats(struct trk_dump_writer *saver, struct trk_daemon_stats *stats)
{
    stats->saved_messages = saver->saved;
    stats->unsaved_messages = saver->unsaved;
}
