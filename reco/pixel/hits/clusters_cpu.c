/* Sorts the digis by module, column and row, and labels them in one sweep. A digi's earlier neighbours are in
 * its own column or the one before, so two columns of labels suffice. Labels are made in key order, which is
 * also the order of the hits. Hardly any branch depends on the data. */
#include "reco/pixel/hits/clusters_cpu.h"

#include "reco/base/simd.h"
#include "reco/pixel/hits/cpe.h"

#define MODULE_OF(key) ((key) >> TRK_KEY_MODULE_SHIFT)

struct histograms {
    uint32_t rows[TRK_MODULE_ROWS], columns[TRK_MODULE_COLUMNS], modules[TRK_MAX_MODULES_PER_FED];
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
TRK_INLINE void sort_digis(struct trk_cpu_cluster_scratch *s, uint32_t count)
{
    struct histograms bins = {0};
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t key = s->spare_digis[i].key;
        bins.rows[trk_key_row(key)]++;
        bins.columns[trk_key_column(key)]++;
        bins.modules[MODULE_OF(key)]++;
    }
    counts_to_starts(bins.rows, TRK_COUNT_OF(bins.rows));
    counts_to_starts(bins.columns, TRK_COUNT_OF(bins.columns));
    counts_to_starts(bins.modules, TRK_COUNT_OF(bins.modules));
    for (uint32_t i = 0; i < count; i++)
        s->digis[bins.rows[trk_key_row(s->spare_digis[i].key)]++] = s->spare_digis[i];
    for (uint32_t i = 0; i < count; i++)
        s->spare_digis[bins.columns[trk_key_column(s->digis[i].key)]++] = s->digis[i];
    for (uint32_t i = 0; i < count; i++)
        s->digis[bins.modules[MODULE_OF(s->spare_digis[i].key)]++] = s->spare_digis[i];
}

/* Removes every copy of a pixel that comes more than once, and returns how many pixels are left. */
TRK_INLINE uint32_t drop_repeats(struct trk_digi *pixels, uint32_t count)
{
    pixels[count].key = TRK_NONE;
    uint32_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= pixels[i].key == pixels[i + 1].key;
    if (!any)
        return count;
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
TRK_INLINE uint32_t label_digis(struct trk_cpu_cluster_scratch *s, uint32_t count)
{
    /* The latest digi of each row, for even and odd columns, as column << 32
     *  label. Subtracting a column leaves the label if the digi is in that column, and wraps to a huge number
     * if it is older. */
    const uint64_t one_column = UINT64_C(1) << 32;
    uint64_t latest[TRK_MODULE_ROWS + 2][2] = {0};
    uint32_t label_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const size_t row = trk_key_row(s->digis[i].key), column = s->digis[i].key >> TRK_KEY_COLUMN_SHIFT;
        const size_t here = column % 2, before = 1 - here;
        const uint64_t own_column = (column + 2) * one_column, last_column = own_column - one_column;
        /* These three touch one another. Only the upper corner can belong to another cluster. */
        const uint64_t lower =
            min_u64(latest[row][here] - own_column,
                    min_u64(latest[row][before] - last_column, latest[row + 1][before] - last_column));
        const uint64_t upper = latest[row + 2][before] - last_column;
        if ((lower ^ upper) != 0 ? (lower | upper) < one_column : false)
            trk_unite(s->parents, (uint32_t)lower, (uint32_t)upper);
        const uint64_t label = min_u64(min_u64(lower, upper), label_count);
        s->parents[label_count] = label_count;
        label_count += label == label_count;
        s->labels[i] = (uint32_t)label;
        latest[row + 1][here] = own_column + label;
    }
    for (uint32_t label = 0; label < label_count; label++)
        s->parents[label] = s->parents[s->parents[label]];
    return label_count;
}

TRK_INLINE void measure_clusters(struct trk_cpu_cluster_scratch *s, uint32_t count, uint32_t label_count)
{
    const trk_four_edges fields = {0xFF, 0xFF, ~0xFF, ~0xFF}, inverted = {0, ~0, 0, ~0};
    for (uint32_t label = 0; label < label_count; label++) {
        s->ends[label].positions = (trk_four_edges){INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX};
        s->electrons[label] = 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct trk_digi digi = s->digis[i];
        const uint32_t root = s->parents[s->labels[i]];
        struct trk_cluster_edges *ends = &s->ends[root];
        const trk_four_edges places = ((int32_t)digi.key & fields) ^ inverted;
        const trk_four_edges beyond = places < ends->positions;
        const trk_four_edges within = places > ends->positions;
        ends->electrons = (ends->electrons & ~beyond) + ((int32_t)digi.charge_electrons & ~within);
        ends->positions = (ends->positions & within) | (places & ~within);
        s->electrons[root] += digi.charge_electrons;
    }
}

/* Lists the clusters above the charge cut in `labels`, and returns their number. */
TRK_INLINE uint32_t list_hits(const struct trk_event_view *view, struct trk_cpu_cluster_scratch *s,
                              uint32_t fed_index, uint32_t label_count)
{
    const struct trk_pixel_settings *settings = &view->params->settings;
    const uint32_t layer_1_modules = view->params->layer_1_modules[fed_index];
    const uint32_t cuts[2] = {settings->other_layers.cluster_cut_electrons,
                              settings->layer_1.cluster_cut_electrons};
    uint32_t clusters = 0, hits = 0;
    for (uint32_t label = 0; label < label_count; label++) {
        const uint64_t electrons = s->electrons[label]; /* 0 unless this is a root */
        clusters += electrons > 0;
        s->labels[hits] = label;
        hits += electrons > cuts[MODULE_OF((uint32_t)s->ends[label].positions[2]) < layer_1_modules];
    }
    view->state->counts.clusters += clusters;
    return hits;
}

TRK_INLINE struct trk_cluster_parameters parameters_of(const struct trk_cpu_cluster_scratch *s,
                                                       uint32_t label)
{
    const trk_four_edges places = s->ends[label].positions, electrons = s->ends[label].electrons;
    return (struct trk_cluster_parameters){
        {places[0], ~places[1], electrons[0], electrons[1]},
        {places[2] >> TRK_KEY_COLUMN_SHIFT, ~places[3] >> TRK_KEY_COLUMN_SHIFT, electrons[2], electrons[3]},
        (uint32_t)min_u64(s->electrons[label], TRK_MAX_CLUSTER_ELECTRONS),
    };
}

TRK_DEFINE_SOA(trk_cluster_parameters)
TRK_DEFINE_SOA(trk_location)

/* Makes up to TRK_SIMD_WIDTH hits from clusters of one module. */
TRK_INLINE void make_hits(const struct trk_event_view *view, const struct trk_cpu_cluster_scratch *s,
                          uint16_t module, const uint32_t *labels, uint32_t first_hit, uint32_t count)
{
    struct trk_cluster_parameters_soa clusters;
    struct trk_location_soa places;
    for (uint32_t lane = 0; lane < TRK_SIMD_WIDTH; lane++)
        trk_cluster_parameters_put(&clusters, lane, parameters_of(s, labels[trk_min_u32(lane, count - 1)]));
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
        __builtin_prefetch((const uint8_t *)start + offset);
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

TRK_WIDE_VECTORS void trk_cpu_find_hits(const struct trk_event_view *view,
                                        struct trk_cpu_cluster_scratch *scratch, uint32_t unpacked,
                                        uint32_t fed_id, uint32_t next_fed_id)
{
    struct trk_event_state *state = view->state;
    const uint32_t fed_index = fed_id - TRK_FIRST_FED;
    const struct trk_conditions *conditions = &view->params->conditions;
    const struct trk_fed *fed = &conditions->feds[fed_index];
    sort_digis(scratch, unpacked);
    const uint32_t pixels = drop_repeats(scratch->digis, unpacked);
    state->counts.pixels += pixels;
    state->counts.repeated_pixels += unpacked - pixels;

    const uint32_t label_count = label_digis(scratch, pixels);
    measure_clusters(scratch, pixels, label_count);
    const uint32_t hits = list_hits(view, scratch, fed_index, label_count);
    for (uint32_t h = 0; h < hits; h++)
        view->module_hits[fed->modules[MODULE_OF(scratch->ends[scratch->labels[h]].positions[2])]]++;
    const uint32_t *labels = scratch->labels;
    for (uint32_t m = 0; m < fed->module_count; m++) {
        const uint16_t module = fed->modules[m];
        const uint32_t first_hit = state->counts.hits, count = view->module_hits[module];
        view->module_first_hit[module] = first_hit;
        state->counts.hits += count;
        prefetch_share(conditions, &conditions->feds[next_fed_id - TRK_FIRST_FED], m, fed->module_count);
        for (uint32_t h = 0; h < count && state->counts.hits <= view->capacities.hits; h += TRK_SIMD_WIDTH)
            make_hits(view, scratch, module, labels + h, first_hit + h,
                      trk_min_u32(count - h, TRK_SIMD_WIDTH));
        labels += count;
    }
}
