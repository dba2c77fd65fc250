#include "reco/tpc/detector/channel_map.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "reco/base/table.h"

enum {
    NO_PAD = UINT16_MAX,
    CARD_CHIPS = 5,
    CHIP_CHANNELS = 32,
};

/* Where a table has these values. O2's tables give a chip and its channel in place of the card's channel. */
struct layout {
    const struct trk_column *columns;
    uint32_t region, card, channel, row, pad;
    uint32_t chip;
};

static const struct layout csv = {
    (const struct trk_column[]){
        {.name = "region"}, {.name = "card"}, {.name = "channel"}, {.name = "row"}, {.name = "pad"}, {0}},
    .region = 0,
    .card = 1,
    .channel = 2,
    .row = 3,
    .pad = 4};

static const struct layout o2 = {(const struct trk_column[]){{.name = "index"},
                                                             {.name = "row"},
                                                             {.name = "pad"},
                                                             {.name = "x"},
                                                             {.name = "y"},
                                                             {.name = "connector"},
                                                             {.name = "pin"},
                                                             {.name = "partition"},
                                                             {.name = "region"},
                                                             {.name = "card"},
                                                             {.name = "card connector"},
                                                             {.name = "card channel"},
                                                             {.name = "chip"},
                                                             {.name = "chip channel"},
                                                             {0}},
                                 .row = 1,
                                 .pad = 2,
                                 .region = 8,
                                 .card = 9,
                                 .chip = 12,
                                 .channel = 13};

static const char *const o2_names[] = {"TABLE-IROC.txt", "TABLE-OROC1.txt", "TABLE-OROC2.txt",
                                       "TABLE-OROC3.txt"};

struct reader {
    struct trk_tpc_channel_map *map;
    struct trk_tpc_geometry geometry;
    bool pad_is_taken[TRK_TPC_PADS];
};

/* A link carries five half chips, and sends two channels of each in turn. */
static uint32_t read_o2_channel(struct trk_table *table)
{
    const uint32_t chip = (uint32_t)trk_table_unsigned(table, o2.chip, CARD_CHIPS - 1);
    const uint32_t channel = (uint32_t)trk_table_unsigned(table, o2.channel, CHIP_CHANNELS - 1);
    const uint32_t half_chip = chip == 2 ? 4 : chip % 3 * 2 + channel / 16;
    return channel % 16 / 2 * 10 + 2 * half_chip + channel % 2;
}

/* O2 numbers the cards through the sector. Two neighbouring regions share theirs. */
static uint32_t first_o2_card(const struct trk_tpc_geometry *geometry, uint32_t region)
{
    uint32_t card = 0;
    for (uint32_t inner = 0; inner + 2 <= region; inner += 2)
        card += trk_tpc_region_cards(geometry, inner);
    return card;
}

static void read_row(struct reader *reader, struct trk_table *table, const struct layout *layout)
{
    const struct trk_tpc_geometry *geometry = &reader->geometry;
    const uint32_t region = (uint32_t)trk_table_unsigned(table, layout->region, TRK_TPC_REGIONS - 1);
    const uint32_t first_card = layout == &o2 ? first_o2_card(geometry, region) : 0;
    const uint32_t card = (uint32_t)trk_table_integer(
        table, layout->card, first_card, first_card + trk_tpc_region_cards(geometry, region) - 1);
    const uint32_t channel =
        layout == &o2 ? read_o2_channel(table)
                      : (uint32_t)trk_table_unsigned(table, layout->channel, TRK_TPC_CARD_CHANNELS - 1);
    const uint32_t row = (uint32_t)trk_table_integer(table, layout->row, geometry->region_first_row[region],
                                                     geometry->region_first_row[region + 1] - 1);
    const uint64_t pad = geometry->row_first_pad[row] +
                         trk_table_unsigned(table, layout->pad, trk_tpc_row_pads(geometry, row) - 1);
    if (!trk_table_ok(table))
        return;
    uint16_t *entry = &reader->map->pads[trk_tpc_channel_index(geometry, region, card - first_card, channel)];
    if (*entry != NO_PAD)
        trk_table_fail(table, layout->channel, "this channel already has a pad");
    else if (reader->pad_is_taken[pad])
        trk_table_fail(table, layout->pad, "this pad already has a channel");
    *entry = (uint16_t)pad;
    reader->pad_is_taken[pad] = true;
}

static bool read_file(struct reader *reader, const char *path, const struct layout *layout,
                      struct trk_error *error)
{
    struct trk_table *table = layout == &o2 ? trk_table_open_without_header(path, layout->columns, error)
                                            : trk_table_open(path, layout->columns, error);
    while (trk_table_next(table))
        read_row(reader, table, layout);
    return trk_table_close(table);
}

/* The files' paths start with the first `length` characters of `prefix`. */
static bool read_o2_files(struct reader *reader, const char *prefix, size_t length, const char *separator,
                          struct trk_error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < TRK_COUNT_OF(o2_names); i++) {
        char path[PATH_MAX + 32];
        (void)snprintf(path, sizeof path, "%.*s%s%s", (int)length, prefix, separator, o2_names[i]);
        ok = read_file(reader, path, &o2, error);
    }
    return ok;
}

static bool read_path(struct reader *reader, const char *path, struct trk_error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return read_o2_files(reader, path, strlen(path), "/", error);
    const char *name = basename(path);
    for (size_t i = 0; i < TRK_COUNT_OF(o2_names); i++)
        if (strcmp(name, o2_names[i]) == 0)
            return read_o2_files(reader, path, (size_t)(name - path), "", error);
    return read_file(reader, path, &csv, error);
}

static bool check_complete(const struct reader *reader, const char *path, struct trk_error *error)
{
    for (uint32_t region = 0; region < TRK_TPC_REGIONS; region++) {
        const uint16_t *pads = reader->map->pads + trk_tpc_channel_index(&reader->geometry, region, 0, 0);
        for (uint32_t i = 0; i < trk_tpc_region_cards(&reader->geometry, region) * TRK_TPC_CARD_CHANNELS; i++)
            if (pads[i] == NO_PAD)
                return trk_fail(
                    error, "%s: region %u, card %u, channel %u is missing; a map lists all %d channels", path,
                    region, i / TRK_TPC_CARD_CHANNELS, i % TRK_TPC_CARD_CHANNELS, TRK_TPC_PADS);
    }
    return true;
}

bool trk_tpc_channel_map_read(struct trk_tpc_channel_map *map, const char *path, struct trk_error *error)
{
    struct reader reader = {.map = map, .geometry = trk_tpc_geometry()};
    for (uint32_t i = 0; i < TRK_TPC_PADS; i++)
        map->pads[i] = NO_PAD;
    return (read_path(&reader, path, error) && check_complete(&reader, path, error)) ||
           trk_fail(error, "the channel map: %s", error->text);
}

void trk_tpc_channel_map_write(const struct trk_tpc_channel_map *map, FILE *file)
{
    const struct trk_tpc_geometry geometry = trk_tpc_geometry();
    (void)fputs("region,card,channel,row,pad\n", file);
    const uint16_t *pad = map->pads;
    for (uint32_t region = 0; region < TRK_TPC_REGIONS; region++)
        for (uint32_t i = 0; i < trk_tpc_region_cards(&geometry, region) * TRK_TPC_CARD_CHANNELS;
             i++, pad++) {
            uint32_t row = geometry.region_first_row[region];
            while (*pad >= geometry.row_first_pad[row + 1])
                row++;
            (void)fprintf(file, "%u,%u,%u,%u,%d\n", region, i / TRK_TPC_CARD_CHANNELS,
                          i % TRK_TPC_CARD_CHANNELS, row, *pad - geometry.row_first_pad[row]);
        }
}
