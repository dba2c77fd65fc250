/* The page encoders behind trk_tpc_encode_pages. */
#pragma once

#include "reco/tpc/input/page.h"
#include "reco/tpc/simulation/raw_writer.h"

struct trk_tpc_encoding {
    struct trk_buffer *pages;
    struct trk_tpc_geometry geometry;
    struct trk_tpc_frame frame;
    enum trk_tpc_format version;
};

/* The page that a stream is filling. */
struct trk_tpc_open_page {
    uint8_t bytes[TRK_TPC_PAGE_BYTES];
    uint32_t used_bytes; /* 0 while no page is open */
    uint32_t orbit, page_counter;
    uint32_t first_bin, span_bins, sample_count; /* as the descriptor states them */
};

static inline void trk_tpc_put_u16(uint8_t *bytes, uint32_t offset, uint32_t value)
{
    bytes[offset] = (uint8_t)value;
    bytes[offset + 1] = (uint8_t)(value >> 8);
}

static inline uint32_t trk_tpc_orbit_of(uint32_t bin)
{
    return bin * TRK_TPC_BIN_CROSSINGS / TRK_TPC_ORBIT_CROSSINGS;
}

static inline uint32_t trk_tpc_crossing_of(uint32_t bin)
{
    return bin * TRK_TPC_BIN_CROSSINGS % TRK_TPC_ORBIT_CROSSINGS;
}

/* Rounded, and clipped to what the version's samples hold. */
static inline uint32_t trk_tpc_sample_of(float charge_adc, enum trk_tpc_format version)
{
    const uint32_t largest = version == TRK_TPC_PAGES_V1 ? 0x3FF : 0xFFF;
    const float steps = charge_adc * (version == TRK_TPC_PAGES_V1 ? 1.0F : 4.0F) + 0.5F;
    return steps < (float)largest ? (uint32_t)steps : largest;
}

/* The sample's bits must be zero. */
static inline void trk_tpc_put_sample(uint8_t *samples, uint32_t bit, uint32_t sample)
{
    trk_tpc_put_u16(samples, bit / 8, samples[bit / 8] | sample << bit % 8);
}

void trk_tpc_start_page(struct trk_tpc_open_page *page, uint32_t bin, uint32_t used_bytes);
/* Writes the header, and the fields that all descriptors have, then appends the page. */
bool trk_tpc_finish_page(const struct trk_tpc_encoding *encoding, uint32_t stream,
                         struct trk_tpc_open_page *page, uint8_t *descriptor);

/* Versions 1 and 2. */
bool trk_tpc_encode_rows(const struct trk_tpc_encoding *encoding, struct trk_tpc_digits digits);
/* Versions 3 and 4. */
bool trk_tpc_encode_links(const struct trk_tpc_encoding *encoding, const struct trk_tpc_channel_map *map,
                          struct trk_tpc_digits digits);
