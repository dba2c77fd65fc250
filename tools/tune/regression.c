#include "tools/tune/regression.h"

#include <math.h>
#include <string.h>

enum {
    N = TRK_TERM_COUNT,
    MOST_STEPS = 40,
    MOST_HALVINGS = 12,
};

struct problem {
    const struct trk_example *examples;
    size_t count;
    struct trk_prior priors[N];
};

double trk_score_of_example(const struct trk_example *example, const float *weights)
{
    double score = 0;
    for (int i = 0; i < N; i++)
        score += (double)weights[i] * example->terms[i];
    return score;
}

/* Minus the log of the posterior. */
static double loss_of(const struct problem *problem, const float *weights)
{
    double loss = 0;
    for (const struct trk_example *example = problem->examples; example < problem->examples + problem->count;
         example++) {
        const double wrongness = (example->is_fake ? -0.5 : 0.5) * trk_score_of_example(example, weights);
        loss += example->count * (fmax(wrongness, 0) + log1p(exp(-fabs(wrongness))));
    }
    for (int i = 0; i < N; i++)
        if (problem->priors[i].width > 0)
            loss += 0.5 * pow((weights[i] - problem->priors[i].mean) / problem->priors[i].width, 2);
    return loss;
}

/* Gaussian elimination, which needs no pivoting since the matrix is positive definite. It reads the upper
 * triangle. */
static void solve(double matrix[N][N], double *vector)
{
    for (int i = 0; i < N; i++)
        for (int row = i + 1; row < N; row++) {
            const double factor = matrix[i][row] / matrix[i][i];
            for (int column = row; column < N; column++)
                matrix[row][column] -= factor * matrix[i][column];
            vector[row] -= factor * vector[i];
        }
    for (int i = N - 1; i >= 0; i--) {
        for (int column = i + 1; column < N; column++)
            vector[i] -= matrix[i][column] * vector[column];
        vector[i] /= matrix[i][i];
    }
}

static void find_step(const struct problem *problem, const float *weights, double *step)
{
    double hessian[N][N] = {{0}};
    memset(step, 0, N * sizeof *step);
    for (const struct trk_example *example = problem->examples; example < problem->examples + problem->count;
         example++) {
        const double fake = 1 / (1 + exp(-0.5 * trk_score_of_example(example, weights)));
        for (int i = 0; i < N; i++) {
            const double curvature = 0.25 * example->count * fake * (1 - fake) * example->terms[i];
            step[i] += 0.5 * example->count * (example->is_fake - fake) * example->terms[i];
            for (int j = i; curvature != 0 && j < N; j++)
                hessian[i][j] += curvature * example->terms[j];
        }
    }
    for (int i = 0; i < N; i++) {
        const struct trk_prior prior = problem->priors[i];
        const double precision = prior.width > 0 ? 1 / (prior.width * prior.width) : 1e30;
        hessian[i][i] += precision;
        step[i] += prior.width > 0 ? precision * (prior.mean - weights[i]) : 0;
    }
    solve(hessian, step);
}

static void minimise(const struct problem *problem, float *weights)
{
    const double least_gain = 0.05;
    double loss = loss_of(problem, weights), gain = INFINITY;
    for (int steps = 0; steps < MOST_STEPS && gain > least_gain; steps++) {
        double step[N];
        float trial[N];
        find_step(problem, weights, step);
        gain = 0;
        for (int halvings = 0; halvings < MOST_HALVINGS && !(gain > 0); halvings++) {
            for (int i = 0; i < N; i++)
                trial[i] =
                    (float)(weights[i] + (problem->priors[i].width > 0 ? ldexp(step[i], -halvings) : 0));
            gain = loss - loss_of(problem, trial);
        }
        if (gain > 0)
            memcpy(weights, trial, sizeof trial);
        loss -= gain;
    }
}

void trk_regress(const struct trk_buffer *examples, const struct trk_prior priors[TRK_TERM_COUNT],
                 float weights[TRK_TERM_COUNT])
{
    struct problem problem = {.examples = (const struct trk_example *)examples->data,
                              .count = examples->size / sizeof(struct trk_example)};
    memcpy(problem.priors, priors, sizeof problem.priors);
    for (int i = 0; i < N; i++) /* from 0, where no example is yet certain, the steps are sound */
        weights[i] = priors[i].width > 0 && problem.count > 0 ? 0 : (float)priors[i].mean;
    for (bool again = problem.count > 0; again;) {
        minimise(&problem, weights);
        again = false;
        for (int i = 0; i < N; i++)
            if (priors[i].is_penalty && weights[i] < 0) {
                problem.priors[i].width = weights[i] = 0;
                again = true;
            }
    }
}
