/* Bytes on the heap that grow as needed. Start from {0}. */
#pragma once

#include "trackd/codec.h"

struct trk_buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

/* Appends uninitialised bytes and returns them. If memory runs out, returns NULL and changes nothing. */
void *trk_buffer_extend(struct trk_buffer *buffer, size_t bytes);
bool trk_buffer_append(struct trk_buffer *buffer, const void *data, size_t bytes);
bool trk_buffer_append_section(struct trk_buffer *buffer, uint32_t type, uint32_t record_bytes,
                               uint64_t record_count, const void *records);
struct trk_bytes trk_buffer_bytes(const struct trk_buffer *buffer);
void trk_buffer_free(struct trk_buffer *buffer);
