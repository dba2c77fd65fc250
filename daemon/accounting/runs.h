/* Tracks the open runs, and how far each source has come in them. The section tracker calls it under its
 * lock.
 *
 * Several runs may be open at once, because inputs are not in step and one message with a corrupt run number
 * must not end the real run. */
#pragma once

#include "daemon/accounting/section_counters.h"

#define TRK_MAX_OPEN_RUNS 16
#define TRK_REMEMBERED_RUNS 64

/* What one source sends to one slot. */
struct trk_run_channel {
    uint32_t source_id;
    uint32_t slot;
    uint32_t input;
    uint64_t incarnation;
    uint64_t next_section; /* the first that it has not ended */
    bool ended;
};

struct trk_run {
    uint64_t serial; /* 0 for an unused entry */
    uint32_t number;
    uint32_t newest_section;
    uint64_t first_unsealed_section; /* data for an earlier one makes a supplement */
    uint64_t active_ns;
    bool begun;      /* by a boundary, rather than joined late */
    bool superseded; /* another has begun since */
    bool overtaken;  /* likewise, or data of a higher run has come */
    bool overflowed; /* it has more than TRK_MAX_RUN_CHANNELS */
    bool heard_on[TRK_MAX_INPUTS];
    uint32_t inputs_heard;
    uint32_t sources_heard;
    uint32_t channel_count;
    uint32_t ended_channels;
    struct trk_run_channel channels[TRK_MAX_RUN_CHANNELS];
};

/* Start from {0}. */
struct trk_runs {
    struct trk_run open[TRK_MAX_OPEN_RUNS];
    uint64_t opened;
    uint32_t over[TRK_REMEMBERED_RUNS];
    uint64_t over_count;
};

struct trk_run *trk_runs_find(struct trk_runs *runs, uint32_t number);
/* For a run that is not open: whether it is over, or older than one that has begun. */
bool trk_runs_is_stale(const struct trk_runs *runs, uint32_t number);
/* NULL if too many are open. */
struct trk_run *trk_runs_open(struct trk_runs *runs, uint32_t number, uint64_t now_ns);
void trk_runs_begin(struct trk_runs *runs, struct trk_run *run);
/* A run that merely fell silent may open again; any other is stale from now on. */
void trk_runs_close(struct trk_runs *runs, struct trk_run *run);
/* The one that was active last, or NULL. */
const struct trk_run *trk_runs_current(const struct trk_runs *runs);

/* Returns the index of the message's channel, adding it if needed; TRK_MAX_RUN_CHANNELS if there is no room.
 */
uint32_t trk_run_channel(struct trk_run *run, uint32_t input, const struct trk_header *header);
