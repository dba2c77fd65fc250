/* As in the detector, a card reads a strip across all the rows of its region, and channels that are
 * neighbours on the link are not neighbours on the pad plane. */
#include "reco/tpc/simulation/raw_writer.h"

enum {
    CHANNEL_STEP = 37, /* has no factor in common with the channels of a card */
};

/* The row that is least far along, as a share of its pads. */
static uint32_t next_row(const struct trk_tpc_geometry *geometry, uint32_t region, const uint32_t *taken)
{
    uint32_t best = geometry->region_first_row[region];
    for (uint32_t row = best; row < geometry->region_first_row[region + 1]; row++)
        if (taken[row] * trk_tpc_row_pads(geometry, best) < taken[best] * trk_tpc_row_pads(geometry, row))
            best = row;
    return best;
}

void trk_tpc_simulated_channel_map(struct trk_tpc_channel_map *map)
{
    const struct trk_tpc_geometry geometry = trk_tpc_geometry();
    uint32_t taken[TRK_TPC_ROWS] = {0};
    for (uint32_t region = 0; region < TRK_TPC_REGIONS; region++)
        for (uint32_t i = 0; i < trk_tpc_region_cards(&geometry, region) * TRK_TPC_CARD_CHANNELS; i++) {
            const uint32_t row = next_row(&geometry, region, taken);
            const uint32_t channel = trk_tpc_channel_index(&geometry, region, i / TRK_TPC_CARD_CHANNELS,
                                                           i * CHANNEL_STEP % TRK_TPC_CARD_CHANNELS);
            map->pads[channel] = (uint16_t)(geometry.row_first_pad[row] + taken[row]++);
        }
}
