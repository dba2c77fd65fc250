/* Reads pad gains: a CSV file with the columns sector, row, pad and gain. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reco/tpc/detector/parameters.h"

#define HEADER "sector,row,pad,gain"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define UNSET (-1.0F)

enum {
    MAX_GAIN = 2,
    GAIN_STEPS = 65534, /* O2 stores a gain in 16 bits */
    MAX_LINE_BYTES = 256,
};

enum column {
    SECTOR,
    ROW,
    PAD,
    GAIN,
    COLUMNS
};

static bool parse_numbers(const char *line, double numbers[COLUMNS])
{
    for (int column = 0; column < COLUMNS; column++) {
        char *end;
        numbers[column] = strtod(line, &end);
        if (end == line)
            return false;
        end += strspn(end, " \t");
        if (*end != (column == GAIN ? '\0' : ','))
            return false;
        line = end + 1;
    }
    return true;
}

static bool is_index(double number, uint32_t count)
{
    return number >= 0 && number < count && number == floor(number);
}

static bool set_gain(struct trk_tpc_parameters *model, const char *line, struct trk_error *error)
{
    double numbers[COLUMNS];
    if (!parse_numbers(line, numbers))
        return trk_fail(error, "expected four numbers, for " HEADER);
    if (!is_index(numbers[SECTOR], TRK_TPC_SECTORS))
        return trk_fail(error, "there is no sector %g", numbers[SECTOR]);
    if (!is_index(numbers[ROW], TRK_TPC_ROWS))
        return trk_fail(error, "there is no row %g", numbers[ROW]);
    uint32_t row = (uint32_t)numbers[ROW];
    if (!is_index(numbers[PAD], trk_tpc_row_pads(&model->geometry, row)))
        return trk_fail(error, "row %u has no pad %g", row, numbers[PAD]);
    if (!(numbers[GAIN] >= 0 && numbers[GAIN] <= MAX_GAIN))
        return trk_fail(error, "the gain %g is not from 0 to %d", numbers[GAIN], MAX_GAIN);

    uint32_t pad = model->geometry.row_first_pad[row] + (uint32_t)numbers[PAD];
    float *gain = &model->gains[(uint32_t)numbers[SECTOR]][pad];
    if (*gain != UNSET)
        return trk_fail(error, "this pad already has a gain");
    *gain = MAX_GAIN * (float)floor(numbers[GAIN] / MAX_GAIN * GAIN_STEPS + 0.5) / GAIN_STEPS;
    return true;
}

static bool read_lines(struct trk_tpc_parameters *model, FILE *file, const char *path,
                       struct trk_error *error)
{
    char room[MAX_LINE_BYTES];
    bool after_header = false;
    for (unsigned number = 1; fgets(room, sizeof room, file); number++) {
        if (!strchr(room, '\n') && !feof(file))
            return trk_fail(error, "%s:%u: not a line of text of under %d bytes", path, number,
                            MAX_LINE_BYTES - 1);
        room[strcspn(room, "#\r\n")] = '\0';
        const char *line = room + (number == 1 ? strspn(room, BYTE_ORDER_MARK) : 0);
        line += strspn(line, " \t");
        if (*line == '\0')
            continue;
        if (!after_header && strcmp(line, HEADER) != 0)
            return trk_fail(error, "%s:%u: expected the header " HEADER, path, number);
        if (after_header && !set_gain(model, line, error))
            return trk_fail(error, "%s:%u: %s", path, number, error->text);
        after_header = true;
    }
    if (ferror(file))
        return trk_fail(error, "cannot read the pad gains in %s: %s", path, strerror(errno));
    return after_header || trk_fail(error, "%s: the header " HEADER " is missing", path);
}

static void replace_gains(struct trk_tpc_parameters *model, float old_gain, float new_gain)
{
    for (uint32_t sector = 0; sector < TRK_TPC_SECTORS; sector++)
        for (uint32_t pad = 0; pad < TRK_TPC_PADS; pad++)
            if (model->gains[sector][pad] == old_gain)
                model->gains[sector][pad] = new_gain;
}

bool trk_tpc_gains_read(struct trk_tpc_parameters *model, const char *path, struct trk_error *error)
{
    replace_gains(model, 0, UNSET);
    bool ok = true;
    if (path) {
        FILE *file = fopen(path, "re");
        if (!file)
            return trk_fail(error, "cannot open the pad gains in %s: %s", path, strerror(errno));
        ok = read_lines(model, file, path, error);
        (void)fclose(file);
    }
    replace_gains(model, UNSET, 1);
    return ok;
}
