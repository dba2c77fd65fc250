/* The payload of pages of versions 3 and 4, which name their samples by card and channel. For C and CUDA.
 *
 *     version 4:  header | tail of the previous page's last block | blocks | padding | trigger word |
 * descriptor block:      cards and crossing | link header for each card | the samples of all cards, in 12
 * bits each link header: card, and which groups of 8 channels are present | a mask for each of those groups
 *
 *     version 3:  header | descriptor | words to skip | records
 *     record:     mask of 80 channels | crossing and length | card | samples, five in 64 bits
 *
 * A block is one time bin, and a record is read as a block of one card. The last block of a version-4 page
 * may run on into the stream's next page. It is read in place: offsets from the payload's end on lead into
 * that page's tail. Beyond the tail all bytes read as 0, so every function here is safe on any page that has
 * opened. */
#pragma once

#include "reco/base/exact_math.h"
#include "reco/tpc/input/page.h"

enum {
    TRK_TPC_BLOCK_CARDS = 10, /* at most */
    TRK_TPC_CARD_GROUPS = 10,
    TRK_TPC_ALL_GROUPS = (1 << TRK_TPC_CARD_GROUPS) - 1,
    TRK_TPC_FLAG_ALL_GROUPS = 0x20, /* in a link header's first byte */

    /* Version 3. */
    TRK_TPC_RECORD_AT_CROSSING = 10,
    TRK_TPC_RECORD_AT_CARD = 13,
    TRK_TPC_RECORD_AT_MARKER = 15,
    TRK_TPC_RECORD_MARKER = 0xFC,
    TRK_TPC_WORD_SAMPLES = 10,
};

/* A page, with the rest of its last block if that runs on and has been found. */
struct trk_tpc_payload {
    const struct trk_tpc_page *page;
    const uint8_t *tail;
    uint32_t tail_bytes;
};

struct trk_tpc_block {
    uint32_t bin;
    uint32_t card_count;
    uint32_t first_card, samples_start; /* offsets */
};

struct trk_tpc_link_header {
    uint32_t card;
    uint32_t groups; /* a bit for each that is present */
    uint32_t masks_start, end;
};

/* A bit for each channel with a sample. */
struct trk_tpc_channels {
    uint64_t low;
    uint32_t high; /* from channel 64 on */
};

TRK_INLINE uint32_t trk_tpc_byte_at(const struct trk_tpc_payload *payload, uint32_t offset)
{
    if (offset < payload->page->payload_end)
        return payload->page->bytes[offset];
    offset -= payload->page->payload_end;
    return offset < payload->tail_bytes ? payload->tail[offset] : 0;
}

TRK_INLINE uint32_t trk_tpc_pair_at(const struct trk_tpc_payload *payload, uint32_t offset)
{
    return trk_tpc_byte_at(payload, offset) | trk_tpc_byte_at(payload, offset + 1) << 8;
}

TRK_INLINE struct trk_tpc_link_header trk_tpc_link_header_at(const struct trk_tpc_payload *payload,
                                                             uint32_t offset)
{
    struct trk_tpc_link_header link = {0, TRK_TPC_ALL_GROUPS, offset, offset + TRK_TPC_WORD_BYTES};
    if (payload->page->version == 3) {
        link.card = trk_tpc_byte_at(payload, offset + TRK_TPC_RECORD_AT_CARD);
        return link;
    }
    const uint32_t first = trk_tpc_byte_at(payload, link.masks_start++);
    link.card = first & 0x1F;
    if (!(first & TRK_TPC_FLAG_ALL_GROUPS))
        link.groups = first >> 6 << 8 | trk_tpc_byte_at(payload, link.masks_start++);
    link.end = link.masks_start + trk_count_bits(link.groups);
    return link;
}

TRK_INLINE struct trk_tpc_channels trk_tpc_channels_of(const struct trk_tpc_payload *payload,
                                                       struct trk_tpc_link_header link)
{
    struct trk_tpc_channels channels = {0, 0};
    TRK_UNROLL
    for (uint32_t group = 0; group < TRK_TPC_CARD_GROUPS; group++) {
        const uint32_t mask = link.groups >> group & 1 ? trk_tpc_byte_at(payload, link.masks_start++) : 0;
        if (group < 8)
            channels.low |= (uint64_t)mask << 8 * group;
        else
            channels.high |= mask << 8 * (group - 8);
    }
    return channels;
}

TRK_INLINE uint32_t trk_tpc_channel_count(struct trk_tpc_channels channels)
{
    return trk_count_bits(channels.low) + trk_count_bits(channels.high);
}

/* Removes and returns the lowest channel. Requires one. */
TRK_INLINE uint32_t trk_tpc_take_channel(struct trk_tpc_channels *channels)
{
    const bool is_low = channels->low != 0;
    const uint64_t bits = is_low ? channels->low : channels->high;
    if (is_low)
        channels->low &= channels->low - 1;
    else
        channels->high &= channels->high - 1;
#ifdef __CUDA_ARCH__
    return (is_low ? 0 : 64) + __ffsll(bits) - 1;
#else
    return (is_low ? 0 : 64) + (uint32_t)__builtin_ctzll(bits);
#endif
}

TRK_INLINE struct trk_tpc_block trk_tpc_block_at(const struct trk_tpc_payload *payload, uint32_t offset)
{
    const struct trk_tpc_page *page = payload->page;
    struct trk_tpc_block block = {0, 1, offset, 0};
    if (page->version == 3) {
        const uint32_t delay = trk_tpc_pair_at(payload, offset + TRK_TPC_RECORD_AT_CROSSING) & 0xFFF;
        block.bin = trk_tpc_bin_of(page, page->crossing + delay);
    } else {
        const uint32_t head = trk_tpc_pair_at(payload, offset);
        block.bin = trk_tpc_bin_of(page, head >> 4);
        block.card_count = head & 0xF;
        block.first_card += 2;
    }
    block.samples_start = block.first_card;
    for (uint32_t i = 0; i < block.card_count; i++)
        block.samples_start = trk_tpc_link_header_at(payload, block.samples_start).end;
    return block;
}

TRK_INLINE uint32_t trk_tpc_sample_bit(uint32_t version, uint32_t index)
{
    return 12 * index + (version == 3 ? index / 5 * 4 : 0);
}

TRK_INLINE uint32_t trk_tpc_samples_bytes(uint32_t version, uint32_t count)
{
    return version == 3 ? (count + TRK_TPC_WORD_SAMPLES - 1) / TRK_TPC_WORD_SAMPLES * TRK_TPC_WORD_BYTES
                        : (3 * count + 1) / 2;
}

TRK_INLINE float trk_tpc_block_sample_adc(const struct trk_tpc_payload *payload, struct trk_tpc_block block,
                                          uint32_t index)
{
    const uint32_t bit = trk_tpc_sample_bit(payload->page->version, index);
    return (float)(trk_tpc_pair_at(payload, block.samples_start + bit / 8) >> bit % 8 & 0xFFF) * 0.25F;
}

struct trk_tpc_block_extent {
    uint32_t sample_count, end;
    uint32_t highest_card;
};

TRK_INLINE struct trk_tpc_block_extent trk_tpc_extent_of(const struct trk_tpc_payload *payload,
                                                         struct trk_tpc_block block)
{
    struct trk_tpc_block_extent extent = {0, block.first_card, 0};
    for (uint32_t i = 0; i < block.card_count; i++) {
        const struct trk_tpc_link_header link = trk_tpc_link_header_at(payload, extent.end);
        extent.sample_count += trk_tpc_channel_count(trk_tpc_channels_of(payload, link));
        extent.highest_card = trk_max_u32(extent.highest_card, link.card);
        extent.end = link.end;
    }
    extent.end += trk_tpc_samples_bytes(payload->page->version, extent.sample_count);
    return extent;
}

/* Checks all but where the block ends. */
TRK_INLINE bool trk_tpc_block_is_valid(const struct trk_tpc_payload *payload, struct trk_tpc_block block,
                                       struct trk_tpc_block_extent extent, uint32_t region_cards)
{
    const struct trk_tpc_page *page = payload->page;
    if (page->version == 3 &&
        (trk_tpc_byte_at(payload, block.first_card + TRK_TPC_RECORD_AT_MARKER) != TRK_TPC_RECORD_MARKER ||
         (trk_tpc_pair_at(payload, block.first_card + TRK_TPC_RECORD_AT_CROSSING) >> 12) *
                 TRK_TPC_WORD_BYTES !=
             extent.end - block.samples_start))
        return false;
    return block.card_count <= TRK_TPC_BLOCK_CARDS && extent.highest_card < region_cards &&
           block.bin - page->first_bin < page->span_bins;
}

/* The blocks are decoded in at most `max_runs` runs of this many, which start at offsets noted by the check.
 */
TRK_INLINE uint32_t trk_tpc_run_blocks(const struct trk_tpc_page *page, uint32_t max_runs)
{
    return page->block_count > max_runs ? (page->block_count + max_runs - 1) / max_runs : 1;
}

/* If only the block that runs on is faulty, either page may be to blame, so that block alone is left out. */
TRK_INLINE struct trk_tpc_page_content trk_tpc_check_blocks(const struct trk_tpc_payload *payload,
                                                            const struct trk_tpc_geometry *geometry,
                                                            uint16_t *run_starts, uint32_t max_runs)
{
    const struct trk_tpc_page *page = payload->page;
    const uint32_t region_cards = trk_tpc_region_cards(geometry, page->region);
    const uint32_t run_blocks = trk_tpc_run_blocks(page, max_runs);
    struct trk_tpc_page_content content = {0};
    for (uint32_t offset = page->first_block; content.block_count < page->block_count;
         content.block_count++) {
        if (content.block_count % run_blocks == 0)
            *run_starts++ = (uint16_t)offset;
        const struct trk_tpc_block block = trk_tpc_block_at(payload, offset);
        const struct trk_tpc_block_extent extent = trk_tpc_extent_of(payload, block);
        const bool runs_on = page->runs_on && content.block_count + 1 == page->block_count;
        const bool fits =
            runs_on ? extent.end == page->payload_end + payload->tail_bytes : extent.end <= page->payload_end;
        if (!fits || !trk_tpc_block_is_valid(payload, block, extent, region_cards)) {
            content.is_valid = runs_on && page->sample_count - content.sample_count <=
                                              TRK_TPC_BLOCK_CARDS * TRK_TPC_CARD_CHANNELS;
            return content;
        }
        content.sample_count += extent.sample_count;
        if (extent.sample_count > 0)
            content.end_bin = trk_max_u32(content.end_bin, block.bin + 1);
        offset = extent.end;
    }
    content.is_valid = content.sample_count == page->sample_count;
    return content;
}
