/* Digis are clustered in groups of modules. A digi's key orders it within its group: by module, column and
 * row. The fields have room for a row and a column beyond the sensor, so no neighbour's key wraps to a pixel.
 */
#pragma once

#include "reco/base/portable.h"

enum {
    TRK_MAX_GROUP_MODULES = 64,
    TRK_FED_ROW_BITS = 8,
    TRK_FED_COLUMN_BITS = 9,
};

struct trk_key_layout {
    uint32_t row_bits, column_bits; /* 16 at most */
};

TRK_INLINE struct trk_key_layout trk_fed_key_layout(void)
{
    const struct trk_key_layout layout = {TRK_FED_ROW_BITS, TRK_FED_COLUMN_BITS};
    return layout;
}

/* Bits of the module that do not fit are lost. */
TRK_INLINE uint32_t trk_key_of(struct trk_key_layout layout, uint32_t module, uint32_t column, uint32_t row)
{
    return (module << layout.column_bits | column) << layout.row_bits | row;
}

TRK_INLINE uint32_t trk_key_row(struct trk_key_layout layout, uint32_t key)
{
    return key & ((1U << layout.row_bits) - 1);
}

TRK_INLINE uint32_t trk_key_column(struct trk_key_layout layout, uint32_t key)
{
    return key >> layout.row_bits & ((1U << layout.column_bits) - 1);
}

TRK_INLINE uint32_t trk_key_module(struct trk_key_layout layout, uint32_t key)
{
    return key >> layout.row_bits >> layout.column_bits;
}

TRK_INLINE uint32_t trk_most_group_modules(struct trk_key_layout layout)
{
    const uint32_t fitting = trk_key_module(layout, UINT32_MAX) + 1;
    return fitting < TRK_MAX_GROUP_MODULES ? fitting : (uint32_t)TRK_MAX_GROUP_MODULES;
}
