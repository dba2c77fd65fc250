/* Which setup a section runs on. */
#include <assert.h>

#include "daemon/accounting/tracker_state.h"

/* A dead node's events come again after the switch, and must give the results that they gave there. */
#define RESENDS_END_AFTER_NS (60 * TRK_NS_PER_S)

const struct trk_setup *trk_tracker_setup_for(const struct trk_section_tracker *tracker,
                                              const struct trk_run *run, uint32_t lumi_section)
{
    for (uint32_t i = 0; run && i < tracker->earlier_setup_count; i++)
        if (trk_position(run->number, lumi_section) < tracker->earlier_setups[i].until)
            return tracker->earlier_setups[i].setup;
    return tracker->setup;
}

static bool has_reached(const struct trk_section_tracker *tracker, uint64_t position)
{
    const struct trk_run *run = trk_runs_current(&tracker->runs);
    return run && trk_position(run->number, run->newest_section) >= position;
}

void trk_tracker_expire_setups(struct trk_section_tracker *tracker, const struct trk_run *closing)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < tracker->earlier_setup_count; i++) {
        struct trk_earlier_setup earlier = tracker->earlier_setups[i];
        if (earlier.passed_ns == UINT64_MAX && has_reached(tracker, earlier.until))
            earlier.passed_ns = tracker->now_ns;
        const bool is_old =
            earlier.passed_ns != UINT64_MAX && tracker->now_ns >= earlier.passed_ns + RESENDS_END_AFTER_NS;
        if (!is_old && !(closing && closing->number == earlier.until >> 32))
            tracker->earlier_setups[kept++] = earlier;
    }
    tracker->earlier_setup_count = kept;
}

bool trk_tracker_has_outdated_section(const struct trk_section_tracker *tracker)
{
    bool is_outdated = false;
    for (uint32_t i = 0; i < tracker->earlier_setup_count; i++)
        is_outdated |= tracker->earlier_setups[i].passed_ns == UINT64_MAX;
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++)
        is_outdated |= trk_section_is_open(&tracker->sections[i]) &&
                       tracker->sections[i].counters.setup != tracker->setup;
    return is_outdated;
}

static void replace_setup(struct trk_section_tracker *tracker, const struct trk_setup *setup)
{
    tracker->setup = setup;
    for (struct trk_section_state *section = tracker->sections;
         section < tracker->sections + TRK_MAX_OPEN_SECTIONS; section++)
        if (trk_section_is_open(section) && !section->run)
            trk_section_seal(section, TRK_CLOSED_BY_RELOAD);
}

bool trk_section_tracker_switch_setup(struct trk_section_tracker *tracker, const struct trk_setup *setup)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    tracker->earlier_setup_count = 0;
    replace_setup(tracker, setup);
    return !trk_tracker_has_outdated_section(tracker);
}

bool trk_section_tracker_switch_setup_at(struct trk_section_tracker *tracker, const struct trk_setup *setup,
                                         uint32_t run, uint32_t lumi_section)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    const uint64_t position = trk_position(run, lumi_section);
    /* A switch that was planned for then or later is overruled. */
    uint32_t at = 0;
    while (at < tracker->earlier_setup_count && tracker->earlier_setups[at].until < position)
        at++;
    assert(at < TRK_MAX_SETUPS);
    const struct trk_setup *before =
        at < tracker->earlier_setup_count ? tracker->earlier_setups[at].setup : tracker->setup;
    tracker->earlier_setups[at] = (struct trk_earlier_setup){before, position, UINT64_MAX};
    tracker->earlier_setup_count = at + 1;
    replace_setup(tracker, setup);
    return !has_reached(tracker, position);
}

bool trk_section_tracker_uses(struct trk_section_tracker *tracker, const struct trk_setup *setup)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    bool used = tracker->setup == setup;
    for (uint32_t i = 0; i < tracker->earlier_setup_count; i++)
        used |= tracker->earlier_setups[i].setup == setup;
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++)
        used |= tracker->sections[i].serial && tracker->sections[i].counters.setup == setup;
    return used;
}
