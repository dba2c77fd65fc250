/* Encodes pages of versions 3 and 4, which input/link_page.h describes. The payloads are those that O2's
 * encoder makes. */
#include <stdlib.h>
#include <string.h>

#include "reco/tpc/input/link_page.h"
#include "reco/tpc/simulation/encoders.h"

enum {
    FULL_PAYLOAD_END = TRK_TPC_PAGE_BYTES - TRK_TPC_WORD_BYTES,
    LONGEST_BLOCK_BYTES = 1312,
    SHORT_SPAN_BINS = 256,
    HAS_SAMPLE = 0x8000,
};

struct stream {
    struct trk_tpc_open_page page;
    uint32_t first_block, block_count;
};

struct encoder {
    const struct trk_tpc_encoding *encoding;
    uint16_t channel_of_pad[TRK_TPC_PADS];
    uint16_t samples[TRK_TPC_PADS]; /* of one bin, by channel, with HAS_SAMPLE */
    struct stream streams[TRK_TPC_STREAMS];
};

/* A block of version 4, or a record of version 3. */
struct block {
    uint32_t bin, size, sample_count;
    uint8_t bytes[LONGEST_BLOCK_BYTES];
};

static bool close_page(struct encoder *encoder, uint32_t index, uint32_t flags)
{
    struct stream *stream = &encoder->streams[index];
    struct trk_tpc_open_page *page = &stream->page;
    const bool is_dense = encoder->encoding->version == TRK_TPC_PAGES_V4;
    uint8_t *descriptor = page->bytes + (is_dense ? page->used_bytes : TRK_TPC_HEADER_BYTES);
    page->used_bytes += is_dense ? TRK_TPC_WORD_BYTES : 0;
    trk_tpc_put_u16(descriptor, TRK_TPC_AT_FIRST_BLOCK, is_dense ? stream->first_block : 0);
    trk_tpc_put_u16(descriptor, TRK_TPC_AT_BLOCK_COUNT, stream->block_count);
    descriptor[TRK_TPC_AT_FLAGS] =
        (uint8_t)(flags | (page->span_bins >= SHORT_SPAN_BINS) * TRK_TPC_FLAG_LONG_SPAN);
    descriptor[TRK_TPC_AT_MARKER] = TRK_TPC_DESCRIPTOR_MARKER;
    return trk_tpc_finish_page(encoder->encoding, index, page, descriptor);
}

static void open_page(struct stream *stream, uint32_t bin, uint32_t first_block)
{
    trk_tpc_start_page(&stream->page, bin, first_block);
    stream->first_block = first_block;
    stream->block_count = 0;
}

/* Closes a page of version 4 at its full length, and opens the next with what did not fit. */
static bool turn_page(struct encoder *encoder, uint32_t index, const uint8_t *tail, uint32_t tail_bytes)
{
    struct stream *stream = &encoder->streams[index];
    stream->page.used_bytes = FULL_PAYLOAD_END;
    const bool ok = close_page(encoder, index, tail_bytes > 0 ? TRK_TPC_FLAG_RUNS_ON : 0);
    open_page(stream, stream->page.first_bin, TRK_TPC_HEADER_BYTES + tail_bytes);
    if (tail_bytes > 0)
        memcpy(stream->page.bytes + TRK_TPC_HEADER_BYTES, tail, tail_bytes);
    return ok;
}

static bool close_orbit(struct encoder *encoder, uint32_t index)
{
    struct trk_tpc_open_page *page = &encoder->streams[index].page;
    const bool is_dense = encoder->encoding->version == TRK_TPC_PAGES_V4;
    if (page->used_bytes == 0)
        return true;
    if (is_dense && page->used_bytes > FULL_PAYLOAD_END - TRK_TPC_WORD_BYTES &&
        !turn_page(encoder, index, NULL, 0))
        return false;
    if (is_dense)
        page->used_bytes = (page->used_bytes + 31) / 32 * 32 + TRK_TPC_WORD_BYTES;
    page->bytes[TRK_TPC_AT_STOP_MARK] = 1;
    return close_page(encoder, index, is_dense ? TRK_TPC_FLAG_TRIGGER_WORD : 0);
}

/* Returns how many of the block's bytes fit before `end`. */
static uint32_t append_to_page(struct stream *stream, const struct block *block, uint32_t end)
{
    struct trk_tpc_open_page *page = &stream->page;
    const uint32_t size = trk_min_u32(block->size, end - page->used_bytes);
    memcpy(page->bytes + page->used_bytes, block->bytes, size);
    page->used_bytes += size;
    if (stream->block_count++ == 0)
        page->first_bin = block->bin;
    page->span_bins = block->bin - page->first_bin;
    page->sample_count += block->sample_count;
    return size;
}

/* Returns a bit for each group that has a sample. */
static uint32_t make_masks(const uint16_t *card, uint8_t masks[TRK_TPC_CARD_GROUPS])
{
    uint32_t groups = 0;
    for (uint32_t group = 0; group < TRK_TPC_CARD_GROUPS; group++) {
        masks[group] = 0;
        for (uint32_t i = 0; i < 8; i++)
            masks[group] |= (uint8_t)((card[8 * group + i] != 0) << i);
        groups |= (uint32_t)(masks[group] != 0) << group;
    }
    return groups;
}

static void pack_samples(struct block *block, const uint16_t *samples, uint32_t channels, uint32_t version)
{
    for (uint32_t i = 0; i < channels; i++)
        if (samples[i] != 0)
            trk_tpc_put_sample(block->bytes + block->size, trk_tpc_sample_bit(version, block->sample_count++),
                               samples[i] - HAS_SAMPLE);
    block->size += trk_tpc_samples_bytes(version, block->sample_count);
}

static void add_link_header(struct block *block, uint32_t card, const uint16_t *samples)
{
    uint8_t masks[TRK_TPC_CARD_GROUPS];
    const uint32_t groups = make_masks(samples, masks);
    if (groups == 0)
        return;
    block->bytes[0]++;
    const bool has_all = groups == TRK_TPC_ALL_GROUPS;
    block->bytes[block->size++] = (uint8_t)(card | (has_all ? TRK_TPC_FLAG_ALL_GROUPS : groups >> 8 << 6));
    if (!has_all)
        block->bytes[block->size++] = (uint8_t)groups;
    for (uint32_t group = 0; group < TRK_TPC_CARD_GROUPS; group++)
        if (masks[group] != 0)
            block->bytes[block->size++] = masks[group];
}

/* `samples` are those of the cards from `first_card` on. */
static bool encode_block(struct encoder *encoder, uint32_t index, uint32_t bin, const uint16_t *samples,
                         uint32_t first_card, uint32_t cards)
{
    struct block block = {.bin = bin, .size = 2};
    trk_tpc_put_u16(block.bytes, 0, trk_tpc_crossing_of(bin) << 4);
    for (uint32_t i = 0; i < cards; i++)
        add_link_header(&block, first_card + i, samples + i * TRK_TPC_CARD_CHANNELS);
    pack_samples(&block, samples, cards * TRK_TPC_CARD_CHANNELS, TRK_TPC_PAGES_V4);
    if (block.sample_count == 0)
        return true;
    struct stream *stream = &encoder->streams[index];
    if (stream->page.used_bytes == 0)
        open_page(stream, bin, TRK_TPC_HEADER_BYTES);
    const uint32_t done = append_to_page(stream, &block, FULL_PAYLOAD_END);
    return stream->page.used_bytes < FULL_PAYLOAD_END ||
           turn_page(encoder, index, block.bytes + done, block.size - done);
}

static bool encode_record(struct encoder *encoder, uint32_t index, uint32_t bin, const uint16_t *samples,
                          uint32_t card)
{
    struct block record = {.bin = bin, .size = TRK_TPC_WORD_BYTES};
    if (make_masks(samples, record.bytes) == 0)
        return true;
    pack_samples(&record, samples, TRK_TPC_CARD_CHANNELS, TRK_TPC_PAGES_V3);
    struct stream *stream = &encoder->streams[index];
    struct trk_tpc_open_page *page = &stream->page;
    if (page->used_bytes != 0 &&
        (page->used_bytes + record.size > TRK_TPC_PAGE_BYTES || bin - page->first_bin >= SHORT_SPAN_BINS) &&
        !close_page(encoder, index, 0))
        return false;
    if (page->used_bytes == 0)
        open_page(stream, bin, TRK_TPC_HEADER_BYTES + TRK_TPC_WORD_BYTES);
    trk_tpc_put_u16(record.bytes, TRK_TPC_RECORD_AT_CROSSING,
                    (record.size / TRK_TPC_WORD_BYTES - 1) << 12 |
                        (bin - page->first_bin) * TRK_TPC_BIN_CROSSINGS);
    record.bytes[TRK_TPC_RECORD_AT_CARD] = (uint8_t)card;
    record.bytes[TRK_TPC_RECORD_AT_MARKER] = TRK_TPC_RECORD_MARKER;
    append_to_page(stream, &record, TRK_TPC_PAGE_BYTES);
    return true;
}

/* The first endpoint has the larger half of a region's cards. */
static bool encode_stream(struct encoder *encoder, uint32_t index, uint32_t bin)
{
    const struct trk_tpc_geometry *geometry = &encoder->encoding->geometry;
    const uint32_t region_cards = trk_tpc_region_cards(geometry, index / 2), endpoint = index % 2;
    const uint32_t first_card = endpoint * ((region_cards + 1) / 2),
                   cards = (region_cards + 1 - endpoint) / 2;
    const uint16_t *samples = encoder->samples + trk_tpc_channel_index(geometry, index / 2, first_card, 0);
    bool ok = trk_tpc_orbit_of(bin) == encoder->streams[index].page.orbit || close_orbit(encoder, index);
    if (encoder->encoding->version == TRK_TPC_PAGES_V4)
        return ok && encode_block(encoder, index, bin, samples, first_card, cards);
    for (uint32_t i = 0; ok && i < cards; i++)
        ok = encode_record(encoder, index, bin, samples + i * TRK_TPC_CARD_CHANNELS, first_card + i);
    return ok;
}

bool trk_tpc_encode_links(const struct trk_tpc_encoding *encoding, const struct trk_tpc_channel_map *map,
                          struct trk_tpc_digits digits)
{
    struct encoder *encoder = calloc(1, sizeof *encoder);
    if (!encoder)
        return false;
    encoder->encoding = encoding;
    for (uint32_t channel = 0; channel < TRK_TPC_PADS; channel++)
        encoder->channel_of_pad[map->pads[channel]] = (uint16_t)channel;
    bool ok = true;
    for (size_t next = 0; ok && next < digits.count;) {
        const int32_t bin = digits.items[next].time_bin;
        memset(encoder->samples, 0, sizeof encoder->samples);
        for (; next < digits.count && digits.items[next].time_bin == bin; next++) {
            const struct trk_tpc_digit digit = digits.items[next];
            encoder
                ->samples[encoder->channel_of_pad[encoding->geometry.row_first_pad[digit.row] + digit.pad]] =
                (uint16_t)(HAS_SAMPLE | trk_tpc_sample_of(digit.charge_adc, encoding->version));
        }
        for (uint32_t index = 0; ok && index < TRK_TPC_STREAMS; index++)
            ok = encode_stream(encoder, index, (uint32_t)bin);
    }
    for (uint32_t index = 0; ok && index < TRK_TPC_STREAMS; index++)
        ok = close_orbit(encoder, index);
    free(encoder);
    return ok;
}
