#include "daemon/accounting/runs.h"

#include <string.h>

struct trk_run *trk_runs_find(struct trk_runs *runs, uint32_t number)
{
    for (struct trk_run *run = runs->open; run < runs->open + TRK_MAX_OPEN_RUNS; run++)
        if (run->serial && run->number == number)
            return run;
    return NULL;
}

static bool is_soon_after(uint32_t section, uint32_t earlier)
{
    return section > earlier && section - earlier <= TRK_PLAUSIBLE_SECTIONS;
}

bool trk_runs_is_stale(const struct trk_runs *runs, const struct trk_header *header, uint64_t recent_ns)
{
    bool was_open = false;
    for (const struct trk_closed_run *run = runs->closed; run < runs->closed + TRK_REMEMBERED_RUNS; run++) {
        if (run->number != header->run)
            continue;
        /* Data of a section after the last shows that the RUN_END was a stray one. */
        bool goes_on = header->type == TRK_TYPE_RAW && is_soon_after(header->lumi_section, run->last_section);
        if (run->superseded || (run->ended && !goes_on))
            return true;
        was_open = true;
    }
    for (const struct trk_run *run = runs->open; run < runs->open + TRK_MAX_OPEN_RUNS; run++)
        if (run->serial && run->begun && run->number > header->run &&
            (run->has_data ? !trk_run_should_be_over(run) : !was_open && run->active_ns >= recent_ns))
            return true;
    return false;
}

struct trk_run *trk_runs_open(struct trk_runs *runs, uint32_t number, uint64_t now_ns)
{
    struct trk_run *run = runs->open;
    while (run->serial)
        if (++run == runs->open + TRK_MAX_OPEN_RUNS)
            return NULL;
    memset(run, 0, offsetof(struct trk_run, channels));
    run->serial = ++runs->opened;
    run->number = number;
    run->active_ns = now_ns;
    for (size_t i = 0; i < TRK_REMEMBERED_RUNS; i++)
        if (runs->closed[i].number == number)
            runs->closed[i].number = 0;
    return run;
}

void trk_runs_close(struct trk_runs *runs, struct trk_run *run)
{
    bool all_ended = trk_run_has_end(run);
    for (uint32_t i = 0; i < run->channel_count; i++)
        all_ended &= run->channels[i].ended || run->channels[i].gone;
    /* Without either, it was only a stray boundary, and the real run of that number may be yet to come. */
    if (run->has_data || (run->begun && all_ended))
        runs->closed[runs->closed_count++ % TRK_REMEMBERED_RUNS] =
            (struct trk_closed_run){run->number, run->newest_section, all_ended, run->superseded};
    run->serial = 0;
}

static bool is_more_current(const struct trk_run *run, const struct trk_run *other)
{
    if (trk_run_should_be_over(run) != trk_run_should_be_over(other))
        return trk_run_should_be_over(other);
    if (run->has_data != other->has_data)
        return run->has_data;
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

static bool came_on(const struct trk_run_channel *channel, uint32_t input)
{
    return channel->inputs[input / 64] >> input % 64 & 1;
}

static bool has_source_and_slot(const struct trk_run_channel *channel, const struct trk_header *header)
{
    return channel->source_id == header->source_id && channel->slot == header->slot;
}

static uint32_t find_or_add_channel(struct trk_run *run, const struct trk_header *header)
{
    uint32_t index = run->channel_count;
    bool known_source = false;
    for (uint32_t i = 0; i < run->channel_count; i++) {
        const struct trk_run_channel *channel = &run->channels[i];
        known_source |= channel->source_id == header->source_id;
        if (has_source_and_slot(channel, header) && channel->incarnation == header->incarnation)
            return i;
        if (index == TRK_MAX_RUN_CHANNELS && channel->gone)
            index = i;
    }
    run->overflowed |= index == TRK_MAX_RUN_CHANNELS;
    if (index < TRK_MAX_RUN_CHANNELS) {
        run->sources_heard += !known_source;
        run->channel_count += index == run->channel_count;
        run->channels[index] = (struct trk_run_channel){header->source_id, header->slot, header->incarnation,
                                                        .first_section = header->lumi_section};
    }
    return index;
}

uint32_t trk_run_channel(struct trk_run *run, uint32_t input, const struct trk_header *header)
{
    run->inputs_heard += !run->heard_on[input];
    run->heard_on[input] = true;
    uint32_t index = find_or_add_channel(run, header);
    if (index == TRK_MAX_RUN_CHANNELS)
        return index;
    struct trk_run_channel *channel = &run->channels[index];
    channel->input_count += !came_on(channel, input);
    channel->inputs[input / 64] |= UINT64_C(1) << input % 64;
    if (header->lumi_section < channel->first_section)
        channel->first_section = header->lumi_section;
    return index;
}

/* The queued messages of an old incarnation may come in turns with the new one's, and must not replace it. */
static void replace_earlier_incarnations(struct trk_run *run, const struct trk_run_channel *channel,
                                         uint32_t input, const struct trk_header *header)
{
    for (struct trk_run_channel *old = run->channels; old < run->channels + run->channel_count; old++)
        if (old != channel && !channel->replaced && !old->replaced && has_source_and_slot(old, header) &&
            came_on(old, input))
            old->replaced = old->gone = true;
}

/* One socket keeps its order, so the source has left the runs in which that socket carried it before. */
static void move_on(struct trk_runs *runs, const struct trk_run *run, uint32_t input,
                    const struct trk_header *header, bool with_data)
{
    for (struct trk_run *old = runs->open; old < runs->open + TRK_MAX_OPEN_RUNS; old++) {
        bool follows = run->number > old->number ||
                       (with_data && (!old->has_data || (run->begun && run->serial > old->serial)));
        for (uint32_t i = 0; old->serial && old != run && follows && i < old->channel_count; i++)
            old->channels[i].moved_on |=
                has_source_and_slot(&old->channels[i], header) && came_on(&old->channels[i], input);
    }
}

void trk_runs_note_data(struct trk_runs *runs, struct trk_run *run, uint32_t channel_index, uint32_t input,
                        const struct trk_header *header)
{
    const uint32_t section = header->lumi_section;
    if (!run->has_data || section > run->newest_section ||
        (run->newest_section - section > TRK_PLAUSIBLE_SECTIONS &&
         !trk_section_set_has(&run->sealed_sections, section)))
        run->newest_section = section;
    run->has_data = true;
    move_on(runs, run, input, header, true);
    if (channel_index == TRK_MAX_RUN_CHANNELS)
        return;
    struct trk_run_channel *channel = &run->channels[channel_index];
    channel->has_data = true;
    channel->moved_on = channel->gone = false;
    channel->ended &= !is_soon_after(section, channel->last_section);
    replace_earlier_incarnations(run, channel, input, header);
}

/* A source with several sockets repeats its boundaries on each. */
static bool note_on_channel(struct trk_run_channel *channel, uint32_t section, enum trk_boundary_kind kind)
{
    bool is_news = !channel->ended;
    if (kind == TRK_BOUNDARY_RUN_BEGIN) {
        is_news &= !channel->begun;
        channel->begun = true;
    } else if (kind != TRK_BOUNDARY_HEARTBEAT) {
        is_news = !trk_section_set_has(&channel->ended_sections, section);
        trk_section_set_add(&channel->ended_sections, section);
    }
    if (kind == TRK_BOUNDARY_RUN_END && (!channel->ended || is_news)) {
        channel->ended = true;
        channel->last_section = section;
    }
    if (is_news)
        channel->moved_on = channel->gone = false;
    return is_news;
}

bool trk_runs_note_boundary(struct trk_runs *runs, struct trk_run *run, uint32_t channel_index,
                            uint32_t input, const struct trk_header *header, enum trk_boundary_kind kind)
{
    const uint32_t section = header->lumi_section;
    const bool has_channel = channel_index < TRK_MAX_RUN_CHANNELS;
    if (has_channel && !note_on_channel(&run->channels[channel_index], section, kind))
        return false;
    if (section > run->newest_section && (!run->has_data || section == run->newest_section + 1))
        run->newest_section = section;
    if (kind == TRK_BOUNDARY_RUN_BEGIN) {
        run->begun = true;
        move_on(runs, run, input, header, false);
        if (has_channel)
            replace_earlier_incarnations(run, &run->channels[channel_index], input, header);
    }
    return true;
}

void trk_run_set_active(struct trk_run *run, uint64_t now_ns)
{
    run->active_ns = now_ns;
    run->overtaken = run->superseded = false;
}

void trk_runs_overtake(struct trk_runs *runs, const struct trk_run *run)
{
    for (struct trk_run *old = runs->open; old < runs->open + TRK_MAX_OPEN_RUNS; old++)
        if (old->serial && old->number < run->number) {
            old->overtaken = true;
            old->superseded |= run->begun;
        }
}

bool trk_run_has_end(const struct trk_run *run)
{
    for (uint32_t i = 0; i < run->channel_count; i++)
        if (run->channels[i].ended)
            return true;
    return false;
}

/* On several sockets, the end of the run can overtake whole sections. */
static bool lacks_sections(const struct trk_run_channel *channel)
{
    uint32_t first = channel->first_section > 0 ? channel->first_section : 1;
    return channel->input_count > 1 && first < channel->last_section &&
           !trk_section_set_covers(&channel->ended_sections, first, channel->last_section);
}

bool trk_run_has_all_ends(const struct trk_run *run)
{
    for (const struct trk_run_channel *channel = run->channels; channel < run->channels + run->channel_count;
         channel++)
        if (!channel->gone && (!channel->ended || lacks_sections(channel)))
            return false;
    return trk_run_has_end(run);
}

bool trk_run_should_be_over(const struct trk_run *run)
{
    bool all_have_left = true;
    for (const struct trk_run_channel *channel = run->channels; channel < run->channels + run->channel_count;
         channel++) {
        bool takes_part = channel->has_data || channel->begun;
        /* The other sources should follow one that has ended the newest section, and may have died. */
        if (channel->ended && takes_part && !channel->replaced &&
            channel->last_section >= run->newest_section)
            return true;
        all_have_left &= channel->ended || channel->moved_on || channel->gone;
    }
    return all_have_left || run->overtaken;
}
