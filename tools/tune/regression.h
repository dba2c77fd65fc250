/* Logistic regression of a score's weights, by Newton's method with a Gaussian prior on each. */
#pragma once

#include "reco/base/buffer.h"
#include "reco/pixel/detector/score_terms.h"

struct trk_example {
    float terms[TRK_TERM_COUNT];
    float count; /* the tracks that it stands for */
    bool is_fake;
};

/* A width of 0 fixes the weight. */
struct trk_prior {
    double mean, width;
    bool is_penalty; /* the weight may not be negative */
};

double trk_score_of_example(const struct trk_example *example, const float *weights);

/* Makes the score twice the log of the odds that an example is fake. */
void trk_regress(const struct trk_buffer *examples, const struct trk_prior priors[TRK_TERM_COUNT],
                 float weights[TRK_TERM_COUNT]);
