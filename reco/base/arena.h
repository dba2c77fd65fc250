/* Cuts one block of memory, on the host or the device, into arrays.
 * With a NULL base it only adds up, so the code that lays a workspace out also gives its size. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct trk_arena {
    uint8_t *base;
    size_t used_bytes;
};

static inline void *trk_arena_take(struct trk_arena *arena, size_t bytes)
{
    const size_t alignment = 256;
    size_t start = arena->used_bytes;
    arena->used_bytes += (bytes + alignment - 1) / alignment * alignment;
    return arena->base ? arena->base + start : NULL;
}

/* Points `pointer` at room for `count` of what it points to. */
#define TRK_ARENA_ARRAY(arena, pointer, count)                                                               \
    ((pointer) = (__typeof__(pointer))trk_arena_take(arena, sizeof *(pointer) * (size_t)(count)))
