/* How the CMS Phase-1 pixel detector is read out: its FEDs, their cabling, and the gains of its chips. */
#pragma once

#include "reco/base/portable.h"

enum {
    TRK_FIRST_FED = 1200,
    TRK_FEDS = 150,
    TRK_LINKS_PER_FED = 48,
    TRK_ROCS_PER_LINK = 8,
    TRK_ROC_ROWS = 80,
    TRK_ROC_COLUMNS = 52,
    TRK_ROCS_PER_MODULE = 16,
    TRK_MODULE_ROWS = 160,
    TRK_MODULE_COLUMNS = 416,
    TRK_CMS_MODULES = 1856,
    TRK_MAX_MODULES_PER_FED = 64,
    TRK_CMS_LAYERS = 10, /* B1 to B4, D1+ to D3+, D1- to D3- */
    TRK_CMS_BARREL_LAYERS = 4,
};

#define TRK_FIELD_GEV_PER_CM 0.0114256972711507F /* pT over the radius of curvature, in CMS */

enum trk_roc_flag {
    TRK_ROC_CABLED = 1,
    TRK_ROC_BAD = 2,     /* flagged bad, or not to be unpacked */
    TRK_ROC_LAYER_1 = 4, /* its words hold column and row, not double column and pixel id */
    TRK_ROC_TURNED =
        8, /* module row = 159 - r and column = first_column + c; else r, first_column + 51 - c */
};

/* All zero where nothing is cabled. */
struct trk_roc {
    uint16_t module;
    uint16_t first_column;  /* the lowest module column that it reads */
    uint16_t module_in_fed; /* the module's index in its FED's list */
    uint16_t flags;
} __attribute__((aligned(8)));

struct trk_fed {
    uint32_t listed; /* in the FED list, so to be unpacked */
    uint32_t module_count;
    uint16_t modules[TRK_MAX_MODULES_PER_FED];                 /* rising; no module is in two FEDs */
    struct trk_roc rocs[TRK_LINKS_PER_FED][TRK_ROCS_PER_LINK]; /* [link - 1][ROC - 1] */
};

struct trk_gain_code {
    uint8_t gain;
    uint8_t pedestal;
};

/* value = code * step + lowest */
struct trk_gains {
    float lowest_pedestal, pedestal_step;
    float lowest_gain, gain_step;
    uint32_t dead_code, noisy_code; /* of the pedestal */
    struct trk_gain_code codes[TRK_CMS_MODULES][TRK_MODULE_COLUMNS][TRK_MODULE_ROWS / TRK_ROC_ROWS];
};
