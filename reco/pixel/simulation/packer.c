#include "reco/pixel/simulation/packer.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "reco/pixel/cms/fed_format.h"
#include "trackd/pixel.h"

struct roc_address {
    uint16_t fed_id;
    uint8_t link, roc;
};

struct trk_packer {
    const struct trk_conditions *conditions;
    struct roc_address addresses[TRK_CMS_MODULES][2][TRK_MODULE_COLUMNS / TRK_ROC_COLUMNS];
    struct trk_buffer words[TRK_FEDS];
    bool out_of_memory;
};

struct trk_packer *trk_packer_create(const struct trk_conditions *conditions)
{
    struct trk_packer *packer = calloc(1, sizeof *packer);
    if (!packer)
        return NULL;
    packer->conditions = conditions;
    for (int fed = 0; fed < TRK_FEDS; fed++)
        for (int link = 0; link < TRK_LINKS_PER_FED; link++)
            for (int number = 0; number < TRK_ROCS_PER_LINK; number++) {
                const struct trk_roc *roc = &conditions->feds[fed].rocs[link][number];
                const bool upper_rows = roc->flags & TRK_ROC_TURNED;
                if (roc->flags & TRK_ROC_CABLED)
                    packer->addresses[roc->module][upper_rows][roc->first_column / TRK_ROC_COLUMNS] =
                        (struct roc_address){TRK_FIRST_FED + fed, link + 1, number + 1};
            }
    return packer;
}

void trk_packer_destroy(struct trk_packer *packer)
{
    for (int fed = 0; packer && fed < TRK_FEDS; fed++)
        trk_buffer_free(&packer->words[fed]);
    free(packer);
}

struct trk_fed_word trk_packer_encode(const struct trk_packer *packer, struct trk_fired_pixel pixel)
{
    assert(pixel.module < TRK_CMS_MODULES && pixel.row < TRK_MODULE_ROWS &&
           pixel.column < TRK_MODULE_COLUMNS);
    const bool turned = pixel.row >= TRK_ROC_ROWS;
    const struct roc_address address =
        packer->addresses[pixel.module][turned][pixel.column / TRK_ROC_COLUMNS];
    const uint32_t along = pixel.column % TRK_ROC_COLUMNS;
    const uint32_t row = turned ? TRK_MODULE_ROWS - 1 - pixel.row : pixel.row;
    const uint32_t column = turned ? along : TRK_ROC_COLUMNS - 1 - along;
    const uint32_t place = packer->conditions->modules[pixel.module].layer == 0
                               ? column << 7 | row
                               : column / 2 << 8 | (2 * (TRK_ROC_ROWS - row) + column % 2);
    return (struct trk_fed_word){address.fed_id, trk_word(address.link, address.roc, place << 8 | pixel.adc)};
}

void trk_packer_add_word(struct trk_packer *packer, struct trk_fed_word word)
{
    assert(word.fed_id >= TRK_FIRST_FED && word.fed_id < TRK_FIRST_FED + TRK_FEDS);
    if (!trk_buffer_append(&packer->words[word.fed_id - TRK_FIRST_FED], &word.word, sizeof word.word))
        packer->out_of_memory = true;
}

void trk_packer_add_pixel(struct trk_packer *packer, struct trk_fired_pixel pixel)
{
    struct trk_fed_word word = trk_packer_encode(packer, pixel);
    if (word.fed_id != 0)
        trk_packer_add_word(packer, word);
}

void trk_frame_fragment(uint64_t *words, size_t count, uint32_t fed_id, uint64_t event_number)
{
    assert(count >= 2);
    words[0] = trk_fed_header(fed_id, event_number);
    words[count - 1] = trk_fed_trailer(count, 0);
    uint16_t crc = TRK_FED_CRC_START;
    for (size_t i = 0; i < count; i++)
        crc = trk_fed_crc_add(crc, words[i]);
    words[count - 1] = trk_fed_trailer(count, crc);
}

static bool append_fragment(struct trk_buffer *data, struct trk_fed_record *record,
                            const struct trk_buffer *payload, uint64_t event_number)
{
    const size_t count = 2 + (payload->size + sizeof(uint32_t)) / sizeof(uint64_t);
    uint64_t *words = trk_buffer_extend(data, count * sizeof *words);
    if (!words)
        return false;
    words[count - 2] = 0; /* the filler after an odd number of words */
    if (payload->size > 0)
        memcpy(words + 1, payload->data, payload->size);
    trk_frame_fragment(words, count, record->fed_id, event_number);
    record->bytes = (uint32_t)(count * sizeof *words);
    return true;
}

bool trk_packer_finish(struct trk_packer *packer, uint64_t event_number, struct trk_buffer *body,
                       struct trk_error *error)
{
    struct trk_fed_record list[TRK_FEDS];
    struct trk_buffer data = {0};
    uint32_t count = 0;
    bool ok = !packer->out_of_memory;
    for (uint32_t fed = 0; fed < TRK_FEDS; fed++) {
        if (ok && (packer->conditions->feds[fed].listed || packer->words[fed].size > 0)) {
            list[count].fed_id = TRK_FIRST_FED + fed;
            ok = append_fragment(&data, &list[count++], &packer->words[fed], event_number);
        }
        packer->words[fed].size = 0;
    }
    packer->out_of_memory = false;
    ok = ok && trk_buffer_append_section(body, TRK_SECTION_FED_LIST, sizeof *list, count, list) &&
         trk_buffer_append_section(body, TRK_SECTION_FED_DATA, sizeof(uint64_t), data.size / sizeof(uint64_t),
                                   data.data);
    trk_buffer_free(&data);
    return ok || trk_fail(error, "no memory to pack an event");
}
