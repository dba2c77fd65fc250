/* Reads ALICE O2's raw files: pages end to end, each as long as its header says.
 *
 * The streams are interleaved in long runs, so a frame's pages may lie anywhere. The file is therefore read
 * whole, and its pages are sorted into one event for each time frame and sector. */
#include <stdlib.h>

#include "reco/tpc/input/page.h"
#include "tools/tpc/tools.h"

enum {
    TRIGGER_FRAME_START = 1 << 11,
    SECTION_PAGES = 384,
    MAX_FRAME_PAGES = (2U << 30) / TRK_TPC_PAGE_BYTES, /* no batch holds more */
};

struct place {
    size_t offset;
    int32_t
        orbit; /* from that of the file's first page, since the counter may wrap; later that of its frame */
    uint8_t sector;
    bool starts_frame;
    uint16_t damaged_neighbours; /* stretches without a header; each becomes a broken page of this frame */
};

struct page_file {
    struct trk_buffer content, places;
    size_t scanned_bytes, next_place;
    bool is_sorted, follows_damage;
    uint32_t base_orbit;
};

static bool has_header_at(struct trk_bytes bytes, size_t offset)
{
    if (offset + TRK_TPC_HEADER_BYTES > bytes.size || !trk_tpc_header_is_sound(bytes.data + offset))
        return false;
    const uint32_t tag = trk_tpc_page_tag(bytes.data + offset);
    return trk_tpc_page_unit(bytes.data + offset) < TRK_TPC_SECTORS * TRK_TPC_REGIONS &&
           (tag == TRK_TPC_TAG_ROWS || (tag >= TRK_TPC_TAG_CURRENTS && tag <= TRK_TPC_TAG_DENSE));
}

/* The size of the bytes if there is none. */
static size_t find_header(struct trk_bytes bytes, size_t offset)
{
    while (offset < bytes.size && !has_header_at(bytes, offset))
        offset++;
    return offset;
}

static bool starts_with_page(struct trk_input_file *file)
{
    return has_header_at(trk_input_file_peek(file, TRK_TPC_HEADER_BYTES), 0);
}

static bool has_second_page(struct trk_input_file *file)
{
    const struct trk_bytes start = trk_input_file_peek(file, TRK_TPC_PAGE_BYTES + TRK_TPC_HEADER_BYTES);
    const size_t offset = find_header(start, 0);
    /* Digits can pass for a bare header, but hardly for one that also repeats its unit. */
    return offset < start.size && start.data[offset + TRK_TPC_AT_DETECTOR] == TRK_TPC_DETECTOR &&
           (trk_tpc_u16_at(start.data + offset, TRK_TPC_AT_UNIT_AND_ENDPOINT) & 0xFFF) ==
               trk_tpc_page_unit(start.data + offset);
}

/* A page may also fill a slot of the full length: a bare header gives no distance, and a source pads with
 * zeros. */
static size_t end_of_page(struct trk_bytes content, size_t offset)
{
    const uint32_t distance = trk_tpc_u16_at(content.data + offset, TRK_TPC_AT_NEXT_PAGE);
    const uint32_t used_bytes = trk_tpc_u16_at(content.data + offset, TRK_TPC_AT_USED_BYTES);
    const bool has_distance = distance >= used_bytes && distance <= TRK_TPC_PAGE_BYTES;
    const size_t end = offset + (has_distance ? distance : used_bytes),
                 slot_end = offset + TRK_TPC_PAGE_BYTES;
    if (slot_end > content.size || has_header_at(content, end))
        return end;
    size_t zeros_end = end;
    while (zeros_end < slot_end && content.data[zeros_end] == 0)
        zeros_end++;
    const bool slot_fits = slot_end == content.size || has_header_at(content, slot_end);
    return zeros_end == slot_end || (distance == 0 && slot_fits) ? slot_end : end;
}

static struct place *places_of(const struct page_file *file, size_t *count)
{
    *count = file->places.size / sizeof(struct place);
    return (struct place *)file->places.data;
}

/* Lists pages up to the end of the file or of the next damage. */
static enum trk_read list_pages(struct page_file *file, struct trk_error *error)
{
    const struct trk_bytes content = trk_buffer_bytes(&file->content);
    while (file->scanned_bytes < content.size) {
        const size_t offset = file->scanned_bytes;
        const uint8_t *page = content.data + offset;
        if (!has_header_at(content, offset) ||
            trk_tpc_u16_at(page, TRK_TPC_AT_USED_BYTES) > content.size - offset) {
            file->scanned_bytes = find_header(content, offset + 1);
            file->follows_damage = true;
            trk_fail(error, "bytes %zu to %zu are not a whole TPC page", offset, file->scanned_bytes - 1);
            return TRK_READ_DAMAGED;
        }
        const uint32_t orbit = trk_tpc_u32_at(page, TRK_TPC_AT_ORBIT);
        if (file->places.size == 0)
            file->base_orbit = orbit;
        const struct place place = {
            offset, (int32_t)(orbit - file->base_orbit), (uint8_t)(trk_tpc_page_unit(page) / TRK_TPC_REGIONS),
            trk_tpc_u32_at(page, TRK_TPC_AT_TRIGGER_TYPE) & TRIGGER_FRAME_START, file->follows_damage};
        if (!trk_buffer_append(&file->places, &place, sizeof place)) {
            trk_fail(error, "no memory for the list of its pages");
            return TRK_READ_FAILED;
        }
        file->follows_damage = false;
        file->scanned_bytes = end_of_page(content, offset);
    }
    size_t count;
    struct place *places = places_of(file, &count);
    if (count > 0)
        places[count - 1].damaged_neighbours += file->follows_damage;
    return TRK_READ_END;
}

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    if (a->orbit != b->orbit)
        return a->orbit < b->orbit ? -1 : 1;
    if (a->starts_frame != b->starts_frame)
        return b->starts_frame - a->starts_frame;
    return a->sector != b->sector ? a->sector - b->sector : (a->offset > b->offset) - (a->offset < b->offset);
}

/* A frame starts at the lowest orbit, at each that a page marks, and where the frame before can be no longer.
 */
static void sort_into_frames(struct place *places, size_t count)
{
    if (count == 0)
        return;
    qsort(places, count, sizeof *places, compare_places);
    int32_t first_orbit = places->orbit;
    for (struct place *place = places; place < places + count; place++) {
        if (place->starts_frame || (int64_t)place->orbit - first_orbit >= TRK_TPC_MAX_ORBITS - 1)
            first_orbit = place->orbit;
        place->orbit = first_orbit;
        place->starts_frame = false;
    }
    qsort(places, count, sizeof *places, compare_places);
}

/* Adds a slot to the body's last section, or to a new one. A NULL page leaves the slot zero. */
static bool add_slot(struct trk_buffer *body, size_t index, size_t count, const uint8_t *page)
{
    const struct trk_section_header header = {TRK_SECTION_TPC_PAGES, TRK_TPC_PAGE_BYTES,
                                              count - index < SECTION_PAGES ? count - index : SECTION_PAGES};
    if (index % SECTION_PAGES == 0 && !trk_buffer_append(body, &header, sizeof header))
        return false;
    uint8_t *slot = trk_buffer_extend(body, TRK_TPC_PAGE_BYTES);
    if (slot)
        memset(slot, 0, TRK_TPC_PAGE_BYTES);
    if (slot && page)
        memcpy(slot, page, trk_tpc_u16_at(page, TRK_TPC_AT_USED_BYTES));
    return slot != NULL;
}

static enum trk_read write_frame(struct page_file *file, struct trk_buffer *body, struct trk_error *error)
{
    size_t count, slots = 0;
    const struct place *places = places_of(file, &count);
    if (file->next_place == count)
        return TRK_READ_END;
    const struct place *first = places + file->next_place, *end = first;
    for (; end < places + count && end->orbit == first->orbit && end->sector == first->sector; end++)
        slots += 1 + end->damaged_neighbours;
    const size_t pages = (size_t)(end - first);
    file->next_place += pages;
    const struct trk_tpc_frame frame = {first->sector, file->base_orbit + (uint32_t)first->orbit};
    if (slots > MAX_FRAME_PAGES) {
        trk_fail(error, "the frame of sector %u at orbit %u has %zu pages; the limit is %d", frame.sector,
                 frame.first_orbit, slots, MAX_FRAME_PAGES);
        return TRK_READ_DAMAGED;
    }
    bool ok = trk_buffer_append_section(body, TRK_SECTION_TPC_FRAME, sizeof frame, 1, &frame);
    for (size_t i = 0; ok && i < slots; i++)
        ok = add_slot(body, i, slots, i < pages ? file->content.data + first[i].offset : NULL);
    return ok || trk_fail(error, "no memory for a frame of %zu pages", slots) ? TRK_READ_EVENT
                                                                              : TRK_READ_FAILED;
}

static enum trk_read read_frame(struct trk_file_reader *reader, struct trk_error *error)
{
    struct page_file *file = reader->state;
    if (!file->is_sorted) {
        const enum trk_read status = list_pages(file, error);
        if (status != TRK_READ_END)
            return status;
        size_t count;
        struct place *places = places_of(file, &count);
        sort_into_frames(places, count);
        file->is_sorted = true;
    }
    return write_frame(file, &reader->body, error);
}

static bool open_file(struct trk_file_reader *reader, struct trk_error *error)
{
    struct page_file *file = reader->state;
    reader->header.pipeline = TRK_PIPELINE_TPC;
    trk_input_file_append(&reader->file, UINT64_MAX, &file->content);
    return !reader->file.failure || trk_fail(error, "%s", reader->file.failure);
}

static void close_file(void *state)
{
    struct page_file *file = state;
    trk_buffer_free(&file->content);
    trk_buffer_free(&file->places);
}

#define PAGE_FORMAT(recognises)                                                                              \
    {                                                                                                        \
        recognises, .state_bytes = sizeof(struct page_file), .open = open_file, .next = read_frame,          \
                    .close = close_file                                                                      \
    }

const struct trk_file_format trk_tpc_page_format = PAGE_FORMAT(starts_with_page);
const struct trk_file_format trk_tpc_damaged_page_format = PAGE_FORMAT(has_second_page);
