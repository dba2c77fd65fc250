/* The bounds that exact_math.h states, against libm in double precision. */
#include <criterion/criterion.h>

#include "reco/base/exact_math.h"
#include "reco/base/random.h"

TestSuite(exact_math, .timeout = 300);

enum {
    TRIALS = 500000
};

/* Unlike fmax, keeps a NaN. */
static double worse(double worst, double error)
{
    return isnan(error) || fabs(error) > worst ? fabs(error) : worst;
}

Test(exact_math, atan2_is_within_its_bound)
{
    struct trk_random random = trk_random_start(1, 0);
    double worst = 0;
    for (int i = 0; i < TRIALS; i++) {
        const double angle = 2 * M_PI * i / TRIALS, length = exp(trk_random_between(&random, -20, 20));
        const float x = (float)(length * cos(angle)), y = (float)(length * sin(angle));
        worst = worse(worst, trk_atan2(y, x) - atan2((double)y, (double)x));
    }
    cr_assert_leq(worst, 4e-7, "off by %g", worst);
    cr_assert(trk_atan2(0, 0) == 0 && trk_atan2(0, 1) == 0 && trk_atan2(0, -1) == TRK_PI &&
              trk_atan2(-1, 0) == -TRK_PI / 2);
}

Test(exact_math, arc_over_chord_is_within_its_bound)
{
    double worst = 0;
    for (int i = 1; i <= TRIALS; i++) {
        const float sine = (i % 2 ? -0.5F : 0.5F) * (float)i / TRIALS;
        worst = worse(worst, trk_arc_over_chord(sine) - asin((double)sine) / sine);
    }
    cr_assert_leq(worst, 3e-5, "off by %g", worst);
    cr_assert_eq(trk_arc_over_chord(0), 1);
}

Test(exact_math, rough_log_is_within_its_bound)
{
    double worst = 0;
    for (int i = 1; i < TRIALS; i++) {
        const float x = (float)exp2(FLT_MIN_EXP - 1 + (double)(FLT_MAX_EXP - FLT_MIN_EXP + 1) * i / TRIALS);
        worst = worse(worst, trk_rough_log(x) - log((double)x));
    }
    cr_assert_leq(worst, 0.006, "off by %g", worst);
}

Test(exact_math, float_order_rises_with_the_float)
{
    const float rising[] = {-INFINITY, -FLT_MAX,     -1, -FLT_MIN,        -0.0F,
                            0,         FLT_TRUE_MIN, 1,  1 + FLT_EPSILON, INFINITY};
    for (size_t i = 1; i < sizeof rising / sizeof *rising; i++)
        cr_assert_lt(trk_float_order(rising[i - 1]), trk_float_order(rising[i]));
}

Test(exact_math, a_nan_is_not_finite_and_clamps_low)
{
    cr_assert(!trk_is_finite(NAN) && !trk_is_finite(-INFINITY) && trk_is_finite(FLT_MAX));
    cr_assert(trk_clamp(NAN, 1, 2) == 1 && trk_clamp(INFINITY, 1, 2) == 2 && trk_clamp(1.5F, 1, 2) == 1.5F);
}
