#include "reco/pixel/hits/points_cpu.h"

#include <stdlib.h>

#include "reco/pixel/hits/points.h"

static int compare_points(const void *left, const void *right, void *batch_words)
{
    const union trk_sorted_record *a = left, *b = right;
    return trk_point_precedes(a->point, b->point, batch_words) ? -1 : a->point.offset != b->point.offset;
}

void trk_cpu_store_points(const struct trk_event_view *view, union trk_sorted_record *sorted,
                          const uint32_t *batch_words)
{
    const uint32_t modules = view->params->conditions.module_count;
    for (uint32_t m = 0; m < modules; m++)
        trk_count_module_points(view, m);
    if (trk_limit_passed(view, TRK_LIMIT_HITS))
        return;
    for (uint32_t m = 0; m < modules; m++)
        qsort_r(sorted + view->module_first_hit[m], view->module_hits[m], sizeof *sorted, compare_points,
                (void *)batch_words);
    for (uint32_t i = 0; i < view->state->counts.hits; i++)
        trk_store_point(view, i, trk_point_record_at(batch_words, sorted[i].point.offset));
}
