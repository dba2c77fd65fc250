/* The counters of one luminosity section. Every thread writes them without a lock.
 *
 * Each message or event in flight holds a reference to them. The section tracker first seals them, so that no
 * new reference can be taken, and closes the section when the last is released. The counts then balance. */
#pragma once

#include <stdatomic.h>

#include "daemon/base/settings.h"
#include "trackd/books.h"

/* Pairs of source and slot that a run keeps counts for. With more, its sections close by deadline. */
#define TRK_MAX_RUN_CHANNELS 1024

/* What the workers gather from a section's results. They share a lock for it. */
struct trk_section_yield {
    uint64_t first_arrival_ns, last_arrival_ns; /* monotonic; 0 without events */
    double sums[TRK_MAX_SUMS];                  /* the pipeline's */
};

struct trk_section_counts {
    struct trk_section_yield yield;
    _Atomic uint64_t in[TRK_LEVEL_COUNT]; /* raised before the item is passed on or dropped */
    _Atomic uint64_t passed[TRK_LEVEL_COUNT];
    _Atomic uint64_t dropped_for[TRK_KNOWN_DROP_REASONS];
    _Atomic bool has_unconfirmed; /* a message that asked for no confirmation */
    _Atomic uint64_t upstream_lost;
    _Atomic uint64_t upstream_restarts;
    _Atomic uint64_t incomplete_events;
    _Atomic uint64_t refused_events;
    _Atomic uint64_t output_sent[TRK_MAX_OUTPUTS];
    _Atomic uint64_t output_dropped[TRK_MAX_OUTPUTS];
    _Atomic uint64_t channel_fragments[TRK_MAX_RUN_CHANNELS + 1]; /* the last sums any further channels */
};

struct trk_section_counters {
    _Atomic uint64_t state; /* a generation, the seal, and the number of holders */
    /* Fixed while anyone holds it. */
    const struct trk_setup *setup;
    uint64_t run_serial; /* 0 outside a run; a run number that is used again gets another */
    struct trk_section_counts counts;
};

/* Takes a reference, unless the counters are sealed or have been reused since that generation. */
bool trk_section_counters_try_hold(struct trk_section_counters *counters, uint64_t generation);
/* For a caller that holds it already. */
void trk_section_counters_hold(struct trk_section_counters *counters);
void trk_section_counters_release(struct trk_section_counters *counters);

/* For the section tracker. Opening zeroes the counts and starts a generation. */
void trk_section_counters_open(struct trk_section_counters *counters, const struct trk_setup *setup,
                               uint64_t run_serial);
uint64_t trk_section_counters_generation(const struct trk_section_counters *counters);
void trk_section_counters_seal(struct trk_section_counters *counters);
bool trk_section_counters_is_held(const struct trk_section_counters *counters);
/* In the result, passed + dropped never exceeds in. The tracker and the outputs add their own fields. */
struct trk_full_summary trk_section_counters_read(const struct trk_section_counters *counters);

/* What travels with an event from its input to the outputs. */
struct trk_event_metadata {
    struct trk_section_counters *counters; /* held */
    uint64_t number;
    uint64_t timestamp_ns;
    uint64_t arrival_ns; /* monotonic */
    uint32_t run;
    uint32_t lumi_section;
    uint32_t source_id;                     /* of its first fragment */
    uint32_t flags;                         /* enum trk_event_flag */
    uint64_t missing[TRK_MAX_SOURCES / 64]; /* bits of building.sources; without those, bit 0 is source_id */
};

/* Counts the event as dropped, and releases its hold on the counters. */
static inline void trk_drop_event(const struct trk_event_metadata *metadata, enum trk_drop_reason reason)
{
    metadata->counters->counts.dropped_for[reason]++;
    trk_section_counters_release(metadata->counters);
}
