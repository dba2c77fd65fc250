#include <stdlib.h>
#include <string.h>

#include "daemon/accounting/tracker_state.h"
#include "daemon/engine/engine.h"

struct trk_section_tracker *trk_section_tracker_create(const struct trk_daemon_settings *settings,
                                                       const struct trk_setup *setup)
{
    struct trk_section_tracker *ledger = calloc(1, sizeof *ledger);
    if (ledger) {
        trk_mutex_init(&ledger->lock);
        ledger->settings = settings;
        ledger->setup = setup;
    }
    return ledger;
}

void trk_section_tracker_destroy(struct trk_section_tracker *ledger)
{
    if (ledger)
        pthread_mutex_destroy(&ledger->lock);
    free(ledger);
}

static struct trk_section_tracker_section *find_section(struct trk_section_tracker *ledger,
                                                        const struct trk_run *run, uint32_t number)
{
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++) {
        struct trk_section_tracker_section *section = &ledger->sections[i];
        if (trk_section_is_open(section) && section->run == run && section->number == number)
            return section;
    }
    return NULL;
}

static struct trk_section_tracker_section *find_or_open_section(struct trk_section_tracker *ledger,
                                                                struct trk_run *run, uint32_t number)
{
    struct trk_section_tracker_section *section = find_section(ledger, run, number);
    if (section)
        return section;
    for (section = ledger->sections; section->serial; section++)
        if (section == &ledger->sections[TRK_MAX_OPEN_SECTIONS - 1]) {
            ledger->wants_room = true;
            return NULL;
        }
    memset(section, 0, offsetof(struct trk_section_tracker_section, account));
    section->serial = ++ledger->opened;
    section->run = run;
    section->number = number;
    section->supplement = run && number < run->first_unsealed_section;
    section->opened_ns = section->active_ns = ledger->now_ns;
    if (run && number > run->newest_section)
        run->newest_section = number;
    trk_section_counters_open(&section->account, ledger->setup, run ? run->serial : 0);
    return section;
}

static enum trk_admission find_or_open_run(struct trk_section_tracker *ledger, uint32_t number, bool begins,
                                           struct trk_run **run)
{
    *run = trk_runs_find(&ledger->runs, number);
    if (*run)
        return TRK_ADMITTED;
    if (!begins && trk_runs_is_stale(&ledger->runs, number))
        return TRK_ADMISSION_STALE;
    *run = trk_runs_open(&ledger->runs, number, ledger->now_ns);
    ledger->wants_room |= !*run;
    return *run ? TRK_ADMITTED : TRK_ADMISSION_FULL;
}

static enum trk_admission enter_locked(struct trk_section_tracker *ledger,
                                       struct trk_section_tracker_cursor *cursor, uint32_t input,
                                       const struct trk_header *header)
{
    struct trk_run *run = NULL;
    enum trk_admission admission =
        header->run ? find_or_open_run(ledger, header->run, false, &run) : TRK_ADMITTED;
    if (admission != TRK_ADMITTED)
        return admission;
    struct trk_section_tracker_section *section =
        find_or_open_section(ledger, run, run ? header->lumi_section : 0);
    if (!section)
        return TRK_ADMISSION_FULL;
    trk_section_counters_hold(&section->account);
    *cursor = (struct trk_section_tracker_cursor){
        .account = &section->account,
        .generation = trk_section_counters_generation(&section->account),
        .incarnation = header->incarnation,
        .run = header->run,
        .lumi_section = header->lumi_section,
        .stream = run ? trk_run_stream(run, input, header) : 0,
    };
    return TRK_ADMITTED;
}

enum trk_admission trk_section_tracker_enter(struct trk_section_tracker *ledger,
                                             struct trk_section_tracker_cursor *cursor, uint32_t input,
                                             const struct trk_header *header)
{
    if (cursor->account && cursor->run == header->run && cursor->lumi_section == header->lumi_section &&
        cursor->incarnation == header->incarnation &&
        trk_section_counters_try_hold(cursor->account, cursor->generation))
        return TRK_ADMITTED;
    pthread_mutex_lock(&ledger->lock);
    enum trk_admission admission = enter_locked(ledger, cursor, input, header);
    pthread_mutex_unlock(&ledger->lock);
    return admission;
}

struct trk_section_counters *trk_section_tracker_enter_current(struct trk_section_tracker *ledger)
{
    pthread_mutex_lock(&ledger->lock);
    const struct trk_run *run = trk_runs_current(&ledger->runs);
    struct trk_section_tracker_section *section = run ? find_section(ledger, run, run->newest_section) : NULL;
    if (!section)
        section = find_or_open_section(ledger, NULL, 0);
    if (section)
        trk_section_counters_hold(&section->account);
    pthread_mutex_unlock(&ledger->lock);
    return section ? &section->account : NULL;
}

static enum trk_admission end_section(struct trk_section_tracker *ledger, struct trk_run *run,
                                      uint32_t stream_index, uint32_t number,
                                      const struct trk_boundary_record *boundary)
{
    struct trk_run_stream *stream = stream_index < TRK_MAX_RUN_STREAMS ? &run->streams[stream_index] : NULL;
    /* A source with several sockets repeats its boundaries on each. */
    if (!stream || number >= stream->next_section) {
        struct trk_section_tracker_section *section = find_or_open_section(ledger, run, number);
        if (!section)
            return TRK_ADMISSION_FULL;
        section->announced[stream_index] += boundary->fragments;
        section->ending = true;
        section->active_ns = ledger->now_ns;
        if (stream)
            stream->next_section = number + UINT64_C(1);
    }
    if (stream && !stream->ended && boundary->kind == TRK_BOUNDARY_RUN_END) {
        stream->ended = true;
        run->ended_streams++;
    }
    return TRK_ADMITTED;
}

static enum trk_admission note_run_boundary(struct trk_section_tracker *ledger, uint32_t input,
                                            const struct trk_header *header,
                                            const struct trk_boundary_record *boundary)
{
    struct trk_run *run;
    bool begins = boundary->kind == TRK_BOUNDARY_RUN_BEGIN;
    enum trk_admission admission = find_or_open_run(ledger, header->run, begins, &run);
    ledger->stale_boundaries += admission == TRK_ADMISSION_STALE;
    if (admission != TRK_ADMITTED)
        return admission;
    run->active_ns = ledger->now_ns;
    uint32_t stream = trk_run_stream(run, input, header);
    if (begins)
        trk_runs_begin(&ledger->runs, run);
    if (boundary->kind == TRK_BOUNDARY_SECTION_END || boundary->kind == TRK_BOUNDARY_RUN_END)
        return end_section(ledger, run, stream, header->lumi_section, boundary);
    if (header->lumi_section > run->newest_section)
        run->newest_section = header->lumi_section;
    return TRK_ADMITTED;
}

enum trk_admission trk_section_tracker_note_boundary(struct trk_section_tracker *ledger, uint32_t input,
                                                     const struct trk_header *header,
                                                     const struct trk_boundary_record *boundary)
{
    enum trk_admission admission = TRK_ADMITTED;
    pthread_mutex_lock(&ledger->lock);
    if (boundary->kind == TRK_BOUNDARY_STREAM_END) {
        struct trk_section_tracker_section *outside = find_section(ledger, NULL, 0);
        if (outside)
            outside->ending = true;
    } else if (header->run != 0) {
        admission = note_run_boundary(ledger, input, header, boundary);
    }
    pthread_mutex_unlock(&ledger->lock);
    return admission;
}

static bool has_outdated_section(const struct trk_section_tracker *ledger)
{
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++)
        if (trk_section_is_open(&ledger->sections[i]) && ledger->sections[i].account.setup != ledger->setup)
            return true;
    return false;
}

bool trk_section_tracker_switch_setup(struct trk_section_tracker *ledger, const struct trk_setup *setup)
{
    pthread_mutex_lock(&ledger->lock);
    ledger->setup = setup;
    struct trk_section_tracker_section *outside = find_section(ledger, NULL, 0);
    if (outside)
        trk_section_seal(outside, TRK_CLOSED_BY_RELOAD);
    bool at_once = !has_outdated_section(ledger);
    pthread_mutex_unlock(&ledger->lock);
    return at_once;
}

bool trk_section_tracker_uses(struct trk_section_tracker *ledger, const struct trk_setup *setup)
{
    pthread_mutex_lock(&ledger->lock);
    bool used = ledger->setup == setup;
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++)
        used |= ledger->sections[i].serial && ledger->sections[i].account.setup == setup;
    pthread_mutex_unlock(&ledger->lock);
    return used;
}

void trk_section_tracker_position(struct trk_section_tracker *ledger, uint32_t *run, uint32_t *lumi_section)
{
    pthread_mutex_lock(&ledger->lock);
    const struct trk_run *current = trk_runs_current(&ledger->runs);
    *run = current ? current->number : 0;
    *lumi_section = current ? current->newest_section : 0;
    pthread_mutex_unlock(&ledger->lock);
}

void trk_section_tracker_read_stats(struct trk_section_tracker *ledger, struct trk_daemon_stats *stats)
{
    trk_section_tracker_position(ledger, &stats->run, &stats->lumi_section);
    pthread_mutex_lock(&ledger->lock);
    stats->totals = ledger->closed_totals;
    for (size_t i = 0; i < TRK_MAX_OPEN_SECTIONS; i++)
        if (ledger->sections[i].serial) {
            struct trk_summary summary = trk_section_summary(&ledger->sections[i]);
            trk_summary_add(&stats->totals, &summary);
        }
    struct trk_result_record result = trk_setup_result(ledger->setup, TRK_STATUS_OK);
    stats->settings_hash = result.settings_hash;
    stats->conditions_hash = result.conditions_hash;
    stats->reload_pending = has_outdated_section(ledger);
    stats->sections_closed = ledger->sections_closed;
    stats->sections_closed_by_deadline = ledger->sections_closed_by_deadline;
    stats->runs_aborted = ledger->runs_aborted;
    stats->stale_boundaries = ledger->stale_boundaries;
    pthread_mutex_unlock(&ledger->lock);
}
