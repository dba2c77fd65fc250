/* The TPC page decoder, on a frame of a few pages. The pages that are found good must give exactly the
 * samples that they state, and their order must not matter. */
#include <sanitizer/asan_interface.h>

#include "reco/tpc/input/charge_map.h"
#include "reco/tpc/simulation/raw_writer.h"
#include "tests/fuzz/fuzz.h"

enum {
    MAP_CELLS = 512 * TRK_TPC_PADS, /* for the longest page */
    MAX_PAGES = 4,
};

static struct trk_tpc_parameters parameters;
static struct trk_tpc_summary summary;
static uint16_t map[MAP_CELLS];
static _Alignas(8) uint8_t pages[1 + MAX_PAGES][TRK_TPC_PAGE_BYTES]; /* no page is at a body's start */

static void set_up(void)
{
    parameters.geometry = trk_tpc_geometry();
    parameters.has_channel_map = true;
    trk_tpc_simulated_channel_map(&parameters.channel_map);
    /* In a full map every sample counts as repeated, and nothing needs clearing. */
    for (size_t i = 0; i < MAP_CELLS; i++)
        map[i] = TRK_TPC_CELL_FILLED;
}

static struct trk_tpc_counts decode(uint32_t count, bool reversed)
{
    struct trk_tpc_page_entry table[4 * MAX_PAGES] = {0};
    uint16_t run_starts[MAX_PAGES * TRK_TPC_PAGE_RUNS];
    struct trk_tpc_chunk chunks[MAX_PAGES];
    const struct trk_tpc_frame_view view = {.parameters = &parameters,
                                            .body = (const uint8_t *)pages,
                                            .page_table = table,
                                            .page_table_size = trk_tpc_page_table_size(count),
                                            .page_table_seed = reversed ? 1 : 0x9E3779B97F4A7C15U,
                                            .run_starts = run_starts,
                                            .summary = &summary,
                                            .map = map};
    summary = (struct trk_tpc_summary){0};
    for (uint32_t i = 0; i < count; i++) {
        chunks[i] = (struct trk_tpc_chunk){.offset = (reversed ? count - i : 1 + i) * TRK_TPC_PAGE_BYTES,
                                           .page_index = i,
                                           .bins = {TRK_TPC_MAX_BINS, 0}};
        trk_tpc_enter_page(&view, &chunks[i]);
    }
    for (uint32_t i = 0; i < view.page_table_size; i++)
        trk_tpc_count_losses(&view, table[i]);
    for (struct trk_tpc_chunk *chunk = chunks; chunk < chunks + count; chunk++) {
        trk_tpc_index_page(&view, chunk);
        trk_tpc_fill_from_chunk(
            &view, &(struct trk_tpc_fragment){.mapped = chunk->bins, .owned = chunk->bins}, *chunk);
    }
    const struct trk_tpc_counts counts = summary.counts;
    assert(counts.pages + counts.broken_pages + counts.stray_pages + summary.unsupported_pages == count);
    assert(counts.repeated_digits == counts.digits && counts.time_bins <= TRK_TPC_MAX_BINS);
    return counts;
}

/* The input has the pages end to end, each as long as it says. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (map[0] == 0)
        set_up();
    memset(pages, 0, sizeof pages);
    uint32_t count = 0;
    for (size_t done = 0; done < size && count < MAX_PAGES;) {
        uint8_t *page = pages[++count];
        memcpy(page, data + done, size - done < sizeof *pages ? size - done : sizeof *pages);
        const uint32_t used_bytes = trk_min_u32(
            trk_max_u32(trk_tpc_u16_at(page, TRK_TPC_AT_USED_BYTES), TRK_TPC_HEADER_BYTES), sizeof *pages);
        ASAN_POISON_MEMORY_REGION(page + used_bytes, sizeof *pages - used_bytes); /* not to be read */
        done += used_bytes;
    }
    const struct trk_tpc_counts forwards = decode(count, false), backwards = decode(count, true);
    assert(memcmp(&forwards, &backwards, sizeof forwards) == 0);
    ASAN_UNPOISON_MEMORY_REGION(pages, sizeof pages);
    return 0;
}

static void emit_pages(fuzz_seed_sink *emit, struct trk_tpc_digits digits, enum trk_tpc_format version)
{
    struct trk_buffer slots = {0}, seed = {0};
    bool ok =
        trk_tpc_encode_pages(&slots, (struct trk_tpc_frame){0}, digits, version, &parameters.channel_map);
    for (size_t at = 0; ok && at < slots.size; at += TRK_TPC_PAGE_BYTES)
        ok =
            trk_buffer_append(&seed, slots.data + at, trk_tpc_u16_at(slots.data + at, TRK_TPC_AT_USED_BYTES));
    if (ok)
        emit(trk_buffer_bytes(&seed));
    trk_buffer_free(&slots);
    trk_buffer_free(&seed);
}

void fuzz_seeds(fuzz_seed_sink *emit)
{
    static const struct trk_tpc_digit few[] = {
        {5, 40, 0, 8, 10}, {5, 20, 0, 8, 11}, {5, 7, 0, 8, 69}, {5, 9, 0, 16, 0}, {7, 300, 0, 12, 33},
    };
    static struct trk_tpc_digit many[4000]; /* of one stream, so that a block runs on */
    for (uint32_t i = 0; i < TRK_COUNT_OF(many); i++)
        many[i] = (struct trk_tpc_digit){(int32_t)(i / 40), (float)(i % 97), 0, i % 40 / 10, i % 10 * 3};
    set_up();
    for (enum trk_tpc_format version = TRK_TPC_PAGES_V1; version <= TRK_TPC_PAGES_V4; version++) {
        emit_pages(emit, (struct trk_tpc_digits){few, TRK_COUNT_OF(few)}, version);
        emit_pages(emit, (struct trk_tpc_digits){many, TRK_COUNT_OF(many)}, version);
    }
}
