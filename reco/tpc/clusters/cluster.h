/* The arithmetic of the cluster finder, for C and CUDA. It follows the GPU cluster finder of ALICE O2.
 *
 * A peak is a local maximum of charge. It survives noise suppression if a dip separates it from every larger
 * peak nearby. Each digit's charge is shared equally among the nearest survivors, and a cluster is the
 * moments of the 5 x 5 cells around a survivor. docs/tpc.md has the exact rules.
 *
 * Offsets are (a, b): a pads and b time bins. Ring 1 is the 8 cells around a cell, ring 2 the 16 around
 * those. Each function takes pointers to its cell in an image with `stride` cells in a time bin and enough
 * margin. */
#pragma once

#include <math.h>

#include "reco/base/exact_math.h"
#include "reco/tpc/detector/parameters.h"

/* After charge sharing, a cell holds its weight (the charge for each cluster) and these bits. */
enum {
    TRK_TPC_NEAR = 0x4000, /* its digit is a survivor, or has one in ring 1 */
    TRK_TPC_SHARED = 0x8000,
};

/* Each cell also has a byte of these flags. */
enum {
    TRK_TPC_CELL_DIGIT = 1,
    TRK_TPC_CELL_USABLE = 2, /* it has charge, and its pad is not noisy */
    TRK_TPC_CELL_PEAK = 4,
    TRK_TPC_ONE_SHARE = 16, /* the upper four bits count the survivors that share its charge */
};

TRK_INLINE int trk_tpc_sign(int x)
{
    return (x > 0) - (x < 0);
}

TRK_INLINE bool trk_tpc_in_ring_2(int a, int b)
{
    return a == -2 || a == 2 || b == -2 || b == 2;
}

/* Of two equal neighbours the higher pad wins, and on one pad the later bin. */
TRK_INLINE bool trk_tpc_is_peak(const struct trk_tpc_cuts *cuts, const uint16_t *cell, int stride)
{
    uint32_t may_equal =
        trk_max_u32(trk_max_u32(cell[-stride - 1], cell[-1]), trk_max_u32(cell[stride - 1], cell[-stride]));
    uint32_t must_exceed =
        trk_max_u32(trk_max_u32(cell[-stride + 1], cell[1]), trk_max_u32(cell[stride + 1], cell[stride]));
    return *cell >= trk_max_u32(may_equal, trk_max_u32(must_exceed, (uint32_t)cuts->peak_charge) + 1);
}

TRK_INLINE bool trk_tpc_is_dip(const struct trk_tpc_cuts *cuts, int peak_charge, int charge)
{
    int depth = peak_charge - charge;
    return depth > cuts->dip_charge && 255 * depth > cuts->dip_per_255 * peak_charge;
}

/* A peak survives if a dip separates it from every larger peak within 2 pads and 3 bins. */
TRK_INLINE bool trk_tpc_survives(const struct trk_tpc_cuts *cuts, const uint16_t *cell,
                                 const uint8_t *cell_flags, int stride)
{
    for (int b = -3; b <= 3; b++) {
        TRK_UNROLL
        for (int a = -2; a <= 2; a++) {
            if (!(cell_flags[b * stride + a] & TRK_TPC_CELL_PEAK) || cell[b * stride + a] <= *cell)
                continue;
            const uint16_t *between = cell + trk_tpc_sign(b) * stride + trk_tpc_sign(a);
            bool far = b == -3 || b == 3;
            if (!trk_tpc_is_dip(cuts, *cell, *between) &&
                !(far && trk_tpc_is_dip(cuts, *cell, between[trk_tpc_sign(b) * stride])))
                return false;
        }
    }
    return true;
}

/* Whether the cell at (a, b) in a survivor's ring 2 gives it a share: if no survivor is nearer, and a cell
 * with charge connects the two. */
TRK_INLINE bool trk_tpc_shares_from_beyond(const uint16_t *survivor, const uint8_t *cell_flags, int stride,
                                           int a, int b)
{
    return (cell_flags[b * stride + a] & TRK_TPC_CELL_DIGIT) && !(survivor[b * stride + a] & TRK_TPC_NEAR) &&
           (cell_flags[(b - b / 2) * stride + a - a / 2] & TRK_TPC_CELL_USABLE);
}

/* Deconvolution: a digit's charge goes in equal shares to the nearest survivors. */
TRK_INLINE uint16_t trk_tpc_shared_cell(uint32_t cell, uint32_t shares)
{
    return (uint16_t)(TRK_TPC_SHARED | (cell & TRK_TPC_NEAR) | (cell & TRK_TPC_MAX_CHARGE) / shares);
}

/* Sums of weights over a cluster's members. All are below 2^24, so exact as floats. */
struct trk_tpc_moments {
    int32_t total, a, b, aa, bb;
    int32_t peak_charge;
    uint32_t split_flags;
};

TRK_INLINE bool trk_tpc_is_member(const uint16_t *peak, int stride, int a, int b)
{
    return !trk_tpc_in_ring_2(a, b) ||
           (!(peak[b * stride + a] & TRK_TPC_NEAR) &&
            (peak[trk_tpc_sign(b) * stride + trk_tpc_sign(a)] & TRK_TPC_MAX_CHARGE));
}

TRK_INLINE struct trk_tpc_moments trk_tpc_moments_of(const uint16_t *peak, int stride)
{
    struct trk_tpc_moments sums = {.peak_charge = *peak & TRK_TPC_MAX_CHARGE};
    TRK_UNROLL
    for (int b = -2; b <= 2; b++) {
        TRK_UNROLL
        for (int a = -2; a <= 2; a++) {
            int cell = trk_tpc_is_member(peak, stride, a, b) ? peak[b * stride + a] : 0;
            int weight = cell & TRK_TPC_MAX_CHARGE;
            sums.total += weight;
            sums.a += weight * a;
            sums.b += weight * b;
            sums.aa += weight * a * a;
            sums.bb += weight * b * b;
            if (cell & TRK_TPC_SHARED)
                sums.split_flags |= (a != 0) * TRK_TPC_SPLIT_IN_PAD | (b != 0) * TRK_TPC_SPLIT_IN_TIME;
        }
    }
    return sums;
}

TRK_INLINE int32_t trk_tpc_q_tot_adc(struct trk_tpc_moments sums)
{
    return (sums.total + TRK_TPC_CHARGE_STEPS / 2) / TRK_TPC_CHARGE_STEPS;
}

TRK_INLINE bool trk_tpc_passes_cuts(const struct trk_tpc_cuts *cuts, struct trk_tpc_moments sums)
{
    return trk_tpc_q_tot_adc(sums) > cuts->q_tot_adc &&
           (sums.aa != 0 || sums.peak_charge > cuts->single_pad_charge) &&
           (sums.bb != 0 || sums.peak_charge > cuts->single_bin_charge);
}

/* Rounds halves up. Adding 0.5 instead would be inexact for the large times of a long frame. */
TRK_INLINE uint32_t trk_tpc_round(float x)
{
    uint32_t whole = (uint32_t)x;
    return whole + (x - (float)whole >= 0.5F);
}

/* No member is more than 2 cells from the peak, so this is at most 64. */
TRK_INLINE uint8_t trk_tpc_packed_sigma(int32_t squares, float total, float mean)
{
    float variance = (float)squares / total - mean * mean;
    return (uint8_t)(variance > 0 ? trk_tpc_round(TRK_TPC_SIGMA_STEPS * sqrtf(variance)) : 0);
}

TRK_INLINE struct trk_tpc_cluster trk_tpc_pack(struct trk_tpc_moments sums, uint32_t peak_pad,
                                               uint32_t row_pads, uint32_t peak_bin)
{
    float total = (float)sums.total;
    float mean_a = (float)sums.a / total;
    float mean_b = (float)sums.b / total;
    bool low_edge = peak_pad < 2;
    bool high_edge = peak_pad + 2 >= row_pads;
    /* Charge beyond the row's end is unseen, which would pull the position inward. */
    bool pulled_inward = (low_edge && mean_a > 0) || (high_edge && mean_a < 0);
    float pad = (float)peak_pad + (pulled_inward ? 0 : mean_a);
    float time = (float)peak_bin + mean_b;
    uint32_t flags = sums.split_flags | (low_edge || high_edge) * TRK_TPC_EDGE |
                     (sums.aa == 0 || sums.bb == 0) * TRK_TPC_SINGLE;
    struct trk_tpc_cluster cluster = {
        .time_and_flags = trk_tpc_round(TRK_TPC_POSITION_STEPS * time) | flags << TRK_TPC_TIME_BITS,
        .pad = (uint16_t)trk_tpc_round(TRK_TPC_POSITION_STEPS * pad),
        .sigma_time = trk_tpc_packed_sigma(sums.bb, total, mean_b),
        .sigma_pad = trk_tpc_packed_sigma(sums.aa, total, mean_a),
        .q_max_adc = (uint16_t)(sums.peak_charge / TRK_TPC_CHARGE_STEPS),
        .q_tot_adc = (uint16_t)trk_tpc_q_tot_adc(sums),
    };
    return cluster;
}
