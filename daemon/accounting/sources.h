/* The sources that one input has heard. Its thread writes; any may read. Start from {0}. */
#pragma once

#include <stdatomic.h>

#include "daemon/base/incarnations.h"
#include "daemon/base/stats.h"

struct trk_source {
    uint32_t id;
    struct trk_incarnations incarnations;
    bool has_ended_stream[TRK_REMEMBERED_INCARNATIONS];
    _Atomic uint64_t heard_ns;
    _Atomic uint64_t messages;
    _Atomic uint64_t lost_messages;
    _Atomic uint64_t restarts;
};

struct trk_sources {
    struct trk_source entries[TRK_MAX_SOURCES];
    _Atomic uint32_t count; /* raised after the entry is written */
};

/* Adds it if need be; NULL if there is no room. */
struct trk_source *trk_sources_find(struct trk_sources *sources, const struct trk_header *header,
                                    uint64_t now_ns);
/* Adds the counts to those of the same id in the snapshot. */
void trk_sources_merge(const struct trk_sources *sources, struct trk_daemon_stats *stats);

uint64_t trk_age_ns(uint64_t then_ns);
