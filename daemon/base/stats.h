/* A snapshot of the daemon's statistics. Counters run from the daemon's start and never fall. */
#pragma once

#include "daemon/base/settings.h"
#include "trackd/books.h"

enum trk_daemon_state {
    TRK_STATE_STARTING,
    TRK_STATE_IDLE,    /* ready, and no data for a second */
    TRK_STATE_RUNNING, /* data flows */
    TRK_STATE_BLOCKED, /* the inputs wait for a free batch */
    TRK_STATE_DRAINING,
    TRK_STATE_COUNT
};

extern const char *const trk_daemon_state_names[TRK_STATE_COUNT];

#define TRK_DURATION_BUCKETS 18

/* Inclusive upper bounds, rising; the last is UINT64_MAX. */
extern const uint64_t trk_duration_bounds_ns[TRK_DURATION_BUCKETS];

struct trk_duration_histogram {
    uint64_t counts[TRK_DURATION_BUCKETS]; /* of each bucket alone, not cumulative */
    uint64_t sum_ns;
};

struct trk_input_stats {
    const char *endpoint;
    uint64_t peers; /* connected now */
    uint64_t messages;
    uint64_t bytes;
    uint64_t disconnects;
    uint64_t resets;  /* reconnections after an oversize message or a refused handshake */
    uint64_t age_ns;  /* since the last message, or since the start */
    bool was_cut_off; /* the drain closed it while a source was sending */
};

/* Each id comes once. Sources named in building.sources are there before they are heard. */
struct trk_source_stats {
    uint32_t id;
    uint64_t messages;
    uint64_t lost_messages; /* gaps in its sequence numbers */
    uint64_t restarts;
    uint64_t age_ns;
};

struct trk_output_stats {
    const char *endpoint;
    uint64_t readers;        /* connected now */
    uint64_t unheard_events; /* published by a PUB that drops, while nobody subscribed to results */
    uint64_t events;
    uint64_t bytes;
    uint64_t dropped_events;
    uint64_t
        undelivered_events; /* sent, but still in libzmq when the daemon stopped; 0 on a PUB that drops */
    uint64_t queued_bytes;
    uint64_t blocked_ns;
};

struct trk_farm_stats {
    bool is_configured;
    uint32_t is_member, reaches_etcd; /* 0 or 1 */
    uint32_t nodes;
    uint32_t held_slots, slots;
    uint64_t failed_polls;
};

/* The strings live as long as the daemon. */
struct trk_daemon_stats {
    enum trk_daemon_state state;
    bool is_stalled; /* a thread has shown no life for some seconds */
    uint64_t uptime_ns;
    uint32_t node_id;
    const char *pipeline;
    const char *engine; /* trk_engine_description */
    uint32_t streams;
    uint64_t settings_hash; /* of the last configuration that was accepted */
    uint64_t conditions_hash;
    bool reload_pending; /* an open section still runs on an earlier one */
    uint64_t reloads;
    uint64_t refused_reloads;
    struct trk_farm_stats farm;

    uint32_t run; /* 0 outside a run */
    uint32_t lumi_section;
    uint64_t sections_closed;
    uint64_t sections_closed_by_deadline;
    uint64_t runs_aborted;
    uint64_t stale_boundaries;
    /* Open sections included, so that in - passed - dropped is what is in flight. No output_* counts. */
    struct trk_full_summary totals;

    uint64_t building_events;
    uint64_t building_bytes;
    uint32_t batches; /* in the pool */
    uint32_t free_batches;
    uint32_t waiting_batches; /* for a stream */
    uint32_t running_batches;
    uint32_t publishing_batches;
    uint64_t blocked_ns; /* time that the inputs have waited for a free batch */

    uint64_t engine_busy_ns;                  /* time with at least one stream at work */
    struct trk_duration_histogram batch_time; /* in the engine, of each batch */
    struct trk_duration_histogram latency;    /* of each event, from its first fragment to its last output */
    uint64_t saved_messages;                  /* refused, and written to disk */
    uint64_t unsaved_messages;                /* refused, but over the quota or the disk failed */

    struct trk_input_stats inputs[TRK_MAX_INPUTS];
    uint32_t input_count;
    struct trk_source_stats sources[TRK_MAX_SOURCES];
    uint32_t source_count;
    struct trk_output_stats outputs[TRK_MAX_OUTPUTS];
    uint32_t output_count;
};

/* Fills in a snapshot. Any thread may call it; it does not hold up the data. */
typedef void trk_stats_reader(void *context, struct trk_daemon_stats *stats);
