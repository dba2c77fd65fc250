#include "reco/pixel/input/records_cpu.h"

/* With `sorted` NULL it only counts. */
TRK_INLINE void pass_over_records(const struct trk_event_view *view, const struct trk_event_input *input,
                                  const uint32_t *batch_words, union trk_sorted_record *sorted)
{
    uint32_t *ends = trk_module_record_ends(view);
    for (uint32_t s = 0; s < input->section_count; s++) {
        const struct trk_record_section section = input->sections[s];
        for (uint32_t i = 0; i < section.count; i++) {
            union trk_sorted_record record;
            const uint32_t module = trk_read_record(
                view, input->kind, batch_words, section.offset + i * section.record_words, !sorted, &record);
            if (module == TRK_NONE)
                continue;
            if (sorted)
                sorted[ends[module]] = record;
            ends[module]++;
        }
    }
}

void trk_cpu_sort_records(const struct trk_event_view *view, const struct trk_event_input *input,
                          const uint32_t *batch_words, union trk_sorted_record *sorted)
{
    pass_over_records(view, input, batch_words, NULL);
    trk_block_scan(trk_module_record_ends(view), view->params->conditions.module_count);
    pass_over_records(view, input, batch_words, sorted);
}
