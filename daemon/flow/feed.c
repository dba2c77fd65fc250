#include "feed.h"

#include <inttypes.h>
#include <string.h>

#include "log.h"
#include "thread.h"

enum {
    NAP_NS = 200000,
    /* A thread with messages of its own waiting leaves this many finished events to idler threads. */
    EVENTS_LEFT_TO_OTHERS = 32,
};

static void copy_fragments(uint8_t *room, const struct trk_fragment *fragment)
{
    for (; fragment; room += fragment->body.size, fragment = fragment->next)
        memcpy(room, fragment->body.data, fragment->body.size);
}

static void feed_event(struct trk_shared *shared, const struct trk_event_note *note,
                       const struct trk_fragment *fragments)
{
    if (shared->phase == TRK_PHASE_ABANDONING) {
        note->account->counts.dropped_for[TRK_DROP_SHUTDOWN]++;
        trk_account_release(note->account);
        return;
    }
    uint64_t bytes = 0;
    for (const struct trk_fragment *fragment = fragments; fragment; fragment = fragment->next)
        bytes += fragment->body.size;
    bool too_large = bytes > shared->shape.input_bytes;
    if (too_large) {
        TRK_WARN_SPARINGLY("event %" PRIu64 " is refused: it has %" PRIu64
                           " bytes, and batch.size is %" PRIu64,
                           note->number, bytes, shared->shape.input_bytes);
        uint8_t *saved = trk_saver_reserve(shared->saver, note, bytes);
        if (saved) {
            copy_fragments(saved, fragments);
            trk_saver_commit(shared->saver, saved);
        }
    }
    struct trk_reservation reservation = trk_batcher_reserve(shared->batcher, note, too_large ? 0 : bytes);
    reservation.seat->too_large = too_large;
    copy_fragments(reservation.room, too_large ? NULL : fragments);
    trk_batcher_commit(shared->batcher, reservation);
}

bool trk_feed_built_event(struct trk_shared *shared)
{
    struct trk_built_event *event = trk_builder_take(shared->builder);
    if (event) {
        feed_event(shared, &event->note, event->fragments);
        trk_builder_release(shared->builder, event);
    }
    return event != NULL;
}

void trk_feed_help(struct trk_shared *shared)
{
    if (trk_feed_built_event(shared))
        return;
    trk_builder_expire(shared->builder, shared->clock_ns);
    if (trk_builder_finished(shared->builder) == 0)
        trk_sleep_ns(NAP_NS);
}

static void offer_to_builder(struct trk_shared *shared, const struct trk_offer *offer)
{
    while (!trk_builder_offer(shared->builder, offer, shared->clock_ns))
        trk_feed_help(shared);
    if (trk_builder_finished(shared->builder) > EVENTS_LEFT_TO_OTHERS)
        trk_feed_built_event(shared);
}

/* A fragment that shares its message with others gets one of its own: else it could keep all of them alive,
 * and the builder's memory would have no bound. */
static bool offer_copy_to_builder(struct trk_shared *shared, const struct trk_offer *offer)
{
    zmq_msg_t message;
    struct trk_event event = *offer->event;
    /* The padding keeps the data off the zmq_msg_t itself, where libzmq puts that of tiny messages. */
    if (zmq_msg_init_size(&message, event.body.size + sizeof message) != 0)
        return false;
    event.body.data = memcpy(zmq_msg_data(&message), event.body.data, event.body.size);
    struct trk_offer copy = *offer;
    copy.event = &event;
    copy.message = &message;
    offer_to_builder(shared, &copy);
    zmq_msg_close(&message);
    return true;
}

void trk_feed_fragment(struct trk_shared *shared, const struct trk_offer *offer)
{
    const size_t framing_bytes = 1024;
    offer->account->counts.in[TRK_LEVEL_FRAGMENTS]++;
    if (shared->settings->building.source_count == 0 && offer->event->record.part_count == 1) {
        offer->account->counts.passed[TRK_LEVEL_FRAGMENTS]++;
        struct trk_event_note note = trk_event_begin(offer);
        feed_event(shared, &note, &(struct trk_fragment){.body = offer->event->body});
    } else if (zmq_msg_size(offer->message) <= offer->event->body.size + framing_bytes ||
               !offer_copy_to_builder(shared, offer)) {
        offer_to_builder(shared, offer);
    }
}
