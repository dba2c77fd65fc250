#include "reco/tpc/simulation/raw_writer.h"

#include <string.h>

#include "reco/tpc/input/page.h"

enum {
    SECTION_BYTES = 3 << 20, /* whole digits and whole pages */
    MAX_SPAN_BINS = 255,
    LINKS = 2 * TRK_TPC_REGIONS,
    HEADER_VERSION = 7,
};

/* A readout link: the pages of one region and endpoint. */
struct link {
    uint8_t page[TRK_TPC_PAGE_BYTES];
    uint32_t used_bytes; /* 0 while no page is open */
    uint32_t orbit, first_bin, span_bins, sample_count, page_counter;
};

struct encoder {
    struct trk_buffer *pages;
    struct trk_tpc_geometry geometry;
    struct trk_tpc_frame frame;
    enum trk_tpc_format version;
    struct link links[LINKS];
};

static void put_u16(uint8_t *bytes, uint32_t offset, uint32_t value)
{
    bytes[offset] = (uint8_t)value;
    bytes[offset + 1] = (uint8_t)(value >> 8);
}

static bool close_page(struct encoder *encoder, uint32_t index)
{
    struct link *link = &encoder->links[index];
    if (link->used_bytes == 0)
        return true;
    uint8_t *page = link->page;
    uint32_t unit = encoder->frame.sector * TRK_TPC_REGIONS + index / 2;
    uint32_t endpoint = index % 2;
    uint32_t orbit = encoder->frame.first_orbit + link->orbit;
    page[TRK_TPC_AT_HEADER_VERSION] = HEADER_VERSION;
    page[TRK_TPC_AT_HEADER_BYTES] = TRK_TPC_HEADER_BYTES;
    put_u16(page, TRK_TPC_AT_LINK, unit << 7 | endpoint << 6 | TRK_TPC_TAG_ROWS);
    page[TRK_TPC_AT_DETECTOR] = TRK_TPC_DETECTOR;
    put_u16(page, TRK_TPC_AT_NEXT_PAGE, TRK_TPC_PAGE_BYTES);
    put_u16(page, TRK_TPC_AT_USED_BYTES, link->used_bytes);
    put_u16(page, TRK_TPC_AT_UNIT_AND_ENDPOINT, endpoint << 12 | unit);
    memcpy(page + TRK_TPC_AT_ORBIT, &orbit, sizeof orbit);
    put_u16(page, TRK_TPC_AT_PAGE_COUNTER, link->page_counter++);
    page[TRK_TPC_AT_VERSION] = (uint8_t)encoder->version;
    page[TRK_TPC_AT_SPAN] = (uint8_t)link->span_bins;
    put_u16(page, TRK_TPC_AT_UNIT, unit);
    put_u16(page, TRK_TPC_AT_CROSSING,
            link->first_bin * TRK_TPC_BIN_CROSSINGS - link->orbit * TRK_TPC_ORBIT_CROSSINGS);
    put_u16(page, TRK_TPC_AT_SAMPLES, link->sample_count);
    link->used_bytes = 0;
    return trk_buffer_append(encoder->pages, page, TRK_TPC_PAGE_BYTES);
}

static uint32_t orbit_of(uint32_t bin)
{
    return bin * TRK_TPC_BIN_CROSSINGS / TRK_TPC_ORBIT_CROSSINGS;
}

static void open_page(struct link *link, uint32_t bin)
{
    memset(link->page, 0, sizeof link->page);
    link->page_counter = orbit_of(bin) == link->orbit ? link->page_counter : 0;
    link->orbit = orbit_of(bin);
    link->used_bytes = TRK_TPC_AT_RECORDS;
    link->first_bin = bin;
    link->span_bins = link->sample_count = 0;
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
    float steps_per_adc = version == TRK_TPC_PAGES_V1 ? 1 : 4;
    for (uint32_t i = 0; i < row.count; i++) {
        uint32_t sample = (uint32_t)(row.items[i].charge_adc * steps_per_adc + 0.5F);
        uint32_t at = size + i * bits / 8;
        sample = sample >> bits ? (1U << bits) - 1 : sample;
        put_u16(bytes, at, bytes[at] | sample << i * bits % 8);
    }
    return size + ((uint32_t)row.count * bits + 7) / 8;
}

/* One time bin of one link. Even with every pad fired it is far smaller than a page. */
struct record {
    uint32_t mask, row_count, size;
    uint32_t row_starts[TRK_TPC_MASK_ROWS];
    uint8_t rows[TRK_TPC_PAGE_BYTES / 2];
};

static uint32_t record_bytes(const struct record *record)
{
    return (2 * record->row_count + record->size + 1) & ~1U;
}

static void append_record(struct link *link, const struct record *record, uint32_t endpoint)
{
    uint32_t start = link->used_bytes;
    uint32_t rows_start = start + 2 * record->row_count;
    put_u16(link->page, start, endpoint << TRK_TPC_MASK_ROWS | record->mask);
    for (uint32_t i = 1; i < record->row_count; i++)
        put_u16(link->page, start + 2 * i, rows_start + record->row_starts[i]);
    memcpy(link->page + rows_start, record->rows, record->size);
    link->used_bytes += record_bytes(record);
    link->span_bins++;
}

/* Encodes the digits at the front that share a time bin and a link. */
static bool encode_record(struct encoder *encoder, struct trk_tpc_digits *rest)
{
    uint32_t bin = (uint32_t)rest->items->time_bin;
    uint32_t region = trk_tpc_region_of(&encoder->geometry, rest->items->row);
    uint32_t endpoint = rest->items->row >= trk_tpc_endpoint_rows(&encoder->geometry, region, 1).first;
    struct trk_tpc_rows rows = trk_tpc_endpoint_rows(&encoder->geometry, region, endpoint);
    struct trk_tpc_digits digits = take_rows(rest, rows.first + rows.count);
    struct record record = {0};
    for (struct trk_tpc_digits left = digits; left.count > 0;) {
        uint32_t row = left.items->row;
        record.mask |= 1U << (row - rows.first);
        record.row_starts[record.row_count++] = record.size;
        record.size += encode_row(record.rows + record.size, take_rows(&left, row + 1), encoder->version);
    }

    struct link *link = &encoder->links[2 * region + endpoint];
    uint32_t empty_bins = bin - link->first_bin - link->span_bins;
    if (link->used_bytes == 0 || orbit_of(bin) != link->orbit || bin - link->first_bin >= MAX_SPAN_BINS ||
        link->used_bytes + 2 * empty_bins + record_bytes(&record) > TRK_TPC_PAGE_BYTES) {
        if (!close_page(encoder, 2 * region + endpoint))
            return false;
        open_page(link, bin);
    }
    for (; link->first_bin + link->span_bins < bin; link->span_bins++, link->used_bytes += 2)
        put_u16(link->page, link->used_bytes, endpoint << TRK_TPC_MASK_ROWS);
    append_record(link, &record, endpoint);
    link->sample_count += (uint32_t)digits.count;
    return true;
}

bool trk_tpc_encode_pages(struct trk_buffer *pages, struct trk_tpc_frame frame, struct trk_tpc_digits digits,
                          enum trk_tpc_format version)
{
    struct encoder encoder = {
        .pages = pages, .geometry = trk_tpc_geometry(), .frame = frame, .version = version};
    bool ok = true;
    while (ok && digits.count > 0)
        ok = encode_record(&encoder, &digits);
    for (uint32_t index = 0; ok && index < LINKS; index++)
        ok = close_page(&encoder, index);
    return ok;
}

static bool append_sections(struct trk_buffer *body, uint32_t type, uint32_t item_bytes,
                            struct trk_bytes items)
{
    bool ok = true;
    for (size_t done = 0; ok && done < items.size; done += SECTION_BYTES) {
        size_t bytes = items.size - done < SECTION_BYTES ? items.size - done : SECTION_BYTES;
        ok = trk_buffer_append_section(body, type, item_bytes, bytes / item_bytes, items.data + done);
    }
    return ok;
}

bool trk_tpc_write_frame(struct trk_buffer *body, struct trk_tpc_frame frame, struct trk_tpc_digits digits,
                         enum trk_tpc_format format, struct trk_error *error)
{
    bool ok = trk_buffer_append_section(body, TRK_SECTION_TPC_FRAME, sizeof frame, 1, &frame);
    if (format == TRK_TPC_DIGITS) {
        struct trk_bytes bytes = {(const uint8_t *)digits.items, digits.count * sizeof *digits.items};
        ok = ok && append_sections(body, TRK_SECTION_TPC_DIGITS, sizeof *digits.items, bytes);
    } else {
        struct trk_buffer pages = {0};
        ok = ok && trk_tpc_encode_pages(&pages, frame, digits, format) &&
             append_sections(body, TRK_SECTION_TPC_PAGES, TRK_TPC_PAGE_BYTES, trk_buffer_bytes(&pages));
        trk_buffer_free(&pages);
    }
    return ok || trk_fail(error, "no memory for a frame of %zu digits", digits.count);
}
