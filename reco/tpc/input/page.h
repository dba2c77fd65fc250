/* What the zero-suppressed pages of all versions share, for C and CUDA: ALICE's raw data header, and a
 * descriptor that gives the version, the time range and the number of samples. The descriptor follows the
 * header, except in version 4, where it is the trailer. row_page.h and link_page.h read the payloads.
 *
 * A sector has 20 streams of pages, two endpoints for each region. No page holds data of two orbits. */
#pragma once

#include "reco/base/exact_math.h"
#include "reco/tpc/detector/parameters.h"

/* Byte offsets in a page. O2 leaves some fields 0 when it encodes into memory, so decoding must not need
 * them. */
enum {
    TRK_TPC_AT_HEADER_VERSION = 0,
    TRK_TPC_AT_HEADER_BYTES = 1,
    TRK_TPC_AT_STREAM_ID = 2, /* unit x 128 + endpoint x 64 + tag */
    TRK_TPC_AT_DETECTOR = 5,  /* may be 0 */
    TRK_TPC_AT_NEXT_PAGE = 8, /* may be 0 */
    TRK_TPC_AT_USED_BYTES = 10,
    TRK_TPC_AT_UNIT_AND_ENDPOINT = 14, /* may be 0 */
    TRK_TPC_AT_ORBIT = 20,
    TRK_TPC_AT_TRIGGER_TYPE = 32, /* may be 0 */
    TRK_TPC_AT_PAGE_COUNTER = 36,
    TRK_TPC_AT_STOP_MARK = 38, /* may be 0 */
    TRK_TPC_AT_DATA_KIND = 48,
    TRK_TPC_AT_RECORDS = 72, /* versions 1 and 2 */
};

/* Byte offsets in a descriptor. That of versions 1 and 2 ends after the samples. */
enum {
    TRK_TPC_AT_VERSION = 0,
    TRK_TPC_AT_SPAN = 1,
    TRK_TPC_AT_UNIT = 2,
    TRK_TPC_AT_CROSSING = 4,
    TRK_TPC_AT_SAMPLES = 6,
    TRK_TPC_AT_FIRST_BLOCK = 8, /* version 3 counts the 16-byte words before it */
    TRK_TPC_AT_BLOCK_COUNT = 10,
    TRK_TPC_AT_FLAGS = 12,
    TRK_TPC_AT_MARKER = 15,
};

enum {
    TRK_TPC_HEADER_BYTES = 64,
    TRK_TPC_WORD_BYTES = 16, /* of a long descriptor, a trigger word, and the words of version 3 */
    TRK_TPC_DETECTOR = 3,
    TRK_TPC_DESCRIPTOR_MARKER = 0xFD,

    TRK_TPC_TAG_ROWS = 15, /* versions 1 and 2 */
    TRK_TPC_TAG_CURRENTS = 20,
    TRK_TPC_TAG_LINKS = 21, /* version 3 */
    TRK_TPC_TAG_DENSE = 22, /* versions 4 and 5 */
    TRK_TPC_KIND_SAMPLES = 2,
    TRK_TPC_KIND_CURRENTS = 3,

    TRK_TPC_FLAG_TRIGGER_WORD = 1,
    TRK_TPC_FLAG_LONG_SPAN = 2, /* 256 bins more */
    TRK_TPC_FLAG_RUNS_ON = 4,
};

enum trk_tpc_page_status {
    TRK_TPC_PAGE_GOOD,
    TRK_TPC_PAGE_BROKEN,
    TRK_TPC_PAGE_STRAY,
    TRK_TPC_PAGE_UNSUPPORTED,
};

struct trk_tpc_page {
    const uint8_t *bytes;
    enum trk_tpc_page_status status;
    uint32_t cause; /* if unsupported */
    uint32_t used_bytes;
    bool is_in_frame; /* the header is sound, and names this frame's sector and time */
    uint32_t region, endpoint;
    uint32_t orbit; /* from the frame's first */

    /* The rest is set for a good page with a payload. */
    uint32_t version;
    uint32_t sample_count;
    uint32_t crossing, first_bin, span_bins;
    /* Versions 1 and 2. */
    struct trk_tpc_rows rows;
    uint32_t sample_bits;
    /* Versions 3 and 4. */
    uint32_t first_block, block_count, payload_end;
    bool runs_on;
};

/* What a check of the payload finds. */
struct trk_tpc_page_content {
    bool is_valid;
    uint32_t sample_count;
    uint32_t end_bin;     /* one past the last bin with a sample, or 0 */
    uint32_t block_count; /* that can be decoded; versions 3 and 4 */
};

TRK_INLINE uint32_t trk_tpc_u16_at(const uint8_t *bytes, uint32_t offset)
{
    return bytes[offset] | (uint32_t)bytes[offset + 1] << 8;
}

TRK_INLINE uint32_t trk_tpc_u32_at(const uint8_t *bytes, uint32_t offset)
{
    return trk_tpc_u16_at(bytes, offset) | trk_tpc_u16_at(bytes, offset + 2) << 16;
}

TRK_INLINE uint32_t trk_tpc_page_unit(const uint8_t *bytes)
{
    return trk_tpc_u16_at(bytes, TRK_TPC_AT_STREAM_ID) >> 7;
}

TRK_INLINE uint32_t trk_tpc_page_tag(const uint8_t *bytes)
{
    return bytes[TRK_TPC_AT_STREAM_ID] & 0x3FU;
}

TRK_INLINE bool trk_tpc_header_is_sound(const uint8_t *bytes)
{
    const uint32_t version = bytes[TRK_TPC_AT_HEADER_VERSION], detector = bytes[TRK_TPC_AT_DETECTOR];
    const uint32_t used_bytes = trk_tpc_u16_at(bytes, TRK_TPC_AT_USED_BYTES);
    return (version == 6 || version == 7) && bytes[TRK_TPC_AT_HEADER_BYTES] == TRK_TPC_HEADER_BYTES &&
           (detector == TRK_TPC_DETECTOR || detector == 0) && used_bytes >= TRK_TPC_HEADER_BYTES &&
           used_bytes <= TRK_TPC_PAGE_BYTES;
}

/* The readout units also send integrated currents, which the cluster finder has no use for. */
TRK_INLINE bool trk_tpc_has_payload(const uint8_t *bytes)
{
    return trk_tpc_u16_at(bytes, TRK_TPC_AT_USED_BYTES) > TRK_TPC_HEADER_BYTES &&
           !(trk_tpc_page_tag(bytes) == TRK_TPC_TAG_CURRENTS &&
             bytes[TRK_TPC_AT_DATA_KIND] == TRK_TPC_KIND_CURRENTS);
}

/* The bin of a crossing in the page's orbit. */
TRK_INLINE uint32_t trk_tpc_bin_of(const struct trk_tpc_page *page, uint32_t crossing)
{
    return (page->orbit * TRK_TPC_ORBIT_CROSSINGS + crossing) / TRK_TPC_BIN_CROSSINGS;
}

/* Why a page of this tag and version cannot be read; 0 if it can. */
TRK_INLINE uint32_t trk_tpc_version_cause(uint32_t tag, uint32_t version, bool has_channel_map)
{
    if (tag == TRK_TPC_TAG_ROWS && (version == 1 || version == 2))
        return 0;
    if ((tag == TRK_TPC_TAG_LINKS && version == 3) || (tag == TRK_TPC_TAG_DENSE && version == 4))
        return has_channel_map ? 0 : TRK_TPC_CAUSE_PAGE_VERSION_3 + (version - 3);
    return version == 5 ? TRK_TPC_CAUSE_PAGE_VERSION_5 : TRK_TPC_CAUSE_PAGE_VERSION_UNKNOWN;
}

/* Reads the fields that only versions 3 and 4 have. False if they contradict the page. */
TRK_INLINE bool trk_tpc_read_link_fields(struct trk_tpc_page *page, const uint8_t *descriptor)
{
    page->first_block = trk_tpc_u16_at(descriptor, TRK_TPC_AT_FIRST_BLOCK);
    page->block_count = trk_tpc_u16_at(descriptor, TRK_TPC_AT_BLOCK_COUNT);
    page->payload_end = page->used_bytes;
    page->span_bins++; /* here the span leaves out the first bin */
    if (page->version == 3) {
        page->first_block = TRK_TPC_HEADER_BYTES + (1 + page->first_block) * TRK_TPC_WORD_BYTES;
    } else {
        const uint32_t flags = descriptor[TRK_TPC_AT_FLAGS];
        page->payload_end -= (flags & TRK_TPC_FLAG_TRIGGER_WORD ? 2 : 1) * TRK_TPC_WORD_BYTES;
        page->span_bins += flags & TRK_TPC_FLAG_LONG_SPAN ? 256 : 0;
        page->runs_on = flags & TRK_TPC_FLAG_RUNS_ON;
    }
    if (page->block_count == 0) /* its time range means nothing */
        page->crossing = page->span_bins = 0;
    return page->first_block >= TRK_TPC_HEADER_BYTES && page->first_block <= page->payload_end &&
           (!page->runs_on || (page->used_bytes == TRK_TPC_PAGE_BYTES && page->block_count > 0));
}

TRK_INLINE enum trk_tpc_page_status trk_tpc_read_descriptor(struct trk_tpc_page *page,
                                                            const struct trk_tpc_parameters *parameters)
{
    const uint32_t tag = trk_tpc_page_tag(page->bytes);
    const bool by_link = tag == TRK_TPC_TAG_LINKS || tag == TRK_TPC_TAG_DENSE;
    if ((!by_link && tag != TRK_TPC_TAG_ROWS) ||
        page->used_bytes < (by_link ? TRK_TPC_HEADER_BYTES + TRK_TPC_WORD_BYTES : +TRK_TPC_AT_RECORDS))
        return TRK_TPC_PAGE_BROKEN;
    const uint8_t *descriptor =
        page->bytes +
        (tag == TRK_TPC_TAG_DENSE ? page->used_bytes - TRK_TPC_WORD_BYTES : +TRK_TPC_HEADER_BYTES);
    if (by_link && descriptor[TRK_TPC_AT_MARKER] != TRK_TPC_DESCRIPTOR_MARKER)
        return TRK_TPC_PAGE_BROKEN;
    page->version = descriptor[TRK_TPC_AT_VERSION];
    page->cause = trk_tpc_version_cause(tag, page->version, parameters->has_channel_map);
    if (page->cause != 0)
        return TRK_TPC_PAGE_UNSUPPORTED;

    page->sample_count = trk_tpc_u16_at(descriptor, TRK_TPC_AT_SAMPLES);
    page->crossing = trk_tpc_u16_at(descriptor, TRK_TPC_AT_CROSSING);
    page->span_bins = descriptor[TRK_TPC_AT_SPAN];
    page->rows = trk_tpc_endpoint_rows(&parameters->geometry, page->region, page->endpoint);
    page->sample_bits = page->version == 1 ? 10 : 12;
    if (trk_tpc_u16_at(descriptor, TRK_TPC_AT_UNIT) != trk_tpc_page_unit(page->bytes) ||
        (by_link && !trk_tpc_read_link_fields(page, descriptor)))
        return TRK_TPC_PAGE_BROKEN;
    page->first_bin = trk_tpc_bin_of(page, page->crossing);
    return page->is_in_frame && page->first_bin + page->span_bins <= TRK_TPC_MAX_BINS ? TRK_TPC_PAGE_GOOD
                                                                                      : TRK_TPC_PAGE_STRAY;
}

/* Reads the header and the descriptor; the status covers only these. Safe on any TRK_TPC_PAGE_BYTES bytes. */
TRK_INLINE struct trk_tpc_page trk_tpc_page_open(const uint8_t *bytes,
                                                 const struct trk_tpc_parameters *parameters,
                                                 struct trk_tpc_frame frame)
{
    struct trk_tpc_page page = {.bytes = bytes,
                                .status = TRK_TPC_PAGE_BROKEN,
                                .used_bytes = trk_tpc_u16_at(bytes, TRK_TPC_AT_USED_BYTES)};
    if (!trk_tpc_header_is_sound(bytes))
        return page;
    page.region = trk_tpc_page_unit(bytes) % TRK_TPC_REGIONS;
    page.endpoint = bytes[TRK_TPC_AT_STREAM_ID] >> 6 & 1U;
    page.orbit = trk_tpc_u32_at(bytes, TRK_TPC_AT_ORBIT) - frame.first_orbit; /* the counter may wrap */
    page.is_in_frame =
        trk_tpc_page_unit(bytes) / TRK_TPC_REGIONS == frame.sector && page.orbit < TRK_TPC_MAX_ORBITS;
    page.status = trk_tpc_has_payload(bytes) ? trk_tpc_read_descriptor(&page, parameters) : TRK_TPC_PAGE_GOOD;
    return page;
}
