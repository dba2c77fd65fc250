#include "reco/tpc/output/result.h"

#include <string.h>

_Static_assert(sizeof(struct trk_tpc_counts) % TRK_WIRE_ALIGNMENT == 0, "the head has no room for padding");

uint64_t trk_tpc_output_bytes(const struct trk_engine_options *options)
{
    /* Enough for a batch full of digits, at four to a cluster. What does not fit goes to the heap. */
    return options->capacity.input_bytes / 4 + options->capacity.events * sizeof(struct trk_tpc_result_head);
}

struct trk_tpc_cluster *trk_tpc_write_result(struct trk_batch *batch, uint32_t index,
                                             const struct trk_tpc_result_head *head, uint64_t *used_bytes)
{
    struct trk_batch_store *store = batch->store;
    size_t bytes = offsetof(struct trk_tpc_result_head, clusters_header) +
                   trk_section_bytes(sizeof(struct trk_tpc_cluster), head->clusters_header.record_count);
    bool fits = bytes <= store->output_bytes - *used_bytes;
    uint8_t *result =
        fits ? store->output + *used_bytes : trk_buffer_extend(&store->overflow_buffers[index], bytes);
    if (!result)
        return NULL;
    *used_bytes += fits ? bytes : 0;
    memset(result + bytes - TRK_WIRE_ALIGNMENT, 0, TRK_WIRE_ALIGNMENT); /* where there may be padding */
    memcpy(result, head, sizeof *head);
    struct trk_batch_event *event = &batch->events[index];
    event->status = head->result.status;
    event->cause = head->result.cause;
    event->products[0] = (struct trk_bytes){result, bytes};
    return (struct trk_tpc_cluster *)(result + sizeof *head);
}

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
