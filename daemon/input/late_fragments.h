/* Recognises fragments that arrive after their event was finished. If the event had timed out, the
 * fragment is late; if it was complete, the fragment is a duplicate. The event builder calls this under its
 * lock. */
#pragma once

#include "daemon/accounting/section_counters.h"

/* A finished event is kept until another has the same number modulo this prime. */
#define TRK_REMEMBERED_EVENTS 262139

struct trk_event_key {
    uint64_t run_serial;
    uint64_t number;
    uint32_t source_id;   /* 0 if events are built from several sources */
    uint32_t incarnation; /* a hash of it; likewise 0, and also within a run */
};

struct trk_event_history {
    uint64_t finished;
    struct trk_finished_event {
        struct trk_event_key key;
        uint64_t ordinal : 63; /* among finished events, from 1 */
        uint64_t incomplete : 1;
    } events[TRK_REMEMBERED_EVENTS];
};

static inline bool trk_is_same_event(struct trk_event_key a, struct trk_event_key b)
{
    return a.number == b.number && a.run_serial == b.run_serial && a.source_id == b.source_id &&
           a.incarnation == b.incarnation;
}

/* Runs and sources that use the same numbers get places far apart. */
static inline size_t trk_history_place(struct trk_event_key key)
{
    return (key.number + (key.source_id + (uint64_t)key.incarnation) * 162007 + key.run_serial * 108581) %
           TRK_REMEMBERED_EVENTS;
}

static inline void trk_remember_event(struct trk_event_history *history, struct trk_event_key key,
                                      bool incomplete)
{
    history->events[trk_history_place(key)] =
        (struct trk_finished_event){key, ++history->finished & INT64_MAX, incomplete};
}

/* True, with the reason to drop the fragment, if its event is finished. Outside a run, a source may
 * number its events afresh when it restarts, so the first `restarted_after` finished events are ignored
 * there. */
static inline bool trk_is_too_late(const struct trk_event_history *history, struct trk_event_key key,
                                   uint64_t restarted_after, enum trk_drop_reason *reason)
{
    const struct trk_finished_event *event = &history->events[trk_history_place(key)];
    if (event->ordinal <= (key.run_serial == 0 ? restarted_after : 0) || !trk_is_same_event(key, event->key))
        return false;
    *reason = event->incomplete ? TRK_DROP_LATE : TRK_DROP_DUPLICATE;
    return true;
}
