/* Reads the pad gains from a CSV file. */
#include <math.h>

#include "reco/base/table.h"
#include "reco/tpc/detector/parameters.h"

#define UNSET (-1.0F)

enum {
    MAX_GAIN = 2,
    GAIN_STEPS = 65534, /* O2 stores a gain in 16 bits */
};

enum column {
    SECTOR,
    ROW,
    PAD,
    GAIN,
};

static const struct trk_column columns[] = {
    {.name = "sector"}, {.name = "row"}, {.name = "pad"}, {.name = "gain"}, {0}};

static bool read_file(struct trk_tpc_parameters *parameters, const char *path, struct trk_error *error)
{
    struct trk_table *table = trk_table_open(path, columns, error);
    while (trk_table_next(table)) {
        uint32_t sector = (uint32_t)trk_table_unsigned(table, SECTOR, TRK_TPC_SECTORS - 1);
        uint32_t row = (uint32_t)trk_table_unsigned(table, ROW, TRK_TPC_ROWS - 1);
        uint64_t pad = trk_table_unsigned(table, PAD, trk_tpc_row_pads(&parameters->geometry, row) - 1);
        double value = trk_table_number(table, GAIN, 0, MAX_GAIN);
        float *gain = &parameters->gains[sector][parameters->geometry.row_first_pad[row] + pad];
        if (*gain != UNSET)
            trk_table_fail(table, PAD, "this pad already has a gain");
        *gain = MAX_GAIN * (float)floor(value / MAX_GAIN * GAIN_STEPS + 0.5) / GAIN_STEPS;
    }
    return trk_table_close(table);
}

static void replace_gains(struct trk_tpc_parameters *parameters, float old_gain, float new_gain)
{
    for (uint32_t sector = 0; sector < TRK_TPC_SECTORS; sector++)
        for (uint32_t pad = 0; pad < TRK_TPC_PADS; pad++)
            if (parameters->gains[sector][pad] == old_gain)
                parameters->gains[sector][pad] = new_gain;
}

bool trk_tpc_gains_read(struct trk_tpc_parameters *parameters, const char *path, struct trk_error *error)
{
    replace_gains(parameters, 0, UNSET);
    bool ok = !path || read_file(parameters, path, error);
    replace_gains(parameters, UNSET, 1);
    return ok;
}
