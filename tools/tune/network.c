#include "tools/tune/network.h"

#include "tools/tune/true_tracks.h"

enum {
    UNITS = TRK_NETWORK_UNITS,
    NUMBERS = sizeof(struct trk_score_network) / sizeof(float),
    LEAST_DOUBTFUL_EXAMPLES = 5 * NUMBERS,
    STEPS = 20000,
    BATCH = 256,
};

#define FIRST_RATE 0.01F
#define DECAY 3e-5F /* pulls each number towards 0 */

union numbers {
    struct trk_score_network network;
    float all[NUMBERS];
};

/* The training sees each term less its mean, over its spread. The constant stays 1. */
struct scaling {
    float mean[TRK_OWN_TERMS], factor[TRK_OWN_TERMS];
};

static struct scaling scaling_of(const struct trk_example *examples, size_t count)
{
    struct scaling scaling = {.factor[TRK_TERM_CONSTANT] = 1};
    for (int term = TRK_TERM_CONSTANT + 1; term < TRK_OWN_TERMS; term++) {
        double sum = 0, squares = 0;
        for (size_t i = 0; i < count; i++) {
            sum += examples[i].terms[term];
            squares += trk_square(examples[i].terms[term]);
        }
        const double mean = sum / (double)count, variance = squares / (double)count - mean * mean;
        scaling.mean[term] = (float)mean;
        scaling.factor[term] = variance > 1e-4 ? (float)(1 / sqrt(variance + 0.01)) : 0;
    }
    return scaling;
}

static void add_gradient(const struct trk_score_network *network, const struct scaling *scaling,
                         const struct trk_example *example, const float *weights,
                         struct trk_score_network *gradient)
{
    float inputs[TRK_OWN_TERMS], units[UNITS] = {0}, slopes[UNITS];
    for (int term = 0; term < TRK_OWN_TERMS; term++) {
        inputs[term] = (example->terms[term] - scaling->mean[term]) * scaling->factor[term];
        for (int unit = 0; unit < UNITS; unit++)
            units[unit] += network->inputs[term][unit] * inputs[term];
    }
    const double score = trk_score_of_example(example, weights) + trk_network_correction(network, inputs);
    const float slope =
        (float)(0.5 * example->count * (1 / (1 + exp(-0.5 * score)) - example->is_fake) / BATCH);
    for (int unit = 0; unit < UNITS; unit++) {
        gradient->outputs[unit] += slope * trk_max(units[unit], 0);
        slopes[unit] = units[unit] > 0 ? slope * network->outputs[unit] : 0;
    }
    for (int term = 0; term < TRK_OWN_TERMS; term++)
        for (int unit = 0; unit < UNITS; unit++)
            gradient->inputs[term][unit] += slopes[unit] * inputs[term];
}

/* Folds the scaling into the numbers, so that the network takes the terms as they are. */
static void unscale(const struct trk_score_network *trained, const struct scaling *scaling,
                    struct trk_score_network *network)
{
    for (int unit = 0; unit < UNITS; unit++) {
        double constant = trained->inputs[TRK_TERM_CONSTANT][unit];
        for (int term = TRK_TERM_CONSTANT + 1; term < TRK_OWN_TERMS; term++) {
            network->inputs[term][unit] =
                roundf(1000 * trained->inputs[term][unit] * scaling->factor[term]) / 1000 + 0.0F;
            constant -= (double)network->inputs[term][unit] * scaling->mean[term];
        }
        network->inputs[TRK_TERM_CONSTANT][unit] = (float)(round(1000 * constant) / 1000);
        network->outputs[unit] = trk_rounded(trained->outputs[unit]);
    }
}

bool trk_train_network(const struct trk_buffer *examples, const float weights[TRK_TERM_COUNT],
                       struct trk_random *random, struct trk_score_network *network)
{
    const struct trk_example *all = TRK_ITEMS(struct trk_example, *examples);
    const size_t count = TRK_ITEM_COUNT(struct trk_example, *examples);
    size_t doubtful = 0;
    for (size_t i = 0; i < count; i++)
        doubtful += fabs(trk_score_of_example(&all[i], weights)) < 4;
    if (doubtful < LEAST_DOUBTFUL_EXAMPLES)
        return false;

    const struct scaling scaling = scaling_of(all, count);
    union numbers now, momentum = {0}, squares = {0};
    for (int i = 0; i < NUMBERS; i++)
        now.all[i] = (float)(0.15 * trk_random_gaussian(random));
    for (int step = 0; step < STEPS; step++) {
        union numbers gradient = {0};
        for (int i = 0; i < BATCH; i++)
            add_gradient(&now.network, &scaling, &all[trk_random_below(random, (uint32_t)count)], weights,
                         &gradient.network);
        const float rate = FIRST_RATE * (1 - (float)step / STEPS);
        for (int i = 0; i < NUMBERS; i++) {
            const float slope = gradient.all[i] + DECAY * now.all[i];
            momentum.all[i] += 0.1F * (slope - momentum.all[i]);
            squares.all[i] += 0.01F * (slope * slope - squares.all[i]);
            now.all[i] -= rate * momentum.all[i] / sqrtf(squares.all[i] + 1e-12F);
        }
    }
    unscale(&now.network, &scaling, network);
    return true;
}
