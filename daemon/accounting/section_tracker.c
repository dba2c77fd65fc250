#include <stdlib.h>
#include <string.h>

#include "daemon/accounting/tracker_state.h"
#include "daemon/engine/engine.h"

struct trk_section_tracker *trk_section_tracker_create(const struct trk_daemon_settings *settings,
                                                       const struct trk_setup *setup)
{
    struct trk_section_tracker *tracker = calloc(1, sizeof *tracker);
    if (tracker) {
        trk_mutex_init(&tracker->lock);
        tracker->settings = settings;
        tracker->setup = setup;
    }
    return tracker;
}

static struct trk_section_state *find_section(struct trk_section_tracker *tracker, const struct trk_run *run,
                                              uint32_t number)
{
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++) {
        struct trk_section_state *section = &tracker->sections[i];
        if (trk_section_is_open(section) && section->run == run && section->number == number)
            return section;
    }
    return NULL;
}

static struct trk_section_state *find_or_open_section(struct trk_section_tracker *tracker,
                                                      struct trk_run *run, uint32_t number)
{
    struct trk_section_state *section = find_section(tracker, run, number);
    if (section)
        return section;
    for (section = tracker->sections; section->serial; section++)
        if (section == &tracker->sections[TRK_MAX_OPEN_SECTIONS - 1]) {
            tracker->is_full = true;
            return NULL;
        }
    memset(section, 0, offsetof(struct trk_section_state, counters));
    section->serial = ++tracker->opened;
    section->run = run;
    section->number = number;
    section->supplement = run && number < run->first_unsealed_section;
    section->opened_ns = section->active_ns = tracker->now_ns;
    if (run && number > run->newest_section)
        run->newest_section = number;
    trk_section_counters_open(&section->counters, tracker->setup, run ? run->serial : 0);
    return section;
}

static enum trk_admission find_or_open_run(struct trk_section_tracker *tracker, uint32_t number, bool begins,
                                           struct trk_run **run)
{
    *run = trk_runs_find(&tracker->runs, number);
    if (*run)
        return TRK_ADMITTED;
    if (!begins && trk_runs_is_stale(&tracker->runs, number))
        return TRK_ADMISSION_STALE;
    *run = trk_runs_open(&tracker->runs, number, tracker->now_ns);
    tracker->is_full |= !*run;
    return *run ? TRK_ADMITTED : TRK_ADMISSION_FULL;
}

enum trk_admission trk_section_tracker_enter(struct trk_section_tracker *tracker,
                                             struct trk_channel_cursor *cursor, uint32_t input,
                                             const struct trk_header *header)
{
    if (cursor->counters && cursor->run == header->run && cursor->lumi_section == header->lumi_section &&
        cursor->incarnation == header->incarnation &&
        trk_section_counters_try_hold(cursor->counters, cursor->generation))
        return TRK_ADMITTED;

    TRK_LOCK_SCOPE(&tracker->lock);
    struct trk_run *run = NULL;
    enum trk_admission admission =
        header->run ? find_or_open_run(tracker, header->run, false, &run) : TRK_ADMITTED;
    if (admission != TRK_ADMITTED)
        return admission;
    struct trk_section_state *section = find_or_open_section(tracker, run, run ? header->lumi_section : 0);
    if (!section)
        return TRK_ADMISSION_FULL;
    trk_section_counters_hold(&section->counters);
    *cursor = (struct trk_channel_cursor){
        .counters = &section->counters,
        .generation = trk_section_counters_generation(&section->counters),
        .incarnation = header->incarnation,
        .run = header->run,
        .lumi_section = header->lumi_section,
        .channel = run ? trk_run_channel(run, input, header) : 0,
    };
    return TRK_ADMITTED;
}

struct trk_section_counters *trk_section_tracker_enter_current(struct trk_section_tracker *tracker)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    const struct trk_run *run = trk_runs_current(&tracker->runs);
    struct trk_section_state *section = run ? find_section(tracker, run, run->newest_section) : NULL;
    if (!section)
        section = find_or_open_section(tracker, NULL, 0);
    if (section)
        trk_section_counters_hold(&section->counters);
    return section ? &section->counters : NULL;
}

static enum trk_admission end_section(struct trk_section_tracker *tracker, struct trk_run *run,
                                      uint32_t channel_index, uint32_t number,
                                      const struct trk_boundary_record *boundary)
{
    struct trk_run_channel *channel =
        channel_index < TRK_MAX_RUN_CHANNELS ? &run->channels[channel_index] : NULL;
    /* A source with several sockets repeats its boundaries on each. */
    if (!channel || number >= channel->next_section) {
        struct trk_section_state *section = find_or_open_section(tracker, run, number);
        if (!section)
            return TRK_ADMISSION_FULL;
        section->announced[channel_index] += boundary->fragments;
        section->ending = true;
        section->active_ns = tracker->now_ns;
        if (channel)
            channel->next_section = number + UINT64_C(1);
    }
    if (channel && !channel->ended && boundary->kind == TRK_BOUNDARY_RUN_END) {
        channel->ended = true;
        run->ended_channels++;
    }
    return TRK_ADMITTED;
}

static enum trk_admission add_run_boundary(struct trk_section_tracker *tracker, uint32_t input,
                                           const struct trk_header *header,
                                           const struct trk_boundary_record *boundary)
{
    struct trk_run *run;
    bool begins = boundary->kind == TRK_BOUNDARY_RUN_BEGIN;
    enum trk_admission admission = find_or_open_run(tracker, header->run, begins, &run);
    tracker->stale_boundaries += admission == TRK_ADMISSION_STALE;
    if (admission != TRK_ADMITTED)
        return admission;
    run->active_ns = tracker->now_ns;
    uint32_t channel = trk_run_channel(run, input, header);
    if (begins)
        trk_runs_begin(&tracker->runs, run);
    if (boundary->kind == TRK_BOUNDARY_SECTION_END || boundary->kind == TRK_BOUNDARY_RUN_END)
        return end_section(tracker, run, channel, header->lumi_section, boundary);
    if (header->lumi_section > run->newest_section)
        run->newest_section = header->lumi_section;
    return TRK_ADMITTED;
}

enum trk_admission trk_section_tracker_add_boundary(struct trk_section_tracker *tracker, uint32_t input,
                                                    const struct trk_header *header,
                                                    const struct trk_boundary_record *boundary)
{
    enum trk_admission admission = TRK_ADMITTED;
    TRK_LOCK_SCOPE(&tracker->lock);
    if (boundary->kind == TRK_BOUNDARY_STREAM_END) {
        struct trk_section_state *outside = find_section(tracker, NULL, 0);
        if (outside)
            outside->ending = true;
    } else if (header->run != 0) {
        admission = add_run_boundary(tracker, input, header, boundary);
    }
    return admission;
}

static bool has_outdated_section(const struct trk_section_tracker *tracker)
{
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++)
        if (trk_section_is_open(&tracker->sections[i]) &&
            tracker->sections[i].counters.setup != tracker->setup)
            return true;
    return false;
}

bool trk_section_tracker_switch_setup(struct trk_section_tracker *tracker, const struct trk_setup *setup)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    tracker->setup = setup;
    struct trk_section_state *outside = find_section(tracker, NULL, 0);
    if (outside)
        trk_section_seal(outside, TRK_CLOSED_BY_RELOAD);
    return !has_outdated_section(tracker);
}

bool trk_section_tracker_uses(struct trk_section_tracker *tracker, const struct trk_setup *setup)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    bool used = tracker->setup == setup;
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++)
        used |= tracker->sections[i].serial && tracker->sections[i].counters.setup == setup;
    return used;
}

void trk_section_tracker_position(struct trk_section_tracker *tracker, uint32_t *run, uint32_t *lumi_section)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    const struct trk_run *current = trk_runs_current(&tracker->runs);
    *run = current ? current->number : 0;
    *lumi_section = current ? current->newest_section : 0;
}

void trk_section_tracker_read_stats(struct trk_section_tracker *tracker, struct trk_daemon_stats *stats)
{
    trk_section_tracker_position(tracker, &stats->run, &stats->lumi_section);
    TRK_LOCK_SCOPE(&tracker->lock);
    stats->totals = tracker->closed_totals;
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++)
        if (tracker->sections[i].serial) {
            struct trk_full_summary summary = trk_section_summary(&tracker->sections[i]);
            trk_full_summary_add(&stats->totals, &summary);
        }
    struct trk_result_record result = trk_setup_result(tracker->setup, TRK_STATUS_OK);
    stats->settings_hash = result.settings_hash;
    stats->conditions_hash = result.conditions_hash;
    stats->reload_pending = has_outdated_section(tracker);
    stats->sections_closed = tracker->sections_closed;
    stats->sections_closed_by_deadline = tracker->sections_closed_by_deadline;
    stats->runs_aborted = tracker->runs_aborted;
    stats->stale_boundaries = tracker->stale_boundaries;
}
