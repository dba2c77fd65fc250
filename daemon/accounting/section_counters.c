#include "daemon/accounting/section_counters.h"

#include <string.h>

#define SEALED (UINT64_C(1) << 32)
#define HOLDERS (SEALED - 1)
#define GENERATION_SHIFT 33

bool trk_section_counters_try_hold(struct trk_section_counters *counters, uint64_t generation)
{
    uint64_t state = counters->state;
    while ((state & ~HOLDERS) == generation << GENERATION_SHIFT)
        if (atomic_compare_exchange_weak(&counters->state, &state, state + 1))
            return true;
    return false;
}

void trk_section_counters_hold(struct trk_section_counters *counters)
{
    counters->state++;
}

void trk_section_counters_release(struct trk_section_counters *counters)
{
    counters->state--;
}

void trk_section_counters_open(struct trk_section_counters *counters, const struct trk_setup *setup,
                               uint64_t run_serial)
{
    counters->setup = setup;
    counters->run_serial = run_serial;
    memset(&counters->counts, 0, sizeof counters->counts);
    /* This store lifts the seal, so it comes last. */
    counters->state = (trk_section_counters_generation(counters) + 1) << GENERATION_SHIFT;
}

uint64_t trk_section_counters_generation(const struct trk_section_counters *counters)
{
    return counters->state >> GENERATION_SHIFT;
}

void trk_section_counters_seal(struct trk_section_counters *counters)
{
    counters->state |= SEALED;
}

bool trk_section_counters_is_held(const struct trk_section_counters *counters)
{
    return (counters->state & HOLDERS) != 0;
}

struct trk_full_summary trk_section_counters_read(const struct trk_section_counters *counters)
{
    const struct trk_section_counts *counts = &counters->counts;
    struct trk_full_summary summary = {.record = {
                                           .upstream_lost = counts->upstream_lost,
                                           .upstream_restarts = counts->upstream_restarts,
                                           .incomplete_events = counts->incomplete_events,
                                           .refused_events = counts->refused_events,
                                       }};
    struct trk_full_books *books = &summary.books;
    for (int reason = 0; reason < TRK_KNOWN_DROP_REASONS; reason++) {
        books->dropped_for[reason] = counts->dropped_for[reason];
        books->dropped[trk_describe_drop(reason)->level] += books->dropped_for[reason];
    }
    for (int level = 0; level < TRK_LEVEL_COUNT; level++) {
        books->passed[level] = counts->passed[level];
        books->in[level] = counts->in[level];
    }
    return summary;
}
