/* From digits and pages to the charge map, and the search for noisy pads, for C and CUDA.
 *
 * The survey judges every digit and page once, and notes the time bins that each chunk covers. A fragment
 * then reads only the chunks that reach into it: sorted input is read about twice in all, and input in any
 * other order gives the same map, more slowly. A cell keeps the largest charge that it is given, whoever came
 * first.
 */
#ifndef RECO_TPC_INPUT_CHARGE_MAP_H
#define RECO_TPC_INPUT_CHARGE_MAP_H

#include <float.h>

#include "reco/base/block.h"
#include "reco/base/exact_math.h"
#include "reco/tpc/event/frame_view.h"
#include "reco/tpc/input/page.h"

enum trk_tpc_digit_fate {
    TRK_TPC_DIGIT_GOOD,
    TRK_TPC_DIGIT_BAD_ADDRESS,
    TRK_TPC_DIGIT_BAD_TIME,
    TRK_TPC_DIGIT_BAD_CHARGE,
};

TRK_BLOCK_INLINE struct trk_tpc_digit trk_tpc_digit_at(const struct trk_tpc_frame_view *work,
                                                       const struct trk_tpc_chunk *chunk, uint32_t index)
{
    return *(const struct trk_tpc_digit *)(work->body + chunk->offset + index * chunk->digit_bytes);
}

/* The row decides where a digit lies; of its readout unit, only the sector is checked. */
TRK_BLOCK_INLINE enum trk_tpc_digit_fate trk_tpc_judge_digit(const struct trk_tpc_frame_view *work,
                                                             struct trk_tpc_digit digit)
{
    if (digit.readout_unit / TRK_TPC_REGIONS != work->frame.sector || digit.row >= TRK_TPC_ROWS ||
        digit.pad >= trk_tpc_row_pads(&work->model->geometry, digit.row))
        return TRK_TPC_DIGIT_BAD_ADDRESS;
    if (digit.time_bin < 0 || digit.time_bin >= TRK_TPC_MAX_BINS)
        return TRK_TPC_DIGIT_BAD_TIME;
    return digit.charge_adc >= 0 && digit.charge_adc <= FLT_MAX ? TRK_TPC_DIGIT_GOOD
                                                                : TRK_TPC_DIGIT_BAD_CHARGE;
}

/* For the whole team, on a chunk of digits. */
TRK_BLOCK_INLINE void trk_tpc_index_digits(const struct trk_tpc_frame_view *work, struct trk_tpc_chunk *chunk)
{
    struct trk_tpc_counts *counts = &work->summary->counts;
    struct trk_tpc_span bins = {TRK_TPC_MAX_BINS, 0};
    uint32_t good = 0;
    uint32_t latest_slice = UINT32_MAX;
    TRK_BLOCK_FOR (i, chunk->digit_count) {
        struct trk_tpc_digit digit = trk_tpc_digit_at(work, chunk, i);
        enum trk_tpc_digit_fate fate = trk_tpc_judge_digit(work, digit);
        if (fate != TRK_TPC_DIGIT_GOOD) {
            if (fate == TRK_TPC_DIGIT_BAD_ADDRESS)
                trk_fetch_add(&counts->bad_address_digits, 1);
            if (fate == TRK_TPC_DIGIT_BAD_TIME)
                trk_fetch_add(&counts->bad_time_digits, 1);
            if (fate == TRK_TPC_DIGIT_BAD_CHARGE)
                trk_fetch_add(&counts->bad_charge_digits, 1);
            continue;
        }
        uint32_t bin = (uint32_t)digit.time_bin;
        good++;
        bins.begin = trk_min_u32(bins.begin, bin);
        bins.end = trk_max_u32(bins.end, bin + 1);
        if (bin / TRK_TPC_SLICE_BINS != latest_slice) {
            latest_slice = bin / TRK_TPC_SLICE_BINS;
            work->summary->busy_slices[latest_slice] = 1; /* all writers agree on the value */
        }
    }
    trk_fetch_add(&counts->digits, good);
    trk_fetch_max(&counts->time_bins, bins.end);
    trk_fetch_min(&chunk->bins.begin, bins.begin);
    trk_fetch_max(&chunk->bins.end, bins.end);
}

/* For one thread, on a page. */
TRK_BLOCK_INLINE void trk_tpc_index_page(const struct trk_tpc_frame_view *work, struct trk_tpc_chunk *chunk)
{
    struct trk_tpc_summary *summary = work->summary;
    uint32_t end_bin;
    struct trk_tpc_page page =
        trk_tpc_page_check(work->body + chunk->offset, &work->model->geometry, work->frame, &end_bin);
    if (page.verdict == TRK_TPC_PAGE_GOOD)
        trk_fetch_add(&summary->counts.pages, 1);
    if (page.verdict == TRK_TPC_PAGE_BROKEN)
        trk_fetch_add(&summary->counts.broken_pages, 1);
    if (page.verdict == TRK_TPC_PAGE_STRAY)
        trk_fetch_add(&summary->counts.stray_pages, 1);
    trk_fetch_max(&summary->unsupported_cause, page.cause);
    if (page.verdict != TRK_TPC_PAGE_GOOD || end_bin == 0)
        return;
    trk_fetch_add(&summary->counts.digits, page.sample_count);
    trk_fetch_max(&summary->counts.time_bins, end_bin);
    chunk->bins.begin = page.first_bin;
    chunk->bins.end = end_bin;
    for (uint32_t slice = page.first_bin / TRK_TPC_SLICE_BINS; slice * TRK_TPC_SLICE_BINS < end_bin; slice++)
        summary->busy_slices[slice] = 1;
}

/* Raises the cell to `value`, and tells whether it had a digit before. */
TRK_BLOCK_INLINE bool trk_tpc_raise_cell(uint16_t *cell, uint16_t value)
{
#ifdef __CUDACC__
    uint16_t old = atomicCAS(cell, 0, value);
    for (uint16_t expected = 0; old != expected && old < value;) {
        expected = old;
        old = atomicCAS(cell, expected, value);
    }
#else
    uint16_t old = *cell;
    *cell = old < value ? value : old;
#endif
    return old != 0;
}

/* `bin` is in the fragment's map; `pad` counts through the sector. */
TRK_BLOCK_INLINE void trk_tpc_deposit(const struct trk_tpc_frame_view *work,
                                      const struct trk_tpc_fragment *fragment, uint32_t pad, uint32_t bin,
                                      float charge_adc)
{
    /* The gain comes first: a huge charge times 16 is infinite, and that times a gain of 0 is NaN. */
    float steps = charge_adc * work->model->gains[work->frame.sector][pad] * TRK_TPC_CHARGE_STEPS;
    uint32_t charge = steps < TRK_TPC_MAX_CHARGE ? (uint32_t)steps : (uint32_t)TRK_TPC_MAX_CHARGE;
    uint16_t *cell = &work->map[(bin - fragment->mapped.begin) * TRK_TPC_PADS + pad];
    if (trk_tpc_raise_cell(cell, (uint16_t)(TRK_TPC_CELL_FILLED | charge)) &&
        trk_tpc_span_has(fragment->owned, bin))
        trk_fetch_add(&work->summary->counts.repeated_digits, 1);
}

TRK_BLOCK_INLINE void trk_tpc_fill_from_digits(const struct trk_tpc_frame_view *work,
                                               const struct trk_tpc_fragment *fragment,
                                               const struct trk_tpc_chunk *chunk)
{
    TRK_BLOCK_FOR (i, chunk->digit_count) {
        struct trk_tpc_digit digit = trk_tpc_digit_at(work, chunk, i);
        uint32_t bin = (uint32_t)digit.time_bin;
        if (trk_tpc_span_has(fragment->mapped, bin) && trk_tpc_judge_digit(work, digit) == TRK_TPC_DIGIT_GOOD)
            trk_tpc_deposit(work, fragment, work->model->geometry.row_first_pad[digit.row] + digit.pad, bin,
                            digit.charge_adc);
    }
}

TRK_BLOCK_INLINE void trk_tpc_fill_from_row(const struct trk_tpc_frame_view *work,
                                            const struct trk_tpc_fragment *fragment,
                                            const struct trk_tpc_page *page, uint32_t row_start, uint32_t row,
                                            uint32_t bin)
{
    const uint32_t first_pad = work->model->geometry.row_first_pad[row];
    const uint32_t samples_start = trk_tpc_row_samples_start(page, row_start);
    uint32_t sample = 0;
    for (uint32_t run = row_start + 1; run < samples_start; run += 2)
        for (uint32_t pad = first_pad + page->bytes[run]; sample < page->bytes[run + 1]; pad++, sample++)
            trk_tpc_deposit(work, fragment, pad, bin, trk_tpc_sample_adc(page, samples_start, sample));
}

/* A thread takes one row of one time bin. Records can only be found by walking, which costs four reads each,
 * so every thread walks for itself. */
TRK_BLOCK_INLINE void trk_tpc_fill_from_page(const struct trk_tpc_frame_view *work,
                                             const struct trk_tpc_fragment *fragment,
                                             const struct trk_tpc_chunk *chunk)
{
    const struct trk_tpc_page page =
        trk_tpc_page_open(work->body + chunk->offset, &work->model->geometry, work->frame);
    uint32_t record = TRK_TPC_AT_RECORDS;
    uint32_t bin = page.first_bin;
    TRK_BLOCK_FOR (i, page.span_bins * page.rows.count) {
        for (; bin < page.first_bin + i / page.rows.count; bin++)
            record = trk_tpc_next_record(&page, record);
        uint32_t row = i % page.rows.count;
        uint32_t mask = trk_tpc_record_mask(&page, record);
        if (!(mask >> row & 1) || !trk_tpc_span_has(fragment->mapped, bin))
            continue;
        uint32_t row_start = trk_tpc_row_start(&page, record, trk_tpc_bits_set(mask & ((1U << row) - 1)));
        trk_tpc_fill_from_row(work, fragment, &page, row_start, page.rows.first + row, bin);
    }
}

/* For the whole team. A dropped page covers no bins. */
TRK_BLOCK_INLINE void trk_tpc_fill_from_chunk(const struct trk_tpc_frame_view *work,
                                              const struct trk_tpc_fragment *fragment,
                                              struct trk_tpc_chunk chunk)
{
    if (chunk.bins.end <= fragment->mapped.begin || chunk.bins.begin >= fragment->mapped.end)
        return;
    if (chunk.digit_count > 0)
        trk_tpc_fill_from_digits(work, fragment, &chunk);
    else
        trk_tpc_fill_from_page(work, fragment, &chunk);
}

/* Adds the pad's next time bin. */
TRK_BLOCK_INLINE void trk_tpc_watch_cell(struct trk_tpc_pad_history *history, uint32_t cell)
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

#endif
