/* The pad plane of one sector of the ALICE TPC. All sectors are alike. */
#pragma once

#include "reco/base/portable.h"
#include "trackd/tpc.h"

enum {
    TRK_TPC_PADS = 14560,
    TRK_TPC_MAX_ROW_PADS = 138,
    TRK_TPC_ORBIT_CROSSINGS = 3564,
    TRK_TPC_BIN_CROSSINGS = 8,
    TRK_TPC_MAX_ORBITS =
        TRK_TPC_MAX_BINS * TRK_TPC_BIN_CROSSINGS / TRK_TPC_ORBIT_CROSSINGS + 1, /* the last in part */
    TRK_TPC_STREAMS = 2 * TRK_TPC_REGIONS, /* of pages: each region has two endpoints */
    TRK_TPC_CARD_CHANNELS = 80,
};

/* Pads are numbered through the sector, row after row. Each table ends with the total. */
struct trk_tpc_geometry {
    uint16_t row_first_pad[TRK_TPC_ROWS + 1];
    uint16_t region_first_row[TRK_TPC_REGIONS + 1];
};

struct trk_tpc_geometry trk_tpc_geometry(void);

TRK_INLINE uint32_t trk_tpc_row_pads(const struct trk_tpc_geometry *geometry, uint32_t row)
{
    return (uint32_t)geometry->row_first_pad[row + 1] - geometry->row_first_pad[row];
}

TRK_INLINE uint32_t trk_tpc_region_of(const struct trk_tpc_geometry *geometry, uint32_t row)
{
    uint32_t region = 0;
    while (row >= geometry->region_first_row[region + 1])
        region++;
    return region;
}

TRK_INLINE uint16_t trk_tpc_unit_of(const struct trk_tpc_geometry *geometry, uint32_t sector, uint32_t row)
{
    return (uint16_t)(sector * TRK_TPC_REGIONS + trk_tpc_region_of(geometry, row));
}

/* Channels are numbered through the sector by region, front-end card and channel. Each reads one pad of its
 * region. */
TRK_INLINE uint32_t trk_tpc_channel_index(const struct trk_tpc_geometry *geometry, uint32_t region,
                                          uint32_t card, uint32_t channel)
{
    return geometry->row_first_pad[geometry->region_first_row[region]] + card * TRK_TPC_CARD_CHANNELS +
           channel;
}

TRK_INLINE uint32_t trk_tpc_region_cards(const struct trk_tpc_geometry *geometry, uint32_t region)
{
    return (trk_tpc_channel_index(geometry, region + 1, 0, 0) -
            trk_tpc_channel_index(geometry, region, 0, 0)) /
           TRK_TPC_CARD_CHANNELS;
}

struct trk_tpc_rows {
    uint32_t first, count;
};

/* In pages of versions 1 and 2, a region's first endpoint has the smaller half of its rows. */
TRK_INLINE struct trk_tpc_rows trk_tpc_endpoint_rows(const struct trk_tpc_geometry *geometry, uint32_t region,
                                                     uint32_t endpoint)
{
    uint32_t first = geometry->region_first_row[region];
    uint32_t count = geometry->region_first_row[region + 1] - first;
    struct trk_tpc_rows rows = {first + endpoint * (count / 2), (count + endpoint) / 2};
    return rows;
}
