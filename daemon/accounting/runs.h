/* Tracks the open runs, and how far each source has come in them. The section tracker calls it under its
 * lock.
 *
 * Any message may be late, repeated or corrupt. So several runs may be open at once, a boundary speaks only
 * for its own source and slot, and only data shows that a new run has really taken the place of an old one.
 */
#pragma once

#include "daemon/accounting/section_counters.h"
#include "daemon/accounting/section_set.h"

#define TRK_MAX_OPEN_RUNS 16
#define TRK_REMEMBERED_RUNS 64
/* A section number that is further than this from the run's newest is taken to be corrupt. */
#define TRK_PLAUSIBLE_SECTIONS 128

/* What one incarnation of a source sends to one slot. */
struct trk_run_channel {
    uint32_t source_id;
    uint32_t slot;
    uint64_t incarnation;
    uint64_t inputs[TRK_MAX_INPUTS / 64]; /* bits of those that it came on */
    uint32_t input_count;
    uint32_t first_section;
    uint32_t last_section; /* that of its RUN_END */
    struct trk_section_set ended_sections;
    bool begun;
    bool has_data;
    bool ended;
    bool moved_on; /* its source was last heard in another run */
    bool replaced; /* by a later incarnation */
    bool gone;     /* nothing waits for it until it is heard again */
};

struct trk_run {
    uint64_t serial; /* 0 for an unused entry */
    uint32_t number;
    uint32_t newest_section;
    struct trk_section_set sealed_sections; /* data for one of these makes a supplement */
    uint64_t active_ns;
    uint64_t fragments;
    bool begun; /* by a boundary, rather than joined late */
    bool has_data;
    bool overtaken;  /* a higher run has had data since this one was last active */
    bool superseded; /* likewise, and that run has begun */
    bool evicted;    /* it must close, to make room */
    bool overflowed; /* it has more than TRK_MAX_RUN_CHANNELS */
    bool heard_on[TRK_MAX_INPUTS];
    uint32_t inputs_heard;
    uint32_t sources_heard;
    uint32_t channel_count;
    struct trk_run_channel channels[TRK_MAX_RUN_CHANNELS];
};

/* Start from {0}. */
struct trk_runs {
    struct trk_run open[TRK_MAX_OPEN_RUNS];
    uint64_t opened;
    struct trk_closed_run {
        uint32_t number;
        uint32_t last_section;
        bool ended;
        bool superseded;
    } closed[TRK_REMEMBERED_RUNS];
    uint64_t closed_count;
};

struct trk_run *trk_runs_find(struct trk_runs *runs, uint32_t number);
/* For a message whose run is not open: whether that run is over, or older than one that has begun. A run
 * without data counts only if it has been active since `recent_ns`. */
bool trk_runs_is_stale(const struct trk_runs *runs, const struct trk_header *header, uint64_t recent_ns);
/* NULL if too many are open. */
struct trk_run *trk_runs_open(struct trk_runs *runs, uint32_t number, uint64_t now_ns);
void trk_runs_close(struct trk_runs *runs, struct trk_run *run);
/* The one that was active last, or NULL. */
const struct trk_run *trk_runs_current(const struct trk_runs *runs);

/* Returns the index of the message's channel, adding it if needed; TRK_MAX_RUN_CHANNELS if there is no room.
 */
uint32_t trk_run_channel(struct trk_run *run, uint32_t input, const struct trk_header *header);
/* Each takes note of a message on that channel. */
void trk_runs_note_data(struct trk_runs *runs, struct trk_run *run, uint32_t channel, uint32_t input,
                        const struct trk_header *header);
/* False if the boundary says nothing new: it is a repeat, or the heartbeat of a source that has ended the
 * run. */
bool trk_runs_note_boundary(struct trk_runs *runs, struct trk_run *run, uint32_t channel, uint32_t input,
                            const struct trk_header *header, enum trk_boundary_kind kind);
void trk_run_set_active(struct trk_run *run, uint64_t now_ns);
/* Marks the runs below this one, which has just had data. */
void trk_runs_overtake(struct trk_runs *runs, const struct trk_run *run);

/* Some source has ended it. */
bool trk_run_has_end(const struct trk_run *run);
/* Every source has, and no section is missing. */
bool trk_run_has_all_ends(const struct trk_run *run);
/* Whether silence means that the run is over, rather than that the triggers pause. */
bool trk_run_should_be_over(const struct trk_run *run);
