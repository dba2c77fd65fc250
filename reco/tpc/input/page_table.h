/* A hash table of a frame's pages by stream, orbit and page counter, for C and CUDA. Pages come in any order,
 * so this is how a block finds the page that it runs on into, and how missing pages are noticed.
 *
 * A page also enters each neighbour that it shares a block with. An entry without a page is then a missing
 * page, and so is each gap between the counters of one stream and orbit. */
#pragma once

#include "reco/base/block.h"
#include "reco/tpc/event/frame_view.h"
#include "reco/tpc/input/link_page.h"

enum {
    TRK_TPC_ENTRY_HAS_PAGE = 1,
    TRK_TPC_ENTRY_RUNS_ON = 2,
    TRK_TPC_ENTRY_TAILS_DIFFER = 4, /* two pages have this place, and neither can be preferred */
};

/* Never 0. */
TRK_INLINE uint32_t trk_tpc_page_key(const struct trk_tpc_page *page)
{
    return (page->orbit * TRK_TPC_STREAMS + 2 * page->region + page->endpoint + 1) << 16 |
           trk_tpc_u16_at(page->bytes, TRK_TPC_AT_PAGE_COUNTER);
}

/* The key of the page `step` further on. The counter wraps. */
TRK_INLINE uint32_t trk_tpc_neighbour_key(uint32_t key, int step)
{
    return (key & ~0xFFFFU) | ((key + (uint32_t)step) & 0xFFFFU);
}

/* The key's entry. If there is none, this makes one, or else returns an empty one. The table is never full.
 */
TRK_BLOCK_INLINE struct trk_tpc_page_entry *trk_tpc_entry_of(const struct trk_tpc_frame_view *view,
                                                             uint32_t key, bool make)
{
    uint64_t hash = key * view->page_table_seed;
    hash = (hash ^ hash >> 32) * view->page_table_seed;
    for (uint32_t place = (uint32_t)(hash >> 32);; place++) {
        struct trk_tpc_page_entry *entry = &view->page_table[place & (view->page_table_size - 1)];
        const uint32_t found = make ? trk_compare_exchange(&entry->key, 0, key) : entry->key;
        if (found == key || found == 0)
            return entry;
    }
}

TRK_INLINE bool trk_tpc_has_tail(const struct trk_tpc_page *page)
{
    return page->status == TRK_TPC_PAGE_GOOD && page->version == 4 &&
           page->first_block > TRK_TPC_HEADER_BYTES;
}

/* The length of the tail of a page that has one. */
TRK_INLINE uint32_t trk_tpc_tail_bytes(const uint8_t *bytes)
{
    const uint32_t descriptor = trk_tpc_u16_at(bytes, TRK_TPC_AT_USED_BYTES) - TRK_TPC_WORD_BYTES;
    return trk_tpc_u16_at(bytes, descriptor + TRK_TPC_AT_FIRST_BLOCK) - TRK_TPC_HEADER_BYTES;
}

TRK_INLINE bool trk_tpc_same_tails(const uint8_t *a, const uint8_t *b)
{
    const uint32_t bytes = trk_tpc_tail_bytes(a);
    bool same = bytes == trk_tpc_tail_bytes(b);
    for (uint32_t i = TRK_TPC_HEADER_BYTES; same && i < TRK_TPC_HEADER_BYTES + bytes; i++)
        same = a[i] == b[i];
    return same;
}

/* One thread calls this, on a page. The table is complete once all pages have been through it. */
TRK_BLOCK_INLINE void trk_tpc_enter_page(const struct trk_tpc_frame_view *view,
                                         const struct trk_tpc_chunk *chunk)
{
    const struct trk_tpc_page page =
        trk_tpc_page_open(view->body + chunk->offset, view->parameters, view->frame);
    if (!page.is_in_frame || trk_tpc_page_tag(page.bytes) == TRK_TPC_TAG_CURRENTS)
        return;
    const uint32_t key = trk_tpc_page_key(&page);
    struct trk_tpc_page_entry *entry = trk_tpc_entry_of(view, key, true);
    trk_fetch_or(&entry->flags, TRK_TPC_ENTRY_HAS_PAGE);
    const uint32_t stream_bit = 1U << (2 * page.region + page.endpoint);
    if (!(trk_fetch_or(&view->summary->orbit_streams[page.orbit], stream_bit) & stream_bit))
        trk_fetch_add(&view->summary->stream_orbits, 1);

    if (page.status == TRK_TPC_PAGE_GOOD && page.runs_on) {
        trk_fetch_or(&entry->flags, TRK_TPC_ENTRY_RUNS_ON);
        trk_tpc_entry_of(view, trk_tpc_neighbour_key(key, 1), true);
    }
    if (trk_tpc_has_tail(&page)) {
        trk_tpc_entry_of(view, trk_tpc_neighbour_key(key, -1), true);
        const uint32_t rival = trk_exchange(&entry->tail_page, chunk->offset);
        if (rival != 0 && !trk_tpc_same_tails(page.bytes, view->body + rival))
            trk_fetch_or(&entry->flags, TRK_TPC_ENTRY_TAILS_DIFFER);
    }
}

/* The offset of the page that has the rest of this page's last block, or 0. */
TRK_BLOCK_INLINE uint32_t trk_tpc_find_tail_page(const struct trk_tpc_frame_view *view,
                                                 const struct trk_tpc_page *page)
{
    const struct trk_tpc_page_entry *next =
        trk_tpc_entry_of(view, trk_tpc_neighbour_key(trk_tpc_page_key(page), 1), false);
    return page->runs_on && !(next->flags & TRK_TPC_ENTRY_TAILS_DIFFER) ? next->tail_page : 0;
}

TRK_BLOCK_INLINE struct trk_tpc_payload
trk_tpc_payload_of(const struct trk_tpc_frame_view *view, const struct trk_tpc_page *page, uint32_t tail_page)
{
    const uint8_t *next = view->body + tail_page;
    const struct trk_tpc_payload payload = {page, next + TRK_TPC_HEADER_BYTES,
                                            tail_page != 0 ? trk_tpc_tail_bytes(next) : 0};
    return payload;
}

/* One thread calls this, on each entry of the complete table. */
TRK_BLOCK_INLINE void trk_tpc_count_losses(const struct trk_tpc_frame_view *view,
                                           struct trk_tpc_page_entry entry)
{
    if (entry.key == 0)
        return;
    struct trk_tpc_counts *counts = &view->summary->counts;
    const struct trk_tpc_page_entry previous =
        *trk_tpc_entry_of(view, trk_tpc_neighbour_key(entry.key, -1), false);
    trk_add_if(!(entry.flags & TRK_TPC_ENTRY_HAS_PAGE), &counts->missing_pages, 1);
    trk_add_if(previous.key == 0, &view->summary->counter_runs, 1);
    trk_add_if(entry.tail_page != 0 && !(previous.flags & TRK_TPC_ENTRY_RUNS_ON), &counts->lost_blocks, 1);
}
