#include "reco/tpc/detector/geometry.h"

enum {
    MAX_REGION_ROWS = 18
};

/* Going outward; each region's list ends with 0. */
static const uint8_t row_pads[TRK_TPC_REGIONS][MAX_REGION_ROWS + 1] = {
    {66, 66, 66, 68, 68, 68, 70, 70, 70, 72, 72, 72, 74, 74, 74, 74, 76},
    {76, 76, 76, 78, 78, 78, 80, 80, 80, 82, 82, 82, 84, 84, 84},
    {86, 86, 86, 88, 88, 88, 90, 90, 90, 90, 92, 92, 92, 94, 94, 94},
    {92, 92, 92, 94, 94, 94, 96, 96, 96, 98, 98, 98, 100, 100, 100},
    {76, 76, 76, 76, 78, 78, 78, 80, 80, 80, 80, 82, 82, 82, 84, 84, 84, 84},
    {86, 86, 86, 88, 88, 88, 90, 90, 90, 90, 92, 92, 92, 94, 94, 94},
    {94, 96, 96, 96, 98, 98, 98, 100, 100, 102, 102, 102, 104, 104, 104, 106},
    {110, 110, 112, 112, 112, 114, 114, 114, 116, 116, 116, 118, 118, 118},
    {118, 118, 120, 120, 122, 122, 124, 124, 124, 126, 126, 128, 128},
    {128, 130, 130, 132, 132, 132, 134, 134, 136, 136, 138, 138},
};

struct trk_tpc_geometry trk_tpc_geometry(void)
{
    struct trk_tpc_geometry geometry = {0};
    uint16_t row = 0;
    for (uint32_t region = 0; region < TRK_TPC_REGIONS; region++) {
        for (const uint8_t *pads = row_pads[region]; *pads != 0; pads++, row++)
            geometry.row_first_pad[row + 1] = (uint16_t)(geometry.row_first_pad[row] + *pads);
        geometry.region_first_row[region + 1] = row;
    }
    return geometry;
}
