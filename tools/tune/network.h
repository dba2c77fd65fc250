/* Trains the network that corrects a score, by stochastic gradient descent with Adam. */
#pragma once

#include "reco/base/random.h"
#include "tools/tune/regression.h"

/* `weights` are those of the score itself, and stay as they are. False, with the network untouched, if the
 * examples are too few for so many numbers. */
bool trk_train_network(const struct trk_buffer *examples, const float weights[TRK_TERM_COUNT],
                       struct trk_random *random, struct trk_score_network *network);
