/* The state shared by the files of the section tracker. */
#pragma once

#include "daemon/accounting/runs.h"
#include "daemon/accounting/section_tracker.h"
#include "daemon/base/thread.h"

struct trk_section_state {
    uint64_t serial;     /* 0 for an unused entry */
    struct trk_run *run; /* NULL outside a run */
    uint32_t number;
    uint16_t closed_by; /* 0 until it is sealed */
    bool supplement;
    bool ending; /* a source has ended it */
    uint64_t opened_ns;
    uint64_t active_ns;
    uint64_t fragments_at_tick;
    bool ended_by[TRK_MAX_RUN_CHANNELS + 1];
    uint64_t announced[TRK_MAX_RUN_CHANNELS + 1];
    uint64_t announced_events[TRK_MAX_RUN_CHANNELS + 1];
    struct trk_section_counters counters;
};

struct trk_section_tracker {
    pthread_mutex_t lock; /* guards everything but the section counters */
    const struct trk_daemon_settings *settings;
    const struct trk_setup *setup;
    struct trk_earlier_setup {
        const struct trk_setup *setup;
        uint64_t until;     /* the run and section at which the next takes over, as trk_position gives them */
        uint64_t passed_ns; /* when the run got there; UINT64_MAX before that */
    } earlier_setups[TRK_MAX_SETUPS]; /* oldest first */
    uint32_t earlier_setup_count;
    struct trk_slot_set held_slots; /* in a farm */
    struct trk_announcements announcements;
    uint64_t now_ns;
    bool lacks_sections; /* since the last tick, somebody has found them all in use */
    bool lacks_runs;
    bool shut;
    struct trk_runs runs;
    struct trk_section_state sections[TRK_MAX_OPEN_SECTIONS];
    uint64_t opened;
    struct trk_restart {
        uint32_t source_id;
        uint64_t incarnation;
    } restarts[TRK_MAX_SOURCES]; /* the latest */
    uint64_t restart_count;
    struct trk_full_summary closed_totals;
    uint64_t sections_closed;
    uint64_t sections_closed_by_deadline;
    uint64_t runs_aborted;
    uint64_t stale_boundaries;
};

static inline bool trk_section_is_open(const struct trk_section_state *section)
{
    return section->serial && !section->closed_by;
}

void trk_section_seal(struct trk_section_state *section, enum trk_closing closed_by);
struct trk_full_summary trk_section_summary(const struct trk_section_state *section);

static inline uint64_t trk_position(uint32_t run, uint32_t lumi_section)
{
    return (uint64_t)run << 32 | lumi_section;
}

/* In section_setups.c. */
const struct trk_setup *trk_tracker_setup_for(const struct trk_section_tracker *tracker,
                                              const struct trk_run *run, uint32_t lumi_section);
/* Forgets the earlier setups that nothing can need any more. `closing` is a run that is over, or NULL. */
void trk_tracker_expire_setups(struct trk_section_tracker *tracker, const struct trk_run *closing);
bool trk_tracker_has_outdated_section(const struct trk_section_tracker *tracker);

/* In section_slots.c; for a farm. */
void trk_tracker_dismiss_unheld_channels(struct trk_section_tracker *tracker);
const struct trk_announcements *trk_tracker_announcements(struct trk_section_tracker *tracker,
                                                          const struct trk_section_state *section);
