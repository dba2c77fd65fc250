#include "tools/tpc/tools.h"

/* Takes the sector that most digits name, so that one corrupt digit cannot get all the others dropped. */
static uint32_t sector_of(struct trk_tpc_digits digits)
{
    size_t votes[TRK_TPC_SECTORS] = {0};
    for (size_t i = 0; i < digits.count; i++)
        if (digits.items[i].readout_unit < TRK_TPC_SECTORS * TRK_TPC_REGIONS)
            votes[digits.items[i].readout_unit / TRK_TPC_REGIONS]++;
    uint32_t winner = 0;
    for (uint32_t sector = 1; sector < TRK_TPC_SECTORS; sector++)
        winner = votes[sector] > votes[winner] ? sector : winner;
    return winner;
}

static bool write_body(const struct trk_buffer *content, struct trk_buffer *body, struct trk_error *error)
{
    if (content->size % sizeof(struct trk_tpc_digit) != 0)
        return trk_fail(error, "its %zu bytes are not a whole number of 12-byte digits", content->size);
    struct trk_tpc_digits digits = trk_tpc_digits_in(content);
    return trk_tpc_write_frame(body, (struct trk_tpc_frame){.sector = sector_of(digits)}, digits,
                               TRK_TPC_DIGITS, NULL, error);
}

static enum trk_read read_frame(struct trk_file_reader *reader, struct trk_error *error)
{
    if (trk_input_file_ended(&reader->file))
        return TRK_READ_END;
    struct trk_buffer content = {0};
    trk_input_file_append(&reader->file, UINT64_MAX, &content);
    const bool ok = reader->file.failure ? trk_fail(error, "%s", reader->file.failure)
                                         : write_body(&content, &reader->body, error);
    trk_buffer_free(&content);
    return ok ? TRK_READ_EVENT : TRK_READ_FAILED;
}

const struct trk_file_format trk_tpc_digit_format = {.next = read_frame};
