/* Sorts tracks or vertices with one block: a counting sort into bins, then a rank sort within each. */
#pragma once

#include "reco/pixel/event/event_view.h"

/* Any value sorts correctly, but the sort is fastest if most lie between `low` and `high`. */
TRK_BLOCK_INLINE void trk_sort_add(const struct trk_event_view *view, uint32_t index, float value,
                                   uint32_t tie_break, float low, float high)
{
    const float bin = trk_clamp((value - low) * (TRK_SORT_BINS / (high - low)), 0, TRK_SORT_BINS - 1);
    const struct trk_sort_item item = {(uint64_t)trk_float_order(value) << 32 | tie_break, index,
                                       (uint32_t)bin};
    view->unsorted[trk_fetch_add(&view->block->items_to_sort, 1)] = item;
}

/* Leaves the indices of what was added in view->order, by rising value, and returns their number. */
TRK_BLOCK_INLINE uint32_t trk_sort_finish(const struct trk_event_view *view)
{
    uint32_t *bins = view->block->sort_bins;
    trk_block_fill(bins, TRK_SORT_BINS, 0);
    trk_block_sync();
    TRK_BLOCK_FOR (i, view->block->items_to_sort)
        trk_fetch_add(&bins[view->unsorted[i].bin], 1);
    const uint32_t count = trk_block_scan(bins, TRK_SORT_BINS);
    TRK_BLOCK_FOR (i, count)
        view->binned[trk_fetch_add(&bins[view->unsorted[i].bin], 1)] = view->unsorted[i];
    trk_block_sync();
    TRK_BLOCK_FOR (i, count) {
        const struct trk_sort_item item = view->binned[i];
        const uint32_t begin = trk_bin_begin(bins, item.bin), end = bins[item.bin];
        uint32_t rank = begin;
        for (uint32_t j = begin; j < end; j++)
            rank += view->binned[j].key < item.key || (view->binned[j].key == item.key && j < i);
        view->order[rank] = item.index;
    }
    if (trk_thread_index() == 0)
        view->block->items_to_sort = 0;
    trk_block_sync();
    return count;
}
