#include "reco/base/buffer.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_CAPACITY_BYTES = 256
};

void *trk_buffer_extend(struct trk_buffer *buffer, size_t bytes)
{
    if (bytes > SIZE_MAX / 2 - buffer->size)
        return NULL;
    size_t size = buffer->size + bytes;
    if (size > buffer->capacity || !buffer->data) {
        size_t capacity = size + size / 2 + LEAST_CAPACITY_BYTES;
        uint8_t *data = realloc(buffer->data, capacity);
        if (!data)
            return NULL;
        buffer->data = data;
        buffer->capacity = capacity;
    }
    buffer->size = size;
    return buffer->data + size - bytes;
}

bool trk_buffer_append(struct trk_buffer *buffer, const void *data, size_t bytes)
{
    void *end = trk_buffer_extend(buffer, bytes);
    if (end && bytes > 0)
        memcpy(end, data, bytes);
    return end != NULL;
}

bool trk_buffer_append_section(struct trk_buffer *buffer, uint32_t type, uint32_t record_bytes,
                               uint64_t record_count, const void *records)
{
    size_t bytes = trk_section_bytes(record_bytes, record_count);
    struct trk_writer writer = {.data = trk_buffer_extend(buffer, bytes), .capacity = bytes};
    if (writer.data)
        trk_write_section(&writer, type, record_bytes, record_count, records);
    return writer.data != NULL;
}

struct trk_bytes trk_buffer_bytes(const struct trk_buffer *buffer)
{
    return (struct trk_bytes){buffer->data, buffer->size};
}

void trk_buffer_free(struct trk_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct trk_buffer){0};
}
