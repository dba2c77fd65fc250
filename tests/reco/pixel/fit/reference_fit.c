#include "tests/reco/pixel/fit/reference_fit.h"

#include "reco/pixel/detector/parameters.h"
#include "tests/reco/pixel/fixture/plane.h"

enum {
    MOST = TRK_TRACK_MAX_HITS
};

#define MOST_SCATTERING_PT_GEV 20

/* One projection. Arcs count from the closest approach to the beam. */
struct projection {
    int count;
    double arc_cm[MOST], value_cm[MOST];
    double covariance[MOST][MOST];
};

/* The helix that the offsets count from. */
struct helix {
    double complex centre_cm;
    double radius_cm, charge, cot_theta;
};

/* Gauss-Jordan; the matrix is positive definite. */
static void invert(double matrix[MOST][MOST], int size)
{
    for (int k = 0; k < size; k++) {
        const double pivot = matrix[k][k];
        matrix[k][k] = 1;
        for (int j = 0; j < size; j++)
            matrix[k][j] /= pivot;
        for (int i = 0; i < size; i++) {
            if (i == k)
                continue;
            const double factor = matrix[i][k];
            matrix[i][k] = 0;
            for (int j = 0; j < size; j++)
                matrix[i][j] -= factor * matrix[k][j];
        }
    }
}

static void add_kink(struct projection *projection, double arc_cm, double variance)
{
    for (int i = 0; i < projection->count; i++)
        for (int j = 0; j < projection->count; j++)
            projection->covariance[i][j] +=
                variance * fmax(projection->arc_cm[i] - arc_cm, 0) * fmax(projection->arc_cm[j] - arc_cm, 0);
}

/* How a hit's value changes with each published parameter. */
static double derivative(int parameter, double arc_cm)
{
    const double derivatives[] = {arc_cm, -1, -0.5 * TRK_FIELD_GEV_PER_CM * arc_cm * arc_cm, arc_cm, 1};
    return derivatives[parameter];
}

/* Adds to the parameters from `first` on. */
static void solve(struct projection *p, int first, int unknowns, struct plain_fit *fit)
{
    double normal[MOST][MOST] = {{0}}, right[MOST] = {0};
    invert(p->covariance, p->count);
    for (int i = 0; i < p->count; i++)
        for (int j = 0; j < p->count; j++) {
            fit->chi2 += p->value_cm[i] * p->covariance[i][j] * p->value_cm[j];
            for (int a = 0; a < unknowns; a++) {
                const double weighted = derivative(first + a, p->arc_cm[i]) * p->covariance[i][j];
                right[a] += weighted * p->value_cm[j];
                for (int b = 0; b < unknowns; b++)
                    normal[a][b] += weighted * derivative(first + b, p->arc_cm[j]);
            }
        }
    invert(normal, unknowns);
    for (int a = 0; a < unknowns; a++)
        for (int b = 0; b < unknowns; b++) {
            fit->values[first + a] += normal[a][b] * right[b];
            fit->covariance[first + a][first + b] = normal[a][b];
            fit->chi2 -= right[a] * normal[a][b] * right[b];
        }
}

static double arc_to(const struct helix *helix, double complex xy_cm)
{
    return -helix->charge * helix->radius_cm * carg((xy_cm - helix->centre_cm) / -helix->centre_cm);
}

/* The unit vector to the left of the direction of travel, where the helix passes a point. */
static double complex left_at(const struct helix *helix, double complex xy_cm)
{
    return helix->charge * (xy_cm - helix->centre_cm) / cabs(xy_cm - helix->centre_cm);
}

static struct helix helix_through(const struct trk_hit *first, const struct trk_hit *middle,
                                  const struct trk_hit *last)
{
    struct helix helix = {.centre_cm = centre_of(xy_of(first), xy_of(middle), xy_of(last))};
    helix.radius_cm = cabs(xy_of(first) - helix.centre_cm);
    helix.charge = cimag((xy_of(last) - xy_of(middle)) / (xy_of(middle) - xy_of(first))) < 0 ? 1 : -1;
    helix.cot_theta =
        ((double)last->z_cm - first->z_cm) / (arc_to(&helix, xy_of(last)) - arc_to(&helix, xy_of(first)));
    return helix;
}

static void scatter(const struct helix *helix, struct projection *bending, struct projection *straight,
                    double arc_cm, double radiation_lengths)
{
    const double pt_gev = fmin(helix->radius_cm * TRK_FIELD_GEV_PER_CM, MOST_SCATTERING_PT_GEV);
    const double phi_variance =
        pow(0.0136 / pt_gev * (1 + 0.038 * log(radiation_lengths)), 2) * radiation_lengths;
    add_kink(bending, arc_cm, phi_variance);
    add_kink(straight, arc_cm, phi_variance * (1 + helix->cot_theta * helix->cot_theta));
}

static double along(const float axis[3], double complex xy, double z)
{
    return axis[0] * creal(xy) + axis[1] * cimag(xy) + axis[2] * z;
}

static void add_hit(const struct helix *helix, struct projection *bending, struct projection *straight,
                    const struct trk_hit *hit, int i, double more_material)
{
    const struct trk_fit_settings *settings = &fixture.settings.fit;
    const struct trk_module *module = &fixture.conditions.modules[hit->module];
    const double complex left = left_at(helix, xy_of(hit)), ahead = -I * left;
    const double through = fmax(fabs(along(module->axes[2], ahead, helix->cot_theta)), 0.05);
    bending->value_cm[i] = helix->charge * (cabs(xy_of(hit) - helix->centre_cm) - helix->radius_cm);
    straight->value_cm[i] = hit->z_cm;

    const double errors_cm[] = {hypotf(hit->x_error_cm, settings->extra_error_x_cm),
                                hypotf(hit->y_error_cm, settings->extra_error_y_cm)};
    for (int axis = 0; axis < 2; axis++) {
        const double length_cm =
            module->thickness_cm * along(module->axes[axis], ahead, helix->cot_theta) / through;
        const double error_cm = hypot(errors_cm[axis], settings->extra_error_per_length * length_cm);
        bending->covariance[i][i] += pow(error_cm * along(module->axes[axis], left, 0), 2);
        straight->covariance[i][i] +=
            pow(error_cm * along(module->axes[axis], -helix->cot_theta * ahead, 1), 2);
    }
    const double material = module->layer < TRK_CMS_BARREL_LAYERS ? settings->barrel_radiation_lengths
                                                                  : settings->disk_radiation_lengths;
    scatter(helix, bending, straight, bending->arc_cm[i],
            (material + more_material) * hypot(1, helix->cot_theta) / through);
}

/* The layers that the line through the first and last hits crosses without a hit, and the beam pipe. */
struct missed_material {
    double inner, inner_moment_cm2, middle;
};

static struct missed_material missed_by(const struct trk_hit *hits, const struct trk_track *track)
{
    const struct trk_pixel_parameters *params = trk_setup_parameters(fixture.setup);
    const struct trk_fit_settings *settings = &fixture.settings.fit;
    const struct trk_hit *first = &hits[track->hits[0]], *last = &hits[track->hits[track->hit_count - 1]];
    const double first_cm = cabs(xy_of(first)), last_cm = cabs(xy_of(last));
    const double slope = (last->z_cm - first->z_cm) / (last_cm - first_cm);
    struct missed_material missed = {
        settings->beam_pipe_radiation_lengths,
        settings->beam_pipe_radiation_lengths * pow(params->beam_pipe_radius_cm, 2), 0};
    for (uint32_t layer = 0; layer < TRK_CMS_LAYERS; layer++) {
        const struct trk_rz_bounds bounds = params->layer_bounds[layer];
        const bool is_barrel = layer < TRK_CMS_BARREL_LAYERS;
        const double r_cm = is_barrel ? trk_layer_r_cm(params, layer)
                                      : first_cm + (trk_layer_z_cm(params, layer) - first->z_cm) / slope;
        const double z_cm = first->z_cm + slope * (r_cm - first_cm);
        bool is_missed = r_cm > bounds.min_r_cm && r_cm < bounds.max_r_cm && z_cm > bounds.min_z_cm &&
                         z_cm < bounds.max_z_cm;
        for (int i = 0; i < track->hit_count; i++)
            is_missed &= fixture.conditions.modules[hits[track->hits[i]].module].layer != layer;
        const double material =
            is_barrel ? settings->barrel_radiation_lengths : settings->disk_radiation_lengths;
        const double inner = is_missed && r_cm < first_cm ? material / (is_barrel ? 1 : fabs(slope)) : 0;
        missed.inner += inner;
        missed.inner_moment_cm2 += inner * r_cm * r_cm;
        missed.middle += is_missed && r_cm >= first_cm && r_cm <= last_cm ? material : 0;
    }
    return missed;
}

struct plain_fit fit_plainly(const struct trk_hit *hits, const struct trk_track *track)
{
    const int count = track->hit_count;
    const struct trk_hit *first = &hits[track->hits[0]];
    const struct helix helix =
        helix_through(first, &hits[track->hits[count / 2]], &hits[track->hits[count - 1]]);
    struct projection bending = {.count = count}, straight = {.count = count};
    for (int i = 0; i < count; i++)
        bending.arc_cm[i] = straight.arc_cm[i] = arc_to(&helix, xy_of(&hits[track->hits[i]]));
    const struct missed_material missed = missed_by(hits, track);
    for (int i = 0; i < count; i++)
        add_hit(&helix, &bending, &straight, &hits[track->hits[i]], i,
                i > 0 ? missed.middle / (count - 2) : 0);
    scatter(&helix, &bending, &straight,
            fmin(sqrt(missed.inner_moment_cm2 / missed.inner), bending.arc_cm[0]),
            missed.inner * hypot(1, helix.cot_theta));

    struct plain_fit fit = {.values = {carg(-I * left_at(&helix, 0)),
                                       helix.charge * (cabs(helix.centre_cm) - helix.radius_cm),
                                       helix.charge / (helix.radius_cm * TRK_FIELD_GEV_PER_CM)}};
    solve(&bending, 0, 3, &fit);
    solve(&straight, 3, 2, &fit);
    return fit;
}
