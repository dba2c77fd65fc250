/* Sorts the digis by module, column and row, and labels them in one sweep. A digi's earlier neighbours are in
 * its own column or the one before, so two columns of labels suffice. Labels are made in key order, which is
 * also the order of the hits. Hardly any branch depends on the data. */
#include "reco/pixel/hits/clusters_cpu.h"

#include "reco/base/simd.h"
#include "reco/pixel/hits/cpe.h"
#include "reco/pixel/hits/gaps.h"

enum {
    MOST_DIGIT_BITS = 11, /* three digits make a key */
    GROUP_DIGIS = 4096,   /* so that a group's arrays stay in the cache */
};

/* What clustering needs of each module of a group. */
struct group_rules {
    uint32_t least_electrons[TRK_MAX_GROUP_MODULES];
    bool joins_gaps[TRK_MAX_GROUP_MODULES];
};

TRK_INLINE void counts_to_starts(uint32_t *bins, uint32_t count)
{
    uint32_t sum = 0;
#pragma GCC unroll 8
    for (uint32_t b = 0; b < count; b++) {
        const uint32_t size = bins[b];
        bins[b] = sum;
        sum += size;
    }
}

/* A radix sort from spare_digis into digis. */
TRK_INLINE void sort_digis(struct trk_cpu_cluster_scratch *s, struct trk_module_group group, uint32_t count)
{
    const uint32_t last_key = trk_key_of(group.layout, group.module_count, 0, 0) - 1;
    const uint32_t bits = (32 - (uint32_t)__builtin_clz(last_key) + 2) / 3, mask = (1U << bits) - 1;
    uint32_t all_bins[3 << MOST_DIGIT_BITS];
    uint32_t *low = all_bins, *middle = low + mask + 1, *high = middle + mask + 1;
    memset(all_bins, 0, (3 * sizeof *all_bins) << bits);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t key = s->spare_digis[i].key;
        low[key & mask]++;
        middle[key >> bits & mask]++;
        high[key >> 2 * bits]++;
    }
    counts_to_starts(low, mask + 1);
    counts_to_starts(middle, mask + 1);
    counts_to_starts(high, (last_key >> 2 * bits) + 1);
    for (uint32_t i = 0; i < count; i++)
        s->digis[low[s->spare_digis[i].key & mask]++] = s->spare_digis[i];
    for (uint32_t i = 0; i < count; i++)
        s->spare_digis[middle[s->digis[i].key >> bits & mask]++] = s->digis[i];
    for (uint32_t i = 0; i < count; i++)
        s->digis[high[s->spare_digis[i].key >> 2 * bits]++] = s->spare_digis[i];
}

/* The digis that have the pixel of another before them. */
TRK_INLINE uint32_t count_repeats(struct trk_digi *digis, uint32_t count)
{
    digis[count].key = TRK_NONE;
    uint32_t repeats = 0;
    for (size_t i = 0; i < count; i++)
        repeats += digis[i].key == digis[i + 1].key;
    return repeats;
}

/* Removes every copy of a pixel that comes more than once, and returns how many pixels are left. */
TRK_INLINE uint32_t drop_repeats(struct trk_digi *pixels, uint32_t count)
{
    uint32_t kept = 0, last_key = TRK_NONE;
    for (uint32_t i = 0; i < count; i++) {
        const struct trk_digi digi = pixels[i];
        if (digi.key != last_key && digi.key != pixels[i + 1].key)
            pixels[kept++] = digi;
        last_key = digi.key;
    }
    return kept;
}

TRK_INLINE uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Returns the number of labels. Each label's parent ends up as the lowest label of its cluster. */
TRK_INLINE uint32_t label_digis(const struct trk_pixel_parameters *params, struct trk_cpu_cluster_scratch *s,
                                struct trk_key_layout layout, const struct group_rules *rules, uint32_t count)
{
    /* `latest` has the last digi of each row, for even and odd columns, as column << 32 | label. Subtracting
     * a column leaves the label if the digi is in that column, and a huge number if it is in another. */
    const uint64_t one_column = UINT64_C(1) << 32;
    uint64_t(*latest)[2] = s->latest;
    struct trk_gap_counts gap_counts[TRK_MAX_GROUP_MODULES] = {{0}};
    uint32_t label_count = 0, gap_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t key = s->digis[i].key;
        const size_t row = trk_key_row(layout, key), column = key >> layout.row_bits;
        const size_t here = column % 2, before = 1 - here;
        const uint64_t own_column = (column + 3) * one_column, last_column = own_column - one_column;
        /* These three touch one another. */
        const uint64_t lower =
            min_u64(latest[row][here] - own_column,
                    min_u64(latest[row][before] - last_column, latest[row + 1][before] - last_column));
        /* So do the upper corner and a copy of this pixel. */
        const uint64_t upper =
            min_u64(latest[row + 2][before] - last_column, latest[row + 1][here] - own_column);
        if ((lower ^ upper) != 0 ? (lower | upper) < one_column : false)
            trk_unite(s->parents, (uint32_t)lower, (uint32_t)upper);
        const uint64_t label = min_u64(min_u64(lower, upper), label_count);
        s->parents[label_count] = label_count;
        if (rules->joins_gaps[trk_key_module(layout, key)] & (label == label_count)) {
            const uint64_t far_column = last_column - one_column;
            const struct trk_gap gap = {
                trk_key_module(layout, key),
                label_count,
                {(uint32_t)min_u64(
                     min_u64(latest[row][here] - far_column, latest[row + 1][here] - far_column), label),
                 (uint32_t)min_u64(latest[row + 2][here] - far_column, label)}};
            const bool has_gap = (gap.beyond[0] != label) | (gap.beyond[1] != label);
            gap_counts[gap.module].pieces++;
            gap_counts[gap.module].gaps += has_gap;
            s->gaps[gap_count] = gap;
            gap_count += has_gap;
        }
        label_count += label == label_count;
        s->labels[i] = (uint32_t)label;
        latest[row + 1][here] = own_column + label;
    }
    for (uint32_t i = 0; i < count; i++)
        memset(latest[trk_key_row(layout, s->digis[i].key) + 1], 0, sizeof *latest);
    for (const struct trk_gap *gap = s->gaps; gap < s->gaps + gap_count; gap++)
        for (int side = 0; side < 2 && trk_is_damaged(params, gap_counts[gap->module]); side++)
            trk_unite(s->parents, gap->label, gap->beyond[side]);
    for (uint32_t label = 0; label < label_count; label++)
        s->parents[label] = s->parents[s->parents[label]];
    return label_count;
}

TRK_INLINE void measure_clusters(struct trk_cpu_cluster_scratch *s, struct trk_key_layout layout,
                                 uint32_t count, uint32_t label_count)
{
    const trk_four_edges inverted = {0, ~0, 0, ~0};
    for (uint32_t label = 0; label < label_count; label++) {
        s->ends[label].positions = (trk_four_edges){INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX};
        s->electrons[label] = 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct trk_digi digi = s->digis[i];
        const uint32_t root = s->parents[s->labels[i]];
        struct trk_cluster_edges *ends = &s->ends[root];
        const int32_t row = (int32_t)trk_key_row(layout, digi.key),
                      column = (int32_t)(digi.key >> layout.row_bits);
        const trk_four_edges places = (trk_four_edges){row, row, column, column} ^ inverted;
        const trk_four_edges beyond = places < ends->positions;
        const trk_four_edges within = places > ends->positions;
        ends->electrons =
            (ends->electrons & (trk_four_sums)~beyond) + (digi.charge_electrons & (trk_four_sums)~within);
        ends->positions = (ends->positions & within) | (places & ~within);
        s->electrons[root] += digi.charge_electrons;
    }
}

/* Meaningless unless the label is a root. */
TRK_INLINE uint32_t module_of(const struct trk_cpu_cluster_scratch *s, struct trk_key_layout layout,
                              uint32_t label)
{
    return (uint32_t)s->ends[label].positions[2] >> layout.column_bits;
}

/* Lists the clusters that pass the charge cut in `labels`, and returns their number. */
TRK_INLINE uint32_t list_hits(const struct trk_event_view *view, struct trk_cpu_cluster_scratch *s,
                              struct trk_key_layout layout, const struct group_rules *rules,
                              uint32_t label_count)
{
    uint32_t clusters = 0, hits = 0;
    for (uint32_t label = 0; label < label_count; label++) {
        const uint64_t electrons = s->electrons[label]; /* 0 unless this is a root */
        clusters += electrons > 0;
        s->labels[hits] = label;
        /* A group has a module, and so rules for it. */
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult)
        hits += electrons >= rules->least_electrons[electrons > 0 ? module_of(s, layout, label) : 0];
    }
    view->state->counts.clusters += clusters;
    return hits;
}

TRK_INLINE struct trk_cluster_parameters parameters_of(const struct trk_cpu_cluster_scratch *s,
                                                       struct trk_key_layout layout, uint32_t label)
{
    const trk_four_edges places = s->ends[label].positions;
    const trk_four_sums electrons = s->ends[label].electrons;
    const uint32_t column_mask = (1U << layout.column_bits) - 1;
    return (struct trk_cluster_parameters){
        {places[0], ~places[1], electrons[0], electrons[1]},
        {places[2] & column_mask, ~places[3] & column_mask, electrons[2], electrons[3]},
        (uint32_t)min_u64(s->electrons[label], TRK_MAX_CLUSTER_ELECTRONS),
    };
}

TRK_DEFINE_SOA(trk_cluster_parameters)
TRK_DEFINE_SOA(trk_location)

/* Makes up to TRK_SIMD_WIDTH hits from clusters of one module. */
TRK_INLINE void make_hits(const struct trk_event_view *view, const struct trk_cpu_cluster_scratch *s,
                          struct trk_key_layout layout, uint16_t module, const uint32_t *labels,
                          uint32_t first_hit, uint32_t count)
{
    struct trk_cluster_parameters_soa clusters;
    struct trk_location_soa places;
    for (uint32_t lane = 0; lane < TRK_SIMD_WIDTH; lane++)
        trk_cluster_parameters_put(&clusters, lane,
                                   parameters_of(s, layout, labels[trk_min_u32(lane, count - 1)]));
    TRK_FOR_LANES (lane)
        trk_location_put(&places, lane,
                         trk_cpe(view->params, &view->params->conditions.modules[module],
                                 trk_cluster_parameters_get(&clusters, lane)));
    for (uint32_t lane = 0; lane < count; lane++)
        trk_store_hit(view, first_hit + lane, module, trk_location_get(&places, lane),
                      trk_cluster_parameters_get(&clusters, lane).electrons);
}

TRK_INLINE void prefetch(const void *start, size_t bytes)
{
    const size_t cache_line_bytes = 64;
    for (size_t offset = 0; offset < bytes; offset += cache_line_bytes)
        trk_prefetch((const uint8_t *)start + offset);
}

/* The conditions do not stay in a core's cache from one event to the next, so those of the next fragment are
 * fetched bit by bit while this one's hits are made. */
TRK_INLINE void prefetch_share(const struct trk_conditions *conditions, const struct trk_fed *fed,
                               uint32_t share, uint32_t shares)
{
    if (share == 0)
        prefetch(fed, sizeof *fed);
    for (uint32_t m = share; m < fed->module_count; m += shares) {
        prefetch(conditions->gains.codes[fed->modules[m]], sizeof conditions->gains.codes[0]);
        prefetch(&conditions->modules[fed->modules[m]], sizeof conditions->modules[0]);
    }
}

TRK_INLINE void gather_rules(const struct trk_conditions *conditions, struct trk_module_group group,
                             struct group_rules *rules)
{
    for (uint32_t m = 0; m < group.module_count; m++) {
        const struct trk_module *module = &conditions->modules[trk_module_in_group(group, m)];
        rules->least_electrons[m] = module->least_hit_electrons;
        rules->joins_gaps[m] = module->joins_gaps;
    }
}

TRK_WIDE_VECTORS void trk_cpu_find_hits(const struct trk_event_view *view,
                                        struct trk_cpu_cluster_scratch *scratch,
                                        struct trk_module_group group, uint32_t count,
                                        const struct trk_fed *next_fed)
{
    struct trk_pixel_counts *counts = &view->state->counts;
    struct group_rules rules;
    if (count == 0)
        return;
    gather_rules(&view->params->conditions, group, &rules);
    sort_digis(scratch, group, count);
    const uint32_t repeats = count_repeats(scratch->digis, count);
    const uint32_t digis = group.fed && repeats > 0 ? drop_repeats(scratch->digis, count) : count;
    const uint32_t pixels = group.fed ? digis : count - repeats;
    counts->pixels += pixels;
    counts->repeated_pixels += count - pixels;

    const uint32_t label_count = label_digis(view->params, scratch, group.layout, &rules, digis);
    measure_clusters(scratch, group.layout, digis, label_count);
    const uint32_t hits = list_hits(view, scratch, group.layout, &rules, label_count);
    for (uint32_t h = 0; h < hits; h++)
        view->module_hits[trk_module_in_group(group, module_of(scratch, group.layout, scratch->labels[h]))]++;
    const uint32_t *labels = scratch->labels;
    for (uint32_t m = 0; m < group.module_count; m++) {
        const uint16_t module = trk_module_in_group(group, m);
        const uint32_t first_hit = counts->hits, own_hits = view->module_hits[module];
        view->module_first_hit[module] = first_hit;
        counts->hits += own_hits;
        if (next_fed)
            prefetch_share(&view->params->conditions, next_fed, m, group.module_count);
        for (uint32_t h = 0; h < own_hits && counts->hits <= view->capacities.hits; h += TRK_SIMD_WIDTH)
            make_hits(view, scratch, group.layout, module, labels + h, first_hit + h,
                      trk_min_u32(own_hits - h, TRK_SIMD_WIDTH));
        labels += own_hits;
    }
}

void trk_cpu_cluster_digis(const struct trk_event_view *view, struct trk_cpu_cluster_scratch *scratch,
                           const union trk_sorted_record *sorted)
{
    const uint32_t *ends = trk_module_record_ends(view), modules = view->params->conditions.module_count;
    for (uint32_t first = 0; first < modules;) {
        const struct trk_module_group group = trk_group_from(view, first, modules, GROUP_DIGIS);
        const uint32_t begin = trk_bin_begin(ends, first),
                       count = ends[first + group.module_count - 1] - begin;
        for (uint32_t i = 0; i < count; i++)
            scratch->spare_digis[i] = trk_digi_in_group(group, sorted[begin + i]);
        trk_cpu_find_hits(view, scratch, group, count, NULL);
        first += group.module_count;
    }
}
