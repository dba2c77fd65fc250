/* An event's bytes depend on its data alone: not on order, company, stream or back end. */
#include <pthread.h>
#include <string.h>

#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(independence, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

static void shuffle(void *items, size_t count, size_t item_bytes)
{
    uint8_t *bytes = items;
    uint8_t held[sizeof(struct fragment)];
    for (size_t i = count; i > 1; i--) {
        uint8_t *other = bytes + item_bytes * trk_random_below(&fixture.random, (uint32_t)i);
        memcpy(held, other, item_bytes);
        memmove(other, bytes + item_bytes * (i - 1), item_bytes);
        memcpy(bytes + item_bytes * (i - 1), held, item_bytes);
    }
}

/* A simulated event in which some words are random and some come twice. */
static struct trk_bytes noisy_event(double pileup, uint64_t number)
{
    size_t count = 0;
    struct fragment *fragments = fragments_of(simulated_event(pileup, number), &count);
    for (size_t i = 0; i < count; i++)
        if (fragments[i].count > 20) {
            fragments[i].words[3] = trk_random_bits(&fixture.random);
            fragments[i].words[7] = fragments[i].words[15];
        }
    return event_of(fragments, count);
}

TestOnBothBackends(independence, the_order_of_words_and_fragments_changes_nothing)
{
    fixture_start(backend);
    const struct trk_bytes body = noisy_event(30, 1);
    const struct event_result in_order = run_ok(body);
    cr_assert(in_order.counts.vertices > 5 && in_order.counts.errors > 0 &&
              in_order.counts.repeated_pixels > 0);
    size_t count = 0;
    struct fragment *fragments = fragments_of(body, &count);
    for (int round = 0; round < 3; round++) {
        shuffle(fragments, count, sizeof *fragments);
        for (size_t i = 0; i < count; i++)
            shuffle(fragments[i].words + 1, 2 * (fragments[i].count - 2), sizeof(uint32_t));
        const struct event_result shuffled = run_ok(event_of(fragments, count));
        expect_same_bytes(&in_order, &shuffled);
    }
}

TestOnBothBackends(independence, an_event_may_come_in_shares_among_unknown_sections)
{
    fixture_start(backend);
    const struct trk_bytes body = noisy_event(5, 2);
    size_t count = 0;
    const struct fragment *fragments = fragments_of(body, &count);
    struct trk_buffer joined = {0};
    for (size_t end = count; end > 0; end -= count / 4) {
        const struct trk_bytes share = event_of(fragments + end - count / 4, count / 4);
        cr_assert(trk_buffer_append_section(&joined, 0x1FF, 3, 1, "new") &&
                  trk_buffer_append(&joined, share.data, share.size));
    }
    const struct event_result whole = run_ok(body);
    const struct event_result shared = run_ok(trk_buffer_bytes(&joined));
    expect_same_bytes(&whole, &shared);
    trk_buffer_free(&joined);
}

enum {
    EVENTS = 7,
    STREAMS = 3,
};

/* Good, empty, malformed and oversized events. */
static void make_mixed_events(struct trk_bytes *bodies)
{
    for (uint32_t i = 0; i < 4; i++)
        bodies[i] = noisy_event(1 + 5 * i, i);
    bodies[4] = (struct trk_bytes){0};
    bodies[5] = (struct trk_bytes){bodies[0].data, bodies[0].size - 8};
    for (uint32_t i = 0; i < TRK_MODULE_ROWS * TRK_MODULE_COLUMNS; i++)
        fire(B3, i % TRK_MODULE_ROWS, i / TRK_MODULE_ROWS, BRIGHT);
    bodies[6] = packed_event();
}

struct stream_run {
    uint32_t stream;
    struct trk_batch *batch;
    bool ok;
    struct trk_error error;
};

static void *run_twice(void *argument)
{
    struct stream_run *run = argument;
    run->ok = true;
    for (int i = 0; i < 2; i++)
        run->ok =
            run->ok && trk_engine_run(fixture.engine, run->stream, fixture.setup, run->batch, &run->error);
    return NULL;
}

TestOnBothBackends(independence, batches_and_streams_change_nothing)
{
    fixture.options.streams = STREAMS;
    fixture_start(backend);
    struct trk_bytes bodies[EVENTS];
    struct event_result alone[EVENTS];
    make_mixed_events(bodies);
    for (int i = 0; i < EVENTS; i++)
        alone[i] = run_body(bodies[i]);
    cr_assert(alone[3].counts.tracks > 50 && alone[5].status == TRK_STATUS_MALFORMED &&
              alone[6].counts.hits == 1);

    struct stream_run runs[STREAMS];
    pthread_t threads[STREAMS];
    for (uint32_t stream = 0; stream < STREAMS; stream++) {
        runs[stream] = (struct stream_run){.stream = stream,
                                           .batch = trk_batch_create(fixture.engine, &runs[stream].error)};
        for (uint32_t i = 0; i < EVENTS; i++)
            cr_assert(runs[stream].batch &&
                      trk_batch_add(runs[stream].batch, bodies[i * (stream + 2) % EVENTS]));
        cr_assert_eq(pthread_create(&threads[stream], NULL, run_twice, &runs[stream]), 0);
    }
    for (uint32_t stream = 0; stream < STREAMS; stream++) {
        pthread_join(threads[stream], NULL);
        cr_assert(runs[stream].ok, "%s", runs[stream].error.text);
        for (uint32_t i = 0; i < EVENTS; i++) {
            const struct event_result together = result_of(&runs[stream].batch->events[i]);
            expect_same_bytes(&alone[i * (stream + 2) % EVENTS], &together);
        }
        trk_batch_destroy(runs[stream].batch);
    }
}

Test(independence, the_back_end_changes_nothing)
{
    require_gpu();
    fixture_start(TRK_BACKEND_CPU);
    struct trk_bytes bodies[EVENTS];
    struct event_result on_cpu[EVENTS];
    make_mixed_events(bodies);
    bodies[0] = noisy_event(200, 9);
    for (int i = 0; i < EVENTS; i++)
        on_cpu[i] = run_body(bodies[i]);
    fixture_stop();
    fixture_start(TRK_BACKEND_CUDA);
    for (int i = 0; i < EVENTS; i++) {
        const struct event_result on_gpu = run_body(bodies[i]);
        expect_same_bytes(&on_cpu[i], &on_gpu);
    }
}

/* The GPU picks a kernel by a fragment's length and by the size of its batch. */
TestOnBothBackends(independence, the_batch_size_changes_nothing_for_fragments_of_any_length)
{
    enum {
        LENGTHS = 16
    };
    struct trk_bytes bodies[LENGTHS];
    struct event_result alone[LENGTHS];
    fixture_start(backend);
    for (uint32_t i = 0, pixels = 500; i < LENGTHS; i++, pixels += pixels / 4) {
        for (uint32_t p = 0; p < pixels; p++)
            fire(B3, trk_random_below(&fixture.random, TRK_MODULE_ROWS),
                 trk_random_below(&fixture.random, 200), BRIGHT);
        shoot_vertex(1, 10, 2);
        bodies[i] = packed_event();
        alone[i] = run_ok(bodies[i]);
    }
    for (uint32_t size = 2; size <= 8; size *= 4)
        for (uint32_t first = 0; first < LENGTHS; first += size) {
            const struct event_result *together = run_batch(&bodies[first], size);
            for (uint32_t i = 0; i < size; i++)
                expect_same_bytes(&alone[first + i], &together[i]);
        }
}
