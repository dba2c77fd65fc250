/* The built-in conditions: a CMS Phase-1 pixel detector with every module in its design place, even gains,
 * and a cabling that has the real one's FEDs and links per module but not its routing. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "reco/pixel/cms/files.h"

#define CM_PER_UM 1e-4
#define RAD_PER_DEGREE (M_PI / 180)

enum {
    MODULES_PER_LADDER = 8,
    DISKS_PER_SIDE = 3,
    BLADES_PER_DISK = 56,
};

/* For each axis: several pixels, one normal pixel, one big pixel. The last entry serves the end-caps. */
static const double errors_um[TRK_CMS_BARREL_LAYERS + 1][2][3] = {
    {{4.4, 16.1, 42.4}, {21.3, 43.3, 86.6}}, {{4.2, 11.2, 39.2}, {18.7, 43.3, 86.6}},
    {{5.1, 7.6, 34.9}, {15.3, 43.3, 76.7}},  {{6.0, 6.0, 32.6}, {13.3, 36.6, 58.8}},
    {{5.4, 7.7, 35.7}, {8.6, 11.0, 52.6}},
};

static const struct barrel_layer {
    uint32_t ladders;
    double first_phi_degrees, inner_cm, outer_cm;
    uint32_t outer_parity;
    uint32_t far_ladder; /* this one and its opposite lie further out, where the half shells meet */
    double far_cm, shift_um;
} barrel_layers[TRK_CMS_BARREL_LAYERS] = {
    {12, 15.9170, 2.7388, 3.0561, 1, 3, 3.2761, -35.30},
    {28, 7.3721, 6.5775, 6.9351, 1, 7, 7.2051, -42.36},
    {44, 3.9729, 10.7075, 11.0369, 1, 11, 11.3069, -48.88},
    {64, 2.7590, 15.8152, 16.1462, 0, 16, 16.4162, -54.31},
};

/* Where a module is. Its X and Y are in components along r, phi and z at its centre. */
struct placement {
    double radius_cm, phi_degrees, z_cm;
    double axes[2][3];
    double shift_um[2];
};

/* The first blade of disk 1 at z > 0, by ring and panel. */
static const struct placement first_blades[2][2] = {
    {{7.7777, -3.9394, 32.0690, {{0.10043, 0.94445, -0.31294}, {0.97068, -0.02396, 0.23919}}, {12.83, 9.85}},
     {7.8167,
      3.7044,
      31.8759,
      {{-0.03696, -0.93488, 0.35303}, {0.98425, 0.02705, 0.17469}},
      {10.71, -12.13}}},
    {{12.7906, -2.1163, 29.9884, {{0.06124, 0.93827, -0.34045}, {0.99804, -0.05325, 0.03278}}, {5.01, 13.10}},
     {12.7896,
      1.9892,
      29.8358,
      {{0.06332, -0.93813, 0.34045}, {0.99792, 0.05546, -0.03278}},
      {2.42, -13.81}}},
};

static const struct ring {
    uint32_t blades;
    double stagger_cm[17]; /* in z, for the blades of half a ring */
} rings[2] = {
    {22, {0, 0.4, 0.8, 1.2, 1.65, 2.1, -0.001, 0.399, 0.799, 1.199, 1.6}},
    {34, {0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2.2, 0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75}},
};

static const double disk_offsets_cm[DISKS_PER_SIDE] = {0, 7.5, 17.0};

static void set_frame(struct trk_module *module, const struct placement *place)
{
    const double cosine = cos(place->phi_degrees * RAD_PER_DEGREE);
    const double sine = sin(place->phi_degrees * RAD_PER_DEGREE);
    const double centre[3] = {place->radius_cm * cosine, place->radius_cm * sine, place->z_cm};
    double axes[3][3];
    for (int i = 0; i < 2; i++) {
        axes[i][0] = place->axes[i][0] * cosine - place->axes[i][1] * sine;
        axes[i][1] = place->axes[i][0] * sine + place->axes[i][1] * cosine;
        axes[i][2] = place->axes[i][2];
    }
    for (int j = 0; j < 3; j++)
        axes[2][j] =
            axes[0][(j + 1) % 3] * axes[1][(j + 2) % 3] - axes[0][(j + 2) % 3] * axes[1][(j + 1) % 3];
    for (int i = 0; i < 3; i++) {
        module->centre_cm[i] = (float)centre[i];
        module->origin_cm[i] =
            (float)-(centre[0] * axes[i][0] + centre[1] * axes[i][1] + centre[2] * axes[i][2]);
        for (int j = 0; j < 3; j++)
            module->axes[i][j] = (float)axes[i][j];
    }
}

static void set_module(struct trk_module *module, uint32_t layer, uint32_t det_id,
                       const struct placement *place)
{
    const bool barrel = layer < TRK_CMS_BARREL_LAYERS;
    module->sensor.pitch_cm[0] = 0.01F;
    module->sensor.pitch_cm[1] = 0.015F;
    module->det_id = det_id;
    module->thickness_cm = barrel ? 0.0285F : 0.029F;
    set_frame(module, place);
    for (int axis = 0; axis < 2; axis++) {
        module->lorentz_shift_cm[axis] = (float)(place->shift_um[axis] * CM_PER_UM);
        module->lorentz_width_cm[axis] = 2 * module->lorentz_shift_cm[axis];
        for (int kind = 0; kind < 3; kind++)
            module->error_cm[axis][kind] =
                (float)(errors_um[barrel ? layer : TRK_CMS_BARREL_LAYERS][axis][kind] * CM_PER_UM);
    }
}

static void build_ladder(struct trk_module *modules, uint32_t layer, uint32_t ladder)
{
    const struct barrel_layer *design = &barrel_layers[layer];
    const bool outer = ladder % 2 == design->outer_parity;
    struct placement place = {
        .radius_cm = outer ? design->outer_cm : design->inner_cm,
        .phi_degrees = design->first_phi_degrees + (ladder - 1) * 360.0 / design->ladders,
        .axes = {{0, outer ? -1 : 1, 0}, {0, 0, -1}},
        .shift_um = {design->shift_um, 0},
    };
    if (ladder % (design->ladders / 2) == design->far_ladder)
        place.radius_cm = design->far_cm;
    for (uint32_t number = 1; number <= MODULES_PER_LADDER; number++) {
        place.z_cm = 6.7 * (number - 4.5);
        set_module(&modules[number - 1], layer, 0x12000000U | (layer + 1) << 20 | ladder << 12 | number << 2,
                   &place);
    }
}

static void mirror_in_z(struct placement *place)
{
    place->z_cm = -place->z_cm;
    place->axes[0][0] = -place->axes[0][0];
    place->axes[0][1] = -place->axes[0][1];
    place->axes[1][2] = -place->axes[1][2];
    place->shift_um[0] = -place->shift_um[0];
}

static void build_disk_module(struct trk_module *module, uint32_t layer, uint32_t index_in_disk)
{
    const uint32_t disk = (layer - TRK_CMS_BARREL_LAYERS) % DISKS_PER_SIDE;
    const uint32_t side = layer < TRK_CMS_BARREL_LAYERS + DISKS_PER_SIDE ? 2 : 1;
    const uint32_t panel = index_in_disk < BLADES_PER_DISK ? 2 : 1;
    const uint32_t blade = index_in_disk % BLADES_PER_DISK;
    const uint32_t ring = blade >= rings[0].blades;
    const uint32_t blade_in_ring = blade - ring * rings[0].blades;
    struct placement place = first_blades[ring][panel - 1];
    place.phi_degrees += blade_in_ring * 360.0 / rings[ring].blades;
    place.z_cm += rings[ring].stagger_cm[blade_in_ring % (rings[ring].blades / 2)] + disk_offsets_cm[disk];
    if (side == 1)
        mirror_in_z(&place);
    set_module(module, layer,
               0x14000000U | side << 23 | (disk + 1) << 18 | (blade + 1) << 12 | panel << 10 | 1U << 2,
               &place);
}

/* FEDs come in crates of twelve ids: eight crates of ten for the barrel, then four of seven. */
static bool fed_serves(uint32_t fed, bool barrel)
{
    const uint32_t crate = fed / 12;
    return barrel ? crate < 8 && fed % 12 < 10 : crate >= 8 && crate < 12 && fed % 12 < 7;
}

/* Each module goes to the FED with the fewest links taken, which spreads the busy inner layers evenly. */
static void build_cabling(struct trk_conditions *conditions)
{
    uint32_t links_taken[TRK_FEDS] = {0};
    for (uint32_t module = 0; module < TRK_CMS_MODULES; module++) {
        const uint32_t layer = conditions->modules[module].layer;
        const uint32_t rocs_per_link = layer < 2 ? 2U << layer : TRK_ROCS_PER_LINK;
        uint32_t fed = TRK_FEDS;
        for (uint32_t i = 0; i < TRK_FEDS; i++)
            if (fed_serves(i, layer < TRK_CMS_BARREL_LAYERS) &&
                (fed == TRK_FEDS || links_taken[i] < links_taken[fed]))
                fed = i;
        assert(fed < TRK_FEDS && links_taken[fed] + TRK_ROCS_PER_MODULE / rocs_per_link <= TRK_LINKS_PER_FED);
        for (uint32_t place = 0; place < TRK_ROCS_PER_MODULE; place++)
            conditions->feds[fed].rocs[links_taken[fed] + place / rocs_per_link][place % rocs_per_link] =
                trk_roc_at(conditions, module, place);
        links_taken[fed] += TRK_ROCS_PER_MODULE / rocs_per_link;
    }
    for (uint32_t fed = 0; fed < TRK_FEDS; fed++) {
        conditions->feds[fed].listed = links_taken[fed] > 0;
        trk_list_fed_modules(&conditions->feds[fed]);
    }
}

static void build_gains(struct trk_gains *gains)
{
    const struct trk_gain_code typical = {.gain = 81, .pedestal = 16}; /* 3.2 and 16.1 */
    gains->pedestal_step = 255.0F / 253;
    gains->gain_step = 10.0F / 253;
    gains->dead_code = 255;
    gains->noisy_code = 254;
    for (uint32_t column = 0; column < TRK_MODULE_COLUMNS; column++)
        gains->codes[0][column][0] = gains->codes[0][column][1] = typical;
    for (uint32_t module = 1; module < TRK_CMS_MODULES; module++)
        memcpy(gains->codes[module], gains->codes[0], sizeof gains->codes[0]);
}

void trk_conditions_ideal(struct trk_conditions *conditions)
{
    trk_start_cms_conditions(conditions);
    conditions->beam = (struct trk_beam_spot){.sigma_z_cm = 4, .width_cm = {0.0015F, 0.0015F}};
    for (uint32_t layer = 0; layer < TRK_CMS_LAYERS; layer++) {
        struct trk_module *modules = &conditions->modules[trk_first_module_of_layer[layer]];
        if (layer < TRK_CMS_BARREL_LAYERS)
            for (uint32_t ladder = 1; ladder <= barrel_layers[layer].ladders; ladder++)
                build_ladder(&modules[(ladder - 1) * MODULES_PER_LADDER], layer, ladder);
        else
            for (uint32_t i = 0; i < 2 * BLADES_PER_DISK; i++)
                build_disk_module(&modules[i], layer, i);
    }
    build_cabling(conditions);
    build_gains(&conditions->gains);
}
