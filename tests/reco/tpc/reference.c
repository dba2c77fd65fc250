#include "tests/reco/tpc/reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cell {
    int charge, weight;
    bool digit, peak, survivor, near, shared;
};

struct image {
    const struct trk_tpc_settings *settings;
    struct reference *out;
    int pads, first_bin, end_bin;
    struct cell *cells;
    bool noisy[TRK_TPC_MAX_ROW_PADS];
};

static struct cell *at(const struct image *image, int pad, int bin)
{
    static struct cell outside;
    bool inside = pad >= 0 && pad < image->pads && bin >= image->first_bin && bin < image->end_bin;
    return inside ? &image->cells[(bin - image->first_bin) * image->pads + pad] : &outside;
}

static int sgn(int x)
{
    return x == 0 ? 0 : x / abs(x);
}

static int ring(int a, int b)
{
    return abs(a) > abs(b) ? abs(a) : abs(b);
}

static bool is_noisy(const struct image *image, int pad)
{
    const struct trk_tpc_noisy_pad_settings *rule = &image->settings->noisy_pads;
    uint32_t busy = 0;
    uint32_t run = 0;
    bool long_run = false;
    for (int bin = 0; bin < (int)rule->window_bins; bin++) {
        int charge = at(image, pad, bin)->charge;
        if (charge / 16.0 >= rule->signal_adc)
            return false;
        busy += charge > 0;
        run = charge > 0 ? run + 1 : 0;
        long_run |= run >= rule->run_bins;
    }
    return long_run || (busy > 0 && busy >= rule->busy_per_mille * rule->window_bins / 1000);
}

static void find_peak(struct image *image, int pad, int bin)
{
    struct cell *cell = at(image, pad, bin);
    cell->peak = !image->noisy[pad] && cell->charge / 16.0 > image->settings->peak_adc;
    for (int a = -1; a <= 1; a++)
        for (int b = -1; b <= 1; b++) {
            int other = at(image, pad + a, bin + b)->charge;
            if (other > cell->charge || (other == cell->charge && (a > 0 || (a == 0 && b > 0))))
                cell->peak = false;
        }
    image->out->counts.peaks += cell->peak;
}

static bool is_dip(const struct image *image, int peak, const struct cell *cell)
{
    int depth = peak - cell->charge;
    return depth / 16.0 > image->settings->dip_adc && 255 * depth > (int)image->settings->dip_per_255 * peak;
}

static void suppress(struct image *image, int pad, int bin)
{
    struct cell *cell = at(image, pad, bin);
    cell->survivor = cell->peak;
    for (int a = -2; cell->peak && a <= 2; a++)
        for (int b = -3; b <= 3; b++) {
            const struct cell *other = at(image, pad + a, bin + b);
            bool parted =
                is_dip(image, cell->charge, at(image, pad + sgn(a), bin + sgn(b))) ||
                (abs(b) == 3 && is_dip(image, cell->charge, at(image, pad + sgn(a), bin + 2 * sgn(b))));
            if (other->peak && other->charge > cell->charge && !parted)
                cell->survivor = false;
        }
    image->out->counts.surviving_peaks += cell->survivor;
}

static void deconvolve(struct image *image, int pad, int bin)
{
    struct cell *cell = at(image, pad, bin);
    int counts[3] = {0};
    for (int a = -2; a <= 2; a++)
        for (int b = -2; b <= 2; b++) {
            if (!at(image, pad + a, bin + b)->survivor)
                continue;
            int path_pad = pad + a - sgn(a);
            if (ring(a, b) < 2 ||
                (at(image, path_pad, bin + b - sgn(b))->charge > 0 && !image->noisy[path_pad]))
                counts[ring(a, b)]++;
        }
    int count = cell->survivor ? 1 : counts[1];
    cell->near = count > 0;
    count = cell->near ? count : counts[2];
    cell->shared = count > 1;
    cell->weight = cell->shared ? cell->charge / count : cell->charge;
}

struct sums {
    float s, a, b, aa, bb;
    uint32_t flags;
};

static struct sums sum_members(const struct image *image, int pad, int bin)
{
    struct sums sums = {0};
    for (int a = -2; a <= 2; a++)
        for (int b = -2; b <= 2; b++) {
            const struct cell *cell = at(image, pad + a, bin + b);
            if (ring(a, b) == 2 && (cell->near || at(image, pad + sgn(a), bin + sgn(b))->weight == 0))
                continue;
            sums.s += (float)cell->weight;
            sums.a += (float)(cell->weight * a);
            sums.b += (float)(cell->weight * b);
            sums.aa += (float)(cell->weight * a * a);
            sums.bb += (float)(cell->weight * b * b);
            sums.flags |= cell->shared && a != 0 ? 1 : 0;
            sums.flags |= cell->shared && b != 0 ? 2 : 0;
        }
    return sums;
}

static uint32_t nearest(double x)
{
    return (uint32_t)floor(x + 0.5);
}

static void make_cluster(struct image *image, int pad, int bin)
{
    if (!at(image, pad, bin)->survivor)
        return;
    struct sums sums = sum_members(image, pad, bin);
    double peak_adc = at(image, pad, bin)->charge / 16.0;
    uint32_t q_tot = nearest(sums.s / 16);
    if (q_tot <= image->settings->q_tot_adc ||
        (sums.aa == 0 && peak_adc <= image->settings->single_pad_adc) ||
        (sums.bb == 0 && peak_adc <= image->settings->single_bin_adc))
        return;
    float mean_a = sums.a / sums.s;
    float mean_b = sums.b / sums.s;
    float position = (float)pad + mean_a;
    if (pad < 2)
        position = fminf(position, (float)pad);
    if (pad >= image->pads - 2)
        position = fmaxf(position, (float)pad);
    sums.flags |= pad < 2 || pad >= image->pads - 2 ? 4 : 0;
    sums.flags |= sums.aa == 0 || sums.bb == 0 ? 8 : 0;
    struct trk_tpc_cluster cluster = {
        .time_and_flags = nearest(64.0 * ((float)bin + mean_b)) + (sums.flags << 24),
        .pad = (uint16_t)nearest(64.0 * position),
        .sigma_time = (uint8_t)nearest(32.0 * sqrtf(sums.bb / sums.s - mean_b * mean_b)),
        .sigma_pad = (uint8_t)nearest(32.0 * sqrtf(sums.aa / sums.s - mean_a * mean_a)),
        .q_max_adc = (uint16_t)peak_adc,
        .q_tot_adc = (uint16_t)q_tot,
    };
    if (!trk_buffer_append(&image->out->clusters, &cluster, sizeof cluster))
        cr_assert_fail("no memory");
    image->out->counts.clusters++;
}

struct description {
    char text[96];
};

/* Descriptions sort as their clusters must. */
static struct description describe(const struct trk_tpc_cluster *cluster)
{
    struct description description;
    (void)snprintf(description.text, sizeof description.text,
                   "time %8u pad %5u sigmas %3u %3u q %5u %5u flags %3u", TRK_TPC_CLUSTER_TIME(*cluster),
                   cluster->pad, cluster->sigma_time, cluster->sigma_pad, cluster->q_max_adc,
                   cluster->q_tot_adc, TRK_TPC_CLUSTER_FLAGS(*cluster));
    return description;
}

static int compare_clusters(const void *left, const void *right)
{
    struct description a = describe(left);
    struct description b = describe(right);
    return strcmp(a.text, b.text);
}

static void find_in_image(struct image *image)
{
    for (int pad = 0; pad < image->pads; pad++) {
        image->noisy[pad] = is_noisy(image, pad);
        image->out->counts.noisy_pads += image->noisy[pad];
    }
    void (*const steps[])(struct image *, int, int) = {find_peak, suppress, deconvolve, make_cluster};
    for (size_t step = 0; step < TRK_COUNT_OF(steps); step++)
        for (int pad = 0; pad < image->pads; pad++)
            for (int bin = image->first_bin; bin < image->end_bin; bin++)
                if (at(image, pad, bin)->digit)
                    steps[step](image, pad, bin);
}

/* False if the row has no digit. */
static bool draw_row(struct image *image, struct trk_tpc_digits digits, uint32_t row,
                     float (*gain_of)(uint32_t row, uint32_t pad))
{
    const struct trk_tpc_digit *end = digits.items + digits.count;
    image->first_bin = TRK_TPC_MAX_BINS;
    for (const struct trk_tpc_digit *digit = digits.items; digit < end; digit++)
        if (digit->row == row) {
            image->first_bin = digit->time_bin < image->first_bin ? digit->time_bin : image->first_bin;
            image->end_bin = digit->time_bin >= image->end_bin ? digit->time_bin + 1 : image->end_bin;
        }
    if (image->end_bin == 0)
        return false;
    image->cells = calloc((size_t)image->pads * (image->end_bin - image->first_bin), sizeof *image->cells);
    cr_assert(image->cells);
    for (const struct trk_tpc_digit *digit = digits.items; digit < end; digit++)
        if (digit->row == row) {
            float charge = 16 * digit->charge_adc * (gain_of ? gain_of(row, digit->pad) : 1);
            *at(image, digit->pad, digit->time_bin) = (struct cell){(int)fminf(charge, 16383), .digit = true};
        }
    return true;
}

struct reference reference_find(struct trk_tpc_digits digits, const struct trk_tpc_settings *settings,
                                float (*gain_of)(uint32_t row, uint32_t pad))
{
    const struct trk_tpc_geometry geometry = trk_tpc_geometry();
    struct reference out = {0};
    for (uint32_t row = 0; row < TRK_TPC_ROWS; row++) {
        struct image image = {
            .settings = settings, .out = &out, .pads = (int)trk_tpc_row_pads(&geometry, row)};
        uint32_t first = out.counts.clusters;
        if (!draw_row(&image, digits, row, gain_of))
            continue;
        find_in_image(&image);
        free(image.cells);
        out.row_clusters[row] = out.counts.clusters - first;
        if (out.row_clusters[row] > 0)
            qsort((struct trk_tpc_cluster *)out.clusters.data + first, out.row_clusters[row],
                  sizeof(struct trk_tpc_cluster), compare_clusters);
    }
    return out;
}

void expect_as_reference(const struct trk_tpc_result *result, const struct reference *expected,
                         const char *name)
{
    const struct trk_tpc_counts *found = &result->counts;
    const struct trk_tpc_counts *due = &expected->counts;
    cr_assert(found->noisy_pads == due->noisy_pads && found->peaks == due->peaks &&
                  found->surviving_peaks == due->surviving_peaks && found->clusters == due->clusters,
              "%s: %u noisy pads, %u peaks, %u survivors, %u clusters; expected %u, %u, %u, %u", name,
              found->noisy_pads, found->peaks, found->surviving_peaks, found->clusters, due->noisy_pads,
              due->peaks, due->surviving_peaks, due->clusters);
    cr_assert_arr_eq(result->row_clusters, expected->row_clusters, sizeof expected->row_clusters, "%s", name);
    const struct trk_tpc_cluster *cluster = (const struct trk_tpc_cluster *)expected->clusters.data;
    for (struct trk_tpc_cursor cursor = {0}; trk_tpc_next_cluster(result, &cursor); cluster++)
        if (memcmp(&cursor.cluster, cluster, sizeof *cluster) != 0)
            cr_assert_fail("%s: row %u has %s; expected %s", name, cursor.row, describe(&cursor.cluster).text,
                           describe(cluster).text);
}
