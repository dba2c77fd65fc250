#include "tools/trackctl/replay/event_supply.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/base/thread.h"

#define LOOPED_BYTES (UINT64_C(256) << 20) /* the largest file that is looped in memory */
#define AHEAD_BYTES (UINT64_C(32) << 20)   /* the most that is read for a source that is not the slowest */

enum {
    FEW_EVENTS = 4 /* so few are looped in memory whatever their size */
};

static void note_damage(struct trk_event_supply *supply, const char *text)
{
    supply->is_damaged = supply->is_damaged || !trk_fail(&supply->damage, "%s", text);
}

/* False at the end of the file. */
static bool read_event(struct trk_event_supply *supply)
{
    struct trk_event event;
    struct trk_error error;
    enum trk_read outcome = trk_raw_next(supply->raw, &event, &error);
    if (outcome == TRK_READ_FAILED || !trk_raw_was_sound(supply->raw, &error))
        note_damage(supply, error.text);
    uint8_t *body = outcome == TRK_READ_EVENT ? malloc(event.body.size + 1) : NULL;
    if (outcome == TRK_READ_EVENT && !body)
        note_damage(supply, "no memory for an event");
    if (!body) {
        supply->file_events = supply->file_events ? supply->file_events : supply->end;
        return false;
    }
    if (event.body.size > 0)
        memcpy(body, event.body.data, event.body.size);
    event.body.data = body;
    if (supply->file_events == 0 && (supply->end == 0 || event.record.number < supply->lowest_number))
        supply->lowest_number = event.record.number;
    if (supply->file_events == 0 && event.record.number > supply->highest_number)
        supply->highest_number = event.record.number;
    supply->events[supply->end++ % TRK_SUPPLY_EVENTS] = event;
    supply->bytes += event.body.size;
    return true;
}

static struct trk_raw_file *open_file(const struct trk_event_supply *supply, struct trk_error *error)
{
    struct trk_raw_file *raw = trk_raw_open(supply->path, supply->pipeline_name, error);
    if (raw)
        trk_raw_set_conditions(raw, supply->conditions_path);
    return raw;
}

bool trk_event_supply_open(struct trk_event_supply *supply, struct trk_error *error)
{
    trk_mutex_init(&supply->lock);
    supply->total = supply->wanted > 0 ? supply->wanted : UINT64_MAX;
    supply->raw = open_file(supply, error);
    if (!supply->raw)
        return false;
    supply->tools = trk_raw_tools(supply->raw);
    while (!supply->is_whole && supply->end < TRK_SUPPLY_EVENTS &&
           (supply->wanted > 0 ? supply->bytes <= LOOPED_BYTES || supply->end <= FEW_EVENTS
                               : supply->bytes <= AHEAD_BYTES))
        supply->is_whole = !read_event(supply) || supply->end == supply->wanted;
    if (supply->is_whole) {
        supply->file_events = supply->end;
        supply->total = supply->wanted > 0 ? supply->wanted : supply->end;
    }
    if (supply->end > 0)
        return true;
    return supply->is_damaged ? trk_fail(error, "%s", supply->damage.text)
                              : trk_fail(error, "%s has no events", supply->path);
}

static void forget_before(struct trk_event_supply *supply, uint64_t index)
{
    for (; supply->first < index && supply->first < supply->end; supply->first++) {
        const struct trk_event *event = &supply->events[supply->first % TRK_SUPPLY_EVENTS];
        supply->bytes -= event->body.size;
        free((void *)event->body.data);
    }
}

void trk_event_supply_close(struct trk_event_supply *supply)
{
    forget_before(supply, UINT64_MAX);
    if (supply->raw)
        trk_raw_close(supply->raw);
}

static void end_pass(struct trk_event_supply *supply)
{
    struct trk_error error;
    const bool was_empty = supply->pass_start == supply->end;
    trk_raw_close(supply->raw);
    supply->pass_start = supply->end;
    supply->raw = supply->wanted > 0 && !was_empty ? open_file(supply, &error) : NULL;
    if (supply->wanted > 0 && !supply->raw)
        note_damage(supply, was_empty ? "the file is too large to loop in memory, and cannot be read again"
                                      : error.text);
    if (!supply->raw)
        supply->total = supply->end;
}

/* Returns whether the event is held, or will never come. */
static bool read_up_to(struct trk_event_supply *supply, uint32_t source, uint64_t index)
{
    uint64_t slowest = UINT64_MAX;
    for (uint32_t i = 0; i < supply->source_count; i++)
        slowest = supply->cursors[i] < slowest ? supply->cursors[i] : slowest;
    while (index >= supply->end && index < supply->total) {
        forget_before(supply, slowest);
        if (supply->end - supply->first == TRK_SUPPLY_EVENTS ||
            (supply->bytes > AHEAD_BYTES && supply->cursors[source] > slowest))
            return false;
        if (!read_event(supply))
            end_pass(supply);
    }
    return true;
}

static enum trk_supplied take(const struct trk_event_supply *supply, uint64_t index, uint64_t place,
                              struct trk_event *event)
{
    if (index >= supply->total)
        return TRK_SUPPLY_END;
    *event = supply->events[place];
    if (supply->file_events > 0)
        event->record.number +=
            index / supply->file_events * (supply->highest_number - supply->lowest_number + 1);
    return TRK_SUPPLIED;
}

enum trk_supplied trk_event_supply_get(struct trk_event_supply *supply, uint32_t source, uint64_t cursor,
                                       uint64_t index, struct trk_event *event)
{
    if (supply->is_whole)
        return take(supply, index, index % supply->file_events, event);
    TRK_LOCK_SCOPE(&supply->lock);
    supply->cursors[source] = cursor;
    return read_up_to(supply, source, index) ? take(supply, index, index % TRK_SUPPLY_EVENTS, event)
                                             : TRK_SUPPLY_LATER;
}

void trk_event_supply_leave(struct trk_event_supply *supply, uint32_t source)
{
    TRK_LOCK_SCOPE(&supply->lock);
    supply->cursors[source] = UINT64_MAX;
}
