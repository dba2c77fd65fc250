#include "reco/pixel/simulation/readout.h"

#include <stdlib.h>

#include "trackd/pixel.h"

/* Both are given for each cm of thickness, since a chip is designed for its sensor's signal. */
#define THRESHOLD_ELECTRONS_PER_CM 90e3
#define NOISE_ELECTRONS_PER_CM 22e3 /* with the spread of thresholds and pedestals */
#define GAIN_SPREAD 0.05
#define LOST_PIXELS 0.002
/* The chips of CMS's innermost layer run at their rate limit, and with higher thresholds. */
#define CMS_LAYER_1_THRESHOLD_FACTOR 1.3
#define CMS_LAYER_1_LOST_PIXELS 0.02

enum {
    KEY_BITS = 48,
    DIGIT_BITS = 12,
};

/* A radix sort. It is stable, so the order of sums does not depend on the C library. */
static bool sort_by_key(struct trk_buffer *deposits)
{
    const size_t count = deposits->size / sizeof(struct trk_deposit);
    struct trk_deposit *from = (struct trk_deposit *)deposits->data;
    struct trk_deposit *spare = calloc(count + 1, sizeof *spare);
    struct trk_deposit *to = spare;
    for (int shift = 0; spare && shift < KEY_BITS; shift += DIGIT_BITS) {
        const uint64_t mask = (1 << DIGIT_BITS) - 1;
        size_t starts[(1 << DIGIT_BITS) + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].key >> shift & mask) + 1]++;
        for (size_t digit = 1; digit <= mask; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[from[i].key >> shift & mask]++] = from[i];
        struct trk_deposit *sorted = to;
        to = from;
        from = sorted;
    }
    const bool ok = spare != NULL;
    free(spare); /* an even number of passes ends in the buffer */
    return ok;
}

/* The inverse of the calibration, with the test-pulse constants of the real chips. */
static uint8_t adc_for(const struct trk_conditions *conditions, struct trk_digi_record digi)
{
    const struct trk_gains *gains = &conditions->gains;
    const struct trk_gain_code code = gains->codes[digi.module][digi.v][digi.u / TRK_ROC_ROWS];
    const double electrons = digi.charge_electrons;
    const double pulse =
        conditions->modules[digi.module].layer == 0 ? (electrons + 670) / 50 : (electrons + 60) / 47;
    const double gain = (double)code.gain * gains->gain_step + gains->lowest_gain;
    const double pedestal = (double)code.pedestal * gains->pedestal_step + gains->lowest_pedestal;
    return (uint8_t)fmin(fmax(round(pulse / gain + pedestal), 0), UINT8_MAX);
}

/* The charge that the chip reports, or 0 if it reports none. */
static double measure(const struct trk_conditions *conditions, const struct trk_module *module,
                      double electrons, struct trk_random *random)
{
    const bool is_cms_layer_1 = conditions->has_feds && module->layer == 0;
    const double threshold = THRESHOLD_ELECTRONS_PER_CM * module->thickness_cm *
                             (is_cms_layer_1 ? CMS_LAYER_1_THRESHOLD_FACTOR : 1);
    const double noise = hypot(NOISE_ELECTRONS_PER_CM * module->thickness_cm, GAIN_SPREAD * electrons);
    const double measured = electrons + noise * trk_random_gaussian(random);
    const bool is_lost = trk_random_unit(random) < (is_cms_layer_1 ? CMS_LAYER_1_LOST_PIXELS : LOST_PIXELS);
    return measured >= threshold && !is_lost ? ceil(measured) : 0;
}

static bool append_section(struct trk_buffer *body, uint32_t type, uint32_t record_bytes,
                           struct trk_buffer *records)
{
    const bool ok =
        trk_buffer_append_section(body, type, record_bytes, records->size / record_bytes, records->data);
    trk_buffer_free(records);
    return ok;
}

bool trk_read_out_pixels(const struct trk_conditions *conditions, struct trk_buffer *deposits,
                         struct trk_packer *packer, struct trk_random *random, struct trk_buffer *body)
{
    const struct trk_deposit *all = (const struct trk_deposit *)deposits->data;
    const size_t count = deposits->size / sizeof *all;
    struct trk_buffer digis = {0};
    bool ok = sort_by_key(deposits);
    for (size_t i = 0; ok && i < count;) {
        const uint64_t key = all[i].key;
        double electrons = 0;
        for (; i < count && all[i].key == key; i++)
            electrons += all[i].electrons;
        struct trk_digi_record digi = {.module = (uint16_t)(key >> 32), (uint16_t)key, (uint16_t)(key >> 16)};
        digi.charge_electrons =
            (float)measure(conditions, &conditions->modules[digi.module], electrons, random);
        if (digi.charge_electrons == 0)
            continue;
        if (packer)
            trk_packer_add_pixel(
                packer, (struct trk_fired_pixel){digi.module, digi.u, digi.v, adc_for(conditions, digi)});
        else
            ok = trk_buffer_append(&digis, &digi, sizeof digi);
    }
    return (packer || append_section(body, TRK_SECTION_DIGIS, sizeof(struct trk_digi_record), &digis)) && ok;
}

bool trk_read_out_points(const struct trk_conditions *conditions, struct trk_buffer *deposits,
                         struct trk_buffer *body)
{
    const struct trk_deposit *all = (const struct trk_deposit *)deposits->data;
    struct trk_buffer points = {0};
    bool ok = sort_by_key(deposits);
    for (uint32_t i = 0; ok && i < deposits->size / sizeof *all; i++) {
        const uint32_t number = (uint32_t)(all[i].key >> 32);
        const struct trk_module *module = &conditions->modules[number];
        float at_cm[3];
        for (int c = 0; c < 3; c++)
            at_cm[c] = module->centre_cm[c] + all[i].position_cm[0] * module->axes[0][c] +
                       all[i].position_cm[1] * module->axes[1][c];
        const struct trk_space_point_record point = {i, number, at_cm[0], at_cm[1], at_cm[2]};
        ok = trk_buffer_append(&points, &point, sizeof point);
    }
    return append_section(body, TRK_SECTION_SPACE_POINTS, sizeof(struct trk_space_point_record), &points) &&
           ok;
}
