/* Turns the digis of one group of modules into hits, with one block.
 *
 *   1. Unpack a FED's words or load sorted digis, and enter the digis in a hash table by their key.
 *   2. Each digi looks up its four neighbours of lower key, and merges with at most two of them.
 *      If a FED has a pixel twice, all its copies leave the table and the step is repeated. Digis of one
 *      pixel instead join one cluster, in which they add up. Broken clusters are then joined; see gaps.h.
 *   3. Each cluster's root gathers the charge and the lowest key.
 *   4. Clusters that pass the charge cut are sorted by that key, which gives the order of the hits.
 *   5. For a tile of hits at a time, find each cluster's first and last row and column, and their charge.
 *
 * Every sum is of integers, so the order of the words changes nothing. */
#pragma once

#include "reco/pixel/hits/cpe.h"
#include "reco/pixel/hits/gaps.h"
#include "reco/pixel/input/unpack.h"

struct trk_group_counters {
    uint32_t crc_sum, pixels, masked, repeated, clusters, hits, first_hit;
};

/* What the block keeps in shared memory, however many digis there are. */
struct trk_group_state {
    struct trk_group_counters counters;
    uint32_t
        module_rules[TRK_MAX_GROUP_MODULES]; /* twice the least charge of a hit, plus 1 if it joins gaps */
    struct trk_gap_counts gaps[TRK_MAX_GROUP_MODULES];
};

/* Side by side, these need only one address computed. With three words, consecutive entries lie in different
 * banks of shared memory. */
struct trk_digi_entry {
    uint32_t key;
    uint32_t next;      /* in its slot's list; later the pixel's root */
    uint32_t electrons; /* at a root: of its cluster */
};

/* Working memory for a group of up to `capacity` words or digis. Arrays are reused from step to step. */
struct trk_cluster_scratch {
    bool is_fed; /* a constant in each kernel, which thus keeps only its own code */
    struct trk_module_group group;
    const union trk_sorted_record *sorted; /* the group's digis, unless it is a FED's */
    struct trk_group_counters *counters;
    uint32_t *module_rules;
    struct trk_gap_counts *gaps;
    uint32_t capacity;
    uint32_t reused_bytes;        /* at `clusters`, less the room for digis[-1] */
    struct trk_digi_entry *digis; /* the one before the first ends every list, as TRK_NONE is -1 */
    uint32_t *parents;            /* later, at a root: the inverse of its lowest key; then its hit's rank */
    uint16_t *charges;            /* of a FED's digis */
    struct trk_cluster_parameters *clusters; /* before that, the hash table and then the arrays of the sort */
};

enum {
    TRK_LEAST_SCRATCH_WORDS = 512,
    /* Repeated pixels can make a hash chain very long, so larger fragments drop them before any lookup. */
    TRK_MOST_UNCHECKED_PIXELS = 8192,
    TRK_REUSED_BYTES_PER_WORD = 10,
    TRK_SCRATCH_BYTES_PER_WORD =
        sizeof(struct trk_digi_entry) + sizeof(uint32_t) + sizeof(uint16_t) + TRK_REUSED_BYTES_PER_WORD,
};

/* `capacity` is even, and TRK_LEAST_SCRATCH_WORDS or more. */
TRK_INLINE struct trk_cluster_scratch trk_cluster_scratch_in(uint32_t *memory, uint32_t capacity,
                                                             struct trk_group_state *state)
{
    struct trk_cluster_scratch scratch;
    memset(&scratch, 0, sizeof scratch);
    scratch.counters = &state->counters;
    scratch.module_rules = state->module_rules;
    scratch.gaps = state->gaps;
    scratch.capacity = capacity;
    scratch.reused_bytes = capacity * TRK_REUSED_BYTES_PER_WORD - (uint32_t)sizeof(struct trk_digi_entry);
    scratch.digis = (struct trk_digi_entry *)memory + 1;
    scratch.parents = (uint32_t *)(scratch.digis + capacity);
    scratch.charges = (uint16_t *)(scratch.parents + capacity);
    scratch.clusters = (struct trk_cluster_parameters *)(scratch.charges + capacity);
    return scratch;
}

TRK_INLINE uint32_t trk_charge_of(const struct trk_cluster_scratch *s, uint32_t i)
{
    return s->is_fed ? s->charges[i] : s->sorted[i].digi.charge_electrons;
}

TRK_INLINE uint32_t trk_rules_for(const struct trk_cluster_scratch *s, uint32_t key)
{
    return s->module_rules[trk_key_module(s->group.layout, key)];
}

struct trk_digi_table {
    uint32_t *heads; /* of each slot's list */
    uint32_t slots;
};

/* Makes an empty table, sparse enough that a lookup takes about one step. Synchronises. */
TRK_BLOCK_INLINE struct trk_digi_table trk_new_digi_table(const struct trk_cluster_scratch *s,
                                                          uint32_t pixels)
{
    const uint32_t most_slots = s->reused_bytes / (uint32_t)sizeof(uint32_t);
    const struct trk_digi_entry end = {0, TRK_NONE, 0};
    if (trk_thread_index() == 0)
        s->digis[-1] = end;
    const struct trk_digi_table table = {(uint32_t *)s->clusters, trk_min_u32(4 * pixels, most_slots)};
    trk_block_fill(table.heads, table.slots, TRK_NONE);
    trk_block_sync();
    return table;
}

/* Fibonacci hashing, which keeps a cluster's pixels apart. */
TRK_INLINE uint32_t *trk_head_for(struct trk_digi_table table, uint32_t key)
{
    const uint32_t hash = key * 0x9E3779B1U;
    return &table.heads[(uint64_t)hash * table.slots >> 32];
}

TRK_BLOCK_INLINE void trk_insert_digi(const struct trk_cluster_scratch *s, struct trk_digi_table table,
                                      uint32_t i, uint32_t key)
{
    s->digis[i].next = trk_exchange(trk_head_for(table, key), i);
    s->parents[i] = i;
}

/* Walks on from the places in `found` to the digis of these keys, or to TRK_NONE. All lists are walked in one
 * loop, which keeps a warp together. */
TRK_INLINE void trk_walk_lists(const struct trk_cluster_scratch *s, const uint32_t *keys, uint32_t *found,
                               int count)
{
    for (bool walking = true; walking;) {
        walking = false;
        TRK_UNROLL
        for (int r = 0; r < count; r++) {
            const struct trk_digi_entry *at = &s->digis[(int32_t)found[r]];
            const bool is_another = at->key != keys[r];
            found[r] = is_another ? at->next : found[r];
            walking |= is_another & (found[r] != TRK_NONE);
        }
    }
}

TRK_INLINE uint32_t trk_find_digi(const struct trk_cluster_scratch *s, struct trk_digi_table table,
                                  uint32_t key)
{
    uint32_t found = *trk_head_for(table, key);
    trk_walk_lists(s, &key, &found, 1);
    return found;
}

/* A pixel's copy, and its neighbours of lower key: three in the column before, and the one below. */
enum trk_neighbour {
    TRK_COPY,
    TRK_LOWER_CORNER,
    TRK_BESIDE,
    TRK_UPPER_CORNER,
    TRK_BELOW,
    TRK_LOOKUPS
};

/* Gives the index of each, or TRK_NONE. */
TRK_INLINE void trk_find_neighbours(const struct trk_cluster_scratch *s, struct trk_digi_table table,
                                    uint32_t i, uint32_t found[TRK_LOOKUPS])
{
    const uint32_t one_column = 1U << s->group.layout.row_bits;
    const uint32_t key = s->digis[i].key, beside_key = key - one_column;
    const uint32_t keys[TRK_LOOKUPS] = {key, beside_key - 1, beside_key, beside_key + 1, key - 1};
    TRK_UNROLL
    for (int r = 0; r < TRK_LOOKUPS; r++)
        found[r] = r == TRK_COPY && s->is_fed ? s->digis[i].next : *trk_head_for(table, keys[r]);
    trk_walk_lists(s, keys, found, TRK_LOOKUPS);
}

/* Whether the digi begins a piece of a cluster in a module that joins gaps. */
TRK_INLINE bool trk_begins_piece(const struct trk_cluster_scratch *s, uint32_t i,
                                 const uint32_t found[TRK_LOOKUPS])
{
    return (found[TRK_LOWER_CORNER] & found[TRK_BESIDE] & found[TRK_UPPER_CORNER] & found[TRK_BELOW]) ==
               TRK_NONE &&
           (s->is_fed || found[TRK_COPY] == i) && trk_rules_for(s, s->digis[i].key) & 1U;
}

/* Tells whether any digi would touch this one if it were not two columns before it, and may merge them. */
TRK_BLOCK_INLINE bool trk_look_over_gap(const struct trk_cluster_scratch *s, struct trk_digi_table table,
                                        uint32_t i, bool merges)
{
    const uint32_t beyond_key = s->digis[i].key - (2U << s->group.layout.row_bits);
    const uint32_t keys[] = {beyond_key - 1, beyond_key, beyond_key + 1};
    uint32_t found[] = {*trk_head_for(table, keys[0]), *trk_head_for(table, keys[1]),
                        *trk_head_for(table, keys[2])};
    trk_walk_lists(s, keys, found, TRK_COUNT_OF(keys));
    TRK_UNROLL
    for (size_t r = 0; r < TRK_COUNT_OF(found); r++)
        if (merges && found[r] != TRK_NONE)
            trk_unite(s->parents, i, found[r]);
    return (found[0] & found[1] & found[2]) != TRK_NONE;
}

/* Call it once all gaps are counted. `saw_gap` is whether this thread counted one. Synchronises. */
TRK_BLOCK_INLINE void trk_join_over_gaps(const struct trk_event_view *view,
                                         const struct trk_cluster_scratch *s, struct trk_digi_table table,
                                         uint32_t pixels, bool saw_gap)
{
    TRK_BLOCK_FOR (i, saw_gap ? pixels : 0) {
        uint32_t found[TRK_LOOKUPS];
        if (!trk_is_damaged(view->params, s->gaps[trk_key_module(s->group.layout, s->digis[i].key)]) ||
            trk_charge_of(s, i) == 0)
            continue;
        trk_find_neighbours(s, table, i, found);
        if (trk_begins_piece(s, i, found))
            trk_look_over_gap(s, table, i, true);
    }
    trk_block_sync();
}

/* Merges a digi with its neighbours. Those that touch each other merge by themselves, so the one beside it
 * stands for all, and the lower corner for the one below. Returns true if the pixel is repeated. */
TRK_BLOCK_INLINE bool trk_join_neighbours(const struct trk_cluster_scratch *s, struct trk_digi_table table,
                                          uint32_t i, bool *saw_gap)
{
    uint32_t found[TRK_LOOKUPS];
    trk_find_neighbours(s, table, i, found);
    const uint32_t lower = found[TRK_LOWER_CORNER] != TRK_NONE ? found[TRK_LOWER_CORNER] : found[TRK_BELOW];
    const uint32_t first = found[TRK_BESIDE] != TRK_NONE ? found[TRK_BESIDE] : lower;
    const uint32_t second = found[TRK_BESIDE] != TRK_NONE ? TRK_NONE : found[TRK_UPPER_CORNER];
    /* One call for the usual single neighbour, so that a warp's threads make it together. */
    const uint32_t low = trk_min_u32(first, second), high = trk_max_u32(first, second);
    trk_unite(s->parents, i, low == TRK_NONE ? i : low);
    trk_unite(s->parents, i, high == TRK_NONE ? i : high);
    if (trk_begins_piece(s, i, found)) {
        struct trk_gap_counts *counts = &s->gaps[trk_key_module(s->group.layout, s->digis[i].key)];
        const bool has_gap = trk_look_over_gap(s, table, i, false);
        trk_fetch_add(&counts->pieces, 1);
        trk_add_if(has_gap, &counts->gaps, 1);
        *saw_gap |= has_gap;
    }
    if (s->is_fed)
        return found[TRK_COPY] != TRK_NONE;
    trk_unite(s->parents, i, found[TRK_COPY]);
    return found[TRK_COPY] != i;
}

/* Sets the charge of every copy of a repeated pixel to 0. It borrows the table's memory for
 * two bitmaps, and takes as many keys at a time as fit in them. */
TRK_BLOCK_INLINE void trk_mark_repeats(const struct trk_cluster_scratch *s, uint32_t pixels, uint32_t key_end)
{
    const uint32_t map_words = s->capacity, span = 32 * map_words;
    uint32_t *seen = (uint32_t *)s->clusters, *seen_again = seen + map_words;
    for (uint32_t first = 0; first < key_end; first += span) {
        trk_block_fill(seen, 2 * map_words, 0);
        trk_block_sync();
        TRK_BLOCK_FOR (i, pixels) {
            const uint32_t place = s->digis[i].key - first, bit = 1U << place % 32;
            if (place < span && trk_fetch_or(&seen[place / 32], bit) & bit)
                trk_fetch_or(&seen_again[place / 32], bit);
        }
        trk_block_sync();
        TRK_BLOCK_FOR (i, pixels) {
            const uint32_t place = s->digis[i].key - first;
            if (place < span && seen_again[place / 32] >> place % 32 & 1U)
                s->charges[i] = 0;
        }
        trk_block_sync();
    }
}

/* Makes the table again without the repeated pixels. */
TRK_BLOCK_INLINE void trk_drop_repeats(const struct trk_cluster_scratch *s, struct trk_digi_table table,
                                       uint32_t pixels, uint32_t key_end)
{
    trk_mark_repeats(s, pixels, key_end);
    TRK_BLOCK_FOR (m, s->group.module_count)
        s->gaps[m].pieces = s->gaps[m].gaps = 0;
    trk_block_fill(table.heads, table.slots, TRK_NONE);
    trk_block_sync();
    TRK_BLOCK_FOR (i, pixels) {
        if (s->charges[i] != 0) {
            trk_insert_digi(s, table, i, s->digis[i].key);
            continue;
        }
        s->parents[i] = i;
        trk_fetch_add(&s->counters->repeated, 1);
    }
    trk_block_sync();
}

/* Steps 1 and 2 for a FED. Returns the number of digis, repeated ones included. */
TRK_BLOCK_INLINE uint32_t trk_connect_words(const struct trk_event_view *view,
                                            const struct trk_cluster_scratch *s, uint32_t fed_id,
                                            const uint32_t *words, uint32_t word_count)
{
    const struct trk_digi_table table = trk_new_digi_table(s, word_count);
    TRK_BLOCK_FOR (w, word_count) {
        struct trk_digi digi;
        uint32_t word;
        memcpy(&word, __builtin_assume_aligned(&words[w], sizeof word), sizeof word);
        const enum trk_word_kind kind = trk_unpack_word(view, fed_id, word, &digi);
        if (kind == TRK_WORD_PIXEL) {
            const uint32_t i = trk_fetch_add(&s->counters->pixels, 1);
            s->digis[i].key = digi.key;
            s->charges[i] = (uint16_t)digi.charge_electrons;
            trk_insert_digi(s, table, i, digi.key);
        } else if (kind == TRK_WORD_MASKED) {
            trk_fetch_add(&s->counters->masked, 1);
        }
    }
    trk_block_sync();

    const uint32_t pixels = s->counters->pixels;
    for (bool may_repeat = pixels > TRK_MOST_UNCHECKED_PIXELS;; may_repeat = true) {
        if (may_repeat)
            trk_drop_repeats(s, table, pixels, trk_key_of(s->group.layout, s->group.module_count, 0, 0));
        bool saw_repeat = false, saw_gap = false;
        TRK_BLOCK_FOR (i, pixels)
            if (s->charges[i] != 0)
                saw_repeat |= trk_join_neighbours(s, table, i, &saw_gap);
        if (!trk_block_any(saw_repeat)) {
            trk_join_over_gaps(view, s, table, pixels, saw_gap);
            return pixels;
        }
    }
}

/* Steps 1 and 2 for sorted digis. A digi stays out of the table if an earlier round entered its pixel, so
 * that many copies cannot make a list long. */
TRK_BLOCK_INLINE void trk_connect_digis(const struct trk_event_view *view,
                                        const struct trk_cluster_scratch *s, uint32_t digis)
{
    const struct trk_digi_table table = trk_new_digi_table(s, digis);
    TRK_BLOCK_FOR (i, digis) {
        s->digis[i].key = trk_digi_in_group(s->group, s->sorted[i]).key;
        s->parents[i] = i;
    }
    for (uint32_t first = 0; first < digis; first += trk_block_size()) {
        const uint32_t i = first + trk_thread_index();
        trk_block_sync();
        const bool is_new = i < digis && trk_find_digi(s, table, s->digis[i].key) == TRK_NONE;
        trk_block_sync();
        if (is_new)
            trk_insert_digi(s, table, i, s->digis[i].key);
    }
    trk_block_sync();
    bool saw_gap = false;
    TRK_BLOCK_FOR (i, digis)
        trk_add_if(trk_join_neighbours(s, table, i, &saw_gap), &s->counters->repeated, 1);
    trk_block_sync();
    trk_join_over_gaps(view, s, table, digis, saw_gap);
}

/* Leaves each pixel's root in `next`. Long chains are shortened in rounds, so that none is walked in full. */
TRK_BLOCK_INLINE void trk_find_roots(const struct trk_cluster_scratch *s, uint32_t pixels)
{
    const int steps_per_round = 16;
    for (;;) {
        bool unfinished = false;
        TRK_BLOCK_FOR (i, pixels) {
            uint32_t at = s->parents[s->parents[i]], above = s->parents[at];
            TRK_NO_GPU_UNROLL
            for (int step = 0; above != at && step < steps_per_round; step++) {
                at = above;
                above = s->parents[at];
            }
            unfinished |= above != at;
            s->digis[i].next = at;
            s->digis[i].electrons = 0;
        }
        if (!trk_block_any(unfinished))
            return;
        TRK_BLOCK_FOR (i, pixels)
            s->parents[i] = s->digis[i].next;
        trk_block_sync();
    }
}

/* Step 3. The inverted key replaces the root's parent. A FED's is above any index. */
TRK_BLOCK_INLINE void trk_gather_at_roots(const struct trk_cluster_scratch *s, uint32_t pixels)
{
    if (!s->is_fed) {
        trk_block_fill(s->parents, pixels, 0);
        trk_block_sync();
    }
    TRK_BLOCK_FOR (i, pixels) {
        const uint32_t root = s->digis[i].next, charge = trk_charge_of(s, i);
        trk_fetch_max(&s->parents[root], ~s->digis[i].key);
        if (trk_fetch_add(&s->digis[root].electrons, charge) >= TRK_MAX_CLUSTER_ELECTRONS)
            trk_fetch_add(&s->digis[root].electrons, 0 - charge); /* saturates */
    }
}

/* Lists the roots of the clusters that pass the charge cut, and leaves their lowest key there; TRK_NONE
 * elsewhere. */
TRK_BLOCK_INLINE void trk_list_hit_roots(const struct trk_cluster_scratch *s, uint32_t pixels,
                                         uint32_t *roots)
{
    TRK_BLOCK_FOR (i, pixels) {
        const uint32_t electrons = s->digis[i].electrons; /* 0 unless this is a cluster's root */
        const bool kept = electrons >= trk_rules_for(s, s->digis[i].key) / 2;
        trk_add_if(electrons > 0, &s->counters->clusters, 1);
        s->parents[i] = kept ? ~s->parents[i] : TRK_NONE;
        if (kept)
            roots[trk_fetch_add(&s->counters->hits, 1)] = i;
    }
}

/* Step 4. Leaves the rank of its hit, or TRK_NONE, at each root, and returns the number of hits. */
TRK_BLOCK_INLINE uint32_t trk_rank_clusters(const struct trk_event_view *view,
                                            const struct trk_cluster_scratch *s, uint32_t pixels)
{
    const uint32_t row_bits = s->group.layout.row_bits, column_bits = s->group.layout.column_bits;
    uint32_t shift = column_bits;
    while (shift > 0 && 6 * (s->group.module_count << (column_bits - shift)) < pixels)
        shift--;
    const uint32_t bins_per_module = 1U << (column_bits - shift);
    const uint32_t bin_count = s->group.module_count * bins_per_module;
    uint32_t *bins = (uint32_t *)s->clusters, *roots = bins + bin_count, *sorted_keys = roots + pixels;
    trk_block_fill(bins, bin_count, 0);
    trk_block_sync(); /* for the roots' sums too */
    trk_list_hit_roots(s, pixels, roots);
    trk_block_sync();

    const uint32_t hits = s->counters->hits;
    if (trk_thread_index() == trk_block_size() - 1) /* the thread least likely to have a hit waits for this */
        s->counters->first_hit = trk_fetch_add(&view->state->counts.hits, hits);
    TRK_BLOCK_FOR (h, hits)
        trk_fetch_add(&bins[s->parents[roots[h]] >> row_bits >> shift], 1);
    trk_block_scan(bins, bin_count);
    TRK_BLOCK_FOR (h, hits) {
        const uint32_t key = s->parents[roots[h]];
        sorted_keys[trk_fetch_add(&bins[key >> row_bits >> shift], 1)] = key;
    }
    trk_block_sync();

    TRK_BLOCK_FOR (h, hits) {
        const uint32_t key = s->parents[roots[h]];
        const uint32_t bin = key >> row_bits >> shift, begin = trk_bin_begin(bins, bin), end = bins[bin];
        uint32_t rank = begin;
        TRK_NO_GPU_UNROLL
        for (uint32_t j = begin; j < end; j++)
            rank += sorted_keys[j] < key;
        s->parents[roots[h]] = rank;
    }
    TRK_BLOCK_FOR (m, s->group.module_count) {
        const uint32_t begin = trk_bin_begin(bins, m * bins_per_module);
        const uint32_t module = trk_module_in_group(s->group, m);
        view->module_first_hit[module] = s->counters->first_hit + begin;
        view->module_hits[module] = bins[(m + 1) * bins_per_module - 1] - begin;
    }
    return hits;
}

/* Step 5, for the hits of rank `first` to first + count - 1. Their columns hold the module too, as in a key.
 */
TRK_BLOCK_INLINE void trk_measure_clusters(const struct trk_cluster_scratch *s, uint32_t pixels,
                                           uint32_t first, uint32_t count)
{
    const struct trk_key_layout layout = s->group.layout;
    const struct trk_cluster_parameters blank = {{TRK_NONE, 0, 0, 0}, {TRK_NONE, 0, 0, 0}, 0};
    trk_block_sync(); /* the memory at `clusters` is free */
    TRK_BLOCK_FOR (h, count)
        s->clusters[h] = blank;
    trk_block_sync();
    TRK_BLOCK_FOR (i, pixels) {
        const uint32_t root = s->digis[i].next, h = s->parents[root] - first, key = s->digis[i].key;
        if (h >= count)
            continue;
        struct trk_cluster_parameters *cluster = &s->clusters[h];
        trk_fetch_min(&cluster->rows.first, trk_key_row(layout, key));
        trk_fetch_max(&cluster->rows.last, trk_key_row(layout, key));
        trk_fetch_min(&cluster->columns.first, key >> layout.row_bits);
        trk_fetch_max(&cluster->columns.last, key >> layout.row_bits);
        trk_add_if(root == i, &cluster->electrons,
                   trk_min_u32(s->digis[i].electrons, TRK_MAX_CLUSTER_ELECTRONS));
    }
    trk_block_sync();
    TRK_BLOCK_FOR (i, pixels) {
        const uint32_t h = s->parents[s->digis[i].next] - first, charge = trk_charge_of(s, i);
        const uint32_t row = trk_key_row(layout, s->digis[i].key),
                       column = s->digis[i].key >> layout.row_bits;
        if (h >= count)
            continue;
        struct trk_cluster_parameters *cluster = &s->clusters[h];
        trk_add_if(row == cluster->rows.first, &cluster->rows.first_electrons, charge);
        trk_add_if(row == cluster->rows.last, &cluster->rows.last_electrons, charge);
        trk_add_if(column == cluster->columns.first, &cluster->columns.first_electrons, charge);
        trk_add_if(column == cluster->columns.last, &cluster->columns.last_electrons, charge);
    }
    trk_block_sync();
}

/* Synchronises. */
TRK_BLOCK_INLINE void trk_start_group(const struct trk_event_view *view, const struct trk_cluster_scratch *s)
{
    const struct trk_group_counters zeros = {0, 0, 0, 0, 0, 0, 0};
    if (trk_thread_index() == 0)
        *s->counters = zeros;
    TRK_BLOCK_FOR (m, s->group.module_count) {
        const struct trk_module *module = &view->params->conditions.modules[trk_module_in_group(s->group, m)];
        s->module_rules[m] = 2 * module->least_hit_electrons + module->joins_gaps;
        s->gaps[m].pieces = s->gaps[m].gaps = 0;
    }
    trk_block_sync();
}

/* Steps 3 to 5. */
TRK_BLOCK_INLINE void trk_make_hits(const struct trk_event_view *view, const struct trk_cluster_scratch *s,
                                    uint32_t pixels)
{
    trk_find_roots(s, pixels);
    trk_gather_at_roots(s, pixels);
    const uint32_t hits = trk_rank_clusters(view, s, pixels);
    const uint32_t first_hit = s->counters->first_hit, column_bits = s->group.layout.column_bits;
    if (trk_thread_index() == 0) {
        struct trk_pixel_counts *counts = &view->state->counts;
        trk_fetch_add(&counts->pixels, pixels - s->counters->repeated);
        trk_fetch_add(&counts->clusters, s->counters->clusters);
        trk_add_if(s->counters->repeated > 0, &counts->repeated_pixels, s->counters->repeated);
        trk_add_if(s->counters->masked > 0, &counts->masked_pixels, s->counters->masked);
    }
    if (first_hit + hits > view->capacities.hits)
        return;
    const uint32_t tile_hits = s->reused_bytes / (uint32_t)sizeof(struct trk_cluster_parameters);
    for (uint32_t first = 0; first < hits; first += tile_hits) {
        const uint32_t count = trk_min_u32(hits - first, tile_hits);
        trk_measure_clusters(s, pixels, first, count);
        TRK_BLOCK_FOR (h, count) {
            struct trk_cluster_parameters cluster = s->clusters[h];
            const uint16_t module = trk_module_in_group(s->group, cluster.columns.first >> column_bits);
            cluster.columns.first &= (1U << column_bits) - 1;
            cluster.columns.last &= (1U << column_bits) - 1;
            trk_store_hit(view, first_hit + first + h, module,
                          trk_cpe(view->params, &view->params->conditions.modules[module], cluster),
                          cluster.electrons);
        }
    }
}

TRK_BLOCK_INLINE void trk_cluster_fragment(const struct trk_event_view *view, struct trk_cluster_scratch s,
                                           struct trk_fed_fragment fragment, const uint64_t *batch_words)
{
    const uint64_t *words = batch_words + fragment.offset;
    s.is_fed = true;
    s.group = trk_group_of_fed(view->params, fragment.fed_id);
    trk_start_group(view, &s);
    const struct trk_payload payload = trk_open_fragment(view, fragment, words, &s.counters->crc_sum);
    trk_make_hits(view, &s,
                  trk_connect_words(view, &s, fragment.fed_id, (const uint32_t *)(words + payload.begin),
                                    2 * (payload.end - payload.begin)));
}

/* `sorted` is the group's first digi. Synchronises at the end, so that the memory can serve another group. */
TRK_BLOCK_INLINE void trk_cluster_digis(const struct trk_event_view *view, struct trk_cluster_scratch s,
                                        struct trk_module_group group, const union trk_sorted_record *sorted,
                                        uint32_t digis)
{
    s.group = group;
    s.sorted = sorted;
    trk_start_group(view, &s);
    trk_connect_digis(view, &s, digis);
    trk_make_hits(view, &s, digis);
    trk_block_sync();
}
