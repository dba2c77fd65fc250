#include "reco/tpc/input/sections.h"

#include <string.h>

#include "reco/base/clock.h"
#include "reco/base/exact_math.h"

static uint16_t read_frame_record(struct trk_bytes body, struct trk_tpc_frame *frame)
{
    bool found = false;
    struct trk_section section;
    enum trk_decode decoded;
    while ((decoded = trk_next_section(&body, &section)) == TRK_DECODE_OK) {
        if (section.type != TRK_SECTION_TPC_FRAME)
            continue;
        struct trk_tpc_frame record;
        if (section.record_count != 1 || section.record_bytes < sizeof record)
            return TRK_TPC_CAUSE_RECORD_SIZE;
        memcpy(&record, section.records, sizeof record);
        if (found && memcmp(&record, frame, sizeof record) != 0)
            return TRK_TPC_CAUSE_FRAMES_DIFFER;
        *frame = record;
        found = true;
    }
    if (decoded != TRK_DECODE_END)
        return TRK_TPC_CAUSE_SECTION_LENGTH;
    if (!found)
        return TRK_TPC_CAUSE_NO_FRAME;
    return frame->sector < TRK_TPC_SECTORS ? 0 : TRK_TPC_CAUSE_SECTOR;
}

static bool has_usable_records(const struct trk_section *section)
{
    if (section->type == TRK_SECTION_TPC_PAGES)
        return section->record_bytes == TRK_TPC_PAGE_BYTES;
    return section->record_bytes >= sizeof(struct trk_tpc_digit) &&
           section->record_bytes % _Alignof(struct trk_tpc_digit) == 0;
}

static void add_chunks(struct trk_tpc_frame_view *view, struct trk_tpc_chunk *chunks,
                       const struct trk_section *section, uint32_t offset)
{
    bool pages = section->type == TRK_SECTION_TPC_PAGES;
    uint32_t count = (uint32_t)section->record_count;
    for (uint32_t first = 0; first < count; first += pages ? 1 : TRK_TPC_CHUNK_DIGITS)
        chunks[view->chunk_count++] = (struct trk_tpc_chunk){
            .offset = offset + first * section->record_bytes,
            .digit_count = pages ? 0 : trk_min_u32(count - first, TRK_TPC_CHUNK_DIGITS),
            .digit_bytes = section->record_bytes,
            .page_index = pages ? view->page_count++ : 0,
            .bins = {TRK_TPC_MAX_BINS, 0},
        };
}

uint16_t trk_tpc_list_chunks(struct trk_tpc_frame_view *view, struct trk_tpc_chunk *chunks,
                             struct trk_bytes body)
{
    uint16_t cause = read_frame_record(body, &view->frame);
    if (cause != 0)
        return cause;
    view->chunk_count = view->page_count = 0;
    uint32_t section_count = 0;
    struct trk_section section;
    for (struct trk_bytes rest = body; trk_next_section(&rest, &section) == TRK_DECODE_OK;) {
        if (section.type != TRK_SECTION_TPC_DIGITS && section.type != TRK_SECTION_TPC_PAGES)
            continue;
        if (!has_usable_records(&section))
            return TRK_TPC_CAUSE_RECORD_SIZE;
        if (++section_count > TRK_TPC_MAX_SECTIONS)
            return TRK_TPC_CAUSE_SECTIONS;
        add_chunks(view, chunks, &section, (uint32_t)(section.records - body.data));
    }
    view->page_table_size = trk_tpc_page_table_size(view->page_count);
    view->page_table_seed = (trk_monotonic_ns() * 0x9E3779B97F4A7C15U) | 1;
    return 0;
}
