#include "reco/tpc/output/monitor.h"

#include "reco/base/portable.h"
#include "reco/tpc/output/result.h"

enum {
    Q_TOT_BINS = 100,
    Q_TOT_BIN_ADC = 10,
    SAMPLED_CLUSTERS = 4096, /* of a frame's millions */
};

static const char *const digit_labels[] = {"used", "repeated", "bad_address", "bad_time", "bad_charge"};
static const char *const page_labels[] = {"used", "broken", "stray", "missing"};

const struct trk_series trk_tpc_series_table[TRK_TPC_SERIES_COUNT] = {
    [TRK_TPC_SERIES_DIGITS] = {.name = "digits",
                               .help = "Digits and samples of pages, by what became of them.",
                               .kind = TRK_SERIES_COUNTER,
                               .bins = TRK_COUNT_OF(digit_labels),
                               .label_name = "fate",
                               .labels = digit_labels},
    [TRK_TPC_SERIES_PAGES] = {.name = "pages",
                              .help = "Zero-suppressed pages, by what became of them.",
                              .kind = TRK_SERIES_COUNTER,
                              .bins = TRK_COUNT_OF(page_labels),
                              .label_name = "fate",
                              .labels = page_labels},
    [TRK_TPC_SERIES_LOST_BLOCKS] = {.name = "lost_blocks",
                                    .help = "Blocks that run over two pages, and could not be joined.",
                                    .kind = TRK_SERIES_COUNTER,
                                    .bins = 1},
    [TRK_TPC_SERIES_CLUSTERS] = {.name = "clusters",
                                 .help = "Clusters in results.",
                                 .kind = TRK_SERIES_COUNTER,
                                 .bins = 1},
    [TRK_TPC_SERIES_NOISY_PADS] = {.name = "noisy_pads",
                                   .help = "Noisy pads in the latest frame.",
                                   .kind = TRK_SERIES_GAUGE,
                                   .bins = 1},
    [TRK_TPC_SERIES_ROWS] = {.name = "cluster_row",
                             .help = "Pad row of clusters.",
                             .kind = TRK_SERIES_HISTOGRAM,
                             .bins = TRK_TPC_ROWS,
                             .high = TRK_TPC_ROWS},
    [TRK_TPC_SERIES_Q_TOT] = {.name = "cluster_q_tot_adc",
                              .help = "Total charge of a sample of each frame's clusters.",
                              .kind = TRK_SERIES_HISTOGRAM,
                              .bins = Q_TOT_BINS,
                              .high = Q_TOT_BINS * Q_TOT_BIN_ADC},
};

static void add(uint64_t *bins, const uint32_t *counts, size_t bin_count)
{
    for (size_t i = 0; i < bin_count; i++)
        bins[i] += counts[i];
}

static void sample_charges(uint64_t *bins, const struct trk_section *clusters)
{
    struct trk_tpc_cluster cluster;
    uint64_t step = clusters->record_count / SAMPLED_CLUSTERS + 1;
    for (uint64_t i = 0; trk_section_read(clusters, i, &cluster, sizeof cluster); i += step) {
        uint32_t bin = cluster.q_tot_adc / Q_TOT_BIN_ADC;
        bins[bin < Q_TOT_BINS ? bin : Q_TOT_BINS - 1]++;
    }
}

void trk_tpc_observe(void *monitor, const struct trk_run_context *context, const struct trk_batch *batch)
{
    (void)context;
    struct trk_tpc_monitor *totals = monitor;
    for (uint32_t i = 0; i < batch->event_count; i++) {
        const struct trk_tpc_result result = trk_tpc_result_of(batch->events[i].products[0]);
        const struct trk_tpc_counts *counts = &result.counts;
        const uint32_t digits[] = {counts->digits - counts->repeated_digits, counts->repeated_digits,
                                   counts->bad_address_digits, counts->bad_time_digits,
                                   counts->bad_charge_digits};
        const uint32_t pages[] = {counts->pages, counts->broken_pages, counts->stray_pages,
                                  counts->missing_pages};
        add(totals->bins[TRK_TPC_SERIES_DIGITS], digits, TRK_COUNT_OF(digit_labels));
        add(totals->bins[TRK_TPC_SERIES_PAGES], pages, TRK_COUNT_OF(page_labels));
        add(totals->bins[TRK_TPC_SERIES_ROWS], result.row_clusters, TRK_TPC_ROWS);
        totals->bins[TRK_TPC_SERIES_LOST_BLOCKS][0] += counts->lost_blocks;
        totals->bins[TRK_TPC_SERIES_CLUSTERS][0] += result.clusters.record_count;
        if (batch->events[i].status == TRK_STATUS_OK)
            totals->bins[TRK_TPC_SERIES_NOISY_PADS][0] = counts->noisy_pads;
        sample_charges(totals->bins[TRK_TPC_SERIES_Q_TOT], &result.clusters);
    }
}

void trk_tpc_read_series(void *monitor, uint32_t series, double *bins)
{
    const struct trk_tpc_monitor *totals = monitor;
    for (uint32_t i = 0; i < trk_tpc_series_table[series].bins; i++)
        bins[i] = (double)totals->bins[series][i];
}
