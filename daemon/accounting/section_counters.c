#include "daemon/accounting/section_counters.h"

#include <string.h>

#define SEALED (UINT64_C(1) << 32)
#define HOLDERS (SEALED - 1)
#define GENERATION_SHIFT 33

bool trk_section_counters_try_hold(struct trk_section_counters *account, uint64_t generation)
{
    uint64_t gate = account->gate;
    while ((gate & ~HOLDERS) == generation << GENERATION_SHIFT)
        if (atomic_compare_exchange_weak(&account->gate, &gate, gate + 1))
            return true;
    return false;
}

void trk_section_counters_hold(struct trk_section_counters *account)
{
    account->gate++;
}

void trk_section_counters_release(struct trk_section_counters *account)
{
    account->gate--;
}

void trk_section_counters_open(struct trk_section_counters *account, const struct trk_setup *setup,
                               uint64_t run_serial)
{
    account->setup = setup;
    account->run_serial = run_serial;
    memset(&account->counts, 0, sizeof account->counts);
    /* This store lifts the seal, so it comes last. */
    account->gate = (trk_section_counters_generation(account) + 1) << GENERATION_SHIFT;
}

uint64_t trk_section_counters_generation(const struct trk_section_counters *account)
{
    return account->gate >> GENERATION_SHIFT;
}

void trk_section_counters_seal(struct trk_section_counters *account)
{
    account->gate |= SEALED;
}

bool trk_section_counters_is_held(const struct trk_section_counters *account)
{
    return (account->gate & HOLDERS) != 0;
}

struct trk_summary trk_section_counters_read(const struct trk_section_counters *account)
{
    const struct trk_section_counters_counts *counts = &account->counts;
    struct trk_summary summary = {.record = {
                                      .upstream_lost = counts->upstream_lost,
                                      .upstream_restarts = counts->upstream_restarts,
                                      .incomplete_events = counts->incomplete_events,
                                      .refused_events = counts->refused_events,
                                  }};
    struct trk_books *books = &summary.books;
    for (int reason = 0; reason < TRK_DROP_REASON_COUNT; reason++) {
        books->dropped_for[reason] = counts->dropped_for[reason];
        books->dropped[trk_drop_reasons[reason].level] += books->dropped_for[reason];
    }
    for (int level = 0; level < TRK_LEVEL_COUNT; level++) {
        books->passed[level] = counts->passed[level];
        books->in[level] = counts->in[level];
    }
    return summary;
}
