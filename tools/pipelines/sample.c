/* Loads the events of a raw file into memory. */
#include <stdlib.h>

#include "tools/pipelines/raw_file.h"

static bool read_events(struct trk_sample *sample, struct trk_raw_file *raw, uint64_t max_events,
                        struct trk_buffer *events, struct trk_error *error)
{
    for (; max_events == 0 || sample->event_count < max_events; sample->event_count++) {
        struct trk_event event;
        enum trk_read status = trk_raw_next(raw, &event, error);
        if (status != TRK_READ_EVENT)
            return status == TRK_READ_END;
        if (!trk_buffer_append(&sample->bodies, event.body.data, event.body.size) ||
            !trk_buffer_append(events, &event, sizeof event))
            return trk_fail(error, "the events do not fit in memory");
    }
    return trk_raw_was_sound(raw, error);
}

bool trk_sample_load(struct trk_sample *sample, const char *path, const char *pipeline_name,
                     const char *conditions_path, uint64_t max_events, struct trk_error *error)
{
    *sample = (struct trk_sample){0};
    struct trk_raw_file *raw = trk_raw_open(path, pipeline_name, error);
    if (!raw)
        return false;
    trk_raw_set_conditions(raw, conditions_path);
    struct trk_buffer events = {0};
    bool ok = read_events(sample, raw, max_events, &events, error) &&
              (sample->event_count > 0 || trk_fail(error, "%s holds no event", path));
    sample->tools = trk_raw_tools(raw);
    sample->events = (struct trk_event *)events.data;
    trk_raw_close(raw);
    if (!ok) {
        trk_sample_free(sample);
        return false;
    }
    /* Set the pointers last, because the buffer moves as it grows. */
    for (size_t i = 0, offset = 0; i < events.size / sizeof *sample->events;
         offset += sample->events[i++].body.size)
        sample->events[i].body.data = sample->bodies.data + offset;
    return true;
}

void trk_sample_free(struct trk_sample *sample)
{
    free(sample->events);
    trk_buffer_free(&sample->bodies);
    *sample = (struct trk_sample){0};
}
