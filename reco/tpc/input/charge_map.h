/* Fills the charge map of one fragment from digits and pages, for C and CUDA.
 *
 * Only the chunks that overlap the fragment are read, so input that is sorted by time is read about twice in
 * all; any other order gives the same map more slowly. Each charge is multiplied by its pad's gain. A cell
 * with several digits keeps the largest charge, so the order of the threads does not matter. */
#pragma once

#include "reco/tpc/input/index.h"

/* Raises the cell to `value`, and tells whether it had a digit before. */
TRK_BLOCK_INLINE bool trk_tpc_raise_cell(uint16_t *cell, uint16_t value)
{
#ifdef __CUDACC__
    /* The hardware has no 16-bit atomics. Guessing that both cells of the word are empty saves reading it
     * first. */
    const uint32_t shift = (uintptr_t)cell & 2 ? 16 : 0;
    uint32_t *word = (uint32_t *)((uintptr_t)cell & ~(uintptr_t)3);
    uint32_t found = 0, expected;
    uint16_t old = 0;
    do {
        expected = found;
        found = atomicCAS(word, expected, expected + ((uint32_t)(value - old) << shift));
        old = (uint16_t)(found >> shift);
    } while (found != expected && old < value);
#else
    uint16_t old = *cell;
    *cell = old < value ? value : old;
#endif
    return old != 0;
}

/* `bin` is in the fragment's map; `pad` counts through the sector. */
TRK_BLOCK_INLINE void trk_tpc_deposit(const struct trk_tpc_frame_view *view,
                                      const struct trk_tpc_fragment *fragment, uint32_t pad, uint32_t bin,
                                      float charge_adc)
{
    /* The gain comes first: a huge charge times 16 is infinite, and that times a gain of 0 is NaN. */
    float steps = charge_adc * view->parameters->gains[view->frame.sector][pad] * TRK_TPC_CHARGE_STEPS;
    uint32_t charge = steps < TRK_TPC_MAX_CHARGE ? (uint32_t)steps : (uint32_t)TRK_TPC_MAX_CHARGE;
    uint16_t *cell = &view->map[(bin - fragment->mapped.begin) * TRK_TPC_PADS + pad];
    if (trk_tpc_raise_cell(cell, (uint16_t)(TRK_TPC_CELL_FILLED | charge)) &&
        trk_tpc_span_has(fragment->owned, bin))
        trk_fetch_add(&view->summary->counts.repeated_digits, 1);
}

TRK_BLOCK_INLINE void trk_tpc_fill_from_digits(const struct trk_tpc_frame_view *view,
                                               const struct trk_tpc_fragment *fragment,
                                               const struct trk_tpc_chunk *chunk)
{
    TRK_BLOCK_FOR (i, chunk->digit_count) {
        struct trk_tpc_digit digit = trk_tpc_digit_at(view, chunk, i);
        uint32_t bin = (uint32_t)digit.time_bin;
        if (trk_tpc_span_has(fragment->mapped, bin) && trk_tpc_check_digit(view, digit) == TRK_TPC_DIGIT_GOOD)
            trk_tpc_deposit(view, fragment, view->parameters->geometry.row_first_pad[digit.row] + digit.pad,
                            bin, digit.charge_adc);
    }
}

TRK_BLOCK_INLINE void trk_tpc_fill_from_row(const struct trk_tpc_frame_view *view,
                                            const struct trk_tpc_fragment *fragment,
                                            const struct trk_tpc_page *page, uint32_t row_start, uint32_t row,
                                            uint32_t bin)
{
    const uint32_t first_pad = view->parameters->geometry.row_first_pad[row];
    const uint32_t samples_start = trk_tpc_row_samples_start(page, row_start);
    uint32_t sample = 0;
    for (uint32_t run = row_start + 1; run < samples_start; run += 2)
        for (uint32_t pad = first_pad + page->bytes[run]; sample < page->bytes[run + 1]; pad++, sample++)
            trk_tpc_deposit(view, fragment, pad, bin, trk_tpc_sample_adc(page, samples_start, sample));
}

/* A thread takes one row of one time bin. Records have no index, but stepping over one costs only four
 * reads, so each thread finds its own. */
TRK_BLOCK_INLINE void trk_tpc_fill_from_records(const struct trk_tpc_frame_view *view,
                                                const struct trk_tpc_fragment *fragment,
                                                const struct trk_tpc_page page)
{
    uint32_t record = TRK_TPC_AT_RECORDS;
    uint32_t bin = page.first_bin;
    TRK_BLOCK_FOR (i, page.span_bins * page.rows.count) {
        for (; bin < page.first_bin + i / page.rows.count; bin++)
            record = trk_tpc_next_record(&page, record);
        uint32_t row = i % page.rows.count;
        uint32_t mask = trk_tpc_record_mask(&page, record);
        if (!(mask >> row & 1) || !trk_tpc_span_has(fragment->mapped, bin))
            continue;
        uint32_t row_start = trk_tpc_row_start(&page, record, trk_count_bits(mask & ((1U << row) - 1)));
        trk_tpc_fill_from_row(view, fragment, &page, row_start, page.rows.first + row, bin);
    }
}

/* Takes the block's cards from `first` up to but not including `end`. */
TRK_BLOCK_INLINE void trk_tpc_fill_from_cards(const struct trk_tpc_frame_view *view,
                                              const struct trk_tpc_fragment *fragment,
                                              const struct trk_tpc_payload *payload,
                                              struct trk_tpc_block block, uint32_t first, uint32_t end)
{
    const struct trk_tpc_parameters *parameters = view->parameters;
    uint32_t offset = block.first_card, sample = 0;
    for (uint32_t i = 0; i < first; i++) {
        const struct trk_tpc_link_header link = trk_tpc_link_header_at(payload, offset);
        sample += trk_tpc_channel_count(trk_tpc_channels_of(payload, link));
        offset = link.end;
    }
    for (uint32_t i = first; i < end; i++) {
        const struct trk_tpc_link_header link = trk_tpc_link_header_at(payload, offset);
        const uint16_t *pads =
            parameters->channel_map.pads +
            trk_tpc_channel_index(&parameters->geometry, payload->page->region, link.card, 0);
        for (struct trk_tpc_channels left = trk_tpc_channels_of(payload, link);
             left.low != 0 || left.high != 0;)
            trk_tpc_deposit(view, fragment, pads[trk_tpc_take_channel(&left)], block.bin,
                            trk_tpc_block_sample_adc(payload, block, sample++));
        offset = link.end;
    }
}

/* On the GPU a thread takes one card of each block in a run. Most runs are a single block. */
TRK_BLOCK_INLINE void trk_tpc_fill_from_blocks(const struct trk_tpc_frame_view *view,
                                               const struct trk_tpc_fragment *fragment,
                                               const struct trk_tpc_page *page,
                                               const struct trk_tpc_chunk *chunk)
{
    const struct trk_tpc_payload payload = trk_tpc_payload_of(view, page, chunk->tail_page);
    const uint32_t run_blocks = trk_tpc_run_blocks(page, TRK_TPC_PAGE_RUNS);
    const uint32_t run_threads = TRK_ON_GPU_ELSE(page->version == 4 ? TRK_TPC_BLOCK_CARDS : 1, 1);
    TRK_BLOCK_FOR (i, (chunk->block_count + run_blocks - 1) / run_blocks * run_threads) {
        const uint32_t run = i / run_threads, card = i % run_threads;
        uint32_t offset = trk_tpc_run_starts_of(view, chunk)[run];
        for (uint32_t left = trk_min_u32(run_blocks, chunk->block_count - run * run_blocks); left > 0;
             left--) {
            const struct trk_tpc_block block = trk_tpc_block_at(&payload, offset);
            if (card < block.card_count && trk_tpc_span_has(fragment->mapped, block.bin))
                trk_tpc_fill_from_cards(view, fragment, &payload, block, card,
                                        run_threads > 1 ? card + 1 : block.card_count);
            if (left > 1)
                offset = trk_tpc_extent_of(&payload, block).end;
        }
    }
}

/* Every thread of a block calls this. A dropped page covers no bins, and so is skipped. */
TRK_BLOCK_INLINE void trk_tpc_fill_from_chunk(const struct trk_tpc_frame_view *view,
                                              const struct trk_tpc_fragment *fragment,
                                              struct trk_tpc_chunk chunk)
{
    if (chunk.bins.end <= fragment->mapped.begin || chunk.bins.begin >= fragment->mapped.end)
        return;
    if (chunk.digit_count > 0) {
        trk_tpc_fill_from_digits(view, fragment, &chunk);
        return;
    }
    const struct trk_tpc_page page =
        trk_tpc_page_open(view->body + chunk.offset, view->parameters, view->frame);
    if (page.version <= 2)
        trk_tpc_fill_from_records(view, fragment, page);
    else
        trk_tpc_fill_from_blocks(view, fragment, &page, &chunk);
}
