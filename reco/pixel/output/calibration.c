#include "reco/pixel/output/calibration.h"

#include <inttypes.h>
#include <math.h>

#include "reco/pixel/detector/settings.h"
#include "reco/pixel/output/module_map.h"

enum {
    NUMBERS_IN_A_LINE = 16
};

static void print_modules(FILE *file, const struct trk_module_map *map, enum trk_module_state state,
                          const char *title)
{
    bool has_state[TRK_MAX_MODULES] = {0};
    for (uint32_t i = 0; i < map->count; i++)
        has_state[map->modules[i].number] = map->modules[i].state == state;
    (void)fprintf(file, "\n    # %s", title);
    for (uint32_t number = 0, printed = 0; number < map->count; number++)
        if (has_state[number])
            (void)fprintf(file, printed++ % NUMBERS_IN_A_LINE == 0 ? "\n    %u," : " %u,", number);
}

bool trk_print_calibration(FILE *file, struct trk_fitted_beam fitted, const struct trk_beam_spot *configured,
                           const struct trk_module_map *map, struct trk_error *error)
{
    uint32_t unsound = 0, unjudged = 0;
    for (uint32_t i = 0; i < map->count; i++) {
        unsound += map->modules[i].state != TRK_MODULE_NORMAL;
        unjudged += map->modules[i].expected_hits < TRK_LEAST_HITS_TO_JUDGE;
    }
    if (map->events == 0)
        return trk_fail(error, "there have been no events yet");
    if (isnan(fitted.position_cm[0]))
        return trk_fail(
            error,
            "%" PRIu64
            " events have too few tracks to fit the beam; it needs the right conditions, more events, or a "
            "beam_spot_cm within 2 mm to start from",
            map->events);
    if (unsound > TRK_MAX_MASKED_MODULES)
        return trk_fail(error, "%u modules are dead, hot or masked, and at most %d can be masked", unsound,
                        TRK_MAX_MASKED_MODULES);
    const bool has_z = !isnan(fitted.position_cm[2]);
    (void)fprintf(file,
                  "# Made by trackctl calibrate, from %" PRIu64
                  " events.\npixel:\n  beam_spot_cm: [%.5f, %.5f, %.3f]    # ",
                  map->events, fitted.position_cm[0], fitted.position_cm[1],
                  has_z ? fitted.position_cm[2] : configured->position_cm[2]);
    (void)fprintf(file, "errors %.5f, %.5f", fitted.errors_cm[0], fitted.errors_cm[1]);
    if (has_z)
        (void)fprintf(file, ", %.3f", fitted.errors_cm[2]);
    (void)fputs(has_z ? "\n  masked_modules: ["
                      : "; too few vertices, so z is as configured\n  masked_modules: [",
                file);
    print_modules(file, map, TRK_MODULE_HOT, "Hot");
    print_modules(file, map, TRK_MODULE_DEAD, "Dead");
    print_modules(file, map, TRK_MODULE_MASKED, "Masked already");
    (void)fputs("\n    ]\n", file);
    if (unjudged > 0)
        (void)fprintf(file,
                      "# %u modules expect too few hits to tell whether they are dead; use more events.\n",
                      unjudged);
    return true;
}
