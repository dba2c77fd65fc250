#include "reco/pixel/description/modules.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "reco/base/exact_math.h"

/* The error of a position, in pitches, where the description gives none. */
#define SHARED_CHARGE_ERROR 0.2F
#define ONE_PIXEL_ERROR 0.28868F /* 1 / sqrt(12) */

bool trk_add_layer(struct trk_conditions *conditions, const char *name, bool is_barrel,
                   struct trk_error *error)
{
    const size_t length = strlen(name);
    for (size_t i = 0; i < length; i++)
        if (iscntrl((uint8_t)name[i]))
            return trk_fail(error, "a layer's name holds a line break or another control character");
    if (length == 0 || length >= TRK_LAYER_NAME_BYTES)
        return trk_fail(error, "a layer's name has 1 to %d bytes, not %zu", TRK_LAYER_NAME_BYTES - 1, length);
    if (trk_layer_named(conditions, name) < conditions->layer_count)
        return trk_fail(error, "two layers are named %s", name);
    if (conditions->layer_count == TRK_MAX_LAYERS)
        return trk_fail(error, "%s is one layer too many; the most is %d", name, TRK_MAX_LAYERS);
    struct trk_layer *layer = &conditions->layers[conditions->layer_count++];
    memcpy(layer->name, name, length);
    layer->is_barrel = is_barrel;
    return true;
}

struct layer_place {
    struct trk_layer layer;
    uint32_t old_index, module_count;
    double sum_cm; /* of its modules' radii, or on a disk of their z */
};

static int in_layer_order(const void *a, const void *b)
{
    const struct layer_place *left = a, *right = b;
    if (left->layer.is_barrel != right->layer.is_barrel)
        return left->layer.is_barrel ? -1 : 1;
    if ((left->sum_cm < 0) != (right->sum_cm < 0))
        return left->sum_cm < 0 ? 1 : -1;
    const double ahead = fabs(left->sum_cm) / left->module_count - fabs(right->sum_cm) / right->module_count;
    return ahead != 0 ? (ahead > 0) - (ahead < 0) : strcmp(left->layer.name, right->layer.name);
}

static void order_layers(struct trk_conditions *conditions)
{
    struct layer_place places[TRK_MAX_LAYERS] = {0};
    uint32_t new_indices[TRK_MAX_LAYERS] = {0};
    for (uint32_t i = 0; i < conditions->layer_count; i++)
        places[i] = (struct layer_place){.layer = conditions->layers[i], .old_index = i};
    for (uint32_t m = 0; m < conditions->module_count; m++) {
        const float *centre_cm = conditions->modules[m].centre_cm;
        struct layer_place *place = &places[conditions->modules[m].layer];
        place->module_count++;
        place->sum_cm += place->layer.is_barrel ? hypotf(centre_cm[0], centre_cm[1]) : centre_cm[2];
    }
    qsort(places, conditions->layer_count, sizeof *places, in_layer_order);
    for (uint32_t i = 0; i < conditions->layer_count; i++) {
        conditions->layers[i] = places[i].layer;
        new_indices[places[i].old_index] = i;
    }
    for (uint32_t m = 0; m < conditions->module_count; m++)
        conditions->modules[m].layer = new_indices[conditions->modules[m].layer];
}

static void complete_module(struct trk_module *module)
{
    const float *u = module->axes[0], *v = module->axes[1];
    for (int i = 0; i < 3; i++)
        module->axes[2][i] = u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3];
    for (int i = 0; i < 3; i++)
        module->origin_cm[i] = -trk_dot(module->centre_cm, module->axes[i]);
    for (int axis = 0; axis < 2; axis++) {
        const float pitch_cm = module->sensor.pitch_cm[axis];
        float *errors_cm = module->error_cm[axis];
        /* The shift is the mean drift; charge from the far face drifts twice as far. */
        module->lorentz_width_cm[axis] = 2 * module->lorentz_shift_cm[axis];
        if (errors_cm[0] == 0) /* a strip shares no charge along its length */
            errors_cm[0] =
                pitch_cm * (pitch_cm > 2 * module->thickness_cm ? ONE_PIXEL_ERROR : SHARED_CHARGE_ERROR);
        errors_cm[1] = pitch_cm * ONE_PIXEL_ERROR;
        errors_cm[2] = 2 * errors_cm[1];
    }
}

void trk_complete_description(struct trk_conditions *conditions)
{
    order_layers(conditions);
    for (uint32_t m = 0; m < conditions->module_count; m++) {
        complete_module(&conditions->modules[m]);
        conditions->modules[m].det_id = m;
    }
}
