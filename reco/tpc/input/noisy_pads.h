/* Finds noisy pads, for C and CUDA. A pad is noisy if, at the start of the frame, it has charge in too many
 * bins or too many bins in a row, and never as much as a real signal. */
#pragma once

#include "reco/base/block.h"
#include "reco/base/exact_math.h"
#include "reco/tpc/event/frame_view.h"

/* Adds the pad's next time bin. */
TRK_BLOCK_INLINE void trk_tpc_add_to_history(struct trk_tpc_pad_history *history, uint32_t cell)
{
    uint32_t charge = cell & TRK_TPC_MAX_CHARGE;
    history->busy_bins += charge > 0;
    history->run_bins = charge > 0 ? history->run_bins + 1 : 0;
    history->longest_run_bins = trk_max_u32(history->longest_run_bins, history->run_bins);
    history->largest_charge = trk_max_u32(history->largest_charge, charge);
}

TRK_BLOCK_INLINE bool trk_tpc_is_noisy(const struct trk_tpc_cuts *cuts, struct trk_tpc_pad_history history)
{
    return history.largest_charge < cuts->signal_charge &&
           (history.busy_bins >= cuts->noisy_busy_bins || history.longest_run_bins >= cuts->noisy_run_bins);
}
