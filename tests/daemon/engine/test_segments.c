/* Events that lie in registered memory, for every pipeline. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/engine/internal.h"
#include "tests/support/backends.h"

TestSuite(segments, .timeout = 300);

enum {
    EVENTS = 3,
    MAX_PIECES = 300, /* more than one launch gathers */
    RING_BYTES = 8 << 20,
};

static struct trk_error error;

/* The ring is mapped twice: writable for the source, and read-only for the engine. */
static struct {
    struct trk_engine *engine;
    struct trk_setup *setup;
    struct trk_batch *expected, *batch;
    uint8_t *ring;
    struct trk_region region;
    struct trk_segment segments[EVENTS][MAX_PIECES];
    atomic_bool stop;
} test;

static void run(struct trk_batch *batch)
{
    cr_assert(trk_engine_run(test.engine, 0, test.setup, batch, &error), "%s", error.text);
}

static void start(const struct trk_pipeline *pipeline, enum trk_backend_kind backend)
{
    const struct trk_engine_options options = {
        .backend = backend, .streams = 1, .capacity = {EVENTS, RING_BYTES / 2}};
    test.engine = trk_engine_create(pipeline, &options, &error);
    test.setup = trk_setup_create(pipeline, NULL, NULL, &error);
    cr_assert(test.engine && test.setup && trk_engine_load(test.engine, test.setup, &error), "%s",
              error.text);
    test.expected = trk_batch_create(test.engine, &error);
    test.batch = trk_batch_create(test.engine, &error);
    for (uint32_t seed = 1; seed <= EVENTS; seed++) {
        struct trk_buffer body = {0};
        cr_assert(pipeline->methods->warm_up_event(test.setup->parameters, seed, &body, &error) &&
                  trk_batch_add(test.expected, trk_buffer_bytes(&body)));
        trk_buffer_free(&body);
    }
    run(test.expected);

    const int file = memfd_create("ring", 0);
    cr_assert(ftruncate(file, RING_BYTES) == 0);
    test.ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    test.region =
        (struct trk_region){mmap(NULL, RING_BYTES, PROT_READ, MAP_SHARED, file, 0), RING_BYTES, NULL};
    close(file);
    cr_assert(trk_engine_register(test.engine, &test.region, &error), "%s", error.text);
}

static void finish(void)
{
    trk_engine_unregister(test.engine, &test.region);
    munmap(test.ring, RING_BYTES);
    munmap((void *)test.region.base, RING_BYTES);
    trk_batch_destroy(test.batch);
    trk_batch_destroy(test.expected);
    trk_setup_destroy(test.setup);
    trk_engine_destroy(test.engine);
}

/* Cuts each event into equal pieces, whatever its sections. Every fifth piece goes to the batch's own buffer.
 */
static void scatter(uint32_t pieces)
{
    memset(test.batch->input, 0xA5, test.batch->capacity.input_bytes);
    test.batch->event_count = 0;
    uint64_t used_bytes = 0;
    for (uint32_t e = 0; e < EVENTS; e++) {
        const struct trk_batch_event *event = &test.expected->events[e];
        for (uint64_t p = 0, begin = 0, end; p < pieces; p++, begin = end) {
            end = event->bytes / 8 * (p + 1) / pieces * 8;
            const bool in_ring = p % 5 != 4;
            memcpy(in_ring ? test.ring + used_bytes : test.batch->input + event->offset + begin,
                   test.expected->input + event->offset + begin, end - begin);
            test.segments[e][p] = (struct trk_segment){in_ring ? &test.region : NULL,
                                                       test.region.base + used_bytes, end - begin};
            used_bytes += end - begin + 8 * ((p + e) % 3);
        }
        cr_assert(trk_batch_add_segments(test.batch, test.segments[e], pieces));
    }
}

static void expect_usual_result(uint32_t event)
{
    const struct trk_bytes found = test.batch->events[event].products[0];
    const struct trk_bytes expected = test.expected->events[event].products[0];
    cr_assert_eq(test.batch->events[event].status, TRK_STATUS_OK);
    cr_assert(found.size == expected.size && memcmp(found.data, expected.data, found.size) == 0);
}

TestOnBothBackends(segments, give_the_result_of_the_whole_body_however_it_is_cut)
{
    static uint8_t body[RING_BYTES];
    const uint32_t piece_counts[] = {1, 4, 7, MAX_PIECES};
    for (const struct trk_pipeline *const *pipeline = trk_pipelines; *pipeline; pipeline++) {
        start(*pipeline, backend);
        for (size_t i = 0; i < sizeof piece_counts / sizeof *piece_counts; i++) {
            if (piece_counts[i] == 7) /* as if the GPU had refused the region */
                trk_engine_unregister(test.engine, &test.region);
            if (piece_counts[i] == MAX_PIECES)
                cr_assert(trk_engine_register(test.engine, &test.region, &error), "%s", error.text);
            /* Other data first, so that nothing right is left on the GPU. */
            memset(test.batch->input, 0xA5, test.batch->capacity.input_bytes);
            test.batch->events[0] = (struct trk_batch_event){.bytes = test.batch->capacity.input_bytes};
            test.batch->event_count = 1;
            run(test.batch);
            scatter(piece_counts[i]);
            run(test.batch);
            for (uint32_t e = 0; e < EVENTS; e++) {
                const struct trk_batch_event *whole = &test.expected->events[e];
                expect_usual_result(e);
                trk_batch_read_body(test.batch, e, body);
                cr_assert(memcmp(body, test.expected->input + whole->offset, whole->bytes) == 0);
            }
        }
        finish();
    }
}

Test(segments, the_host_copies_no_bulk_that_the_gpu_can_read)
{
    for (const struct trk_pipeline *const *pipeline = trk_pipelines; *pipeline; pipeline++) {
        start(*pipeline, TRK_BACKEND_CPU);
        scatter(1);
        const struct trk_batch_event *event = &test.batch->events[0];
        test.region.device_base = test.region.base;
        trk_engine_fetch_segments(test.engine, test.batch, event);
        test.region.device_base = NULL;
        uint64_t copied_bytes = 0;
        for (uint64_t i = 0; i < event->bytes; i++)
            copied_bytes += test.batch->input[i] != 0xA5;
        cr_assert(copied_bytes > 0 && copied_bytes < event->bytes / 10);
        finish();
    }
}

/* Spoils and mends one word after another of the middle event, most often among its first lengths. */
static void *rewrite(void *unused)
{
    const struct trk_segment *segment = &test.segments[1][0];
    volatile uint32_t *words = (uint32_t *)(test.ring + (segment->data - test.region.base));
    for (uint64_t state = 1; !test.stop;) {
        state = state * 6364136223846793005U + 1;
        volatile uint32_t *word = &words[(state >> 40) % (state >> 39 & 1 ? 32 : segment->bytes / 4)];
        const uint32_t right = *word;
        for (int i = 0; i < 50; i++)
            *word = (uint32_t)(state >> 8) >> i % 32;
        *word = right;
    }
    return unused;
}

TestOnBothBackends(segments, a_source_that_keeps_writing_spoils_only_its_own_event)
{
    for (const struct trk_pipeline *const *pipeline = trk_pipelines; *pipeline; pipeline++) {
        start(*pipeline, backend);
        scatter(1);
        pthread_t source;
        test.stop = false;
        cr_assert(pthread_create(&source, NULL, rewrite, NULL) == 0);
        for (int i = 0; i < (backend == TRK_BACKEND_CUDA ? 300 : 10); i++) {
            run(test.batch);
            expect_usual_result(0);
            expect_usual_result(2);
        }
        test.stop = true;
        pthread_join(source, NULL);
        finish();
    }
}
