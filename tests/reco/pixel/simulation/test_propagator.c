#include <criterion/criterion.h>

#include "reco/base/random.h"
#include "reco/pixel/cms/conditions.h"
#include "reco/pixel/simulation/propagator.h"

TestSuite(propagator, .timeout = 120);

static struct trk_conditions conditions;

Test(propagator, a_positive_charge_turns_clockwise_on_its_radius)
{
    const double origin_cm[3] = {0, 0, 0};
    const double radius_cm = 87.522;
    const struct trk_helix start = trk_helix_from(origin_cm, 1, asinh(0.75), 0, 1);
    const struct trk_helix end = trk_helix_moved(&start, 1 / radius_cm, 1.25 * radius_cm * M_PI / 2);
    cr_assert_float_eq(end.position_cm[0], radius_cm, 1e-3);
    cr_assert_float_eq(end.position_cm[1], -radius_cm, 1e-3);
    cr_assert_float_eq(end.position_cm[2], 0.75 * radius_cm * M_PI / 2, 1e-3);
    cr_assert_float_eq(end.direction[1], -0.8, 1e-5);
}

static double local(const struct trk_module *module, int axis, const struct trk_helix *helix)
{
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += (helix->position_cm[i] - module->centre_cm[i]) * module->axes[axis][i];
    return sum;
}

/* Tries every module at every centimetre, and halves the step to find the point. */
static bool crosses(const struct trk_module *module, const struct trk_helix *path, size_t steps)
{
    for (size_t i = 0; i + 1 < steps; i++) {
        const bool side = local(module, 2, &path[i]) < 0;
        if (side == (local(module, 2, &path[i + 1]) < 0))
            continue;
        struct trk_helix before = path[i];
        for (int halving = 1; halving < 20; halving++) {
            const struct trk_helix middle =
                trk_helix_moved(&before, trk_gev_per_cm(&conditions), ldexp(1, -halving));
            before = (local(module, 2, &middle) < 0) == side ? middle : before;
        }
        if (fabs(local(module, 0, &before)) < 0.81 && fabs(local(module, 1, &before)) < 3.24)
            return true;
    }
    return false;
}

Test(propagator, finds_the_modules_that_a_full_search_finds)
{
    trk_conditions_ideal(&conditions);
    struct trk_propagator *propagator = trk_propagator_create(&conditions);
    struct trk_random random = trk_random_start(5, 0);
    uint32_t total = 0;
    for (int particle = 0; particle < 60; particle++) {
        const double vertex_cm[3] = {0, 0, 4 * trk_random_gaussian(&random)};
        const double eta = trk_random_between(&random, -2.5, 2.5);
        const double phi_rad = trk_random_between(&random, -M_PI, M_PI);
        struct trk_helix helix =
            trk_helix_from(vertex_cm, 0.3 + particle / 20.0, eta, phi_rad, particle % 2 * 2 - 1);
        struct trk_helix path[72];
        for (size_t i = 0; i < TRK_COUNT_OF(path); i++)
            path[i] = trk_helix_moved(&helix, trk_gev_per_cm(&conditions), (double)i);

        bool found[TRK_CMS_MODULES] = {false};
        for (struct trk_intersection intersection; trk_propagate(propagator, &helix, &intersection);
             total++) {
            found[intersection.module] = true;
            cr_assert_float_eq(local(&conditions.modules[intersection.module], 2, &helix), 0, 1e-6);
        }
        for (uint32_t module = 0; module < TRK_CMS_MODULES; module++)
            if (found[module] != crosses(&conditions.modules[module], path, TRK_COUNT_OF(path)))
                cr_assert_fail("particle %d, module %u", particle, module);
    }
    cr_assert_gt(total, 4 * 60);
    trk_propagator_destroy(propagator);
}
