#include "daemon/accounting/runs.h"

#include <string.h>

struct trk_run *trk_runs_find(struct trk_runs *runs, uint32_t number)
{
    for (struct trk_run *run = runs->open; run < runs->open + TRK_MAX_OPEN_RUNS; run++)
        if (run->serial && run->number == number)
            return run;
    return NULL;
}

bool trk_runs_is_stale(const struct trk_runs *runs, uint32_t number)
{
    for (size_t i = 0; i < TRK_REMEMBERED_RUNS; i++)
        if (runs->over[i] == number)
            return true;
    for (const struct trk_run *run = runs->open; run < runs->open + TRK_MAX_OPEN_RUNS; run++)
        if (run->serial && run->begun && !run->superseded && run->number > number)
            return true;
    return false;
}

struct trk_run *trk_runs_open(struct trk_runs *runs, uint32_t number, uint64_t now_ns)
{
    struct trk_run *unused = NULL;
    for (struct trk_run *run = runs->open; run < runs->open + TRK_MAX_OPEN_RUNS; run++) {
        if (!run->serial)
            unused = run;
        else if (run->number < number)
            run->overtaken = true;
    }
    if (unused) {
        memset(unused, 0, sizeof *unused);
        unused->serial = ++runs->opened;
        unused->number = number;
        unused->active_ns = now_ns;
    }
    return unused;
}

void trk_runs_begin(struct trk_runs *runs, struct trk_run *run)
{
    if (run->begun)
        return;
    run->begun = true;
    for (struct trk_run *other = runs->open; other < runs->open + TRK_MAX_OPEN_RUNS; other++)
        if (other->serial && other->serial < run->serial)
            other->superseded = other->overtaken = true;
    for (size_t i = 0; i < TRK_REMEMBERED_RUNS; i++)
        if (runs->over[i] == run->number)
            runs->over[i] = 0;
}

void trk_runs_close(struct trk_runs *runs, struct trk_run *run)
{
    if (run->superseded || (run->ended_channels > 0 && run->ended_channels == run->channel_count))
        runs->over[runs->over_count++ % TRK_REMEMBERED_RUNS] = run->number;
    run->serial = 0;
}

static bool is_more_current(const struct trk_run *run, const struct trk_run *other)
{
    if (run->superseded != other->superseded)
        return other->superseded;
    return run->active_ns != other->active_ns ? run->active_ns > other->active_ns
                                              : run->serial > other->serial;
}

const struct trk_run *trk_runs_current(const struct trk_runs *runs)
{
    const struct trk_run *current = NULL;
    for (const struct trk_run *run = runs->open; run < runs->open + TRK_MAX_OPEN_RUNS; run++)
        if (run->serial && (!current || is_more_current(run, current)))
            current = run;
    return current;
}

uint32_t trk_run_channel(struct trk_run *run, uint32_t input, const struct trk_header *header)
{
    run->inputs_heard += !run->heard_on[input];
    run->heard_on[input] = true;

    uint32_t index = run->channel_count;
    bool known_source = false;
    for (uint32_t i = 0; i < run->channel_count; i++) {
        const struct trk_run_channel *channel = &run->channels[i];
        known_source |= channel->source_id == header->source_id;
        if (channel->source_id != header->source_id || channel->slot != header->slot)
            continue;
        if (channel->incarnation == header->incarnation)
            return i;
        if (channel->input == input)
            index = i; /* the source has restarted, so reuse its entry */
    }
    if (index == TRK_MAX_RUN_CHANNELS) {
        run->overflowed = true;
        return index;
    }
    run->sources_heard += !known_source;
    run->channel_count += index == run->channel_count;
    run->ended_channels -= run->channels[index].ended;
    run->channels[index] = (struct trk_run_channel){header->source_id,   header->slot,         input,
                                                    header->incarnation, header->lumi_section, false};
    return index;
}
