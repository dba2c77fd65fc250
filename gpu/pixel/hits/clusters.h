/* Turns one FED fragment into hits, with one block. No module spans two FEDs, so fragments are independent.
 *
 *   1. Unpack the words, and enter the digis in a hash table by their key.
 *   2. Each digi looks up its four neighbours of lower key, and merges with at most two of them.
 *      If a pixel turns up twice, all its copies leave the table and the step is repeated.
 *   3. Each cluster's root gathers the charge and the lowest key.
 *   4. Clusters above the charge cut are sorted by that key, which gives the order of the hits.
 *   5. For a tile of hits at a time, find each cluster's first and last row and column, and their charge.
 *
 * Every sum is of integers, so the order of the words changes nothing. */
#pragma once

#include "reco/pixel/hits/cpe.h"
#include "reco/pixel/input/unpack.h"

struct trk_fragment_counters {
    uint32_t crc_sum, pixels, masked, repeated, clusters, hits, first_hit;
};

/* Working memory for a fragment of up to `capacity` 32-bit words. Arrays are reused from step to step. */
struct trk_cluster_scratch {
    struct trk_fragment_counters *counters;
    uint32_t capacity;
    uint32_t tile_hits;
    uint32_t *keys;
    uint16_t *charges;
    uint32_t *next;      /* in its slot's list; later the pixel's root */
    uint32_t *parents;   /* later, at a root: the inverse of its lowest key; then its hit's rank */
    uint32_t *electrons; /* at a root: of its cluster */
    struct trk_cluster_parameters *clusters; /* before that, the hash table and then the arrays of the sort */
};

enum {
    TRK_LEAST_SCRATCH_WORDS = 1024,
    /* Repeated pixels can make a hash chain very long, so larger fragments drop them before any lookup. */
    TRK_MOST_UNCHECKED_PIXELS = 8192,
    TRK_REUSED_BYTES_PER_WORD = 10, /* at `clusters` */
    TRK_SCRATCH_BYTES_PER_WORD = 4 * sizeof(uint32_t) + sizeof(uint16_t) + TRK_REUSED_BYTES_PER_WORD,
};

/* `capacity` is even, and TRK_LEAST_SCRATCH_WORDS or more. */
TRK_INLINE struct trk_cluster_scratch trk_cluster_scratch_in(uint32_t *memory, uint32_t capacity,
                                                             struct trk_fragment_counters *counters)
{
    struct trk_cluster_scratch scratch;
    scratch.counters = counters;
    scratch.capacity = capacity;
    scratch.tile_hits =
        capacity * TRK_REUSED_BYTES_PER_WORD / (uint32_t)sizeof(struct trk_cluster_parameters);
    scratch.keys = memory;
    scratch.next = memory + capacity;
    scratch.parents = scratch.next + capacity;
    scratch.electrons = scratch.parents + capacity;
    scratch.charges = (uint16_t *)(scratch.electrons + capacity);
    scratch.clusters = (struct trk_cluster_parameters *)(scratch.charges + capacity);
    return scratch;
}

struct trk_digi_table {
    uint32_t *heads; /* of each slot's list */
    uint32_t slots;
};

/* Makes an empty table, sparse enough that a lookup takes about one step. Synchronises. */
TRK_BLOCK_INLINE struct trk_digi_table trk_new_digi_table(const struct trk_cluster_scratch *s,
                                                          uint32_t pixels)
{
    const uint32_t most_slots = s->capacity * TRK_REUSED_BYTES_PER_WORD / (uint32_t)sizeof(uint32_t);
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
    s->next[i] = trk_exchange(trk_head_for(table, key), i);
    s->parents[i] = i;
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

/* Gives the index of each, or TRK_NONE. All lists are walked in one loop, which keeps a warp together. */
TRK_INLINE void trk_find_neighbours(const struct trk_cluster_scratch *s, struct trk_digi_table table,
                                    uint32_t i, uint32_t found[TRK_LOOKUPS])
{
    const uint32_t key = s->keys[i], beside_key = key - (1U << TRK_KEY_COLUMN_SHIFT);
    const uint32_t keys[TRK_LOOKUPS] = {key, beside_key - 1, beside_key, beside_key + 1, key - 1};
    TRK_UNROLL
    for (int r = 0; r < TRK_LOOKUPS; r++)
        found[r] = r == TRK_COPY ? s->next[i] : *trk_head_for(table, keys[r]);
    for (bool walking = true; walking;) {
        walking = false;
        TRK_UNROLL
        for (int r = 0; r < TRK_LOOKUPS; r++) {
            const uint32_t at = found[r];
            const bool is_another = (at == TRK_NONE ? keys[r] : s->keys[at]) != keys[r];
            found[r] = is_another ? s->next[at] : at;
            walking |= is_another & (found[r] != TRK_NONE);
        }
    }
}

/* Merges a digi with its neighbours. Those that touch each other merge by themselves, so the one beside it
 * stands for all, and the lower corner for the one below. Returns true if the pixel is repeated. */
TRK_BLOCK_INLINE bool trk_join_neighbours(const struct trk_cluster_scratch *s, struct trk_digi_table table,
                                          uint32_t i)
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
    return found[TRK_COPY] != TRK_NONE;
}

/* Sets the charge of every copy of a repeated pixel to 0. It borrows `next`, `parents` and `electrons` for
 * two bitmaps, and takes as many keys at a time as fit in them. */
TRK_BLOCK_INLINE void trk_mark_repeats(const struct trk_cluster_scratch *s, uint32_t pixels, uint32_t key_end)
{
    const uint32_t map_words = 3 * s->capacity / 2, span = 32 * map_words;
    uint32_t *seen = s->next, *seen_again = seen + map_words;
    for (uint32_t first = 0; first < key_end; first += span) {
        trk_block_fill(seen, 2 * map_words, 0);
        trk_block_sync();
        TRK_BLOCK_FOR (i, pixels) {
            const uint32_t place = s->keys[i] - first, bit = 1U << place % 32;
            if (place < span && trk_fetch_or(&seen[place / 32], bit) & bit)
                trk_fetch_or(&seen_again[place / 32], bit);
        }
        trk_block_sync();
        TRK_BLOCK_FOR (i, pixels) {
            const uint32_t place = s->keys[i] - first;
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
    trk_block_fill(table.heads, table.slots, TRK_NONE);
    trk_block_sync();
    TRK_BLOCK_FOR (i, pixels) {
        if (s->charges[i] != 0) {
            trk_insert_digi(s, table, i, s->keys[i]);
            continue;
        }
        s->parents[i] = i;
        trk_fetch_add(&s->counters->repeated, 1);
    }
    trk_block_sync();
}

/* Steps 1 and 2. Returns the number of pixels, repeated ones included. */
TRK_BLOCK_INLINE uint32_t trk_connect_digis(const struct trk_event_view *view,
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
            s->keys[i] = digi.key;
            s->charges[i] = (uint16_t)digi.charge_electrons;
            trk_insert_digi(s, table, i, digi.key);
        } else if (kind == TRK_WORD_MASKED) {
            trk_fetch_add(&s->counters->masked, 1);
        }
    }
    trk_block_sync();

    const uint32_t pixels = s->counters->pixels;
    const uint32_t modules = view->params->conditions.feds[fed_id - TRK_FIRST_FED].module_count;
    for (bool may_repeat = pixels > TRK_MOST_UNCHECKED_PIXELS;; may_repeat = true) {
        if (may_repeat)
            trk_drop_repeats(s, table, pixels, modules << TRK_KEY_MODULE_SHIFT);
        bool saw_repeat = false;
        TRK_BLOCK_FOR (i, pixels)
            if (s->charges[i] != 0)
                saw_repeat |= trk_join_neighbours(s, table, i);
        if (!trk_block_any(saw_repeat))
            return pixels;
    }
}

/* Leaves each pixel's root in `next`. Long chains are shortened in rounds, so that none is walked in full. */
TRK_BLOCK_INLINE void trk_find_roots(const struct trk_cluster_scratch *s, uint32_t pixels)
{
    const int steps_per_round = 16;
    for (;;) {
        bool unfinished = false;
        TRK_BLOCK_FOR (i, pixels) {
            uint32_t at = s->parents[s->parents[i]], above = s->parents[at];
            for (int step = 0; above != at && step < steps_per_round; step++) {
                at = above;
                above = s->parents[at];
            }
            unfinished |= above != at;
            s->next[i] = at;
            s->electrons[i] = 0;
        }
        if (!trk_block_any(unfinished))
            return;
        TRK_BLOCK_FOR (i, pixels)
            s->parents[i] = s->next[i];
        trk_block_sync();
    }
}

/* Step 3. An inverted key is above any index, so it replaces the root's parent. */
TRK_BLOCK_INLINE void trk_gather_at_roots(const struct trk_cluster_scratch *s, uint32_t pixels)
{
    TRK_BLOCK_FOR (i, pixels) {
        const uint32_t root = s->next[i], charge = s->charges[i];
        trk_fetch_max(&s->parents[root], ~s->keys[i]);
        if (trk_fetch_add(&s->electrons[root], charge) >= TRK_MAX_CLUSTER_ELECTRONS)
            trk_fetch_add(&s->electrons[root], 0 - charge); /* saturates */
    }
}

/* Lists the roots of the clusters that pass the charge cut, and leaves their lowest key there; TRK_NONE
 * elsewhere. */
TRK_BLOCK_INLINE void trk_list_hit_roots(const struct trk_pixel_parameters *params,
                                         const struct trk_cluster_scratch *s, const struct trk_fed *fed,
                                         uint32_t pixels, uint32_t *roots)
{
    const uint32_t layer_1_keys = params->layer_1_modules[fed - params->conditions.feds]
                                  << TRK_KEY_MODULE_SHIFT;
    const uint32_t layer_1_cut = params->settings.layer_1.cluster_cut_electrons,
                   other_cut = params->settings.other_layers.cluster_cut_electrons;
    TRK_BLOCK_FOR (i, pixels) {
        const uint32_t electrons = s->electrons[i]; /* 0 unless this is a cluster's root */
        const bool kept = electrons > (s->keys[i] < layer_1_keys ? layer_1_cut : other_cut);
        trk_add_if(electrons > 0, &s->counters->clusters, 1);
        s->parents[i] = kept ? ~s->parents[i] : TRK_NONE;
        if (kept)
            roots[trk_fetch_add(&s->counters->hits, 1)] = i;
    }
}

/* Step 4. Leaves the rank of its hit, or TRK_NONE, at each root, and returns the number of hits. */
TRK_BLOCK_INLINE uint32_t trk_rank_clusters(const struct trk_event_view *view,
                                            const struct trk_cluster_scratch *s, const struct trk_fed *fed,
                                            uint32_t pixels)
{
    uint32_t shift = TRK_KEY_MODULE_SHIFT;
    while (shift > TRK_KEY_COLUMN_SHIFT && 6 * (fed->module_count << (TRK_KEY_MODULE_SHIFT - shift)) < pixels)
        shift--;
    const uint32_t bins_per_module = 1U << (TRK_KEY_MODULE_SHIFT - shift);
    const uint32_t bin_count = fed->module_count * bins_per_module;
    uint32_t *bins = (uint32_t *)s->clusters, *roots = bins + bin_count, *sorted_keys = roots + pixels;
    trk_block_fill(bins, bin_count, 0);
    trk_block_sync(); /* for the roots' sums too */
    trk_list_hit_roots(view->params, s, fed, pixels, roots);
    trk_block_sync();

    const uint32_t hits = s->counters->hits;
    if (trk_thread_index() == trk_block_size() - 1) /* the thread least likely to have a hit waits for this */
        s->counters->first_hit = trk_fetch_add(&view->state->counts.hits, hits);
    TRK_BLOCK_FOR (h, hits)
        trk_fetch_add(&bins[s->parents[roots[h]] >> shift], 1);
    trk_block_scan(bins, bin_count);
    TRK_BLOCK_FOR (h, hits) {
        const uint32_t key = s->parents[roots[h]];
        sorted_keys[trk_fetch_add(&bins[key >> shift], 1)] = key;
    }
    trk_block_sync();

    TRK_BLOCK_FOR (h, hits) {
        const uint32_t key = s->parents[roots[h]];
        const uint32_t begin = trk_bin_begin(bins, key >> shift), end = bins[key >> shift];
        uint32_t rank = begin;
        for (uint32_t j = begin; j < end; j++)
            rank += sorted_keys[j] < key;
        s->parents[roots[h]] = rank;
    }
    TRK_BLOCK_FOR (m, fed->module_count) {
        const uint32_t begin = trk_bin_begin(bins, m * bins_per_module);
        view->module_first_hit[fed->modules[m]] = s->counters->first_hit + begin;
        view->module_hits[fed->modules[m]] = bins[(m + 1) * bins_per_module - 1] - begin;
    }
    return hits;
}

/* Step 5, for the hits of rank `first` to first + count - 1. */
TRK_BLOCK_INLINE void trk_measure_clusters(const struct trk_cluster_scratch *s, uint32_t pixels,
                                           uint32_t first, uint32_t count)
{
    const struct trk_cluster_parameters blank = {{TRK_NONE, 0, 0, 0}, {TRK_NONE, 0, 0, 0}, 0};
    trk_block_sync(); /* the memory at `clusters` is free */
    TRK_BLOCK_FOR (h, count)
        s->clusters[h] = blank;
    trk_block_sync();
    TRK_BLOCK_FOR (i, pixels) {
        const uint32_t root = s->next[i], h = s->parents[root] - first, key = s->keys[i];
        if (h >= count)
            continue;
        struct trk_cluster_parameters *cluster = &s->clusters[h];
        trk_fetch_min(&cluster->rows.first, trk_key_row(key));
        trk_fetch_max(&cluster->rows.last, trk_key_row(key));
        trk_fetch_min(&cluster->columns.first, key >> TRK_KEY_COLUMN_SHIFT);
        trk_fetch_max(&cluster->columns.last, key >> TRK_KEY_COLUMN_SHIFT);
        trk_add_if(root == i, &cluster->electrons, trk_min_u32(s->electrons[i], TRK_MAX_CLUSTER_ELECTRONS));
    }
    trk_block_sync();
    TRK_BLOCK_FOR (i, pixels) {
        const uint32_t h = s->parents[s->next[i]] - first, charge = s->charges[i];
        const uint32_t row = trk_key_row(s->keys[i]), column = s->keys[i] >> TRK_KEY_COLUMN_SHIFT;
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

TRK_BLOCK_INLINE void trk_cluster_fragment(const struct trk_event_view *view,
                                           const struct trk_cluster_scratch *s,
                                           struct trk_fed_fragment fragment, const uint64_t *batch_words)
{
    const struct trk_fed *fed = &view->params->conditions.feds[fragment.fed_id - TRK_FIRST_FED];
    const uint64_t *words = batch_words + fragment.offset;
    const struct trk_fragment_counters zeros = {0, 0, 0, 0, 0, 0, 0};
    if (trk_thread_index() == 0)
        *s->counters = zeros;
    trk_block_sync();

    const struct trk_payload payload = trk_open_fragment(view, fragment, words, &s->counters->crc_sum);
    const uint32_t pixels =
        trk_connect_digis(view, s, fragment.fed_id, (const uint32_t *)(words + payload.begin),
                          2 * (payload.end - payload.begin));
    trk_find_roots(s, pixels);
    trk_gather_at_roots(s, pixels);
    const uint32_t hits = trk_rank_clusters(view, s, fed, pixels);
    const uint32_t first_hit = s->counters->first_hit;
    if (trk_thread_index() == 0) {
        struct trk_pixel_counts *counts = &view->state->counts;
        trk_fetch_add(&counts->pixels, pixels - s->counters->repeated);
        trk_fetch_add(&counts->clusters, s->counters->clusters);
        trk_add_if(s->counters->repeated > 0, &counts->repeated_pixels, s->counters->repeated);
        trk_add_if(s->counters->masked > 0, &counts->masked_pixels, s->counters->masked);
    }
    if (first_hit + hits > view->capacities.hits)
        return;
    for (uint32_t first = 0; first < hits; first += s->tile_hits) {
        const uint32_t count = trk_min_u32(hits - first, s->tile_hits);
        trk_measure_clusters(s, pixels, first, count);
        TRK_BLOCK_FOR (h, count) {
            const struct trk_cluster_parameters cluster = s->clusters[h];
            const uint16_t module =
                fed->modules[cluster.columns.first >> (TRK_KEY_MODULE_SHIFT - TRK_KEY_COLUMN_SHIFT)];
            trk_store_hit(view, first_hit + first + h, module,
                          trk_cpe(view->params, &view->params->conditions.modules[module], cluster),
                          cluster.electrons);
        }
    }
}
