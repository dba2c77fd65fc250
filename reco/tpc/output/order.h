/* Sorts the clusters by row, time and pad, for C and CUDA.
 *
 * Gathered tile after tile, a row's clusters are in the order of their peaks' time bins. A cluster lies
 * within two bins of its peak, so the row is nearly sorted. Each cluster finds its sorted index by counting
 * the few neighbours that are on its wrong side. */
#pragma once

#include "reco/base/block.h"
#include "reco/tpc/event/frame_view.h"

TRK_BLOCK_INLINE uint32_t trk_tpc_row_first_cluster(const struct trk_tpc_frame_view *view, uint32_t row)
{
    uint32_t first = 0;
    for (uint32_t i = 0; i < row; i++)
        first += view->summary->row_clusters[i];
    return first;
}

/* Every thread of a block calls this. */
TRK_BLOCK_INLINE void trk_tpc_gather_row(const struct trk_tpc_frame_view *view, uint32_t row)
{
    struct trk_tpc_cluster *target = view->gathered + trk_tpc_row_first_cluster(view, row);
    for (uint32_t tile = 0; tile < view->tile_count; tile++) {
        const struct trk_tpc_pool_range range = view->tile_clusters[tile * TRK_TPC_ROWS + row];
        TRK_BLOCK_FOR (i, range.count)
            target[i] = view->pool[range.first + i];
        target += range.count;
    }
}

TRK_BLOCK_INLINE uint64_t trk_tpc_major_key(struct trk_tpc_cluster cluster)
{
    return (uint64_t)TRK_TPC_CLUSTER_TIME(cluster) << 32 | (uint32_t)cluster.pad << 16 |
           (uint32_t)cluster.sigma_time << 8 | cluster.sigma_pad;
}

TRK_BLOCK_INLINE uint64_t trk_tpc_minor_key(struct trk_tpc_cluster cluster)
{
    return (uint64_t)cluster.q_max_adc << 32 | (uint32_t)cluster.q_tot_adc << 16 |
           TRK_TPC_CLUSTER_FLAGS(cluster);
}

TRK_BLOCK_INLINE bool trk_tpc_precedes(struct trk_tpc_cluster a, struct trk_tpc_cluster b)
{
    if (trk_tpc_major_key(a) != trk_tpc_major_key(b))
        return trk_tpc_major_key(a) < trk_tpc_major_key(b);
    return trk_tpc_minor_key(a) < trk_tpc_minor_key(b);
}

TRK_BLOCK_INLINE uint32_t trk_tpc_sorted_index(const struct trk_tpc_cluster *row, uint32_t count,
                                               uint32_t index)
{
    /* Times are out of order by at most 4 bins, so the search stops at a neighbour further off than that. */
    const uint32_t reach = 4 * TRK_TPC_POSITION_STEPS;
    const struct trk_tpc_cluster cluster = row[index];
    const uint32_t time = TRK_TPC_CLUSTER_TIME(cluster);
    uint32_t place = index;
    for (uint32_t i = index; i > 0 && TRK_TPC_CLUSTER_TIME(row[i - 1]) + reach >= time; i--)
        place -= trk_tpc_precedes(cluster, row[i - 1]);
    for (uint32_t i = index + 1; i < count && TRK_TPC_CLUSTER_TIME(row[i]) <= time + reach; i++)
        place += trk_tpc_precedes(row[i], cluster);
    return place;
}

/* `block_count` blocks share the row; every thread of each calls this. */
TRK_BLOCK_INLINE void trk_tpc_sort_row(const struct trk_tpc_frame_view *view, uint32_t row, uint32_t block,
                                       uint32_t block_count, struct trk_tpc_cluster *sorted)
{
    const uint32_t first = trk_tpc_row_first_cluster(view, row);
    const uint32_t count = view->summary->row_clusters[row];
    for (uint32_t i = block * trk_block_size() + trk_thread_index(); i < count;
         i += block_count * trk_block_size())
        sorted[first + trk_tpc_sorted_index(view->gathered + first, count, i)] = view->gathered[first + i];
}
