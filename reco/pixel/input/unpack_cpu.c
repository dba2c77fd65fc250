/* Unpacks a tile of words at a time. Table lookups and arithmetic are in separate loops, so that the
 * arithmetic vectorises. Any word that is not a good pixel is unpacked again by trk_unpack_word. */
#include "reco/pixel/input/unpack_cpu.h"

enum {
    TILE_WORDS = 128
};

struct tile {
    uint32_t words[TILE_WORDS];
    struct trk_roc rocs[TILE_WORDS];
    uint32_t keys[TILE_WORDS]; /* TRK_NONE unless it is a plain pixel */
    struct trk_gain_code codes[TILE_WORDS];
    uint32_t electrons[TILE_WORDS];
};

TRK_INLINE void decode(const struct trk_pixel_parameters *params, const struct trk_fed *fed,
                       struct tile *restrict tile, size_t count)
{
    const struct trk_gains *gains = &params->conditions.gains;
    for (size_t w = 0; w < count; w++)
        tile->rocs[w] = trk_roc_of_word(fed, tile->words[w]);
    for (size_t w = 0; w < count; w++) {
        const struct trk_roc *roc = &tile->rocs[w];
        const uint32_t key =
            trk_key_of_word(tile->words[w], roc->flags, roc->module_in_fed, roc->first_column);
        tile->keys[w] = (roc->flags & (TRK_ROC_CABLED | TRK_ROC_BAD)) == TRK_ROC_CABLED ? key : TRK_NONE;
    }
    for (size_t w = 0; w < count; w++)
        tile->codes[w] =
            trk_gain_code_of(gains, tile->rocs[w].module, tile->keys[w] == TRK_NONE ? 0 : tile->keys[w]);
    for (size_t w = 0; w < count; w++) {
        const struct trk_gain_code *code = &tile->codes[w];
        tile->electrons[w] =
            trk_calibrate(params, tile->words[w], tile->rocs[w].flags, code->gain, code->pedestal);
        tile->keys[w] |= trk_is_dead_or_noisy(gains, code->pedestal) ? TRK_NONE : 0;
    }
}

TRK_WIDE_VECTORS uint32_t trk_cpu_unpack(const struct trk_event_view *view, struct trk_fed_fragment fragment,
                                         const uint64_t *batch_words, struct trk_digi *pixels)
{
    const struct trk_fed *fed = &view->params->conditions.feds[fragment.fed_id - TRK_FIRST_FED];
    const uint64_t *words = batch_words + fragment.offset;
    uint32_t crc_sum = 0;
    const struct trk_payload payload = trk_open_fragment(view, fragment, words, &crc_sum);
    struct trk_digi *next = pixels;
    struct tile tile;
    for (uint32_t first = payload.begin; first < payload.end; first += TILE_WORDS / 2) {
        const size_t count = trk_min_u32(2 * (payload.end - first), TILE_WORDS);
        memcpy(tile.words, words + first, count * sizeof *tile.words);
        decode(view->params, fed, &tile, count);
        for (size_t w = 0; w < count; w++) {
            *next = (struct trk_digi){tile.keys[w], tile.electrons[w]};
            if (__builtin_expect(tile.keys[w] != TRK_NONE, true)) {
                next++;
                continue;
            }
            const enum trk_word_kind kind = trk_unpack_word(view, fragment.fed_id, tile.words[w], next);
            next += kind == TRK_WORD_PIXEL;
            view->state->counts.masked_pixels += kind == TRK_WORD_MASKED;
        }
    }
    return (uint32_t)(next - pixels);
}
