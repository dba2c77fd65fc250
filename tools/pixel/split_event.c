/* Splits an event's FED fragments round robin, as if each piece came from another readout crate. */
#include "tools/pixel/pixel_tools.h"
#include "trackd/pixel.h"

/* False if the list and the data do not agree, or memory ran out. */
static bool pick_fragments(const struct trk_section *list, const struct trk_section *data, uint32_t index,
                           uint32_t count, struct trk_buffer *picked_list, struct trk_buffer *picked_data)
{
    const uint64_t data_bytes = data->record_count * data->record_bytes;
    uint64_t offset = 0;
    struct trk_fed_record record;
    for (uint64_t i = 0; trk_section_read(list, i, &record, sizeof record); i++, offset += record.bytes) {
        if (record.bytes % sizeof(uint64_t) != 0 || record.bytes > data_bytes - offset)
            return false;
        if (i % count == index && !(trk_buffer_append(picked_list, &record, sizeof record) &&
                                    trk_buffer_append(picked_data, data->records + offset, record.bytes)))
            return false;
    }
    return offset == data_bytes;
}

bool trk_pixel_split(struct trk_bytes body, uint32_t index, uint32_t count, struct trk_buffer *piece)
{
    struct trk_buffer picked_list = {0};
    struct trk_buffer picked_data = {0};
    struct trk_bytes rest = body;
    bool regular = true;
    for (struct trk_section list, data; regular && trk_next_section(&rest, &list) == TRK_DECODE_OK;)
        regular = list.type == TRK_SECTION_FED_LIST && trk_next_section(&rest, &data) == TRK_DECODE_OK &&
                  data.type == TRK_SECTION_FED_DATA &&
                  pick_fragments(&list, &data, index, count, &picked_list, &picked_data);
    /* A malformed event goes whole into the first piece, so that the daemon reports it. */
    bool ok = regular ? trk_buffer_append_section(piece, TRK_SECTION_FED_LIST, sizeof(struct trk_fed_record),
                                                  picked_list.size / sizeof(struct trk_fed_record),
                                                  picked_list.data) &&
                            trk_buffer_append_section(piece, TRK_SECTION_FED_DATA, sizeof(uint64_t),
                                                      picked_data.size / sizeof(uint64_t), picked_data.data)
                      : trk_buffer_append(piece, body.data, index == 0 ? body.size : 0);
    trk_buffer_free(&picked_list);
    trk_buffer_free(&picked_data);
    return ok;
}
