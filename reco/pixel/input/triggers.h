/* Each FED writes its trigger's number into its header. The numbers are compared with each other, and not
 * with the event's, because a replay renumbers events. */
#pragma once

#include "reco/pixel/cms/fed_format.h"
#include "reco/pixel/event/event_view.h"
#include "reco/pixel/event/input_index.h"

struct trk_trigger_votes {
    uint32_t numbers[TRK_FEDS]; /* TRK_NONE for a fragment without a header */
    uint32_t winner;            /* its votes, then its number inverted, so that the lowest wins a tie */
};

/* Notes the commonest number, and records an error for each fragment that differs from it. Synchronises. */
TRK_BLOCK_INLINE void trk_check_triggers(const struct trk_event_view *view,
                                         const struct trk_event_input *input, const uint64_t *batch_words,
                                         struct trk_trigger_votes *votes)
{
    const uint32_t count = input->fragment_count, number_mask = (1U << TRK_FED_TRIGGER_BITS) - 1;
    TRK_BLOCK_FOR (f, count) {
        const uint64_t header = input->fragments[f].length >= 2 ? batch_words[input->fragments[f].offset] : 0;
        votes->numbers[f] =
            trk_fed_marker(header) == TRK_FED_HEADER_MARKER ? trk_fed_header_trigger(header) : TRK_NONE;
        votes->winner = 0;
    }
    trk_block_sync();
    bool differs = false;
    TRK_BLOCK_FOR (f, count)
        differs |= votes->numbers[f] != votes->numbers[0];
    const bool any_differs = trk_block_any(differs);
    TRK_BLOCK_FOR (f, any_differs ? count : 0) {
        uint32_t equal = 0;
        for (uint32_t other = 0; other < count; other++)
            equal += votes->numbers[other] == votes->numbers[f];
        if (votes->numbers[f] != TRK_NONE)
            trk_fetch_max(&votes->winner, equal << TRK_FED_TRIGGER_BITS | (~votes->numbers[f] & number_mask));
    }
    trk_block_sync();
    TRK_BLOCK_FOR (f, count) {
        if (votes->numbers[f] == TRK_NONE)
            continue;
        const uint64_t header = batch_words[input->fragments[f].offset];
        if (any_differs && votes->numbers[f] != (~votes->winner & number_mask)) {
            trk_record_error(view, input->fragments[f].fed_id, TRK_FED_ERROR_OUT_OF_STEP, header,
                             TRK_NO_DET_ID);
        } else {
            trk_fetch_max(&view->state->trigger_plus_one, votes->numbers[f] + 1);
            trk_fetch_max(&view->state->bunch_crossing_plus_one, trk_fed_header_bunch_crossing(header) + 1);
        }
    }
}
