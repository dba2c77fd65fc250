/* The TPC page decoder. A page that is found good must give exactly the samples that it states. */
#include <sanitizer/asan_interface.h>

#include "reco/tpc/input/charge_map.h"
#include "reco/tpc/simulation/raw_writer.h"
#include "tests/fuzz/fuzz.h"

enum {
    MAP_CELLS = UINT8_MAX * TRK_TPC_PADS, /* for the longest page */
};

static struct trk_tpc_parameters parameters;
static struct trk_tpc_summary summary;
static uint16_t map[MAP_CELLS];
static _Alignas(8) uint8_t page[TRK_TPC_PAGE_BYTES];

static void set_up(void)
{
    parameters.geometry = trk_tpc_geometry();
    /* In a full map every sample counts as repeated, and nothing needs clearing. */
    for (size_t i = 0; i < MAP_CELLS; i++)
        map[i] = TRK_TPC_CELL_FILLED;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (map[0] == 0)
        set_up();
    memset(page, 0, sizeof page);
    memcpy(page, data, size < sizeof page ? size : sizeof page);
    /* Nothing beyond the bytes in use may be read. */
    uint32_t used_bytes = trk_min_u32(
        trk_max_u32(trk_tpc_u16_at(page, TRK_TPC_AT_USED_BYTES), TRK_TPC_HEADER_BYTES), sizeof page);
    ASAN_POISON_MEMORY_REGION(page + used_bytes, sizeof page - used_bytes);

    const struct trk_tpc_frame_view view = {
        .parameters = &parameters, .body = page, .summary = &summary, .map = map};
    struct trk_tpc_chunk chunk = {.bins = {TRK_TPC_MAX_BINS, 0}};
    summary.counts = (struct trk_tpc_counts){0};
    summary.unsupported_cause = 0;
    trk_tpc_index_page(&view, &chunk);
    trk_tpc_fill_from_chunk(&view, &(struct trk_tpc_fragment){.mapped = chunk.bins, .owned = chunk.bins},
                            chunk);

    const struct trk_tpc_counts counts = summary.counts;
    assert(counts.pages + counts.broken_pages + counts.stray_pages + (summary.unsupported_cause != 0) == 1);
    assert(counts.repeated_digits == counts.digits && counts.time_bins <= TRK_TPC_MAX_BINS);
    ASAN_UNPOISON_MEMORY_REGION(page, sizeof page);
    return 0;
}

void fuzz_seeds(fuzz_seed_sink *emit)
{
    static const struct trk_tpc_digit digits[] = {
        {5, 40, 0, 8, 10}, {5, 20, 0, 8, 11}, {5, 7, 0, 8, 69}, {5, 9, 0, 16, 0}, {7, 300, 0, 12, 33},
    };
    for (enum trk_tpc_format version = TRK_TPC_PAGES_V1; version <= TRK_TPC_PAGES_V2; version++) {
        struct trk_buffer seed = {0};
        if (trk_tpc_encode_pages(&seed, (struct trk_tpc_frame){0},
                                 (struct trk_tpc_digits){digits, TRK_COUNT_OF(digits)}, version)) {
            emit((struct trk_bytes){seed.data, trk_tpc_u16_at(seed.data, TRK_TPC_AT_USED_BYTES)});
            emit(trk_buffer_bytes(&seed));
        }
        trk_buffer_free(&seed);
    }
}
