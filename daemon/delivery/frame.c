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

bool trk_frame_pool_share(struct trk_frame_pool *pool, uint64_t bytes, struct trk_error *error)
{
    const uint64_t page_bytes = (uint64_t)getpagesize();
    bytes = (bytes + page_bytes - 1) / page_bytes * page_bytes;
    int descriptor = memfd_create("trackd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *shared = descriptor >= 0 && ftruncate(descriptor, (off_t)bytes) == 0
                       ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                       : MAP_FAILED;
    if (shared != MAP_FAILED &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE) == 0 &&
        trk_buffer_append(&pool->holes, &(struct hole){0, bytes}, sizeof(struct hole))) {
        pool->shared = shared;
        pool->shared_bytes = bytes;
        pool->descriptor = descriptor;
        return true;
    }
    trk_fail(error, "cannot make %" PRIu64 " bytes of shared memory: %s", bytes, strerror(errno));
    if (shared != MAP_FAILED)
        munmap(shared, bytes);
    if (descriptor >= 0)
        close(descriptor);
    return false;
}

void trk_frame_pool_free(struct trk_frame_pool *pool)
{
    if (!pool->shared)
        return;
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
