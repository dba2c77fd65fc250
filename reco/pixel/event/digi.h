/* A digi is one calibrated pixel. The input stage makes digis, and the hits stage clusters them. */
#pragma once

#include "reco/pixel/event/event_view.h"

struct trk_digi {
    uint32_t key;
    uint32_t charge_electrons; /* at least 1 */
};

/* The modules of one FED, or a range of modules of an event that came as digis. */
struct trk_module_group {
    const struct trk_fed *fed; /* or NULL */
    uint32_t first_module, module_count;
    struct trk_key_layout layout;
};

TRK_INLINE struct trk_module_group trk_group_of_fed(const struct trk_pixel_parameters *params,
                                                    uint32_t fed_id)
{
    const struct trk_fed *fed = &params->conditions.feds[fed_id - TRK_FIRST_FED];
    const struct trk_module_group group = {fed, 0, fed->module_count, trk_fed_key_layout()};
    return group;
}

TRK_INLINE uint16_t trk_module_in_group(struct trk_module_group group, uint32_t index)
{
    return group.fed ? group.fed->modules[index] : (uint16_t)(group.first_module + index);
}

/* Digis and space points are sorted by module, and until the hits are numbered this table says where each
 * module's end. */
TRK_INLINE uint32_t *trk_module_record_ends(const struct trk_event_view *view)
{
    return view->module_first_number;
}

/* The first module whose sorted records begin at `place` or later; the number of modules if there is none. */
TRK_BLOCK_INLINE uint32_t trk_first_module_from(const struct trk_event_view *view, uint32_t place)
{
    uint32_t low = 0, high = view->params->conditions.module_count;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (trk_bin_begin(trk_module_record_ends(view), middle) < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The longest group from `first` on, and before `end`, with no more than `most_digis`; at least one module.
 */
TRK_BLOCK_INLINE struct trk_module_group trk_group_from(const struct trk_event_view *view, uint32_t first,
                                                        uint32_t end, uint32_t most_digis)
{
    const uint32_t *ends = trk_module_record_ends(view);
    const uint32_t last_place = trk_bin_begin(ends, first) + most_digis;
    struct trk_module_group group = {NULL, first, 1, view->params->key_layout};
    const uint32_t most_modules = trk_min_u32(end - first, trk_most_group_modules(group.layout));
    for (uint32_t step = TRK_MAX_GROUP_MODULES / 2; step > 0; step /= 2)
        if (group.module_count + step <= most_modules &&
            ends[first + group.module_count + step - 1] <= last_place)
            group.module_count += step;
    return group;
}

/* What a sorted space point keeps of its record. */
struct trk_point_reference {
    uint32_t number;
    uint32_t offset; /* of the record, in 32-bit words from the start of the batch */
};

union trk_sorted_record {
    struct trk_digi digi; /* its key counts the modules from 0, not from its group's first */
    struct trk_point_reference point;
} __attribute__((aligned(8)));

TRK_INLINE struct trk_digi trk_digi_in_group(struct trk_module_group group, union trk_sorted_record record)
{
    record.digi.key -= trk_key_of(group.layout, group.first_module, 0, 0);
    return record.digi;
}

TRK_INLINE struct trk_space_point_record trk_point_record_at(const uint32_t *batch_words, uint32_t offset)
{
    struct trk_space_point_record point;
    memcpy(&point, __builtin_assume_aligned(batch_words + offset, sizeof *batch_words), sizeof point);
    return point;
}
