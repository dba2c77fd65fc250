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
            tracker->lacks_sections = true;
            return NULL;
        }
    memset(section, 0, offsetof(struct trk_section_state, counters));
    section->serial = ++tracker->opened;
    section->run = run;
    section->number = number;
    section->supplement = run && trk_section_set_has(&run->sealed_sections, number);
    section->opened_ns = section->active_ns = tracker->now_ns;
    trk_section_counters_open(&section->counters, trk_tracker_setup_for(tracker, run, number),
                              run ? run->serial : 0);
    return section;
}

static enum trk_admission find_or_open_run(struct trk_section_tracker *tracker,
                                           const struct trk_header *header, bool begins, struct trk_run **run)
{
    *run = trk_runs_find(&tracker->runs, header->run);
    if (*run)
        return TRK_ADMITTED;
    uint64_t timeout_ns = tracker->settings->runs.section_timeout_ms * TRK_NS_PER_MS;
    uint64_t recent_ns = tracker->now_ns > timeout_ns ? tracker->now_ns - timeout_ns : 0;
    if (!begins && trk_runs_is_stale(&tracker->runs, header, recent_ns))
        return TRK_ADMISSION_STALE;
    *run = trk_runs_open(&tracker->runs, header->run, tracker->now_ns);
    tracker->lacks_runs |= !*run;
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
        header->run ? find_or_open_run(tracker, header, false, &run) : TRK_ADMITTED;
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
    if (run)
        trk_runs_note_data(&tracker->runs, run, cursor->channel, input, header);
    return TRK_ADMITTED;
}

static struct trk_section_state *current_section(struct trk_section_tracker *tracker)
{
    const struct trk_run *run = trk_runs_current(&tracker->runs);
    struct trk_section_state *section = run ? find_section(tracker, run, run->newest_section) : NULL;
    return section ? section : find_or_open_section(tracker, NULL, 0);
}

struct trk_section_counters *trk_section_tracker_enter_current(struct trk_section_tracker *tracker)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    struct trk_section_state *section = current_section(tracker);
    if (section)
        trk_section_counters_hold(&section->counters);
    return section ? &section->counters : NULL;
}

static enum trk_admission add_run_boundary(struct trk_section_tracker *tracker, uint32_t input,
                                           const struct trk_header *header,
                                           const struct trk_boundary_record *boundary)
{
    struct trk_run *run;
    enum trk_admission admission =
        find_or_open_run(tracker, header, boundary->kind == TRK_BOUNDARY_RUN_BEGIN, &run);
    if (admission != TRK_ADMITTED)
        return admission;
    uint32_t channel = trk_run_channel(run, input, header);
    struct trk_section_state *ended = NULL;
    if ((boundary->kind == TRK_BOUNDARY_SECTION_END || boundary->kind == TRK_BOUNDARY_RUN_END) &&
        (channel == TRK_MAX_RUN_CHANNELS ||
         !trk_section_set_has(&run->channels[channel].ended_sections, header->lumi_section))) {
        ended = find_or_open_section(tracker, run, header->lumi_section);
        if (!ended)
            return TRK_ADMISSION_FULL;
        ended->announced[channel] += boundary->fragments;
        ended->announced_events[channel] += boundary->events;
        ended->ending = ended->ended_by[channel] = true;
        ended->active_ns = tracker->now_ns;
    }
    if (trk_runs_note_boundary(&tracker->runs, run, channel, input, header, boundary->kind))
        trk_run_set_active(run, tracker->now_ns);
    return TRK_ADMITTED;
}

/* Loss just before a boundary belongs to the section that the boundary names. False if there is no room. */
static bool count_upstream(struct trk_section_tracker *tracker, const struct trk_header *header,
                           struct trk_upstream upstream)
{
    if (upstream.lost == 0 && !upstream.restarted)
        return true;
    struct trk_run *run = header->run ? trk_runs_find(&tracker->runs, header->run) : NULL;
    struct trk_section_state *section =
        run ? find_or_open_section(tracker, run, header->lumi_section) : current_section(tracker);
    if (section) {
        section->counters.counts.upstream_lost += upstream.lost;
        section->counters.counts.upstream_restarts += upstream.restarted;
    }
    return section != NULL;
}

static bool is_of_a_run(const struct trk_header *header, const struct trk_boundary_record *boundary)
{
    return header->run != 0 &&
           (boundary->kind == TRK_BOUNDARY_RUN_BEGIN || boundary->kind == TRK_BOUNDARY_SECTION_END ||
            boundary->kind == TRK_BOUNDARY_RUN_END || boundary->kind == TRK_BOUNDARY_HEARTBEAT);
}

enum trk_admission trk_section_tracker_add_boundary(struct trk_section_tracker *tracker, uint32_t input,
                                                    const struct trk_header *header,
                                                    const struct trk_boundary_record *boundary,
                                                    struct trk_upstream upstream)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    enum trk_admission admission =
        is_of_a_run(header, boundary) ? add_run_boundary(tracker, input, header, boundary) : TRK_ADMITTED;
    if (admission == TRK_ADMISSION_FULL || !count_upstream(tracker, header, upstream))
        return TRK_ADMISSION_FULL;
    tracker->stale_boundaries += admission == TRK_ADMISSION_STALE;
    struct trk_section_state *outside = find_section(tracker, NULL, 0);
    if (outside && boundary->kind == TRK_BOUNDARY_STREAM_END)
        outside->ending = true;
    return admission;
}

bool trk_section_tracker_is_new_restart(struct trk_section_tracker *tracker, const struct trk_header *header)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    for (size_t i = 0; i < tracker->restart_count && i < TRK_MAX_SOURCES; i++)
        if (tracker->restarts[i].source_id == header->source_id &&
            tracker->restarts[i].incarnation == header->incarnation)
            return false;
    tracker->restarts[tracker->restart_count++ % TRK_MAX_SOURCES] =
        (struct trk_restart){header->source_id, header->incarnation};
    return true;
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
    stats->reload_pending = trk_tracker_has_outdated_section(tracker);
    stats->sections_closed = tracker->sections_closed;
    stats->sections_closed_by_deadline = tracker->sections_closed_by_deadline;
    stats->runs_aborted = tracker->runs_aborted;
    stats->stale_boundaries = tracker->stale_boundaries;
}
