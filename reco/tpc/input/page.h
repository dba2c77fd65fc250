/* Zero-suppressed pages of versions 1 and 2, for C and CUDA.
 *
 *     header | descriptor | record for a time bin | record for the next | ...
 *     record: mask of rows | offsets of all but the first row | row | row | ...
 *     row:    number of runs | (first pad, samples up to the run's end) for each | packed samples
 *
 * trk_tpc_page_check is safe on any TRK_TPC_PAGE_BYTES bytes. The functions that walk records and rows
 * require a page that has passed it. */
#pragma once

#include "reco/tpc/detector/geometry.h"

/* Byte offsets in a page. */
enum {
    TRK_TPC_AT_HEADER_VERSION = 0,
    TRK_TPC_AT_HEADER_BYTES = 1,
    TRK_TPC_AT_LINK = 2, /* unit x 128 + endpoint x 64 + tag */
    TRK_TPC_AT_DETECTOR = 5,
    TRK_TPC_AT_NEXT_PAGE = 8,
    TRK_TPC_AT_USED_BYTES = 10,
    TRK_TPC_AT_UNIT_AND_ENDPOINT = 14,
    TRK_TPC_AT_ORBIT = 20,
    TRK_TPC_AT_PAGE_COUNTER = 36,
    TRK_TPC_AT_VERSION = 64,
    TRK_TPC_AT_SPAN = 65,
    TRK_TPC_AT_UNIT = 66,
    TRK_TPC_AT_CROSSING = 68,
    TRK_TPC_AT_SAMPLES = 70,
    TRK_TPC_AT_RECORDS = 72,
};

enum {
    TRK_TPC_HEADER_BYTES = 64,
    TRK_TPC_TRAILER_BYTES = 16, /* of versions 4 and 5; it starts with the version */
    TRK_TPC_DETECTOR = 3,
    TRK_TPC_TAG_ROWS = 15,  /* versions 1 and 2 */
    TRK_TPC_TAG_LINKS = 21, /* version 3 */
    TRK_TPC_TAG_DENSE = 22, /* versions 4 and 5 */
    TRK_TPC_MASK_ROWS = 15, /* the bit above them is the endpoint */
};

enum trk_tpc_page_status {
    TRK_TPC_PAGE_GOOD,
    TRK_TPC_PAGE_BROKEN,
    TRK_TPC_PAGE_STRAY,
    TRK_TPC_PAGE_UNSUPPORTED,
};

/* A good page that is empty has a span of 0. */
struct trk_tpc_page {
    const uint8_t *bytes;
    enum trk_tpc_page_status status;
    uint32_t cause; /* if unsupported */
    uint32_t used_bytes;
    uint32_t endpoint;
    struct trk_tpc_rows rows;
    uint32_t sample_bits;
    uint32_t sample_count;
    uint32_t first_bin, span_bins;
};

TRK_INLINE uint32_t trk_tpc_u16_at(const uint8_t *bytes, uint32_t offset)
{
    return bytes[offset] | (uint32_t)bytes[offset + 1] << 8;
}

TRK_INLINE uint32_t trk_tpc_bits_set(uint32_t mask)
{
#ifdef __CUDA_ARCH__
    return __popc(mask);
#else
    return (uint32_t)__builtin_popcount(mask);
#endif
}

TRK_INLINE uint32_t trk_tpc_record_mask(const struct trk_tpc_page *page, uint32_t record)
{
    return trk_tpc_u16_at(page->bytes, record) & ((1U << TRK_TPC_MASK_ROWS) - 1);
}

/* Where the index-th of the record's rows with data starts. */
TRK_INLINE uint32_t trk_tpc_row_start(const struct trk_tpc_page *page, uint32_t record, uint32_t index)
{
    return index == 0 ? record + 2 * trk_tpc_bits_set(trk_tpc_record_mask(page, record))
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
    uint32_t rows = trk_tpc_bits_set(trk_tpc_record_mask(page, record));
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

/* Returns why the version is unsupported, or 0 for versions 1 and 2 and for a page with an unknown tag. */
TRK_INLINE uint32_t trk_tpc_version_cause(const uint8_t *bytes, uint32_t tag, uint32_t used_bytes)
{
    uint32_t version = bytes[TRK_TPC_AT_VERSION];
    if (tag == TRK_TPC_TAG_LINKS)
        version = 3;
    else if (tag == TRK_TPC_TAG_DENSE)
        version = bytes[used_bytes - TRK_TPC_TRAILER_BYTES] == 5 ? 5 : 4;
    else if (tag != TRK_TPC_TAG_ROWS || version == 1 || version == 2)
        return 0;
    return version >= 3 && version <= 5 ? TRK_TPC_CAUSE_PAGE_VERSION_3 + (version - 3)
                                        : (uint32_t)TRK_TPC_CAUSE_PAGE_VERSION_UNKNOWN;
}

TRK_INLINE enum trk_tpc_page_status trk_tpc_read_descriptor(struct trk_tpc_page *page,
                                                            const struct trk_tpc_geometry *geometry,
                                                            struct trk_tpc_frame frame)
{
    const uint8_t *bytes = page->bytes;
    uint32_t unit = trk_tpc_u16_at(bytes, TRK_TPC_AT_UNIT);
    uint32_t unit_and_endpoint = trk_tpc_u16_at(bytes, TRK_TPC_AT_UNIT_AND_ENDPOINT);
    page->endpoint = unit_and_endpoint >> 12;
    if (unit != (unit_and_endpoint & 0xFFF) || page->endpoint > 1)
        return TRK_TPC_PAGE_BROKEN;
    uint32_t orbit = trk_tpc_u16_at(bytes, TRK_TPC_AT_ORBIT) | trk_tpc_u16_at(bytes, TRK_TPC_AT_ORBIT + 2)
                                                                   << 16;
    /* The orbit counter may wrap within a frame. */
    uint64_t crossing = (uint64_t)(orbit - frame.first_orbit) * TRK_TPC_ORBIT_CROSSINGS +
                        trk_tpc_u16_at(bytes, TRK_TPC_AT_CROSSING);
    if (unit / TRK_TPC_REGIONS != frame.sector ||
        crossing / TRK_TPC_BIN_CROSSINGS + bytes[TRK_TPC_AT_SPAN] > TRK_TPC_MAX_BINS)
        return TRK_TPC_PAGE_STRAY;
    page->rows = trk_tpc_endpoint_rows(geometry, unit % TRK_TPC_REGIONS, page->endpoint);
    page->sample_bits = bytes[TRK_TPC_AT_VERSION] == 1 ? 10 : 12;
    page->sample_count = trk_tpc_u16_at(bytes, TRK_TPC_AT_SAMPLES);
    page->first_bin = (uint32_t)(crossing / TRK_TPC_BIN_CROSSINGS);
    page->span_bins = bytes[TRK_TPC_AT_SPAN];
    return TRK_TPC_PAGE_GOOD;
}

/* Reads the header and the descriptor; the status covers only these. */
TRK_INLINE struct trk_tpc_page
trk_tpc_page_open(const uint8_t *bytes, const struct trk_tpc_geometry *geometry, struct trk_tpc_frame frame)
{
    struct trk_tpc_page page = {.bytes = bytes,
                                .status = TRK_TPC_PAGE_BROKEN,
                                .used_bytes = trk_tpc_u16_at(bytes, TRK_TPC_AT_USED_BYTES)};
    uint32_t header_version = bytes[TRK_TPC_AT_HEADER_VERSION];
    if ((header_version != 6 && header_version != 7) ||
        bytes[TRK_TPC_AT_HEADER_BYTES] != TRK_TPC_HEADER_BYTES ||
        bytes[TRK_TPC_AT_DETECTOR] != TRK_TPC_DETECTOR || page.used_bytes > TRK_TPC_PAGE_BYTES)
        return page;
    if (page.used_bytes == TRK_TPC_HEADER_BYTES)
        page.status = TRK_TPC_PAGE_GOOD;
    if (page.used_bytes < TRK_TPC_AT_RECORDS)
        return page;
    uint32_t tag = bytes[TRK_TPC_AT_LINK] & 0x3F;
    page.cause = trk_tpc_version_cause(bytes, tag, page.used_bytes);
    if (page.cause != 0)
        page.status = TRK_TPC_PAGE_UNSUPPORTED;
    else if (tag == TRK_TPC_TAG_ROWS)
        page.status = trk_tpc_read_descriptor(&page, geometry, frame);
    return page;
}

/* Opens the page and checks all of it. *end_bin is one past the last bin with a sample, or 0. */
TRK_INLINE struct trk_tpc_page trk_tpc_page_check(const uint8_t *bytes,
                                                  const struct trk_tpc_geometry *geometry,
                                                  struct trk_tpc_frame frame, uint32_t *end_bin)
{
    struct trk_tpc_page page = trk_tpc_page_open(bytes, geometry, frame);
    uint32_t sample_count = 0;
    *end_bin = 0;
    for (uint32_t i = 0, record = TRK_TPC_AT_RECORDS; i < page.span_bins; i++) {
        uint32_t earlier_count = sample_count;
        if (!trk_tpc_record_is_valid(&page, geometry, record, &sample_count)) {
            page.status = TRK_TPC_PAGE_BROKEN;
            break;
        }
        if (sample_count > earlier_count)
            *end_bin = page.first_bin + i + 1;
        record = trk_tpc_next_record(&page, record);
    }
    if (sample_count != page.sample_count)
        page.status = TRK_TPC_PAGE_BROKEN;
    return page;
}
