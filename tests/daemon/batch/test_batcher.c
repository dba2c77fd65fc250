/* Many threads fill and empty few small batches. */
#include <criterion/criterion.h>
#include <string.h>

#include "daemon/base/thread.h"
#include "daemon/batch/batcher.h"

enum {
    FILLERS = 4,
    EVENTS_EACH = 3000,
    WORKERS = 2,
};

static struct trk_batcher *batcher;
static struct trk_section_counters section_counters[2];
static _Atomic uint8_t times_taken[FILLERS * EVENTS_EACH];
static _Atomic uint32_t taken;
static _Atomic uint32_t spoiled;

TestSuite(batcher, .timeout = 60);

static uint64_t bytes_of(uint64_t number)
{
    return number % 33 * 8; /* up to a whole batch */
}

static void *fill(void *argument)
{
    static _Atomic uint64_t next_number;
    for (int i = 0; i < EVENTS_EACH; i++) {
        uint64_t number = next_number++;
        const struct trk_event_metadata metadata = {.counters = &section_counters[number / 50 % 2],
                                                    .number = number};
        struct trk_reservation reservation = trk_batcher_reserve(batcher, &metadata, bytes_of(number), NULL);
        memset(reservation.room, (uint8_t)number, bytes_of(number));
        trk_batcher_commit(batcher, reservation);
    }
    return argument;
}

static void *empty(void *argument)
{
    for (struct trk_pooled_batch *pooled; (pooled = trk_batcher_take(batcher));) {
        uint32_t count = pooled->batch->event_count;
        for (uint32_t i = 0; i < count; i++) {
            const struct trk_event_metadata *metadata = &pooled->entries[i].metadata;
            const struct trk_batch_event *event = &pooled->batch->events[i];
            spoiled +=
                metadata->counters->setup != pooled->setup || event->bytes != bytes_of(metadata->number);
            for (uint64_t at = 0; at < event->bytes; at++)
                spoiled += pooled->batch->input[event->offset + at] != (uint8_t)metadata->number;
            times_taken[metadata->number]++;
        }
        trk_batcher_computed(batcher, pooled);
        trk_batcher_recycle(batcher, pooled);
        taken += count;
    }
    return argument;
}

Test(batcher, every_event_arrives_whole_once_and_with_its_own_setup)
{
    struct trk_error error;
    struct trk_engine *engine = trk_engine_create(
        trk_pipelines[0],
        &(struct trk_engine_options){.backend = TRK_BACKEND_CPU, .streams = 1, .capacity = {5, 256}}, &error);
    cr_assert_not_null(engine, "%s", error.text);
    batcher =
        trk_batcher_create(engine, &(struct trk_batch_settings){.timeout_us = 20, .pool = 3}, false, &error);
    for (size_t i = 0; i < 2; i++)
        section_counters[i].setup = (const struct trk_setup *)&section_counters[i]; /* only compared */
    struct trk_thread threads[FILLERS + WORKERS] = {0};
    for (int i = 0; i < FILLERS + WORKERS; i++)
        cr_assert(trk_thread_start(&threads[i], "test", i < FILLERS ? fill : empty, NULL, &error));
    while (taken < FILLERS * EVENTS_EACH)
        trk_sleep_ns(TRK_NS_PER_MS);
    trk_batcher_stop(batcher);
    for (int i = 0; i < FILLERS + WORKERS; i++)
        trk_thread_join(&threads[i]);

    for (int number = 0; number < FILLERS * EVENTS_EACH; number++)
        spoiled += times_taken[number] != 1;
    cr_assert_eq(spoiled, 0);
    static struct trk_daemon_stats stats;
    trk_batcher_read_stats(batcher, &stats);
    cr_assert_eq(stats.free_batches, 3);
    trk_batcher_destroy(batcher);
    trk_engine_destroy(engine);
}
