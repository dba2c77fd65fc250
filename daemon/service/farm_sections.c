/* The record of each closed section, for `trackctl farm sections`. */
#include "daemon/service/farm_state.h"
#include "reco/base/clock.h"

#define CHECK_EVERY_NS (200 * TRK_NS_PER_MS)
/* A node that takes a slot may get a section's end just before the sources send its events again. */
#define RESENDS_BEGIN_WITHIN_NS (200 * TRK_NS_PER_MS)

/* With confirmed delivery, what a stop drops is sent again. */
static uint64_t dropped_for_good(const struct trk_full_books *books, bool is_confirmed)
{
    return books->dropped[TRK_LEVEL_MESSAGES] + books->dropped_for[TRK_DROP_STALE] +
           books->dropped_for[TRK_DROP_OUTPUT_FULL] +
           (is_confirmed ? 0 : books->dropped_for[TRK_DROP_SHUTDOWN]);
}

void trk_farm_node_note_closed(void *context, const struct trk_closed *closed)
{
    struct trk_farm_node *node = context;
    const struct trk_announcements *announced = closed->announcements;
    if (!announced || node->settings->farm.history_h == 0 ||
        json_array_size(node->closed_sections) == TRK_MAX_UNSAVED_SECTIONS)
        return;
    json_t *slots = json_array();
    for (uint32_t slot = 0; slot < TRK_MAX_FARM_SLOTS; slot++)
        if (trk_slot_set_has(&announced->slots, slot))
            json_array_append_new(slots,
                                  json_pack("[iIb]", (int)slot, announced->events[slot] & UINT32_MAX, false));
    const struct trk_full_books *books = &closed->summary.books;
    const bool is_confirmed =
        node->settings->delivery == TRK_DELIVERY_CONFIRMED && !announced->has_unconfirmed;
    const uint64_t results = books->passed[TRK_LEVEL_EVENTS] + books->dropped_for[TRK_DROP_PRESCALED] +
                             books->dropped_for[TRK_DROP_FILTERED];
    json_t *record =
        json_pack("{sI si sb sb sI sI sI sI so}", "section", (json_int_t)closed->lumi_section, "slot_count",
                  (int)node->settings->farm.slots, "confirmed", is_confirmed, "ends_run", announced->ends_run,
                  "results", results, "incomplete", closed->summary.record.incomplete_events, "refused",
                  closed->summary.record.refused_events, "dropped", dropped_for_good(books, is_confirmed),
                  "slots", slots);
    json_array_append_new(node->closed_sections, json_pack("[IIo]", (json_int_t)trk_monotonic_ns(),
                                                           (json_int_t)closed->run, record));
}

/* Events of a slot that the node has given up may have gone back to their sources unconfirmed. */
static void vouch_for_held_slots(const struct trk_farm_node *node, const json_t *record)
{
    const json_t *slots = json_object_get(record, "slots");
    for (size_t i = 0; !node->report.is_leaving && i < json_array_size(slots); i++) {
        json_t *slot = json_array_get(slots, i);
        if (trk_slot_set_has(&node->slots, (uint64_t)json_integer_value(json_array_get(slot, 0))))
            json_array_set_new(slot, 2, json_true());
    }
}

void trk_farm_node_save_sections(struct trk_farm_node *node, bool is_last)
{
    const uint64_t now_ns = trk_monotonic_ns();
    if (json_array_size(node->closed_sections) == 0 ||
        (!is_last && now_ns < node->sections_checked_ns + CHECK_EVERY_NS))
        return;
    node->sections_checked_ns = now_ns;
    const uint64_t oldest_ns = trk_data_path_oldest_unconfirmed_ns(node->path);
    for (json_t *waiting; (waiting = json_array_get(node->closed_sections, 0));
         json_array_remove(node->closed_sections, 0)) {
        const uint64_t due_ns =
            (uint64_t)json_integer_value(json_array_get(waiting, 0)) + RESENDS_BEGIN_WITHIN_NS;
        if (!is_last && (now_ns < due_ns || oldest_ns < due_ns))
            return;
        json_t *record = json_array_get(waiting, 2);
        vouch_for_held_slots(node, record);
        trk_membership_save_section(
            node->membership, (uint32_t)json_integer_value(json_array_get(waiting, 1)), json_incref(record));
    }
}
