/* A fixed number of items of one size, for one thread at a time. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct trk_pool {
    char *items;
    size_t item_bytes;
    size_t capacity;
    size_t ever_used;
    void *freed; /* each holds a pointer to the next */
};

static inline bool trk_pool_init(struct trk_pool *pool, size_t capacity, size_t item_bytes)
{
    *pool = (struct trk_pool){calloc(capacity, item_bytes), item_bytes, capacity, 0, NULL};
    return pool->items != NULL;
}

/* The caller keeps within the capacity. The item is not zeroed. */
static inline void *trk_pool_take(struct trk_pool *pool)
{
    void *item = pool->freed;
    if (item) {
        memcpy(&pool->freed, item, sizeof pool->freed);
        return item;
    }
    assert(pool->ever_used < pool->capacity);
    return pool->items + pool->ever_used++ * pool->item_bytes;
}

static inline void trk_pool_give(struct trk_pool *pool, void *item)
{
    memcpy(item, &pool->freed, sizeof pool->freed);
    pool->freed = item;
}
