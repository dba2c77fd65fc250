/* A queue in shared memory that belongs to one warp. It gathers the items that only some lanes have, so that
 * the next step has one for all 32. Every lane must make each call. */
#pragma once

#include <cub/warp/warp_scan.cuh>

enum {
    WARP = 32
};

static __device__ __forceinline__ uint32_t lane_index()
{
    return threadIdx.x % WARP;
}

static __device__ __forceinline__ bool any_lane(bool condition)
{
    return __any_sync(~0U, condition);
}

template <typename Item> struct warp_queue {
    Item *items;
    uint32_t count;

    /* Tells whether every lane can now take an item. If they do so each time, 2 * WARP places suffice. */
    __device__ __forceinline__ bool push(bool has_item, Item item)
    {
        const uint32_t ballot = __ballot_sync(~0U, has_item);
        if (has_item)
            items[count + __popc(ballot & ((1U << lane_index()) - 1))] = item;
        count += __popc(ballot);
        return count >= WARP;
    }

    /* Adds `length` consecutive numbers, MOST at most. */
    template <int MOST> __device__ __forceinline__ void push_run(Item first, uint32_t length)
    {
        cub::WarpScan<uint32_t>::TempStorage unused; /* a whole warp scans in its registers */
        uint32_t before, total;
        cub::WarpScan<uint32_t>(unused).ExclusiveSum(length, before, total);
        Item *to = &items[count + before];
#pragma unroll
        for (uint32_t k = 0; k < MOST; k++)
            if (k < length)
                to[k] = first + k;
        count += total;
    }

    /* Takes up to `each` items for every lane, and returns their number. The queue must not be empty. A lane
     * that gets too few reads copies of another's. */
    __device__ __forceinline__ uint32_t pop(Item *own, uint32_t each)
    {
        const uint32_t taken = min(count, each * WARP);
        count -= taken;
        __syncwarp(); /* the items are written */
#pragma unroll
        for (uint32_t k = 0; k < each; k++)
            own[k] = items[count + min(k * WARP + lane_index(), taken - 1)];
        __syncwarp(); /* they may be written again */
        return taken;
    }

    __device__ __forceinline__ bool pop(Item &item)
    {
        return lane_index() < pop(&item, 1);
    }
};
