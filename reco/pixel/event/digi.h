/* A digi is one calibrated pixel. The input stage makes digis, and the hits stage clusters them. */
#pragma once

#include "reco/base/portable.h"

/* A digi's key orders it within its FED: by module, column and row. */
enum {
    TRK_KEY_COLUMN_SHIFT = 8,
    TRK_KEY_MODULE_SHIFT = 17,
};

TRK_INLINE uint32_t trk_key_row(uint32_t key)
{
    return key & 0xFFU;
}

TRK_INLINE uint32_t trk_key_column(uint32_t key)
{
    return key >> TRK_KEY_COLUMN_SHIFT & 0x1FFU;
}

struct trk_digi {
    uint32_t key;
    uint32_t charge_electrons;
};
