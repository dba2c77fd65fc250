/* Events at each limit and beyond it, and events too large for their part of a batch. */
#include <string.h>

#include "reco/api/backend.h"
#include "reco/pixel/event/workspace.h"
#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(limits, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

#define LIMIT(key, cause, count)                                                                             \
    {                                                                                                        \
#key, TRK_LIMIT_##cause, &fixture.settings.limits.key, offsetof(struct trk_pixel_counts, count)      \
    }

static const struct limit {
    const char *key;
    uint16_t cause;
    uint32_t *setting;
    size_t count_offset;
} limits[] = {
    LIMIT(words, WORDS, words),
    LIMIT(hits, HITS, hits),
    LIMIT(tracking_hits, TRACKING_HITS, hits),
    LIMIT(neighbours, NEIGHBOURS, most_neighbours),
    LIMIT(hit_triples, HIT_TRIPLES, hit_triples),
    LIMIT(links, LINKS, links),
    LIMIT(links_per_hit, LINKS_PER_HIT, most_links),
    LIMIT(ntuplets, NTUPLETS, ntuplets),
    LIMIT(candidates, CANDIDATES, candidates),
};
_Static_assert(TRK_COUNT_OF(limits) * sizeof(uint32_t) == sizeof(struct trk_pixel_limits),
               "a limit has no test");

static uint32_t count_of(const struct event_result *result, const struct limit *limit)
{
    return *(const uint32_t *)((const uint8_t *)&result->counts + limit->count_offset);
}

/* All but the record that holds the hash of the settings. */
static void expect_same_product(const struct event_result *a, const struct event_result *b, int product)
{
    const size_t start = sizeof(struct trk_section_header) + sizeof(struct trk_result_record);
    const struct trk_bytes ours = a->products[product], theirs = b->products[product];
    cr_assert(ours.size == theirs.size &&
                  memcmp(ours.data + start, theirs.data + start, ours.size - start) == 0,
              "product %d differs", product);
}

static void expect_unchanged(const struct event_result *result, const struct event_result *unlimited)
{
    cr_assert_eq(result->status, TRK_STATUS_OK, "status %u, cause %u", result->status, result->cause);
    for (int product = 0; product < TRK_MAX_PRODUCTS; product++)
        expect_same_product(result, unlimited, product);
}

static void expect_over(const struct event_result *result, uint16_t cause)
{
    cr_assert(result->status == TRK_STATUS_OVER_LIMIT && result->cause == cause,
              "status %u and cause %u, not cause %u", result->status, result->cause, cause);
    cr_assert(result->counts.tracks == 0 && result->counts.vertices == 0);
}

/* What the stages before the limit made is kept, and those after it count nothing. */
static void expect_stopped_by(const struct limit *limit, const struct event_result *result,
                              const struct event_result *unlimited)
{
    expect_over(result, limit->cause);
    cr_assert_str_eq(trk_pipeline_named("pixel")->cause_text(result->status, result->cause), limit->key);
    if (limit->cause >= TRK_LIMIT_HITS)
        expect_same_product(result, unlimited, 2);
    if (limit->cause >= TRK_LIMIT_TRACKING_HITS)
        expect_same_product(result, unlimited, 1);
    for (const struct limit *other = limits; other < limits + TRK_COUNT_OF(limits); other++) {
        if (other->cause == TRK_LIMIT_TRACKING_HITS) /* it has no count of its own */
            continue;
        uint32_t expected = other == limit ? *limit->setting + 1 : 0;
        if (other < limit || other->cause == TRK_LIMIT_WORDS)
            expected = count_of(unlimited, other);
        cr_assert_eq(count_of(result, other), expected, "over %s, %s reads %u, not %u", limit->key,
                     other->key, count_of(result, other), expected);
    }
}

static struct trk_bytes event_with_an_error_word(double pileup)
{
    size_t count;
    struct fragment *fragments = fragments_of(simulated_event(pileup, 1), &count);
    fragments[0].words[1] = UINT32_MAX;
    return event_of(fragments, count);
}

static struct trk_bytes small_event(void)
{
    shoot_vertex(1, 6, 2);
    return packed_event();
}

TestOnBothBackends(limits, each_admits_its_own_count_and_no_more)
{
    fixture_start(backend);
    const struct trk_bytes bodies[] = {small_event(), event_with_an_error_word(20), small_event()};
    const struct event_result *unlimited = run_batch(bodies, 3);
    cr_assert(unlimited[0].counts.tracks > 0 && unlimited[1].counts.errors > 0);
    for (const struct limit *limit = limits; limit < limits + TRK_COUNT_OF(limits); limit++) {
        const uint32_t highest = *limit->setting, count = count_of(&unlimited[1], limit);
        const uint32_t values[] = {count, count - 1, count / 2};
        for (size_t i = 0; i < TRK_COUNT_OF(values); i++) {
            *limit->setting = values[i];
            fixture_reload();
            const struct event_result *results = run_batch(bodies, 3);
            if (values[i] == count)
                expect_unchanged(&results[1], &unlimited[1]);
            else
                expect_stopped_by(limit, &results[1], &unlimited[1]);
            expect_unchanged(&results[0], &unlimited[0]);
            expect_unchanged(&results[2], &unlimited[2]);
        }
        *limit->setting = highest;
    }
}

TestOnBothBackends(limits, the_earliest_that_is_passed_is_the_cause)
{
    fixture_start(backend);
    const struct trk_bytes bodies[] = {small_event(), event_of(NULL, 0)};
    const struct event_result *unlimited = run_batch(bodies, 2);
    for (size_t i = TRK_COUNT_OF(limits); i-- > 0;) {
        *limits[i].setting = 0;
        fixture_reload();
        const struct event_result *results = run_batch(bodies, 2);
        expect_stopped_by(&limits[i], &results[0], &unlimited[0]);
        expect_unchanged(&results[1], &unlimited[1]);
    }
}

static void fire_module(uint32_t module, uint32_t step)
{
    for (uint32_t column = 0; column < TRK_MODULE_COLUMNS; column += step)
        for (uint32_t row = 0; row < TRK_MODULE_ROWS; row += step)
            fire(module, row, column, BRIGHT);
}

/* Adds filler to the first fragment. */
static struct trk_bytes padded(struct trk_bytes body, uint32_t words)
{
    size_t count;
    struct fragment *fragments = fragments_of(body, &count);
    for (size_t i = 1; i < count; i++)
        words -= 2 * fragments[i].count;
    uint32_t *payload = fixture_allocate(words, sizeof *payload);
    memcpy(payload, fragments[0].words + 1, (fragments[0].count - 2) * sizeof(uint64_t));
    fragments[0] = framed(fragments[0].fed_id, payload, words - 4);
    return event_of(fragments, count);
}

TestOnBothBackends(limits, the_most_words_are_read_in_full)
{
    const uint32_t module_pixels = TRK_MODULE_ROWS * TRK_MODULE_COLUMNS,
                   modules = TRK_MAX_WORDS / module_pixels;
    fixture_start(backend);
    for (uint32_t i = 0; i < modules; i++)
        fire_module(B4 + 32 * i, 1);
    const struct trk_bytes body = packed_event();
    const struct trk_bytes bodies[] = {padded(body, TRK_MAX_WORDS), padded(body, TRK_MAX_WORDS + 2)};
    const struct event_result *results = run_batch(bodies, 2);
    cr_assert(results[0].status == TRK_STATUS_OK && results[0].counts.words == TRK_MAX_WORDS);
    cr_assert(results[0].counts.pixels == modules * module_pixels && results[0].counts.hits == modules);
    expect_over(&results[1], TRK_LIMIT_WORDS);
    cr_assert(results[1].counts.words == TRK_MAX_WORDS + 2 && results[1].counts.pixels == 0);
}

/* Lone pixels all over the outermost barrel layer. */
static struct trk_bytes event_of_hits(uint32_t hits)
{
    for (uint32_t i = 0; i < hits; i++) {
        const uint32_t place = i / (DISK - B4);
        fire(B4 + i % (DISK - B4), 2 + 8 * (place % 20), 2 + 8 * (place / 20), BRIGHT);
    }
    return packed_event();
}

TestOnBothBackends(limits, the_most_hits_are_tracked)
{
    fixture_start(backend);
    const struct trk_bytes bodies[] = {event_of_hits(TRK_MAX_HITS), event_of_hits(TRK_MAX_HITS + 1)};
    const struct event_result *results = run_batch(bodies, 2);
    cr_assert(results[0].status == TRK_STATUS_OK && results[0].counts.hits == TRK_MAX_HITS);
    expect_over(&results[1], TRK_LIMIT_HITS);
}

TestOnBothBackends(limits, hot_modules_in_line_cost_the_event_its_tracks_alone)
{
    fixture.settings.noise.min_hits = 1000000; /* else they are left out */
    fixture.settings.limits.links = 1 << 20;
    fixture.settings.clusters.max_healthy_gap_share = 1;
    fixture_start(backend);
    const struct trk_sim_track sim_track = shoot(2, 100, 0.1, 1, 1);
    const struct trk_bytes neighbour = packed_event();
    const uint32_t steps[] = {2, 7}, causes[] = {TRK_LIMIT_NEIGHBOURS, TRK_LIMIT_LINKS};
    for (size_t i = 0; i < TRK_COUNT_OF(steps); i++) {
        for (uint32_t sim_hit = 0; sim_hit < sim_track.count; sim_hit++)
            fire_module(sim_track.sim_hits[sim_hit].intersection.module, steps[i]);
        const struct trk_bytes bodies[] = {packed_event(), neighbour};
        const struct event_result *results = run_batch(bodies, 2);
        expect_over(&results[0], causes[i]);
        cr_assert_eq(results[0].counts.hits, results[0].counts.pixels);
        cr_assert_not_null(track_on(&results[1], &sim_track));
    }
}

TestOnBothBackends(limits, an_event_of_150000_hits_gets_tracks)
{
    fixture_start(backend);
    const struct event_result result = run_ok(simulated_event(660, 1));
    cr_assert_gt(result.counts.hits, 150000, "%u", result.counts.hits);
    cr_assert_gt(result.counts.tracks, 5000);
}

/* On the GPU, the dense one outgrows the share that its size earns it. */
TestOnBothBackends(limits, large_events_in_a_full_batch_are_reconstructed_as_if_alone)
{
    enum {
        EVENTS = 64,
        CROWDED = 17,
        DENSE = EVENTS - 1
    };
    struct trk_bytes bodies[EVENTS];
    fixture.options.capacity.events = EVENTS;
    fixture_start(backend);
    for (int i = 0; i < EVENTS; i++)
        bodies[i] = small_event();
    bodies[CROWDED] = simulated_event(200, 1);
    for (int i = 0; i < 3400; i++) /* narrow jets: few hits, but many ways to join them */
        shoot(1, 50, 0.2 + 0.01 * trk_random_gaussian(&fixture.random),
              i % 12 * 0.5 + 0.03 * trk_random_gaussian(&fixture.random), 1);
    bodies[DENSE] = packed_event();
    const struct event_result *results = run_batch(bodies, EVENTS);
    cr_assert(results[CROWDED].counts.hits > 50000 && results[DENSE].counts.hits < 10000);
    cr_assert_gt(results[DENSE].counts.candidates, 4 * TRK_MAX_CANDIDATES / EVENTS, "only %u",
                 results[DENSE].counts.candidates);
    for (int i = 0; i < EVENTS; i++) {
        const struct event_result alone = run_ok(bodies[i]);
        cr_assert_gt(alone.counts.tracks, 0);
        expect_same_bytes(&results[i], &alone);
    }
}

/* Each batch is filled as the daemon would fill it, with events whose pile-up differs as much as in a run. */
Test(limits, no_event_outgrows_its_share_of_a_full_batch_at_pile_up_200)
{
    const double pileups[] = {165, 200, 240, 50};
    struct event_result results[TRK_COUNT_OF(pileups)];
    size_t bytes[TRK_COUNT_OF(pileups)];
    fixture_start(TRK_BACKEND_CPU);
    for (uint32_t i = 0; i < TRK_COUNT_OF(pileups); i++) {
        const struct trk_bytes body = simulated_event(pileups[i], i + 1);
        bytes[i] = body.size;
        results[i] = run_ok(body);
    }
    const struct trk_batch_capacity full = trk_pipeline_named("pixel")->default_capacity;
    for (uint32_t kinds = 2; kinds <= TRK_COUNT_OF(pileups); kinds++) {
        struct trk_batch_event events[TRK_PIXEL_MAX_BATCH_EVENTS];
        struct trk_share_start starts[TRK_PIXEL_MAX_BATCH_EVENTS + 1];
        uint32_t count = 0;
        for (size_t used = 0; (used += bytes[count % kinds]) <= full.input_bytes; count++)
            events[count].bytes = bytes[count % kinds];
        const struct trk_capacities totals = trk_workspace_totals(full.input_bytes);
        trk_workspace_divide(totals, &fixture.settings.limits, events, count, starts);
        cr_assert(starts[count].hits * TRK_SHARE_UNIT <= totals.hits &&
                  starts[count].triplets * TRK_SHARE_UNIT <= totals.triplets &&
                  starts[count].ntuplets * TRK_SHARE_UNIT <= totals.ntuplets &&
                  starts[count].candidates * TRK_SHARE_UNIT <= totals.candidates);
        for (uint32_t i = 0; i < count; i++) {
            const struct trk_capacities room =
                trk_share_between(starts[i], starts[i + 1], trk_capacities_at(&fixture.settings.limits));
            const struct trk_pixel_counts *needed = &results[i % kinds].counts;
            cr_assert(needed->hits <= room.hits && needed->links <= room.triplets &&
                          needed->ntuplets <= room.ntuplets && needed->candidates <= room.candidates,
                      "event %u of %u: %u of %u triplets, %u of %u candidates", i, count, needed->links,
                      room.triplets, needed->candidates, room.candidates);
        }
    }
}

Test(limits, a_lone_event_has_room_up_to_the_limits_in_any_workspace)
{
    const struct trk_capacities most = trk_capacities_at(&fixture.settings.limits);
    for (uint64_t batch_bytes = 1 << 16; batch_bytes <= 128 << 20; batch_bytes *= 2) {
        const struct trk_batch_event event = {.bytes = 12344};
        struct trk_share_start starts[2];
        trk_workspace_divide(trk_workspace_totals(batch_bytes), &fixture.settings.limits, &event, 1, starts);
        const struct trk_capacities room = trk_share_between(starts[0], starts[1], most);
        cr_assert_arr_eq(&room, &most, sizeof room);
    }
}

/* The third event also outgrows its share, so that its second run finds the output too small as well. */
TestOnBothBackends(limits, results_may_be_larger_than_the_pinned_output)
{
    const uint32_t hits[] = {80000, 75000, 97000, 10, 10};
    struct trk_bytes bodies[TRK_COUNT_OF(hits)];
    fixture.options.capacity = (struct trk_batch_capacity){TRK_COUNT_OF(hits), 1 << 20};
    fixture_start(backend);
    for (size_t i = 0; i < TRK_COUNT_OF(hits); i++)
        bodies[i] = event_of_hits(hits[i]);
    for (int round = 0; round < 2; round++) {
        const struct event_result *results = run_batch(bodies, TRK_COUNT_OF(hits));
        cr_assert_gt(results[2].products[1].size, fixture.batch->store->output_bytes);
        for (size_t i = 0; i < TRK_COUNT_OF(hits); i++)
            cr_assert(results[i].status == TRK_STATUS_OK && results[i].counts.hits == hits[i]);
    }
}
