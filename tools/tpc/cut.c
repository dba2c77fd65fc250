/* Cuts a frame between its digits and pages. Every piece repeats the other sections. */
#include "tools/tpc/tools.h"
#include "trackd/tpc.h"

bool trk_tpc_cut(struct trk_bytes body, uint32_t index, uint32_t count, struct trk_buffer *piece)
{
    bool ok = true;
    for (struct trk_section section; ok && trk_next_section(&body, &section) == TRK_DECODE_OK;) {
        bool is_data = section.type == TRK_SECTION_TPC_DIGITS || section.type == TRK_SECTION_TPC_PAGES;
        uint64_t begin = is_data ? section.record_count * index / count : 0;
        uint64_t end = is_data ? section.record_count * (index + 1) / count : section.record_count;
        ok = trk_buffer_append_section(piece, section.type, section.record_bytes, end - begin,
                                       section.records + begin * section.record_bytes);
    }
    return ok;
}
