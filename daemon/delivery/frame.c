/* A shared frame takes the first free range that fits. So the pages beyond the longest queue are never
 * touched, and a message that is held for long keeps only its own bytes from being used again. */
#include "daemon/delivery/frame.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LINE_BYTES = 64
};

struct hole {
    uint64_t start, end;
};

static uint64_t whole_lines(uint64_t bytes)
{
    return (bytes + LINE_BYTES - 1) / LINE_BYTES * LINE_BYTES;
}

/* Returns the descriptor, or -1. Only the mapping that is made here can write. */
static int make_region(uint64_t bytes, uint8_t **base)
{
    int descriptor = memfd_create("trackd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    *base = descriptor >= 0 && ftruncate(descriptor, (off_t)bytes) == 0
                ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                : MAP_FAILED;
    if (*base != MAP_FAILED &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE) == 0)
        return descriptor;
    if (*base != MAP_FAILED)
        munmap(*base, bytes);
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

bool trk_frame_pool_share(struct trk_frame_pool *pool, uint64_t bytes, struct trk_error *error)
{
    const uint64_t page_bytes = (uint64_t)getpagesize();
    bytes = (bytes + page_bytes - 1) / page_bytes * page_bytes;
    uint8_t *base;
    pool->descriptor = make_region(bytes, &base);
    if (pool->descriptor < 0)
        return trk_fail(error, "cannot make %" PRIu64 " bytes of shared memory: %s", bytes, strerror(errno));
    pool->shared = base;
    pool->shared_bytes = bytes;
    return trk_buffer_append(&pool->holes, &(struct hole){0, bytes}, sizeof(struct hole)) ||
           trk_fail(error, "out of memory");
}

void trk_frame_pool_free(struct trk_frame_pool *pool)
{
    if (!pool->shared)
        return;
    trk_frame_pool_complete(pool);
    trk_copier_destroy(pool->copier);
    trk_buffer_free(&pool->unfilled);
    munmap(pool->shared, pool->shared_bytes);
    close(pool->descriptor);
    trk_buffer_free(&pool->holes);
    pool->shared = NULL;
}

bool trk_frame_pool_can_hold(const struct trk_frame_pool *pool, uint64_t bytes)
{
    return !pool->shared || bytes <= pool->shared_bytes;
}

static struct hole *end_of_holes(const struct trk_frame_pool *pool)
{
    return (struct hole *)(pool->holes.data + pool->holes.size);
}

bool trk_frame_pool_renew(struct trk_frame_pool *pool)
{
    trk_frame_pool_complete(pool);
    uint8_t *base;
    int descriptor = make_region(pool->shared_bytes, &base);
    if (descriptor < 0)
        return false;
    uint64_t at = 0;
    for (const struct hole *hole = (struct hole *)pool->holes.data; hole < end_of_holes(pool);
         at = hole++->end)
        memcpy(base + at, pool->shared + at, hole->start - at);
    memcpy(base + at, pool->shared + at, pool->shared_bytes - at);
    bool moved = mremap(base, pool->shared_bytes, pool->shared_bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                        pool->shared) != MAP_FAILED;
    if (!moved)
        munmap(base, pool->shared_bytes);
    close(moved ? pool->descriptor : descriptor);
    pool->descriptor = moved ? descriptor : pool->descriptor;
    return moved;
}

static void remove_hole(struct trk_frame_pool *pool, struct hole *hole)
{
    memmove(hole, hole + 1, (size_t)(end_of_holes(pool) - hole - 1) * sizeof *hole);
    pool->holes.size -= sizeof *hole;
}

static uint8_t *take_range(struct trk_frame_pool *pool, uint64_t bytes)
{
    for (struct hole *hole = (struct hole *)pool->holes.data; hole < end_of_holes(pool); hole++)
        if (hole->end - hole->start >= bytes) {
            uint8_t *data = pool->shared + hole->start;
            hole->start += bytes;
            if (hole->start == hole->end)
                remove_hole(pool, hole);
            return data;
        }
    return NULL;
}

static void give_range(struct trk_frame_pool *pool, struct hole freed)
{
    if (!trk_buffer_extend(&pool->holes, sizeof freed))
        return; /* the range stays unused */
    struct hole *first = (struct hole *)pool->holes.data;
    struct hole *hole = end_of_holes(pool) - 1;
    for (; hole > first && hole[-1].start > freed.start; hole--)
        *hole = hole[-1];
    *hole = freed;
    if (hole + 1 < end_of_holes(pool) && hole[1].start == hole->end) {
        hole->end = hole[1].end;
        remove_hole(pool, hole + 1);
    }
    if (hole > first && hole[-1].end == hole->start) {
        hole[-1].end = hole->end;
        remove_hole(pool, hole);
    }
}

struct trk_frame *trk_frame_create(struct trk_frame_pool *pool, size_t bytes, bool is_result)
{
    struct trk_frame *frame = malloc(sizeof *frame + (pool->shared ? 0 : bytes));
    if (!frame)
        return NULL;
    uint8_t *data = pool->shared ? take_range(pool, whole_lines(bytes)) : (uint8_t *)(frame + 1);
    if (!data) {
        free(frame);
        return NULL;
    }
    *frame = (struct trk_frame){pool, data, bytes, is_result, 1};
    pool->results += is_result;
    pool->bytes += bytes;
    return frame;
}

void trk_frame_hold(struct trk_frame *frame)
{
    frame->holders++;
}

void trk_frame_release(struct trk_frame *frame)
{
    if (--frame->holders > 0)
        return;
    struct trk_frame_pool *pool = frame->pool;
    if (pool->shared) {
        uint64_t start = (uint64_t)(frame->data - pool->shared);
        give_range(pool, (struct hole){start, start + whole_lines(frame->size)});
    }
    pool->results -= frame->is_result;
    pool->bytes -= frame->size;
    free(frame);
}

void trk_frame_fill(struct trk_frame *frame, size_t offset, struct trk_bytes bytes)
{
    struct trk_frame_pool *pool = frame->pool;
    if (pool->copier && trk_buffer_append(&pool->unfilled, &frame, sizeof(struct trk_frame *))) {
        trk_frame_hold(frame);
        trk_copier_add(pool->copier, frame->data + offset, bytes);
    } else if (bytes.size > 0) {
        memcpy(frame->data + offset, bytes.data, bytes.size);
    }
}

void trk_frame_pool_complete(struct trk_frame_pool *pool)
{
    if (pool->unfilled.size == 0)
        return;
    trk_copier_run(pool->copier);
    struct trk_frame **frames = (struct trk_frame **)pool->unfilled.data;
    for (size_t i = 0; i < pool->unfilled.size / sizeof(struct trk_frame *); i++)
        trk_frame_release(frames[i]);
    pool->unfilled.size = 0;
}
