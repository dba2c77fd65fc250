/* Opens counters for each luminosity section, decides when sections and runs are over, and says which setup
 * each section runs on. The caller supplies the time. Any thread may call it.
 *
 * Data outside a run is counted as run 0, section 0. */
#pragma once

#include "daemon/accounting/section_counters.h"
#include "daemon/base/slot_set.h"
#include "daemon/base/stats.h"

#define TRK_MAX_OPEN_SECTIONS 128
#define TRK_MAX_SETUPS 8 /* that the caller may have in use at once */

struct trk_section_tracker;

/* NULL if memory ran out. The settings must outlive it. Release it with free. */
struct trk_section_tracker *trk_section_tracker_create(const struct trk_daemon_settings *settings,
                                                       const struct trk_setup *setup);

/* Caches a channel's current section, so that most messages need no lock. For one thread. Start from {0}. */
struct trk_channel_cursor {
    struct trk_section_counters *counters;
    uint64_t generation;
    uint64_t incarnation;
    uint32_t run;
    uint32_t lumi_section;
    uint32_t channel; /* index into channel_fragments */
};

enum trk_admission {
    TRK_ADMITTED,
    TRK_ADMISSION_STALE, /* the run is over */
    TRK_ADMISSION_FULL,  /* too many sections or runs are open; try again after a tick */
};

/* If admitted, the caller holds a reference to cursor->counters. */
enum trk_admission trk_section_tracker_enter(struct trk_section_tracker *tracker,
                                             struct trk_channel_cursor *cursor, uint32_t input,
                                             const struct trk_header *header);
/* Holds the current section's counters, for data that names no valid section, so that it shows in the next
 * summary. NULL means TRK_ADMISSION_FULL. */
struct trk_section_counters *trk_section_tracker_enter_current(struct trk_section_tracker *tracker);

/* What a message's numbers say about those before it. */
struct trk_upstream {
    uint64_t lost;
    bool restarted;
};

/* Counts `upstream` in the section that the boundary speaks of. */
enum trk_admission trk_section_tracker_add_boundary(struct trk_section_tracker *tracker, uint32_t input,
                                                    const struct trk_header *header,
                                                    const struct trk_boundary_record *boundary,
                                                    struct trk_upstream upstream);
/* A source shows its restart on each of its sockets. True for the first that reports it. */
bool trk_section_tracker_is_new_restart(struct trk_section_tracker *tracker, const struct trk_header *header);

/* Seals the sections that are over. */
void trk_section_tracker_tick(struct trk_section_tracker *tracker, uint64_t now_ns);
/* Seals all, and ends every run. Nothing may enter afterwards. */
void trk_section_tracker_shut(struct trk_section_tracker *tracker);

/* In a farm: nothing waits for other slots than these. */
void trk_section_tracker_hold_slots(struct trk_section_tracker *tracker, const struct trk_slot_set *slots);

/* What the sources have announced of a section. */
struct trk_announcements {
    struct trk_slot_set slots; /* for which every source has ended it */
    uint64_t events[TRK_MAX_FARM_SLOTS];
    bool ends_run;        /* for one of those slots */
    bool has_unconfirmed; /* some of its data asked for no confirmation */
};

/* A section's final books, or the end of a run, which comes after its sections. */
struct trk_closed {
    bool is_run;
    bool aborted; /* of a run */
    uint32_t run;
    uint32_t lumi_section;
    struct trk_full_summary summary;
    struct trk_section_yield yield;
    uint64_t output_sent[TRK_MAX_OUTPUTS];
    uint64_t output_dropped[TRK_MAX_OUTPUTS];
    const struct trk_announcements
        *announcements; /* of a section of a run, in a farm; valid until the next is taken */
};

bool trk_section_tracker_take_closed(struct trk_section_tracker *tracker, struct trk_closed *closed);
bool trk_section_tracker_is_empty(struct trk_section_tracker *tracker);

/* New sections, and data outside a run, use this setup from now on. Returns false if an open section still
 * uses an older one. */
bool trk_section_tracker_switch_setup(struct trk_section_tracker *tracker, const struct trk_setup *setup);
/* Likewise from this section on. Earlier ones keep their setup, even those that open later. False if that
 * section or a later one has opened already. */
bool trk_section_tracker_switch_setup_at(struct trk_section_tracker *tracker, const struct trk_setup *setup,
                                         uint32_t run, uint32_t lumi_section);
bool trk_section_tracker_uses(struct trk_section_tracker *tracker, const struct trk_setup *setup);

/* Both are 0 outside a run. */
void trk_section_tracker_position(struct trk_section_tracker *tracker, uint32_t *run, uint32_t *lumi_section);
/* Fills in the run, the totals, the counts of sections and runs, and the hashes. */
void trk_section_tracker_read_stats(struct trk_section_tracker *tracker, struct trk_daemon_stats *stats);
