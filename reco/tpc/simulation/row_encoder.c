/* Encodes pages of versions 1 and 2, which input/row_page.h describes. */
#include <string.h>

#include "reco/tpc/input/row_page.h"
#include "reco/tpc/simulation/encoders.h"

enum {
    MAX_SPAN_BINS = 255,
};

static bool close_page(const struct trk_tpc_encoding *encoding, uint32_t stream,
                       struct trk_tpc_open_page *page)
{
    return page->used_bytes == 0 ||
           trk_tpc_finish_page(encoding, stream, page, page->bytes + TRK_TPC_HEADER_BYTES);
}

/* Removes and returns the leading digits that share a time bin and lie below `end_row`. */
static struct trk_tpc_digits take_rows(struct trk_tpc_digits *rest, uint32_t end_row)
{
    struct trk_tpc_digits taken = {rest->items, 0};
    while (taken.count < rest->count && taken.items[taken.count].row < end_row &&
           taken.items[taken.count].time_bin == taken.items[0].time_bin)
        taken.count++;
    *rest = (struct trk_tpc_digits){rest->items + taken.count, rest->count - taken.count};
    return taken;
}

/* `bytes` must be zero. Returns the number of bytes written. */
static uint32_t encode_row(uint8_t *bytes, struct trk_tpc_digits row, enum trk_tpc_format version)
{
    uint32_t size = 1;
    for (uint32_t i = 0; i < row.count; i++) {
        if (i == 0 || row.items[i].pad != row.items[i - 1].pad + 1) {
            bytes[0]++;
            bytes[size] = row.items[i].pad;
            size += 2;
        }
        bytes[size - 1] = (uint8_t)(i + 1);
    }
    uint32_t bits = version == TRK_TPC_PAGES_V1 ? 10 : 12;
    for (uint32_t i = 0; i < row.count; i++)
        trk_tpc_put_sample(bytes + size, i * bits, trk_tpc_sample_of(row.items[i].charge_adc, version));
    return size + ((uint32_t)row.count * bits + 7) / 8;
}

/* One time bin of one stream. Even with every pad fired it is far smaller than a page. */
struct record {
    uint32_t mask, row_count, size;
    uint32_t row_starts[TRK_TPC_MASK_ROWS];
    uint8_t rows[TRK_TPC_PAGE_BYTES / 2];
};

static uint32_t record_bytes(const struct record *record)
{
    return (2 * record->row_count + record->size + 1) & ~1U;
}

static void append_record(struct trk_tpc_open_page *page, const struct record *record, uint32_t endpoint)
{
    uint32_t start = page->used_bytes;
    uint32_t rows_start = start + 2 * record->row_count;
    trk_tpc_put_u16(page->bytes, start, endpoint << TRK_TPC_MASK_ROWS | record->mask);
    for (uint32_t i = 1; i < record->row_count; i++)
        trk_tpc_put_u16(page->bytes, start + 2 * i, rows_start + record->row_starts[i]);
    memcpy(page->bytes + rows_start, record->rows, record->size);
    page->used_bytes += record_bytes(record);
    page->span_bins++;
}

/* Encodes the digits at the front that share a time bin and a stream. */
static bool encode_record(const struct trk_tpc_encoding *encoding, struct trk_tpc_open_page *pages,
                          struct trk_tpc_digits *rest)
{
    uint32_t bin = (uint32_t)rest->items->time_bin;
    uint32_t region = trk_tpc_region_of(&encoding->geometry, rest->items->row);
    uint32_t endpoint = rest->items->row >= trk_tpc_endpoint_rows(&encoding->geometry, region, 1).first;
    struct trk_tpc_rows rows = trk_tpc_endpoint_rows(&encoding->geometry, region, endpoint);
    struct trk_tpc_digits digits = take_rows(rest, rows.first + rows.count);
    struct record record = {0};
    for (struct trk_tpc_digits left = digits; left.count > 0;) {
        uint32_t row = left.items->row;
        record.mask |= 1U << (row - rows.first);
        record.row_starts[record.row_count++] = record.size;
        record.size += encode_row(record.rows + record.size, take_rows(&left, row + 1), encoding->version);
    }

    struct trk_tpc_open_page *page = &pages[2 * region + endpoint];
    uint32_t empty_bins = bin - page->first_bin - page->span_bins;
    if (page->used_bytes == 0 || trk_tpc_orbit_of(bin) != page->orbit ||
        bin - page->first_bin >= MAX_SPAN_BINS ||
        page->used_bytes + 2 * empty_bins + record_bytes(&record) > TRK_TPC_PAGE_BYTES) {
        if (!close_page(encoding, 2 * region + endpoint, page))
            return false;
        trk_tpc_start_page(page, bin, TRK_TPC_AT_RECORDS);
    }
    for (; page->first_bin + page->span_bins < bin; page->span_bins++, page->used_bytes += 2)
        trk_tpc_put_u16(page->bytes, page->used_bytes, endpoint << TRK_TPC_MASK_ROWS);
    append_record(page, &record, endpoint);
    page->sample_count += (uint32_t)digits.count;
    return true;
}

bool trk_tpc_encode_rows(const struct trk_tpc_encoding *encoding, struct trk_tpc_digits digits)
{
    struct trk_tpc_open_page pages[TRK_TPC_STREAMS] = {0};
    bool ok = true;
    while (ok && digits.count > 0)
        ok = encode_record(encoding, pages, &digits);
    for (uint32_t stream = 0; ok && stream < TRK_TPC_STREAMS; stream++)
        ok = close_page(encoding, stream, &pages[stream]);
    return ok;
}
