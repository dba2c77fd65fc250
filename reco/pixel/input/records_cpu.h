/* The CPU's loop over the records of an event that comes as digis or space points. */
#pragma once

#include "reco/pixel/input/records.h"

/* Sorts the good records by module, and leaves the ends in trk_module_record_ends. */
void trk_cpu_sort_records(const struct trk_event_view *view, const struct trk_event_input *input,
                          const uint32_t *batch_words, union trk_sorted_record *sorted);
