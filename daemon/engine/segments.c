/* Events that lie in registered memory, where their producer can still change them.
 *
 * Host code never parses that memory. The engine copies each section header to the event's place in the
 * batch, and steps on by the length in the copy. It copies the records too, except the pipeline's bulk, which
 * the GPU fetches itself. So every length is read once, and a change to the bulk is only bad data in that
 * event. */
#include <assert.h>
#include <string.h>

#include "daemon/engine/internal.h"

bool trk_engine_register(struct trk_engine *engine, struct trk_region *region, struct trk_error *error)
{
    region->device_base = NULL;
    return engine->options.backend != TRK_BACKEND_CUDA ||
           (trk_engine_use_device(engine, error) && trk_device_map(region, error));
}

void trk_engine_unregister(struct trk_engine *engine, struct trk_region *region)
{
    struct trk_error ignored;
    if (region->device_base && trk_engine_use_device(engine, &ignored))
        trk_device_unmap(region);
    region->device_base = NULL;
}

void trk_batch_read_body(const struct trk_batch *batch, uint32_t index, uint8_t *to)
{
    const struct trk_batch_event *event = &batch->events[index];
    const uint8_t *place = batch->input + event->offset;
    if (event->segment_count == 0)
        memcpy(to, place, event->bytes);
    uint64_t done = 0;
    for (uint32_t i = 0; i < event->segment_count; done += event->segments[i++].bytes) {
        const struct trk_segment *segment = &event->segments[i];
        memcpy(to + done, segment->region ? segment->data : place + done, segment->bytes);
    }
}

/* Goes through an event's segments once, from front to back. */
struct cursor {
    const struct trk_segment *segment;
    uint64_t used_bytes; /* of that segment */
    uint8_t *place;      /* in the batch's input */
};

/* Bulk is copied only from regions that the GPU cannot read. */
static void advance(struct cursor *cursor, uint64_t bytes, bool is_bulk)
{
    while (bytes > 0) {
        const struct trk_segment *segment = cursor->segment;
        const uint64_t left = segment->bytes - cursor->used_bytes, step = bytes < left ? bytes : left;
        if (segment->region && !(is_bulk && segment->region->device_base))
            memcpy(cursor->place, segment->data + cursor->used_bytes, step);
        cursor->place += step;
        cursor->used_bytes += step;
        bytes -= step;
        if (step == left)
            *cursor = (struct cursor){segment + 1, 0, cursor->place};
    }
}

static bool is_bulk(const struct trk_pipeline *pipeline, uint32_t section_type)
{
    for (const uint32_t *type = pipeline->methods->bulk_sections; type && *type; type++)
        if (*type == section_type)
            return true;
    return false;
}

static inline bool segments_are_valid(const struct trk_batch_event *event)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < event->segment_count; i++) {
        const struct trk_segment *segment = &event->segments[i];
        const struct trk_region *region = segment->region;
        const uint64_t start = region ? (uintptr_t)segment->data - (uintptr_t)region->base : 0;
        if ((start | segment->bytes) % TRK_WIRE_ALIGNMENT != 0 ||
            (region && (start > region->bytes || segment->bytes > region->bytes - start)))
            return false;
        bytes += segment->bytes;
    }
    return bytes == event->bytes;
}

void trk_engine_fetch_segments(const struct trk_engine *engine, struct trk_batch *batch,
                               const struct trk_batch_event *event)
{
    if (event->segment_count == 0)
        return;
    assert(segments_are_valid(event));
    struct cursor cursor = {event->segments, 0, batch->input + event->offset};
    struct trk_bytes rest = {cursor.place, event->bytes};
    struct trk_section section;
    while (rest.size >= sizeof(struct trk_section_header)) {
        advance(&cursor, sizeof(struct trk_section_header), false);
        if (trk_next_section(&rest, &section) != TRK_DECODE_OK)
            break; /* the pipeline stops at the same header */
        advance(&cursor, (uint64_t)(rest.data - cursor.place), is_bulk(engine->pipeline, section.type));
    }
    advance(&cursor, (uint64_t)(rest.data + rest.size - cursor.place), true);
}
