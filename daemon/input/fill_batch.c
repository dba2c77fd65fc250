#include "daemon/input/fill_batch.h"

#include <inttypes.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "daemon/base/log.h"
#include "daemon/base/thread.h"

enum {
    IDLE_SLEEP_NS = 200000,
    /* A thread with messages of its own waiting leaves this many finished events to idler threads. */
    EVENTS_LEFT_TO_OTHERS = 32,
};

/* The GPU reads a batch next, not this core. Streaming stores spare fetching every line before overwriting
 * it, and leave the cache to the sockets. */
static void copy_past_the_cache(uint8_t *to, const uint8_t *from, size_t bytes)
{
    size_t done = 0;
#ifdef __SSE2__
    const size_t line_bytes = 64;
    if (bytes >= 64 * line_bytes) {
        done = -(uintptr_t)to % line_bytes;
        memcpy(to, from, done);
        for (; done + line_bytes <= bytes; done += line_bytes)
            for (size_t at = done; at < done + line_bytes; at += sizeof(__m128i))
                _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
        _mm_sfence(); /* they are not ordered before the commit otherwise */
    }
#endif
    memcpy(to + done, from + done, bytes - done);
}

static void copy_fragments(uint8_t *room, const struct trk_fragment *fragment)
{
    for (; fragment; room += fragment->body.size, fragment = fragment->next)
        copy_past_the_cache(room, fragment->body.data, fragment->body.size);
}

static void add_to_batch(struct trk_input_stage *stage, const struct trk_event_metadata *metadata,
                         const struct trk_fragment *fragments)
{
    if (stage->state->phase == TRK_PHASE_ABANDONING) {
        trk_drop_event(metadata, TRK_DROP_SHUTDOWN);
        return;
    }
    uint64_t bytes = 0;
    for (const struct trk_fragment *fragment = fragments; fragment; fragment = fragment->next)
        bytes += fragment->body.size;
    bool too_large = bytes > stage->state->capacity.input_bytes;
    if (too_large) {
        TRK_WARN_SPARINGLY("event %" PRIu64 " is refused: it has %" PRIu64
                           " bytes, and batch.size is %" PRIu64,
                           metadata->number, bytes, stage->state->capacity.input_bytes);
        uint8_t *saved = trk_dump_writer_reserve(stage->dump_writer, metadata, bytes);
        if (saved) {
            copy_fragments(saved, fragments);
            trk_dump_writer_commit(stage->dump_writer, saved);
        }
    }
    struct trk_reservation reservation = trk_batcher_reserve(stage->batcher, metadata, too_large ? 0 : bytes);
    reservation.entry->too_large = too_large;
    copy_fragments(reservation.room, too_large ? NULL : fragments);
    trk_batcher_commit(stage->batcher, reservation);
}

bool trk_fill_with_built_event(struct trk_input_stage *stage)
{
    struct trk_built_event *event = trk_builder_take(stage->builder);
    if (event) {
        add_to_batch(stage, &event->metadata, event->fragments);
        trk_builder_release(stage->builder, event);
    }
    return event != NULL;
}

void trk_fill_while_waiting(struct trk_input_stage *stage, _Atomic uint64_t *heartbeat_ns)
{
    *heartbeat_ns = trk_monotonic_ns();
    if (trk_fill_with_built_event(stage))
        return;
    trk_builder_expire(stage->builder, stage->state->clock_ns);
    if (trk_builder_finished(stage->builder) == 0)
        trk_sleep_ns(IDLE_SLEEP_NS);
}

void trk_fill_with_fragment(struct trk_input_stage *stage, const struct trk_incoming_fragment *incoming,
                            _Atomic uint64_t *heartbeat_ns)
{
    incoming->counters->counts.in[TRK_LEVEL_FRAGMENTS]++;
    if (stage->state->settings->building.source_count == 0 && incoming->event->record.part_count == 1) {
        incoming->counters->counts.passed[TRK_LEVEL_FRAGMENTS]++;
        struct trk_event_metadata metadata = trk_event_begin(incoming);
        add_to_batch(stage, &metadata, &(struct trk_fragment){.body = incoming->event->body});
        return;
    }
    while (!trk_builder_add(stage->builder, incoming, stage->state->clock_ns))
        trk_fill_while_waiting(stage, heartbeat_ns);
    if (trk_builder_finished(stage->builder) > EVENTS_LEFT_TO_OTHERS)
        trk_fill_with_built_event(stage);
}
