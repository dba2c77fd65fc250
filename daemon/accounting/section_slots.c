/* Sections in a farm, where a node's slots come and go. */
#include "daemon/accounting/tracker_state.h"

void trk_section_tracker_hold_slots(struct trk_section_tracker *tracker, const struct trk_slot_set *slots)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    /* A slot that comes back starts afresh, as its boundaries have gone to other nodes meanwhile. */
    for (struct trk_run *run = tracker->runs.open; run < tracker->runs.open + TRK_MAX_OPEN_RUNS; run++)
        for (uint32_t i = 0; run->serial && i < run->channel_count; i++) {
            struct trk_run_channel *channel = &run->channels[i];
            if (trk_slot_set_has(slots, channel->slot) &&
                !trk_slot_set_has(&tracker->held_slots, channel->slot)) {
                channel->first_section = UINT32_MAX;
                channel->begun = false;
            }
        }
    tracker->held_slots = *slots;
}

/* At each tick, as messages that were on their way bring a channel back. */
void trk_tracker_dismiss_unheld_channels(struct trk_section_tracker *tracker)
{
    for (struct trk_run *run = tracker->runs.open;
         tracker->settings->farm.slots > 0 && run < tracker->runs.open + TRK_MAX_OPEN_RUNS; run++)
        for (uint32_t i = 0; run->serial && i < run->channel_count; i++)
            run->channels[i].gone |= !trk_slot_set_has(&tracker->held_slots, run->channels[i].slot);
}

const struct trk_announcements *trk_tracker_announcements(struct trk_section_tracker *tracker,
                                                          const struct trk_section_state *section)
{
    const struct trk_daemon_settings *settings = tracker->settings;
    const struct trk_run *run = section->run;
    if (!run || settings->farm.slots == 0)
        return NULL;
    struct trk_announcements *found = &tracker->announcements;
    *found = (struct trk_announcements){.has_unconfirmed = section->counters.counts.has_unconfirmed};
    uint16_t section_ends[TRK_MAX_FARM_SLOTS] = {0};
    uint16_t run_ends[TRK_MAX_FARM_SLOTS] = {0};
    for (uint32_t i = 0; i < run->channel_count; i++) {
        const struct trk_run_channel *channel = &run->channels[i];
        if (!section->ended_by[i] || channel->slot >= TRK_MAX_FARM_SLOTS)
            continue;
        section_ends[channel->slot]++;
        run_ends[channel->slot] += channel->ended && channel->last_section == section->number;
        uint64_t *events = &found->events[channel->slot];
        if (settings->building.source_count == 0) /* each source has events of its own */
            *events += section->announced_events[i];
        else if (section->announced_events[i] > *events)
            *events = section->announced_events[i];
    }
    const bool has_all =
        run->inputs_heard == settings->input_count && run->sources_heard >= settings->building.source_count;
    for (uint32_t slot = 0; has_all && slot < settings->farm.slots; slot++) {
        trk_slot_set_put(&found->slots, slot, section_ends[slot] >= run->sources_heard);
        found->ends_run |= run_ends[slot] >= run->sources_heard;
    }
    return found;
}
