/* Splits an event by FED or by module, as if each piece came from another readout crate. */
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

static bool split_fragments(struct trk_bytes body, uint32_t index, uint32_t count, struct trk_buffer *piece)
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

/* The module's number is `module_offset` bytes into a record. Its lower 16 bits are enough to deal by. */
static bool split_records(const struct trk_section *section, size_t module_offset, uint32_t index,
                          uint32_t count, struct trk_buffer *piece)
{
    struct trk_buffer picked = {0};
    bool ok = true;
    for (uint64_t i = 0; ok && i < section->record_count; i++) {
        const uint8_t *record = section->records + i * section->record_bytes;
        uint16_t module;
        memcpy(&module, record + module_offset, sizeof module);
        ok = module % count != index || trk_buffer_append(&picked, record, section->record_bytes);
    }
    ok = ok && trk_buffer_append_section(piece, section->type, section->record_bytes,
                                         picked.size / section->record_bytes, picked.data);
    trk_buffer_free(&picked);
    return ok;
}

bool trk_pixel_split(struct trk_bytes body, uint32_t index, uint32_t count, struct trk_buffer *piece)
{
    const size_t start = piece->size;
    struct trk_bytes rest = body;
    struct trk_section section;
    while (trk_next_section(&rest, &section) == TRK_DECODE_OK) {
        const bool of_digis =
            section.type == TRK_SECTION_DIGIS && section.record_bytes >= sizeof(struct trk_digi_record);
        const bool of_points = section.type == TRK_SECTION_SPACE_POINTS &&
                               section.record_bytes >= sizeof(struct trk_space_point_record);
        if (!of_digis && !of_points)
            break;
        if (!split_records(&section,
                           of_digis ? offsetof(struct trk_digi_record, module)
                                    : offsetof(struct trk_space_point_record, module),
                           index, count, piece))
            return false;
        if (rest.size == 0)
            return true;
    }
    piece->size = start;
    return split_fragments(body, index, count, piece);
}
