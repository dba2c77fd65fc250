/* Unpacks a FED fragment into digis and error records, by the rules of CMSSW. The headers and trailers are
 * checked first. The cabling map then gives each 32-bit word's module, row and column, and the gain table
 * turns its ADC value into electrons. */
#pragma once

#include "reco/pixel/cms/fed_format.h"
#include "reco/pixel/event/digi.h"
#include "reco/pixel/event/event_view.h"
#include "reco/pixel/event/input_index.h"

enum trk_word_kind {
    TRK_WORD_NO_PIXEL,
    TRK_WORD_PIXEL,
    TRK_WORD_MASKED,
};

/* a times b, modulo the CRC's polynomial. */
TRK_INLINE uint32_t trk_crc_multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (int bit = 15; bit >= 0; bit--)
        product = product << 1 ^ (product & 0x8000U ? 0x18005U : 0) ^ (b >> bit & 1U ? a : 0);
    return product;
}

/* The CRC is linear, so each thread takes a range of words and treats all later words as zero. The results
 * are XORed into `sum`, which the block shares and which starts at 0. Synchronises. */
TRK_BLOCK_INLINE bool trk_crc_is_right(const uint64_t *words, uint32_t length, uint32_t *sum)
{
    const uint32_t share = (length + trk_block_size() - 1) / trk_block_size();
    const uint32_t begin = trk_min_u32(trk_thread_index() * share, length),
                   end = trk_min_u32(begin + share, length);
    uint32_t crc = begin == 0 ? TRK_FED_CRC_START : 0;
    for (uint32_t i = begin; i < end; i++)
        crc =
            trk_fed_crc_add((uint16_t)crc, i + 1 < length ? words[i] : trk_fed_trailer_without_crc(words[i]));
    uint32_t advance = trk_fed_crc_add(1, 0);
    for (uint32_t rest = length - end; rest > 0; rest >>= 1) {
        crc = rest & 1U ? trk_crc_multiply(crc, advance) : crc;
        advance = trk_crc_multiply(advance, advance);
    }
    trk_fetch_xor(sum, crc);
    trk_block_sync();
    return *sum == trk_fed_trailer_crc(words[length - 1]);
}

struct trk_payload {
    uint32_t begin, end; /* in 64-bit words */
};

/* Skips all headers and trailers. If they overlap, the result has begin > end. */
TRK_INLINE struct trk_payload trk_find_payload(const uint64_t *words, uint32_t length)
{
    struct trk_payload payload = {1, length - 1};
    while (payload.begin <= payload.end &&
           trk_fed_marker(words[payload.begin - 1]) == TRK_FED_HEADER_MARKER &&
           trk_fed_has_more(words[payload.begin - 1]))
        payload.begin++;
    while (payload.begin <= payload.end && trk_fed_marker(words[payload.end]) == TRK_FED_TRAILER_MARKER &&
           trk_fed_has_more(words[payload.end]))
        payload.end--;
    return payload;
}

TRK_BLOCK_INLINE void trk_check_frame(const struct trk_event_view *view, struct trk_fed_fragment fragment,
                                      const uint64_t *words, struct trk_payload payload)
{
    TRK_BLOCK_FOR (i, payload.begin)
        if (trk_fed_marker(words[i]) == TRK_FED_HEADER_MARKER &&
            trk_fed_header_source(words[i]) != fragment.fed_id)
            trk_record_error(view, fragment.fed_id, TRK_FED_ERROR_HEADER, words[i], TRK_NO_DET_ID);
    TRK_BLOCK_FOR (i, fragment.length - payload.end) {
        const uint64_t trailer = words[payload.end + i];
        if (trk_fed_marker(trailer) != TRK_FED_TRAILER_MARKER)
            trk_record_error(view, fragment.fed_id, TRK_FED_ERROR_TRAILER, trailer, TRK_NO_DET_ID);
        else if (trk_fed_trailer_length(trailer) != fragment.length)
            trk_record_error(view, fragment.fed_id, TRK_FED_ERROR_LENGTH, trailer, TRK_NO_DET_ID);
    }
}

/* Records the faults of the framing, and returns the payload: empty if the fragment is dropped. */
TRK_BLOCK_INLINE struct trk_payload trk_open_fragment(const struct trk_event_view *view,
                                                      struct trk_fed_fragment fragment, const uint64_t *words,
                                                      uint32_t *crc_sum)
{
    const struct trk_payload nothing = {0, 0};
    const uint64_t last = fragment.length > 0 ? words[fragment.length - 1] : 0;
    uint32_t fault = fragment.length == 0 ? TRK_FED_ERROR_REPEATED_FED : TRK_FED_ERROR_FRAMING;
    if (fragment.length >= 2) {
        const struct trk_payload payload = trk_find_payload(words, fragment.length);
        if (trk_fed_trailer_crc_modified(last) || (view->params->settings.unpacking.check_crc &&
                                                   !trk_crc_is_right(words, fragment.length, crc_sum))) {
            fault = TRK_FED_ERROR_CRC;
        } else if (payload.begin <= payload.end) {
            trk_check_frame(view, fragment, words, payload);
            return payload;
        }
    }
    if (trk_thread_index() == 0)
        trk_record_error(view, fragment.fed_id, fault, last, TRK_NO_DET_ID);
    return nothing;
}

/* The error type of a word whose ROC field is 25 or more; 0 if it is to be skipped. */
TRK_INLINE uint32_t trk_reported_error(uint32_t word, bool link_is_cabled)
{
    const uint32_t type = trk_word_roc(word), tbm_state = word >> 8 & 0xFU;
    switch (type) {
    case TRK_FED_ERROR_CHANNEL_DISABLED:
        return link_is_cabled ? type : 0;
    case TRK_FED_ERROR_TIMEOUT: /* comes as two words; the first has this bit */
        return word >> 20 & 1U ? type : 0;
    case TRK_FED_ERROR_TBM_TRAILER:
        if (tbm_state == 1)
            return TRK_FED_ERROR_OVERFLOW;
        return tbm_state == 8 ? type : 0;
    case TRK_FED_ERROR_FIFO_NEARLY_FULL:
    case TRK_FED_ERROR_EVENT_NUMBER:
        return type;
    default: /* padding */
        return 0;
    }
}

/* For a word that names no cabled ROC. The module to blame is the one on ROC 1 of its link. */
TRK_BLOCK_INLINE void trk_record_stray_word(const struct trk_event_view *view, uint32_t fed_id, uint32_t word)
{
    const struct trk_conditions *conditions = &view->params->conditions;
    const uint32_t link = trk_word_link(word) - 1;
    const struct trk_roc *first =
        link < TRK_LINKS_PER_FED ? conditions->feds[fed_id - TRK_FIRST_FED].rocs[link] : NULL;
    const bool cabled = first && first->flags & TRK_ROC_CABLED;
    uint32_t type = first ? TRK_FED_ERROR_ROC : TRK_FED_ERROR_LINK;
    if (trk_word_roc(word) >= TRK_FED_ERROR_CHANNEL_DISABLED)
        type = trk_reported_error(word, cabled);
    if (type != 0)
        trk_record_error(view, fed_id, type, word,
                         cabled ? conditions->modules[first->module].det_id : TRK_NO_DET_ID);
}

/* Returns a ROC without TRK_ROC_CABLED if the word names none. */
TRK_INLINE struct trk_roc trk_roc_of_word(const struct trk_fed *fed, uint32_t word)
{
    const uint32_t link = trk_word_link(word) - 1, roc_on_link = trk_word_roc(word) - 1;
    const struct trk_roc none = {0, 0, 0, 0};
    return link < TRK_LINKS_PER_FED && roc_on_link < TRK_ROCS_PER_LINK ? fed->rocs[link][roc_on_link] : none;
}

/* TRK_NONE if the word's address lies outside the ROC. The other arguments are the ROC's fields. */
TRK_INLINE uint32_t trk_key_of_word(uint32_t word, uint32_t flags, uint32_t module_in_fed,
                                    uint32_t first_column)
{
    const bool layer_1 = flags & TRK_ROC_LAYER_1, turned = flags & TRK_ROC_TURNED;
    const uint32_t pixel_id = word >> 8 & 0xFFU;
    const uint32_t r =
        layer_1 ? word >> 8 & 0x7FU : TRK_ROC_ROWS - pixel_id / 2; /* wraps for ids above 161 */
    const uint32_t c = layer_1 ? word >> 15 & 0x3FU : 2 * (word >> 16 & 0x1FU) + pixel_id % 2;
    const uint32_t row = turned ? TRK_MODULE_ROWS - 1 - r : r;
    const uint32_t column = first_column + (turned ? c : TRK_ROC_COLUMNS - 1 - c);
    const uint32_t key = trk_key_of(trk_fed_key_layout(), module_in_fed, column, row);
    return r < TRK_ROC_ROWS && c < TRK_ROC_COLUMNS ? key : TRK_NONE;
}

TRK_INLINE struct trk_gain_code trk_gain_code_of(const struct trk_gains *gains, uint32_t module, uint32_t key)
{
    const struct trk_key_layout layout = trk_fed_key_layout();
    return gains->codes[module][trk_key_column(layout, key)][trk_key_row(layout, key) >= TRK_ROC_ROWS];
}

TRK_INLINE bool trk_is_dead_or_noisy(const struct trk_gains *gains, uint32_t pedestal_code)
{
    return (pedestal_code == gains->dead_code) | (pedestal_code == gains->noisy_code);
}

TRK_INLINE uint32_t trk_calibrate(const struct trk_pixel_parameters *params, uint32_t word,
                                  uint32_t roc_flags, int32_t gain_code, int32_t pedestal_code)
{
    const struct trk_gains *gains = &params->conditions.gains;
    const struct trk_charge_settings first = params->settings.layer_1, others = params->settings.other_layers;
    const bool layer_1 = roc_flags & TRK_ROC_LAYER_1;
    const float gain = (float)gain_code * gains->gain_step + gains->lowest_gain;
    const float pedestal = (float)pedestal_code * gains->pedestal_step + gains->lowest_pedestal;
    const float vcal = (float)(int32_t)trk_word_adc(word) * gain - pedestal * gain;
    const float electrons = vcal * (layer_1 ? first.electrons_per_vcal : others.electrons_per_vcal) +
                            (layer_1 ? first.offset_electrons : others.offset_electrons);
    return (uint32_t)(int32_t)trk_clamp(electrons, 100, UINT16_MAX);
}

TRK_BLOCK_INLINE enum trk_word_kind trk_unpack_word(const struct trk_event_view *view, uint32_t fed_id,
                                                    uint32_t word, struct trk_digi *digi)
{
    const struct trk_conditions *conditions = &view->params->conditions;
    const struct trk_roc roc = trk_roc_of_word(&conditions->feds[fed_id - TRK_FIRST_FED], word);
    if (!(roc.flags & TRK_ROC_CABLED)) {
        if (word != 0) /* filler */
            trk_record_stray_word(view, fed_id, word);
        return TRK_WORD_NO_PIXEL;
    }
    if (roc.flags & TRK_ROC_BAD)
        return TRK_WORD_MASKED;
    digi->key = trk_key_of_word(word, roc.flags, roc.module_in_fed, roc.first_column);
    if (digi->key == TRK_NONE) {
        trk_record_error(view, fed_id, TRK_FED_ERROR_PIXEL_ADDRESS, word,
                         conditions->modules[roc.module].det_id);
        return TRK_WORD_NO_PIXEL;
    }
    const struct trk_gain_code code = trk_gain_code_of(&conditions->gains, roc.module, digi->key);
    if (trk_is_dead_or_noisy(&conditions->gains, code.pedestal))
        return TRK_WORD_MASKED;
    digi->charge_electrons = trk_calibrate(view->params, word, roc.flags, code.gain, code.pedestal);
    return TRK_WORD_PIXEL;
}
