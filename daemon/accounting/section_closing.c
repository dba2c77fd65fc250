/* Decides when sections and runs are over.
 *
 * A section closes by count when every input and source has been seen in the run, every channel has ended the
 * section, and all announced fragments have arrived. It closes by deadline when it should be over and has
 * been silent for the timeout. So a pause in the middle of a section closes nothing until the run times out.
 */
#include "daemon/accounting/tracker_state.h"

#define SHORT_SILENCE_NS (100 * TRK_NS_PER_MS)
#define LONGEST_OUTSIDE_RUN_NS (60 * TRK_NS_PER_S)

void trk_section_seal(struct trk_section_state *section, enum trk_closing closed_by)
{
    trk_section_counters_seal(&section->counters);
    section->closed_by = (uint16_t)closed_by;
    /* A section that no source ended may have a corrupt number, and the real one may be yet to come. */
    if (section->run && (section->ending || section->number < section->run->newest_section))
        trk_section_set_add(&section->run->sealed_sections, section->number);
}

struct trk_full_summary trk_section_summary(const struct trk_section_state *section)
{
    struct trk_full_summary summary = trk_section_counters_read(&section->counters);
    summary.record.closed_by = section->closed_by;
    summary.record.flags = section->supplement ? TRK_SUMMARY_SUPPLEMENT : 0;
    for (uint32_t i = 0; section->run && i < section->run->channel_count + section->run->overflowed; i++)
        summary.record.announced_fragments += section->announced[i];
    return summary;
}

static bool has_all_sources(const struct trk_section_tracker *tracker, const struct trk_run *run)
{
    return !run->overflowed && run->inputs_heard == tracker->settings->input_count &&
           run->sources_heard >= tracker->settings->building.source_count;
}

static bool waits_for_end(const struct trk_section_state *section, uint32_t index)
{
    const struct trk_run_channel *channel = &section->run->channels[index];
    return !section->ended_by[index] && !channel->gone && channel->first_section <= section->number &&
           !(channel->ended && channel->last_section < section->number);
}

/* In a farm, the part of a section that came before this node took the slot has gone to another. */
static bool lacks_fragments(const struct trk_section_tracker *tracker,
                            const struct trk_section_state *section, uint32_t index)
{
    const struct trk_run_channel *channel = &section->run->channels[index];
    const bool is_shared = tracker->settings->farm.slots > 0 &&
                           (channel->gone || (!channel->begun && channel->first_section >= section->number));
    return !is_shared && section->counters.counts.channel_fragments[index] < section->announced[index];
}

static bool is_complete(const struct trk_section_tracker *tracker, const struct trk_section_state *section)
{
    const struct trk_run *run = section->run;
    if (!run || !section->ending || section->supplement || !has_all_sources(tracker, run))
        return false;
    for (uint32_t i = 0; i < run->channel_count; i++)
        if (waits_for_end(section, i) || lacks_fragments(tracker, section, i))
            return false;
    return true;
}

/* An old incarnation, or a channel that only a stray boundary made, holds up one section but not the rest. */
static void give_up_on_doubtful_channels(const struct trk_section_state *section)
{
    for (uint32_t i = 0; section->run && section->ending && i < section->run->channel_count; i++) {
        struct trk_run_channel *channel = &section->run->channels[i];
        channel->gone |= waits_for_end(section, i) && section->fragments_at_tick > 0 &&
                         (channel->replaced || (!channel->begun && !channel->has_data));
    }
}

static bool is_oldest_of_its_run(const struct trk_section_tracker *tracker,
                                 const struct trk_section_state *section)
{
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++) {
        const struct trk_section_state *other = &tracker->sections[i];
        if (trk_section_is_open(other) && other->run == section->run && other->serial < section->serial)
            return false;
    }
    return true;
}

static bool is_run_overdue(const struct trk_section_tracker *tracker, const struct trk_run *run)
{
    const struct trk_run_settings *timeouts = &tracker->settings->runs;
    uint64_t silence_ns = tracker->now_ns - run->active_ns;
    return run->evicted || silence_ns >= timeouts->run_timeout_ms * TRK_NS_PER_MS ||
           (silence_ns >= timeouts->section_timeout_ms * TRK_NS_PER_MS && trk_run_should_be_over(run));
}

static bool is_overdue(const struct trk_section_tracker *tracker, const struct trk_section_state *section)
{
    const struct trk_run *run = section->run;
    uint64_t silence_ns = tracker->now_ns - section->active_ns;
    bool timed_out = silence_ns >= tracker->settings->runs.section_timeout_ms * TRK_NS_PER_MS;
    if (!run)
        return timed_out || (section->ending && silence_ns >= SHORT_SILENCE_NS) ||
               tracker->now_ns - section->opened_ns >= LONGEST_OUTSIDE_RUN_NS;
    return is_run_overdue(tracker, run) ||
           (timed_out && (section->ending || section->supplement || section->number != run->newest_section ||
                          trk_run_should_be_over(run)));
}

/* Only fragments that were accepted count, so that rejected traffic holds nothing open. */
static void update_activity(struct trk_section_tracker *tracker)
{
    bool had_data[TRK_MAX_OPEN_RUNS] = {0};
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++) {
        struct trk_section_state *section = &tracker->sections[i];
        uint64_t fragments =
            section->counters.counts.passed[TRK_LEVEL_FRAGMENTS] - section->fragments_at_tick;
        if (!trk_section_is_open(section) || fragments == 0)
            continue;
        section->fragments_at_tick += fragments;
        section->active_ns = tracker->now_ns;
        if (section->run) {
            section->run->fragments += fragments;
            trk_run_set_active(section->run, tracker->now_ns);
            had_data[section->run - tracker->runs.open] = true;
        }
    }
    for (size_t i = 0; i < TRK_MAX_OPEN_RUNS; i++)
        if (had_data[i])
            trk_runs_overtake(&tracker->runs, &tracker->runs.open[i]);
}

/* Runs without data go first, and at once. Otherwise the smallest goes, once it is silent. */
static void make_room_for_runs(struct trk_section_tracker *tracker)
{
    struct trk_run *smallest = NULL;
    for (struct trk_run *run = tracker->runs.open; run < tracker->runs.open + TRK_MAX_OPEN_RUNS; run++) {
        if (!run->serial)
            return;
        run->evicted |= !run->has_data;
        if (!smallest || run->fragments < smallest->fragments ||
            (run->fragments == smallest->fragments && run->serial < smallest->serial))
            smallest = run;
    }
    smallest->evicted |= tracker->now_ns - smallest->active_ns >= SHORT_SILENCE_NS;
}

static bool is_stray(const struct trk_section_state *section)
{
    const struct trk_run *run = section->run;
    uint32_t distance = !run                                    ? 0
                        : section->number > run->newest_section ? section->number - run->newest_section
                                                                : run->newest_section - section->number;
    return run && section->fragments_at_tick == 0 && (!run->has_data || distance > TRK_PLAUSIBLE_SECTIONS);
}

/* Likewise: those that stray boundaries opened, or else the oldest of each run. */
static void make_room_for_sections(struct trk_section_tracker *tracker)
{
    struct trk_section_state *const end = tracker->sections + TRK_MAX_OPEN_SECTIONS;
    bool has_room = false;
    for (struct trk_section_state *section = tracker->sections; section < end; section++) {
        if (trk_section_is_open(section) && is_stray(section))
            trk_section_seal(section, TRK_CLOSED_BY_DEADLINE);
        has_room |= !trk_section_is_open(section) && !trk_section_counters_is_held(&section->counters);
    }
    for (struct trk_section_state *section = tracker->sections; !has_room && section < end; section++)
        if (trk_section_is_open(section) && section->run &&
            tracker->now_ns - section->active_ns >= SHORT_SILENCE_NS &&
            !trk_section_counters_is_held(&section->counters) && is_oldest_of_its_run(tracker, section))
            trk_section_seal(section, TRK_CLOSED_BY_DEADLINE);
}

void trk_section_tracker_tick(struct trk_section_tracker *tracker, uint64_t now_ns)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    tracker->now_ns = now_ns;
    update_activity(tracker);
    trk_tracker_expire_setups(tracker, NULL);
    trk_tracker_dismiss_unheld_channels(tracker);
    if (tracker->lacks_runs)
        make_room_for_runs(tracker);
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++) {
        struct trk_section_state *section = &tracker->sections[i];
        if (trk_section_is_open(section) && is_complete(tracker, section)) {
            trk_section_seal(section, TRK_CLOSED_BY_COUNT);
        } else if (trk_section_is_open(section) && is_overdue(tracker, section)) {
            give_up_on_doubtful_channels(section);
            trk_section_seal(section, TRK_CLOSED_BY_DEADLINE);
        }
    }
    if (tracker->lacks_sections)
        make_room_for_sections(tracker);
    tracker->lacks_runs = tracker->lacks_sections = false;
}

void trk_section_tracker_shut(struct trk_section_tracker *tracker)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    tracker->shut = true;
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++) {
        struct trk_section_state *section = &tracker->sections[i];
        if (trk_section_is_open(section))
            trk_section_seal(section,
                             is_complete(tracker, section) ? TRK_CLOSED_BY_COUNT : TRK_CLOSED_BY_SHUTDOWN);
    }
}

static bool take_section(struct trk_section_tracker *tracker, struct trk_closed *closed)
{
    struct trk_section_state *oldest = NULL;
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++) {
        struct trk_section_state *section = &tracker->sections[i];
        if (section->serial && section->closed_by && !trk_section_counters_is_held(&section->counters) &&
            (!oldest || section->serial < oldest->serial))
            oldest = section;
    }
    if (!oldest)
        return false;
    *closed = (struct trk_closed){.run = oldest->run ? oldest->run->number : 0,
                                  .lumi_section = oldest->number,
                                  .summary = trk_section_summary(oldest),
                                  .yield = oldest->counters.counts.yield,
                                  .announcements = trk_tracker_announcements(tracker, oldest)};
    for (size_t i = 0; i < TRK_MAX_OUTPUTS; i++) {
        closed->output_sent[i] = oldest->counters.counts.output_sent[i];
        closed->output_dropped[i] = oldest->counters.counts.output_dropped[i];
    }
    trk_full_summary_add(&tracker->closed_totals, &closed->summary);
    tracker->sections_closed += oldest->run != NULL;
    tracker->sections_closed_by_deadline += oldest->run && oldest->closed_by == TRK_CLOSED_BY_DEADLINE;
    oldest->serial = 0;
    return true;
}

static bool is_run_over(const struct trk_section_tracker *tracker, const struct trk_run *run)
{
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++)
        if (tracker->sections[i].serial && tracker->sections[i].run == run)
            return false;
    return tracker->shut || (trk_run_has_all_ends(run) && has_all_sources(tracker, run)) ||
           is_run_overdue(tracker, run);
}

static bool take_run(struct trk_section_tracker *tracker, struct trk_closed *closed)
{
    for (struct trk_run *run = tracker->runs.open; run < tracker->runs.open + TRK_MAX_OPEN_RUNS; run++)
        if (run->serial && is_run_over(tracker, run)) {
            *closed = (struct trk_closed){.is_run = true,
                                          .aborted = !trk_run_has_end(run),
                                          .run = run->number,
                                          .lumi_section = run->newest_section};
            tracker->runs_aborted += closed->aborted;
            trk_tracker_expire_setups(tracker, closed->aborted ? NULL : run);
            trk_runs_close(&tracker->runs, run);
            return true;
        }
    return false;
}

bool trk_section_tracker_take_closed(struct trk_section_tracker *tracker, struct trk_closed *closed)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    return take_section(tracker, closed) || take_run(tracker, closed);
}

bool trk_section_tracker_is_empty(struct trk_section_tracker *tracker)
{
    TRK_LOCK_SCOPE(&tracker->lock);
    bool empty = !trk_runs_current(&tracker->runs);
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++)
        empty &= !tracker->sections[i].serial;
    return empty;
}
