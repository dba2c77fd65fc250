#include "reco/tpc/simulation/raw_writer.h"

#include <string.h>

#include "reco/tpc/simulation/encoders.h"

enum {
    SECTION_BYTES = 3 << 20, /* whole digits and whole pages */
    HEADER_VERSION = 7,
};

void trk_tpc_start_page(struct trk_tpc_open_page *page, uint32_t bin, uint32_t used_bytes)
{
    const uint32_t orbit = trk_tpc_orbit_of(bin);
    *page = (struct trk_tpc_open_page){.used_bytes = used_bytes,
                                       .orbit = orbit,
                                       .page_counter = orbit == page->orbit ? page->page_counter : 0,
                                       .first_bin = bin};
}

bool trk_tpc_finish_page(const struct trk_tpc_encoding *encoding, uint32_t stream,
                         struct trk_tpc_open_page *page, uint8_t *descriptor)
{
    static const uint8_t tags[] = {0, TRK_TPC_TAG_ROWS, TRK_TPC_TAG_ROWS, TRK_TPC_TAG_LINKS,
                                   TRK_TPC_TAG_DENSE};
    const uint32_t unit = encoding->frame.sector * TRK_TPC_REGIONS + stream / 2, endpoint = stream % 2;
    const uint32_t orbit = encoding->frame.first_orbit + page->orbit;
    uint8_t *header = page->bytes;
    header[TRK_TPC_AT_HEADER_VERSION] = HEADER_VERSION;
    header[TRK_TPC_AT_HEADER_BYTES] = TRK_TPC_HEADER_BYTES;
    trk_tpc_put_u16(header, TRK_TPC_AT_STREAM_ID, unit << 7 | endpoint << 6 | tags[encoding->version]);
    header[TRK_TPC_AT_DETECTOR] = TRK_TPC_DETECTOR;
    trk_tpc_put_u16(header, TRK_TPC_AT_NEXT_PAGE, TRK_TPC_PAGE_BYTES);
    trk_tpc_put_u16(header, TRK_TPC_AT_USED_BYTES, page->used_bytes);
    trk_tpc_put_u16(header, TRK_TPC_AT_UNIT_AND_ENDPOINT, endpoint << 12 | unit);
    memcpy(header + TRK_TPC_AT_ORBIT, &orbit, sizeof orbit);
    trk_tpc_put_u16(header, TRK_TPC_AT_PAGE_COUNTER, page->page_counter++);
    header[TRK_TPC_AT_DATA_KIND] = TRK_TPC_KIND_SAMPLES;
    descriptor[TRK_TPC_AT_VERSION] = (uint8_t)encoding->version;
    descriptor[TRK_TPC_AT_SPAN] = (uint8_t)page->span_bins;
    trk_tpc_put_u16(descriptor, TRK_TPC_AT_UNIT, unit);
    trk_tpc_put_u16(descriptor, TRK_TPC_AT_CROSSING, trk_tpc_crossing_of(page->first_bin));
    trk_tpc_put_u16(descriptor, TRK_TPC_AT_SAMPLES, page->sample_count);
    page->used_bytes = 0;
    return trk_buffer_append(encoding->pages, page->bytes, TRK_TPC_PAGE_BYTES);
}

bool trk_tpc_encode_pages(struct trk_buffer *pages, struct trk_tpc_frame frame, struct trk_tpc_digits digits,
                          enum trk_tpc_format version, const struct trk_tpc_channel_map *map)
{
    const struct trk_tpc_encoding encoding = {pages, trk_tpc_geometry(), frame, version};
    return version <= TRK_TPC_PAGES_V2 ? trk_tpc_encode_rows(&encoding, digits)
                                       : trk_tpc_encode_links(&encoding, map, digits);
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
                         enum trk_tpc_format format, const struct trk_tpc_channel_map *map,
                         struct trk_error *error)
{
    bool ok = trk_buffer_append_section(body, TRK_SECTION_TPC_FRAME, sizeof frame, 1, &frame);
    if (format == TRK_TPC_DIGITS) {
        struct trk_bytes bytes = {(const uint8_t *)digits.items, digits.count * sizeof *digits.items};
        ok = ok && append_sections(body, TRK_SECTION_TPC_DIGITS, sizeof *digits.items, bytes);
    } else {
        struct trk_buffer pages = {0};
        ok = ok && trk_tpc_encode_pages(&pages, frame, digits, format, map) &&
             append_sections(body, TRK_SECTION_TPC_PAGES, TRK_TPC_PAGE_BYTES, trk_buffer_bytes(&pages));
        trk_buffer_free(&pages);
    }
    return ok || trk_fail(error, "no memory for a frame of %zu digits", digits.count);
}
