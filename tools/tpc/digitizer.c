/* Each particle ionises the gas, and each electron drifts, diffuses and adds a shaped pulse to one pad. A
 * frame has some 200 million electrons, so random numbers and pulses come from tables. Each pad's signal is a
 * ring buffer of time bins, which is read out in slabs of SLAB_BINS. */
#include "tools/tpc/digitizer.h"

#include <stdlib.h>
#include <string.h>

#define BIN_NS 199.606
#define SHAPING_NS 160.0
#define COLLISIONS_PER_CM 14.0
#define FIRST_IONISATION_EV 20.77F
#define LARGEST_TRANSFER_EV 1e4F
#define ELECTRON_COST_EV 37.3F
#define TRANSFER_POWER 1.2F /* the share of transfers above E falls as this power of E */
#define ACROSS_DIFFUSION_SQRT_CM 0.0209
#define ALONG_DIFFUSION_SQRT_CM 0.0221
#define ATTACHMENT_PER_BIN (0.00125e-3 * BIN_NS)
#define COLLECTED_SHARE 0.528
#define GAIN_SHAPE 1.205
#define MEAN_AMPLITUDE_ADC (0.0014913 * 2000 / COLLECTED_SHARE)
#define THRESHOLD_ADC 3.0F
#define SATURATION_ADC 1023.0F

enum {
    QUANTILE_BITS = 12,
    QUANTILES = 1 << QUANTILE_BITS,
    PULSE_BINS = 8,
    PULSE_PHASES = 128,
    SLAB_BINS = 64,
    RING_BINS = 1024,
    X_STEPS_PER_CM = 20, /* every border of a row is on this grid */
    X_STEPS = 250 * X_STEPS_PER_CM,
    NO_ROW = UINT8_MAX,
};

struct trk_tpc_digitizer {
    struct trk_tpc_geometry geometry;
    struct trk_tpc_row_shape rows[TRK_TPC_ROWS];
    uint8_t row_at[X_STEPS];
    float gaussians[QUANTILES];
    float amplitudes_adc[QUANTILES];
    float pulses[PULSE_PHASES][PULSE_BINS];

    uint32_t sector;
    struct trk_random random;
    struct trk_buffer *digits;
    int32_t next_bin; /* the first that is not read out yet */
    /* A pulse at the ring's end continues in the spare bins; readout adds those to the ring's start. */
    float signals_adc[TRK_TPC_PADS][RING_BINS + PULSE_BINS];
    bool touched[RING_BINS / SLAB_BINS][TRK_TPC_PADS];
    struct trk_buffer lines[SLAB_BINS]; /* the digits of a slab, bin by bin */
};

static void lay_out_rows(struct trk_tpc_digitizer *digitizer)
{
    /* The first row of each region. */
    static const struct trk_tpc_row_shape regions[TRK_TPC_REGIONS] = {
        {85.225, 0.75, 0.416, 0},  {97.975, 0.75, 0.420, 0}, {109.225, 0.75, 0.420, 0},
        {121.225, 0.75, 0.436, 0}, {135.2, 1.0, 0.600, 0},   {153.2, 1.0, 0.600, 0},
        {171.4, 1.2, 0.608, 0},    {190.6, 1.2, 0.588, 0},   {209.65, 1.5, 0.604, 0},
        {229.15, 1.5, 0.607, 0},
    };
    memset(digitizer->row_at, NO_ROW, sizeof digitizer->row_at);
    for (uint32_t row = 0; row < TRK_TPC_ROWS; row++) {
        uint32_t region = trk_tpc_region_of(&digitizer->geometry, row);
        struct trk_tpc_row_shape *shape = &digitizer->rows[row];
        *shape = regions[region];
        shape->x_cm += (row - digitizer->geometry.region_first_row[region]) * shape->length_cm;
        shape->pads = trk_tpc_row_pads(&digitizer->geometry, row);
        memset(&digitizer->row_at[lround((shape->x_cm - shape->length_cm / 2) * X_STEPS_PER_CM)], (int)row,
               (size_t)lround(shape->length_cm * X_STEPS_PER_CM));
    }
}

static double gaussian_density(double x)
{
    return exp(-x * x / 2) / sqrt(2 * M_PI);
}

static double amplitude_density(double adc)
{
    const double scale = MEAN_AMPLITUDE_ADC / GAIN_SHAPE;
    return pow(adc / scale, GAIN_SHAPE - 1) * exp(-adc / scale) / (tgamma(GAIN_SHAPE) * scale);
}

static void tabulate_quantiles(float *quantiles, double (*density)(double), double lowest, double step)
{
    double x = lowest;
    double below = 0;
    for (uint32_t i = 0; i < QUANTILES; i++) {
        while (below < (i + 0.5) / QUANTILES) {
            below += density(x + step / 2) * step;
            x += step;
        }
        quantiles[i] = (float)(x - step / 2);
    }
}

static void tabulate_pulses(struct trk_tpc_digitizer *digitizer)
{
    for (uint32_t phase = 0; phase < PULSE_PHASES; phase++)
        for (uint32_t bin = 1; bin < PULSE_BINS; bin++) {
            double x = (bin - (phase + 0.5) / PULSE_PHASES) * BIN_NS / SHAPING_NS;
            digitizer->pulses[phase][bin] = (float)(55 * pow(x, 4) * exp(-4 * x));
        }
}

struct trk_tpc_digitizer *trk_tpc_digitizer_create(uint32_t sector, struct trk_random random,
                                                   struct trk_buffer *digits)
{
    struct trk_tpc_digitizer *digitizer = calloc(1, sizeof *digitizer);
    if (!digitizer)
        return NULL;
    digitizer->geometry = trk_tpc_geometry();
    digitizer->sector = sector;
    digitizer->random = random;
    digitizer->digits = digits;
    lay_out_rows(digitizer);
    tabulate_quantiles(digitizer->gaussians, gaussian_density, -7, 0.001);
    tabulate_quantiles(digitizer->amplitudes_adc, amplitude_density, 0, 0.002);
    tabulate_pulses(digitizer);
    return digitizer;
}

void trk_tpc_digitizer_destroy(struct trk_tpc_digitizer *digitizer)
{
    for (uint32_t i = 0; digitizer && i < SLAB_BINS; i++)
        trk_buffer_free(&digitizer->lines[i]);
    free(digitizer);
}

const struct trk_tpc_row_shape *trk_tpc_row_shape(const struct trk_tpc_digitizer *digitizer, uint32_t row)
{
    return &digitizer->rows[row];
}

static double pad_at(const struct trk_tpc_row_shape *row, double y_cm)
{
    return y_cm / row->pad_width_cm + (row->pads - 1) / 2.0;
}

double trk_tpc_true_pad(const struct trk_tpc_digitizer *digitizer, const struct trk_tpc_sim_hit *sim_hit)
{
    return pad_at(&digitizer->rows[sim_hit->row], sim_hit->y_cm);
}

double trk_tpc_true_bin(const struct trk_tpc_sim_hit *sim_hit)
{
    return sim_hit->start_bin + sim_hit->drift_cm / TRK_TPC_DRIFT_CM_PER_BIN;
}

/* The electrons of one collision, as they reach the pads. */
struct cloud {
    double x_cm, y_cm, bin;
    double sigma_cm, sigma_bins;
    double survival;
};

static uint32_t take_quantile(uint64_t *bits)
{
    uint32_t quantile = *bits % QUANTILES;
    *bits >>= QUANTILE_BITS;
    return quantile;
}

static void collect_electron(struct trk_tpc_digitizer *digitizer, const struct cloud *cloud)
{
    uint64_t bits = trk_random_bits(&digitizer->random);
    if (take_quantile(&bits) >= cloud->survival * QUANTILES)
        return;
    double x_cm = cloud->x_cm + cloud->sigma_cm * digitizer->gaussians[take_quantile(&bits)];
    double y_cm = cloud->y_cm + cloud->sigma_cm * digitizer->gaussians[take_quantile(&bits)];
    double bin = cloud->bin + cloud->sigma_bins * digitizer->gaussians[take_quantile(&bits)];
    uint32_t row = digitizer->row_at[(uint32_t)(x_cm * X_STEPS_PER_CM)];
    if (row == NO_ROW || bin < digitizer->next_bin || bin >= digitizer->next_bin + RING_BINS - PULSE_BINS)
        return;
    double pad_in_row = pad_at(&digitizer->rows[row], y_cm) + 0.5;
    if (pad_in_row < 0 || pad_in_row >= digitizer->rows[row].pads)
        return;

    uint32_t pad = digitizer->geometry.row_first_pad[row] + (uint32_t)pad_in_row;
    uint32_t phases = (uint32_t)(bin * PULSE_PHASES);
    uint32_t slot = phases / PULSE_PHASES % RING_BINS;
    float amplitude_adc = digitizer->amplitudes_adc[take_quantile(&bits)];
    for (size_t i = 0; i < PULSE_BINS; i++)
        digitizer->signals_adc[pad][slot + i] += amplitude_adc * digitizer->pulses[phases % PULSE_PHASES][i];
    digitizer->touched[slot / SLAB_BINS][pad] = true;
    digitizer->touched[(slot + PULSE_BINS - 1) % RING_BINS / SLAB_BINS][pad] = true;
}

static uint32_t electrons_of_collision(struct trk_random *random)
{
    const float beyond_largest = powf(FIRST_IONISATION_EV / LARGEST_TRANSFER_EV, TRANSFER_POWER);
    float share_above = (float)trk_random_between(random, beyond_largest, 1);
    float transfer_ev = FIRST_IONISATION_EV * powf(share_above, -1 / TRANSFER_POWER);
    return 1 + (uint32_t)((transfer_ev - FIRST_IONISATION_EV) / ELECTRON_COST_EV);
}

void trk_tpc_digitizer_ionise(struct trk_tpc_digitizer *digitizer, const struct trk_tpc_sim_hit *sim_hit)
{
    const struct trk_tpc_row_shape *row = &digitizer->rows[sim_hit->row];
    double path_per_x = sqrt(1 + sim_hit->dy_dx * sim_hit->dy_dx + sim_hit->ddrift_dx * sim_hit->ddrift_dx);
    double free_x_cm = 1 / (COLLISIONS_PER_CM * sim_hit->ionisation * path_per_x);
    struct cloud cloud = {
        .sigma_cm = ACROSS_DIFFUSION_SQRT_CM * sqrt(sim_hit->drift_cm),
        .sigma_bins = ALONG_DIFFUSION_SQRT_CM * sqrt(sim_hit->drift_cm) / TRK_TPC_DRIFT_CM_PER_BIN,
        .survival = COLLECTED_SHARE * (1 - ATTACHMENT_PER_BIN * sim_hit->drift_cm / TRK_TPC_DRIFT_CM_PER_BIN),
    };
    double dx_cm = -row->length_cm / 2;
    while ((dx_cm += free_x_cm * trk_random_exponential(&digitizer->random)) < row->length_cm / 2) {
        cloud.x_cm = row->x_cm + dx_cm;
        cloud.y_cm = sim_hit->y_cm + sim_hit->dy_dx * dx_cm;
        cloud.bin = trk_tpc_true_bin(sim_hit) + sim_hit->ddrift_dx * dx_cm / TRK_TPC_DRIFT_CM_PER_BIN;
        for (uint32_t left = electrons_of_collision(&digitizer->random); left > 0; left--)
            collect_electron(digitizer, &cloud);
    }
}

/* Adds noise of 1 ADC to the cells that have a signal, suppresses zeros, and empties the pad's slab. */
static bool digitise_pad(struct trk_tpc_digitizer *digitizer, float *ring, struct trk_tpc_digit digit)
{
    float *signals_adc = ring + digitizer->next_bin % RING_BINS;
    for (uint32_t i = 0; signals_adc == ring && i < PULSE_BINS; i++) {
        ring[i] += ring[RING_BINS + i];
        ring[RING_BINS + i] = 0;
    }
    bool ok = true;
    for (int32_t i = 0; ok && i < SLAB_BINS; i++) {
        float adc = signals_adc[i] + digitizer->gaussians[trk_random_below(&digitizer->random, QUANTILES)];
        if (adc < THRESHOLD_ADC || signals_adc[i] == 0)
            continue;
        digit.time_bin = digitizer->next_bin + i;
        digit.charge_adc = adc < SATURATION_ADC ? (float)(int)(4 * adc + 0.5F) / 4 : SATURATION_ADC;
        ok = trk_buffer_append(&digitizer->lines[i], &digit, sizeof digit);
    }
    memset(signals_adc, 0, SLAB_BINS * sizeof *signals_adc);
    return ok;
}

static bool read_out_slab(struct trk_tpc_digitizer *digitizer, int32_t end_bin)
{
    bool *touched = digitizer->touched[digitizer->next_bin % RING_BINS / SLAB_BINS];
    bool ok = true;
    for (uint32_t row = 0, pad = 0; row < TRK_TPC_ROWS; row++) {
        struct trk_tpc_digit digit = {.readout_unit =
                                          trk_tpc_unit_of(&digitizer->geometry, digitizer->sector, row),
                                      .row = (uint8_t)row};
        for (; digit.pad < digitizer->rows[row].pads; digit.pad++, pad++)
            ok = ok && (!touched[pad] || digitise_pad(digitizer, digitizer->signals_adc[pad], digit));
    }
    memset(touched, 0, sizeof digitizer->touched[0]);
    for (struct trk_buffer *line = digitizer->lines; line < digitizer->lines + SLAB_BINS; line++) {
        if (digitizer->next_bin++ < end_bin)
            ok = ok && trk_buffer_append(digitizer->digits, line->data, line->size);
        line->size = 0;
    }
    return ok;
}

bool trk_tpc_digitizer_advance(struct trk_tpc_digitizer *digitizer, double start_bin)
{
    const int32_t diffusion_bins = 8;
    bool ok = true;
    while (ok && digitizer->next_bin + SLAB_BINS + diffusion_bins <= start_bin)
        ok = read_out_slab(digitizer, INT32_MAX);
    return ok;
}

bool trk_tpc_digitizer_finish(struct trk_tpc_digitizer *digitizer, int32_t end_bin)
{
    bool ok = true;
    while (ok && digitizer->next_bin < end_bin)
        ok = read_out_slab(digitizer, end_bin);
    return ok;
}
