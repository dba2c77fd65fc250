#include "tests/reco/pixel/seeding/reference_triplets.h"

#include "tests/reco/pixel/fixture/plane.h"

#define UNITS_PER_RAD (65536 / (2 * M_PI))
/* What single precision may do to an azimuth, to a length, and to a ratio of differences. */
#define ROUNDING_UNITS 0.01
#define ROUNDING_CM 1e-5
#define ROUNDING_FACTOR 1e-4

struct point {
    double complex xy_cm;
    double r_cm, z_cm, size;
    int least_phi_units, most_phi_units;
    uint32_t layer;
};

/* `leeway` is +1 to give each cut the benefit of the doubt, and -1 to deny it. */
static bool at_most(double value, double limit, int leeway)
{
    return value <= limit + leeway * ROUNDING_FACTOR * fabs(limit);
}

/* Azimuths are whole numbers of units, rounded towards zero. */
static double dphi_units(const struct point *a, const struct point *b, int leeway)
{
    const double one = fabs(remainder(a->least_phi_units - b->most_phi_units, 65536));
    const double other = fabs(remainder(a->most_phi_units - b->least_phi_units, 65536));
    return leeway > 0 ? fmin(one, other) : fmax(one, other);
}

static bool sizes_fit(const struct trk_layer_pair *pair, const struct point *inner, const struct point *outer,
                      int leeway)
{
    const double slope = fabs(outer->z_cm - inner->z_cm) / (outer->r_cm - inner->r_cm);
    const double predicted = 8 * slope * fixture.conditions.modules[0].thickness_cm /
                             fixture.conditions.modules[0].sensor.pitch_cm[1];
    const double merging_units = UNITS_PER_RAD * (outer->r_cm - inner->r_cm) * TRK_FIELD_GEV_PER_CM /
                                 (2 * fixture.settings.fit.merging_pt_gev);
    const bool may_be_longer = at_most(dphi_units(inner, outer, leeway), merging_units, leeway);
    if (inner->size > 0 && (inner->size < pair->min_inner_size ||
                            !at_most(may_be_longer ? predicted - inner->size : fabs(inner->size - predicted),
                                     pair->max_size_error + 0.5, leeway)))
        return false;
    if (inner->size > 0 && outer->size > 0 && fabs(outer->size - inner->size) > pair->max_size_change)
        return false;
    return outer->size <= 0 || at_most(predicted, outer->size + pair->max_outer_size_deficit, leeway);
}

static bool is_doublet(const struct trk_layer_pair *pair, const struct point *inner,
                       const struct point *outer, int leeway)
{
    const struct trk_doublet_settings *cuts = &fixture.settings.doublets;
    const double dr_cm = outer->r_cm - inner->r_cm;
    if (!pair || dr_cm <= 0 || dr_cm > pair->max_dr_cm + leeway * ROUNDING_CM ||
        inner->z_cm < pair->min_inner_z_cm || inner->z_cm > pair->max_inner_z_cm)
        return false;
    const double z0_cm = inner->z_cm - inner->r_cm * (outer->z_cm - inner->z_cm) / dr_cm;
    if (!at_most(fabs(z0_cm), cuts->max_z0_cm, leeway))
        return false;
    const double units = dphi_units(inner, outer, leeway);
    const double diameter_cm = 2.0 * cuts->min_pt_gev / TRK_FIELD_GEV_PER_CM;
    return units <= round(pair->max_dphi_rad * UNITS_PER_RAD) &&
           at_most(pow(units / UNITS_PER_RAD, 2) * (diameter_cm * diameter_cm - inner->r_cm * outer->r_cm),
                   dr_cm * dr_cm, leeway) &&
           sizes_fit(pair, inner, outer, leeway);
}

static bool is_triplet(const struct point *inner, const struct point *middle, const struct point *outer,
                       int leeway)
{
    const struct trk_triplet_settings *cuts = &fixture.settings.triplets;
    const double dr_cm = outer->r_cm - inner->r_cm, dz_cm = outer->z_cm - inner->z_cm;
    const double off_line_cm =
        fabs((middle->r_cm - inner->r_cm) * dz_cm - (middle->z_cm - inner->z_cm) * dr_cm) /
        sqrt(dr_cm * dr_cm + dz_cm * dz_cm);
    const double max_kink_rad =
        middle->layer < TRK_CMS_BARREL_LAYERS ? cuts->max_kink_barrel_rad : cuts->max_kink_disk_rad;
    if (off_line_cm > max_kink_rad * dr_cm + leeway * ROUNDING_CM / 4)
        return false;
    const double complex centre_cm = centre_of(inner->xy_cm, middle->xy_cm, outer->xy_cm);
    const double radius_cm = cabs(inner->xy_cm - centre_cm);
    const double max_tip_cm = inner->layer == 0 ? cuts->max_tip_layer_1_cm : cuts->max_tip_cm;
    return at_most(cuts->min_pt_gev, radius_cm * TRK_FIELD_GEV_PER_CM, leeway) &&
           at_most(fabs(cabs(centre_cm) - radius_cm), max_tip_cm, leeway);
}

static uint32_t count_triplets(const struct point *space_points, uint32_t count, int leeway)
{
    const struct trk_layer_pair *pairs[TRK_CMS_LAYERS][TRK_CMS_LAYERS] = {{NULL}};
    for (uint32_t i = 0; i < fixture.settings.doublets.layer_pair_count; i++) {
        const struct trk_layer_pair *pair = &fixture.settings.doublets.layer_pairs[i];
        pairs[trk_layer_named(&fixture.conditions, pair->inner)]
             [trk_layer_named(&fixture.conditions, pair->outer)] = pair;
    }
    uint32_t *inners = fixture_allocate(count, sizeof *inners), links = 0;
    for (const struct point *middle = space_points; middle < space_points + count; middle++) {
        uint32_t inner_count = 0;
        for (uint32_t i = 0; i < count; i++)
            if (is_doublet(pairs[space_points[i].layer][middle->layer], &space_points[i], middle, leeway))
                inners[inner_count++] = i;
        for (const struct point *outer = space_points; inner_count > 0 && outer < space_points + count;
             outer++)
            if (is_doublet(pairs[middle->layer][outer->layer], middle, outer, leeway))
                for (uint32_t i = 0; i < inner_count; i++)
                    links += is_triplet(&space_points[inners[i]], middle, outer, leeway);
    }
    return links;
}

struct triplet_count count_triplets_plainly(const struct trk_hit *hits, uint32_t hit_count)
{
    struct point *space_points = fixture_allocate(hit_count, sizeof *space_points);
    for (uint32_t i = 0; i < hit_count; i++) {
        const double complex xy_cm = xy_of(&hits[i]);
        const double units = carg(xy_cm) * UNITS_PER_RAD;
        space_points[i] = (struct point){xy_cm,
                                         cabs(xy_cm),
                                         hits[i].z_cm,
                                         hits[i].size_y,
                                         (int)(units - ROUNDING_UNITS),
                                         (int)(units + ROUNDING_UNITS),
                                         fixture.conditions.modules[hits[i].module].layer};
    }
    return (struct triplet_count){count_triplets(space_points, hit_count, -1),
                                  count_triplets(space_points, hit_count, 1)};
}
