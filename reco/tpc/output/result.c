#include "reco/tpc/output/result.h"

struct trk_tpc_result trk_tpc_result_of(struct trk_bytes body)
{
    struct trk_tpc_result result = {0};
    struct trk_section section;
    if (trk_find_section(body, TRK_SECTION_TPC_COUNTS, &section))
        trk_section_read(&section, 0, &result.counts, sizeof result.counts);
    if (trk_find_section(body, TRK_SECTION_TPC_CLUSTERS, &section))
        result.clusters = section;
    if (!trk_find_section(body, TRK_SECTION_TPC_ROWS, &section))
        return result;
    uint64_t left = result.clusters.record_count;
    uint32_t count;
    for (uint32_t row = 0; row < TRK_TPC_ROWS && trk_section_read(&section, row, &count, sizeof count);
         row++) {
        result.row_clusters[row] = count < left ? count : (uint32_t)left;
        left -= result.row_clusters[row];
    }
    return result;
}

bool trk_tpc_next_cluster(const struct trk_tpc_result *result, struct trk_tpc_cursor *cursor)
{
    while (cursor->row < TRK_TPC_ROWS &&
           cursor->taken == cursor->row_start + result->row_clusters[cursor->row]) {
        cursor->row_start = cursor->taken;
        cursor->row++;
    }
    return cursor->row < TRK_TPC_ROWS &&
           trk_section_read(&result->clusters, cursor->taken++, &cursor->cluster, sizeof cursor->cluster);
}
