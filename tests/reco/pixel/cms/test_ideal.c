#include <math.h>
#include <string.h>

#include "reco/pixel/cms/conditions.h"
#include "reco/pixel/detector/conditions.h"
#include "tests/support/backends.h"

TestSuite(ideal, .timeout = 120);

static struct trk_conditions ideal;
static struct trk_conditions published;

static void expect_near(const float *ours, const float *theirs, size_t count, float tolerance,
                        uint32_t module)
{
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(ours[i] - theirs[i]) <= tolerance))
            cr_assert_fail("module %u: %g, not %g", module, ours[i], theirs[i]);
}

Test(ideal, has_the_published_geometry)
{
    struct trk_error error;
    cr_assert(trk_conditions_read(&published, require_test_data("cms-open-data/conditions"), &error), "%s",
              error.text);
    trk_conditions_ideal(&ideal);
    for (uint32_t i = 0; i < TRK_CMS_MODULES; i++) {
        const struct trk_module *ours = &ideal.modules[i];
        const struct trk_module *theirs = &published.modules[i];
        cr_assert(ours->det_id == theirs->det_id && ours->layer == theirs->layer, "module %u", i);
        expect_near(ours->centre_cm, theirs->centre_cm, 3, 6e-4F, i);
        expect_near(ours->origin_cm, theirs->origin_cm, 3, 1.2e-3F, i);
        expect_near(&ours->thickness_cm, &theirs->thickness_cm, 1, 1e-7F, i);
        expect_near(ours->lorentz_shift_cm, theirs->lorentz_shift_cm, 2, 2e-5F, i);
        expect_near(ours->lorentz_width_cm, theirs->lorentz_width_cm, 2, 4e-5F, i);
        for (int axis = 0; axis < 3; axis++)
            expect_near(ours->axes[axis], theirs->axes[axis], 3, 3e-5F, i);
    }
    for (uint32_t fed = 0; fed < TRK_FEDS; fed++)
        cr_assert_eq(ideal.feds[fed].listed, published.feds[fed].listed, "FED %u", TRK_FIRST_FED + fed);
}

Test(ideal, numbers_modules_as_cms_does)
{
    trk_conditions_ideal(&ideal);
    cr_assert_eq(ideal.modules[0].det_id, 0x12101004);
    cr_assert_eq(ideal.modules[1184].det_id, 0x15041804);
    cr_assert_eq(ideal.modules[95].layer, 0);
    cr_assert_eq(ideal.modules[96].layer, 1);
    cr_assert_eq(ideal.modules[TRK_CMS_MODULES - 1].layer, 9);
    cr_assert_lt(ideal.modules[1520].centre_cm[2], -29);
}

struct cabling_census {
    uint32_t links_of_module[TRK_CMS_MODULES];
    uint32_t chips_of_module[TRK_CMS_MODULES]; /* a bit for each place on the sensor */
    uint32_t rocs;
};

static void count_fed(const struct trk_fed *fed, struct cabling_census *census)
{
    for (uint32_t slot = 0; slot < TRK_LINKS_PER_FED * TRK_ROCS_PER_LINK; slot++) {
        const struct trk_roc *roc = &fed->rocs[slot / TRK_ROCS_PER_LINK][slot % TRK_ROCS_PER_LINK];
        if (!roc->flags)
            continue;
        if (!fed->listed || fed->modules[roc->module_in_fed] != roc->module || roc->flags & TRK_ROC_BAD)
            cr_assert_fail("slot %u of the FED of module %u", slot, roc->module);
        census->rocs++;
        census->links_of_module[roc->module] += slot % TRK_ROCS_PER_LINK == 0;
        census->chips_of_module[roc->module] |=
            1U << (roc->first_column / TRK_ROC_COLUMNS + (roc->flags & TRK_ROC_TURNED ? 8 : 0));
    }
}

Test(ideal, cables_every_chip_once_with_the_real_links_per_module)
{
    static struct cabling_census census;
    uint32_t modules = 0;
    trk_conditions_ideal(&ideal);
    for (uint32_t fed = 0; fed < TRK_FEDS; fed++) {
        count_fed(&ideal.feds[fed], &census);
        modules += ideal.feds[fed].module_count;
    }
    cr_assert_eq(census.rocs, 29696);
    cr_assert_eq(modules, TRK_CMS_MODULES, "a module spans two FEDs");
    for (uint32_t i = 0; i < TRK_CMS_MODULES; i++) {
        const uint32_t layer = ideal.modules[i].layer;
        cr_assert_eq(census.chips_of_module[i], 0xFFFF);
        cr_assert_eq(census.links_of_module[i], layer < 2 ? 8U >> layer : 2);
    }
}

Test(ideal, sets_every_byte)
{
    memset(&published, 0xA5, sizeof published);
    trk_conditions_ideal(&published);
    trk_conditions_ideal(&ideal);
    cr_assert_arr_eq((const uint8_t *)&ideal, (const uint8_t *)&published, sizeof ideal);
}
