/* Indexes the input, for C and CUDA: checks every digit and page once, counts the bad ones, and records the
 * time bins that each chunk covers. */
#pragma once

#include <float.h>

#include "reco/base/block.h"
#include "reco/base/exact_math.h"
#include "reco/tpc/event/frame_view.h"
#include "reco/tpc/input/page_table.h"
#include "reco/tpc/input/row_page.h"

enum trk_tpc_digit_status {
    TRK_TPC_DIGIT_GOOD,
    TRK_TPC_DIGIT_BAD_ADDRESS,
    TRK_TPC_DIGIT_BAD_TIME,
    TRK_TPC_DIGIT_BAD_CHARGE,
};

TRK_BLOCK_INLINE struct trk_tpc_digit trk_tpc_digit_at(const struct trk_tpc_frame_view *view,
                                                       const struct trk_tpc_chunk *chunk, uint32_t index)
{
    return *(const struct trk_tpc_digit *)(view->body + chunk->offset + index * chunk->digit_bytes);
}

/* The row gives a digit's place, so the readout unit only has to be in the right sector. */
TRK_BLOCK_INLINE enum trk_tpc_digit_status trk_tpc_check_digit(const struct trk_tpc_frame_view *view,
                                                               struct trk_tpc_digit digit)
{
    if (digit.readout_unit / TRK_TPC_REGIONS != view->frame.sector || digit.row >= TRK_TPC_ROWS ||
        digit.pad >= trk_tpc_row_pads(&view->parameters->geometry, digit.row))
        return TRK_TPC_DIGIT_BAD_ADDRESS;
    if (digit.time_bin < 0 || digit.time_bin >= TRK_TPC_MAX_BINS)
        return TRK_TPC_DIGIT_BAD_TIME;
    return digit.charge_adc >= 0 && digit.charge_adc <= FLT_MAX ? TRK_TPC_DIGIT_GOOD
                                                                : TRK_TPC_DIGIT_BAD_CHARGE;
}

/* Every thread of a block calls this, on a chunk of digits. */
TRK_BLOCK_INLINE void trk_tpc_index_digits(const struct trk_tpc_frame_view *view, struct trk_tpc_chunk *chunk)
{
    struct trk_tpc_counts *counts = &view->summary->counts;
    struct trk_tpc_span bins = {TRK_TPC_MAX_BINS, 0};
    uint32_t good = 0;
    uint32_t latest_slice = UINT32_MAX;
    TRK_BLOCK_FOR (i, chunk->digit_count) {
        struct trk_tpc_digit digit = trk_tpc_digit_at(view, chunk, i);
        enum trk_tpc_digit_status status = trk_tpc_check_digit(view, digit);
        if (status != TRK_TPC_DIGIT_GOOD) {
            if (status == TRK_TPC_DIGIT_BAD_ADDRESS)
                trk_fetch_add(&counts->bad_address_digits, 1);
            if (status == TRK_TPC_DIGIT_BAD_TIME)
                trk_fetch_add(&counts->bad_time_digits, 1);
            if (status == TRK_TPC_DIGIT_BAD_CHARGE)
                trk_fetch_add(&counts->bad_charge_digits, 1);
            continue;
        }
        uint32_t bin = (uint32_t)digit.time_bin;
        good++;
        bins.begin = trk_min_u32(bins.begin, bin);
        bins.end = trk_max_u32(bins.end, bin + 1);
        if (bin / TRK_TPC_SLICE_BINS != latest_slice) {
            latest_slice = bin / TRK_TPC_SLICE_BINS;
            view->summary->busy_slices[latest_slice] = 1; /* all writers agree on the value */
        }
    }
    trk_fetch_add(&counts->digits, good);
    trk_fetch_max(&counts->time_bins, bins.end);
    trk_fetch_min(&chunk->bins.begin, bins.begin);
    trk_fetch_max(&chunk->bins.end, bins.end);
}

TRK_BLOCK_INLINE uint16_t *trk_tpc_run_starts_of(const struct trk_tpc_frame_view *view,
                                                 const struct trk_tpc_chunk *chunk)
{
    return view->run_starts + (size_t)chunk->page_index * TRK_TPC_PAGE_RUNS;
}

TRK_BLOCK_INLINE struct trk_tpc_page_content trk_tpc_check_payload(const struct trk_tpc_frame_view *view,
                                                                   const struct trk_tpc_page *page,
                                                                   struct trk_tpc_chunk *chunk)
{
    const struct trk_tpc_geometry *geometry = &view->parameters->geometry;
    if (page->version <= 2)
        return trk_tpc_check_records(page, geometry);
    chunk->tail_page = trk_tpc_find_tail_page(view, page);
    const struct trk_tpc_payload payload = trk_tpc_payload_of(view, page, chunk->tail_page);
    return trk_tpc_check_blocks(&payload, geometry, trk_tpc_run_starts_of(view, chunk), TRK_TPC_PAGE_RUNS);
}

/* One thread calls this, on a page, once the page table is complete. */
TRK_BLOCK_INLINE void trk_tpc_index_page(const struct trk_tpc_frame_view *view, struct trk_tpc_chunk *chunk)
{
    struct trk_tpc_summary *summary = view->summary;
    struct trk_tpc_counts *counts = &summary->counts;
    const struct trk_tpc_page page =
        trk_tpc_page_open(view->body + chunk->offset, view->parameters, view->frame);
    if (page.status == TRK_TPC_PAGE_UNSUPPORTED) {
        trk_fetch_add(&summary->unsupported_pages, 1);
        trk_fetch_or(&summary->unsupported_causes, 1U << page.cause);
        return;
    }
    if (page.status != TRK_TPC_PAGE_GOOD) {
        trk_fetch_add(page.status == TRK_TPC_PAGE_STRAY ? &counts->stray_pages : &counts->broken_pages, 1);
        return;
    }
    const struct trk_tpc_page_content content = trk_tpc_check_payload(view, &page, chunk);
    trk_fetch_add(content.is_valid ? &counts->pages : &counts->broken_pages, 1);
    trk_add_if(content.is_valid && content.block_count < page.block_count, &counts->lost_blocks, 1);
    if (!content.is_valid || content.end_bin == 0)
        return;
    trk_fetch_add(&summary->pages_with_samples, 1);
    trk_fetch_add(&counts->digits, content.sample_count);
    trk_fetch_max(&counts->time_bins, content.end_bin);
    chunk->block_count = content.block_count;
    chunk->bins.begin = page.first_bin;
    chunk->bins.end = content.end_bin;
    for (uint32_t slice = page.first_bin / TRK_TPC_SLICE_BINS; slice * TRK_TPC_SLICE_BINS < content.end_bin;
         slice++)
        summary->busy_slices[slice] = 1;
}
