/* The payload of pages of versions 1 and 2, which name their samples by row and pad. For C and CUDA.
 *
 *     header | descriptor | record for a time bin | record for the next | ...
 *     record: mask of rows | offsets of all but the first row | row | row | ...
 *     row:    number of runs | (first pad, samples up to the run's end) for each | packed samples
 *
 * trk_tpc_check_records is safe on any page that has opened. The other functions require one that has passed
 * it. */
#pragma once

#include "reco/tpc/input/page.h"

enum {
    TRK_TPC_MASK_ROWS = 15, /* the bit above them is the endpoint */
};

TRK_INLINE uint32_t trk_tpc_record_mask(const struct trk_tpc_page *page, uint32_t record)
{
    return trk_tpc_u16_at(page->bytes, record) & ((1U << TRK_TPC_MASK_ROWS) - 1);
}

/* Where the index-th of the record's rows with data starts. */
TRK_INLINE uint32_t trk_tpc_row_start(const struct trk_tpc_page *page, uint32_t record, uint32_t index)
{
    return index == 0 ? record + 2 * trk_count_bits(trk_tpc_record_mask(page, record))
                      : trk_tpc_u16_at(page->bytes, record + 2 * index);
}

TRK_INLINE uint32_t trk_tpc_row_samples_start(const struct trk_tpc_page *page, uint32_t row_start)
{
    return row_start + 1 + 2U * page->bytes[row_start];
}

/* The byte before the samples is their count. In a row without runs it is the run count, which is 0 too. */
TRK_INLINE uint32_t trk_tpc_row_end(const struct trk_tpc_page *page, uint32_t row_start)
{
    uint32_t samples = trk_tpc_row_samples_start(page, row_start);
    return samples + (page->bytes[samples - 1] * page->sample_bits + 7) / 8;
}

TRK_INLINE uint32_t trk_tpc_next_record(const struct trk_tpc_page *page, uint32_t record)
{
    uint32_t rows = trk_count_bits(trk_tpc_record_mask(page, record));
    if (rows == 0)
        return record + 2;
    return (trk_tpc_row_end(page, trk_tpc_row_start(page, record, rows - 1)) + 1) & ~1U;
}

/* Samples of 10 and of 12 bits both lie in exactly two bytes. */
TRK_INLINE float trk_tpc_sample_adc(const struct trk_tpc_page *page, uint32_t samples_start, uint32_t index)
{
    uint32_t bit = index * page->sample_bits;
    uint32_t value = trk_tpc_u16_at(page->bytes, samples_start + bit / 8) >> bit % 8;
    return page->sample_bits == 10 ? (float)(value & 0x3FF) : (float)(value & 0xFFF) * 0.25F;
}

/* Adds the row's samples to *sample_count. */
TRK_INLINE bool trk_tpc_row_is_valid(const struct trk_tpc_page *page, uint32_t row_start, uint32_t pads,
                                     uint32_t *sample_count)
{
    if (row_start >= page->used_bytes)
        return false;
    uint32_t samples_start = trk_tpc_row_samples_start(page, row_start);
    if (samples_start > page->used_bytes || trk_tpc_row_end(page, row_start) > page->used_bytes)
        return false;
    uint32_t total = 0;
    for (uint32_t run = row_start + 1; run < samples_start; run += 2) {
        uint32_t run_end = page->bytes[run + 1];
        if (run_end < total || page->bytes[run] + (run_end - total) > pads)
            return false;
        total = run_end;
    }
    *sample_count += total;
    return true;
}

/* Rows must follow each other, so that no byte is decoded twice. */
TRK_INLINE bool trk_tpc_record_is_valid(const struct trk_tpc_page *page,
                                        const struct trk_tpc_geometry *geometry, uint32_t record,
                                        uint32_t *sample_count)
{
    if (record + 2 > page->used_bytes)
        return false;
    uint32_t mask = trk_tpc_record_mask(page, record);
    if (mask == 0)
        return true;
    uint32_t end = trk_tpc_row_start(page, record, 0);
    if (end > page->used_bytes || mask >> page->rows.count != 0 ||
        trk_tpc_u16_at(page->bytes, record) >> TRK_TPC_MASK_ROWS != page->endpoint)
        return false;
    for (uint32_t row = page->rows.first, index = 0; mask != 0; mask >>= 1, row++) {
        if (!(mask & 1))
            continue;
        uint32_t start = trk_tpc_row_start(page, record, index++);
        if (start < end || !trk_tpc_row_is_valid(page, start, trk_tpc_row_pads(geometry, row), sample_count))
            return false;
        end = trk_tpc_row_end(page, start);
    }
    return true;
}

TRK_INLINE struct trk_tpc_page_content trk_tpc_check_records(const struct trk_tpc_page *page,
                                                             const struct trk_tpc_geometry *geometry)
{
    struct trk_tpc_page_content content = {0};
    for (uint32_t i = 0, record = TRK_TPC_AT_RECORDS; i < page->span_bins; i++) {
        uint32_t earlier_count = content.sample_count;
        if (!trk_tpc_record_is_valid(page, geometry, record, &content.sample_count))
            return content;
        if (content.sample_count > earlier_count)
            content.end_bin = page->first_bin + i + 1;
        record = trk_tpc_next_record(page, record);
    }
    content.is_valid = content.sample_count == page->sample_count;
    return content;
}
