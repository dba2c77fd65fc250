#include "daemon/input/fill_batch.h"

#include <inttypes.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "daemon/base/log.h"
#include "daemon/base/thread.h"

enum {
    NAP_NS = 200000,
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

static void feed_event(struct trk_shared *shared, const struct trk_event_metadata *note,
                       const struct trk_fragment *fragments)
{
    if (shared->phase == TRK_PHASE_ABANDONING) {
        note->account->counts.dropped_for[TRK_DROP_SHUTDOWN]++;
        trk_section_counters_release(note->account);
        return;
    }
    uint64_t bytes = 0;
    for (const struct trk_fragment *fragment = fragments; fragment; fragment = fragment->next)
        bytes += fragment->body.size;
    bool too_large = bytes > shared->capacity.input_bytes;
    if (too_large) {
        TRK_WARN_SPARINGLY("event %" PRIu64 " is refused: it has %" PRIu64
                           " bytes, and batch.size is %" PRIu64,
                           note->number, bytes, shared->capacity.input_bytes);
        uint8_t *saved = trk_dump_writer_reserve(shared->saver, note, bytes);
        if (saved) {
            copy_fragments(saved, fragments);
            trk_dump_writer_commit(shared->saver, saved);
        }
    }
    struct trk_reservation reservation = trk_batcher_reserve(shared->batcher, note, too_large ? 0 : bytes);
    reservation.seat->too_large = too_large;
    copy_fragments(reservation.room, too_large ? NULL : fragments);
    trk_batcher_commit(shared->batcher, reservation);
}

bool trk_fill_with_built_event(struct trk_shared *shared)
{
    struct trk_built_event *event = trk_builder_take(shared->builder);
    if (event) {
        feed_event(shared, &event->note, event->fragments);
        trk_builder_release(shared->builder, event);
    }
    return event != NULL;
}

void trk_fill_help(struct trk_shared *shared, _Atomic uint64_t *beat_ns)
{
    *beat_ns = trk_monotonic_ns();
    if (trk_fill_with_built_event(shared))
        return;
    trk_builder_expire(shared->builder, shared->clock_ns);
    if (trk_builder_finished(shared->builder) == 0)
        trk_sleep_ns(NAP_NS);
}

void trk_fill_with_fragment(struct trk_shared *shared, const struct trk_incoming_fragment *offer,
                            _Atomic uint64_t *beat_ns)
{
    offer->account->counts.in[TRK_LEVEL_FRAGMENTS]++;
    if (shared->settings->building.source_count == 0 && offer->event->record.part_count == 1) {
        offer->account->counts.passed[TRK_LEVEL_FRAGMENTS]++;
        struct trk_event_metadata note = trk_event_begin(offer);
        feed_event(shared, &note, &(struct trk_fragment){.body = offer->event->body});
        return;
    }
    while (!trk_builder_add(shared->builder, offer, shared->clock_ns))
        trk_fill_help(shared, beat_ns);
    if (trk_builder_finished(shared->builder) > EVENTS_LEFT_TO_OTHERS)
        trk_fill_with_built_event(shared);
}
