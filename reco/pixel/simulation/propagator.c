/* The helix is walked in short steps through a grid of cells. A cell lists the modules that a step with its
 * middle in that cell can touch; where a step's ends lie on both sides of such a module's plane, Newton's
 * method finds the point. */
#include "reco/pixel/simulation/propagator.h"

#include <math.h>
#include <stdlib.h>

#include "reco/pixel/detector/sensor.h"

#define LEAVING_CM 1e-3 /* gets a particle off the plane that it has just crossed */
#define MAX_STEP_RAD 0.5
#define MAX_TURN_RAD (3 * M_PI) /* between two sensors */
#define ETA_STEP 0.25
#define MAX_COVERED_ETA 4.0

enum {
    CELLS_PER_MODULE = 8,
    MAX_GRID_ENTRIES = 1 << 24, /* of cells, and of the modules listed in them */
    MAX_STEPS = 10000,
    NEWTON_ROUNDS = 4,
    WANTED_LAYERS = 4,
    PROBE_LINES = 16,
};

struct trk_propagator {
    const struct trk_conditions *conditions;
    double gev_per_cm;
    struct trk_rz_extent extent;
    double corner_cm[3], cell_cm; /* a step is at most one cell long */
    int cells[3];
    uint32_t *first; /* where each cell's modules start */
    uint16_t *modules;
};

struct trk_helix trk_helix_from(const double position_cm[3], double pt_gev, double eta, double phi_rad,
                                int charge)
{
    const double sin_theta = 1 / cosh(eta);
    return (struct trk_helix){
        .position_cm = {position_cm[0], position_cm[1], position_cm[2]},
        .direction = {sin_theta * cos(phi_rad), sin_theta * sin(phi_rad), tanh(eta)},
        .q_over_p_per_gev = charge * sin_theta / pt_gev,
    };
}

static void turn(const double vector[3], double cosine, double sine, double turned[3])
{
    turned[0] = vector[0] * cosine - vector[1] * sine;
    turned[1] = vector[0] * sine + vector[1] * cosine;
    turned[2] = vector[2];
}

struct trk_helix trk_helix_moved(const struct trk_helix *helix, double gev_per_cm, double path_cm)
{
    /* The chord points halfway between the two directions. In a field along +z, positive charges turn
     * clockwise. */
    const double half_rad = -0.5 * path_cm * gev_per_cm * helix->q_over_p_per_gev;
    const double cosine = cos(half_rad);
    const double sine = sin(half_rad);
    const double chord_cm = half_rad == 0 ? path_cm : path_cm * sine / half_rad;
    struct trk_helix moved = *helix;
    double chord[3];
    turn(helix->direction, cosine, sine, chord);
    turn(chord, cosine, sine, moved.direction);
    for (int i = 0; i < 3; i++)
        moved.position_cm[i] += chord[i] * (i < 2 ? chord_cm : path_cm);
    return moved;
}

static double half_size_cm(const struct trk_module *module, int axis)
{
    return (double)module->sensor.pitch_cm[axis] * trk_sensor_half_pitches(&module->sensor, axis);
}

/* Along one global axis, from the centre. */
static double reach_cm(const struct trk_module *module, int axis)
{
    return fabsf(module->axes[0][axis]) * half_size_cm(module, 0) +
           fabsf(module->axes[1][axis]) * half_size_cm(module, 1);
}

void trk_extend_to_module(struct trk_rz_extent *extent, const struct trk_module *module)
{
    const float *centre_cm = module->centre_cm;
    extent->min_z_cm = fmin(extent->min_z_cm, centre_cm[2] - reach_cm(module, 2));
    extent->max_z_cm = fmax(extent->max_z_cm, centre_cm[2] + reach_cm(module, 2));
    /* The radius is taken on a lattice of points, corners included. */
    for (int point = 0; point < 25; point++) {
        const int row = point / 5;
        const double u_cm = half_size_cm(module, 0) * (row - 2) / 2;
        const double v_cm = half_size_cm(module, 1) * (point % 5 - 2) / 2;
        const double x_cm = centre_cm[0] + u_cm * module->axes[0][0] + v_cm * module->axes[1][0];
        const double y_cm = centre_cm[1] + u_cm * module->axes[0][1] + v_cm * module->axes[1][1];
        const double r_cm = sqrt(x_cm * x_cm + y_cm * y_cm);
        extent->min_r_cm = fmin(extent->min_r_cm, r_cm);
        extent->max_r_cm = fmax(extent->max_r_cm, r_cm);
    }
}

struct trk_rz_extent trk_detector_extent(const struct trk_conditions *conditions)
{
    struct trk_rz_extent extent = TRK_NO_EXTENT;
    for (uint32_t module = 0; module < conditions->module_count; module++)
        trk_extend_to_module(&extent, &conditions->modules[module]);
    return extent;
}

static int cell_on_axis(const struct trk_propagator *propagator, int axis, double position_cm)
{
    const double cell = (position_cm - propagator->corner_cm[axis]) / propagator->cell_cm;
    return cell < 0 ? 0 : cell < propagator->cells[axis] ? (int)cell : propagator->cells[axis] - 1;
}

static int cell_number(const struct trk_propagator *propagator, int x, int y, int z)
{
    return (z * propagator->cells[1] + y) * propagator->cells[0] + x;
}

/* Returns the number of cells near the module. Once the grid has its arrays, it also counts the module in
 * each of them or, if there is room for the lists, enters it from their ends. */
static double enter_module(struct trk_propagator *propagator, uint32_t index)
{
    const struct trk_module *module = &propagator->conditions->modules[index];
    int low[3];
    int high[3];
    double cells = 1;
    for (int i = 0; i < 3; i++) {
        const double near_cm =
            reach_cm(module, i) + 0.57 * propagator->cell_cm; /* half a step, and its bow */
        low[i] = cell_on_axis(propagator, i, module->centre_cm[i] - near_cm);
        high[i] = cell_on_axis(propagator, i, module->centre_cm[i] + near_cm);
        cells *= high[i] - low[i] + 1;
    }
    for (int z = low[2]; propagator->first && z <= high[2]; z++)
        for (int y = low[1]; y <= high[1]; y++)
            for (int x = low[0]; x <= high[0]; x++) {
                uint32_t *first = &propagator->first[cell_number(propagator, x, y, z)];
                if (propagator->modules)
                    propagator->modules[--*first] = (uint16_t)index;
                else
                    ++*first;
            }
    return cells;
}

static size_t enter_modules(struct trk_propagator *propagator)
{
    double entries = 0;
    for (uint32_t module = 0; module < propagator->conditions->module_count; module++)
        entries += enter_module(propagator, module);
    return (size_t)fmin(entries, 2.0 * MAX_GRID_ENTRIES);
}

/* Returns the number of cells. */
static size_t lay_out_grid(struct trk_propagator *propagator)
{
    const struct trk_conditions *conditions = propagator->conditions;
    struct trk_rz_extent *all = &propagator->extent;
    *all = trk_detector_extent(conditions);
    const double size_cm[3] = {2 * all->max_r_cm, 2 * all->max_r_cm, fmax(all->max_z_cm - all->min_z_cm, 1)};
    propagator->corner_cm[0] = propagator->corner_cm[1] = -all->max_r_cm;
    propagator->corner_cm[2] = all->min_z_cm;
    propagator->cell_cm =
        cbrt(size_cm[0] * size_cm[1] * size_cm[2] / (CELLS_PER_MODULE * (conditions->module_count + 1000.0)));
    while (true) {
        double cells = 1;
        for (int i = 0; i < 3; i++) {
            propagator->cells[i] = (int)fmin(size_cm[i] / propagator->cell_cm + 1, MAX_GRID_ENTRIES);
            cells *= propagator->cells[i];
        }
        if (cells < MAX_GRID_ENTRIES && enter_modules(propagator) < MAX_GRID_ENTRIES)
            return (size_t)cells;
        propagator->cell_cm *= 2;
    }
}

struct trk_propagator *trk_propagator_create(const struct trk_conditions *conditions)
{
    struct trk_propagator *propagator = calloc(1, sizeof *propagator);
    if (!propagator)
        return NULL;
    propagator->conditions = conditions;
    propagator->gev_per_cm = trk_gev_per_cm(conditions);
    const size_t cells = lay_out_grid(propagator);
    propagator->first = calloc(cells + 1, sizeof *propagator->first);
    if (propagator->first)
        propagator->modules = calloc(enter_modules(propagator) + 1, sizeof *propagator->modules);
    if (!propagator->first || !propagator->modules) {
        trk_propagator_destroy(propagator);
        return NULL;
    }
    for (size_t cell = 1; cell <= cells; cell++)
        propagator->first[cell] += propagator->first[cell - 1];
    enter_modules(propagator);
    return propagator;
}

void trk_propagator_destroy(struct trk_propagator *propagator)
{
    if (!propagator)
        return;
    free(propagator->first);
    free(propagator->modules);
    free(propagator);
}

static double local_direction(const struct trk_module *module, int axis, const double vector[3])
{
    return vector[0] * module->axes[axis][0] + vector[1] * module->axes[axis][1] +
           vector[2] * module->axes[axis][2];
}

static double local_position(const struct trk_module *module, int axis, const double position_cm[3])
{
    const double offset_cm[3] = {position_cm[0] - module->centre_cm[0], position_cm[1] - module->centre_cm[1],
                                 position_cm[2] - module->centre_cm[2]};
    return local_direction(module, axis, offset_cm);
}

/* How far along one step the sensor is crossed; INFINITY if it is not. */
static double path_to_sensor(const struct trk_module *module, double gev_per_cm,
                             const struct trk_helix *start, const struct trk_helix *end, double step_cm)
{
    const double before_cm = local_position(module, 2, start->position_cm);
    const double after_cm = local_position(module, 2, end->position_cm);
    if ((before_cm < 0) == (after_cm < 0))
        return INFINITY;
    const double share = before_cm / (before_cm - after_cm);
    /* Most planes are crossed far from their sensor, which the chord shows at little cost. */
    for (int axis = 0; axis < 2; axis++) {
        const double chord_cm = (1 - share) * local_position(module, axis, start->position_cm) +
                                share * local_position(module, axis, end->position_cm);
        if (fabs(chord_cm) > half_size_cm(module, axis) + step_cm / 2)
            return INFINITY;
    }
    double path_cm = share * step_cm;
    for (int round = 0; round < NEWTON_ROUNDS; round++) {
        const struct trk_helix at = trk_helix_moved(start, gev_per_cm, path_cm);
        const double height_cm = local_position(module, 2, at.position_cm);
        if (fabs(height_cm) < 1e-7) {
            bool inside = fabs(local_position(module, 0, at.position_cm)) < half_size_cm(module, 0) &&
                          fabs(local_position(module, 1, at.position_cm)) < half_size_cm(module, 1);
            return inside && path_cm >= 0 ? path_cm : INFINITY;
        }
        path_cm -= height_cm / local_direction(module, 2, at.direction);
    }
    return INFINITY; /* it only grazes the plane */
}

/* A looper that has left is not followed back: other detectors are in its way. */
static bool has_left(const struct trk_rz_extent *extent, const struct trk_helix *helix)
{
    const double *at_cm = helix->position_cm;
    const double *direction = helix->direction;
    return (at_cm[2] > extent->max_z_cm && direction[2] >= 0) ||
           (at_cm[2] < extent->min_z_cm && direction[2] <= 0) ||
           (at_cm[0] * at_cm[0] + at_cm[1] * at_cm[1] > extent->max_r_cm * extent->max_r_cm &&
            at_cm[0] * direction[0] + at_cm[1] * direction[1] >= 0);
}

static void describe(const struct trk_module *module, const struct trk_helix *helix,
                     struct trk_intersection *intersection)
{
    for (int axis = 0; axis < 3; axis++)
        intersection->direction[axis] = local_direction(module, axis, helix->direction);
    for (int axis = 0; axis < 2; axis++)
        intersection->position_cm[axis] = local_position(module, axis, helix->position_cm);
}

bool trk_propagate(const struct trk_propagator *propagator, struct trk_helix *helix,
                   struct trk_intersection *intersection)
{
    const struct trk_module *modules = propagator->conditions->modules;
    const double gev_per_cm = propagator->gev_per_cm;
    const double turn_per_cm = fabs(gev_per_cm * helix->q_over_p_per_gev);
    const double step_cm = fmin(propagator->cell_cm, MAX_STEP_RAD / turn_per_cm);
    const double max_path_cm = fmin(MAX_TURN_RAD / turn_per_cm, MAX_STEPS * step_cm);
    struct trk_helix start = trk_helix_moved(helix, gev_per_cm, LEAVING_CM);
    /* Every step turns by the same angle. One along x gives that angle, and the chord. */
    const struct trk_helix step =
        trk_helix_moved(&(struct trk_helix){{0}, {1, 0, 0}, helix->q_over_p_per_gev}, gev_per_cm, step_cm);
    for (int steps = 0; steps * step_cm < max_path_cm && !has_left(&propagator->extent, &start); steps++) {
        struct trk_helix end = start;
        double chord_cm[3];
        int index[3];
        turn(start.direction, step.direction[0], step.direction[1], end.direction);
        turn(start.direction, step.position_cm[0], step.position_cm[1], chord_cm);
        chord_cm[2] *= step_cm;
        for (int i = 0; i < 3; i++) {
            end.position_cm[i] += chord_cm[i];
            index[i] = cell_on_axis(propagator, i, start.position_cm[i] + chord_cm[i] / 2);
        }
        const int cell = cell_number(propagator, index[0], index[1], index[2]);
        double nearest_cm = INFINITY;
        intersection->module = 0;
        for (uint32_t i = propagator->first[cell]; i < propagator->first[cell + 1]; i++) {
            const double path_cm =
                path_to_sensor(&modules[propagator->modules[i]], gev_per_cm, &start, &end, step_cm);
            if (path_cm < nearest_cm) {
                nearest_cm = path_cm;
                intersection->module = propagator->modules[i];
            }
        }
        if (nearest_cm < INFINITY) {
            *helix = trk_helix_moved(&start, gev_per_cm, nearest_cm);
            intersection->path_cm = LEAVING_CM + steps * step_cm + nearest_cm;
            describe(&modules[intersection->module], helix, intersection);
            return true;
        }
        start = end;
    }
    return false;
}

/* The number of layers, up to WANTED_LAYERS, that more than half of the lines at this eta cross. */
static int usual_layers(const struct trk_propagator *propagator, double eta)
{
    const float *beam_cm = propagator->conditions->beam.position_cm;
    int lines_with[WANTED_LAYERS + 1] = {0};
    for (int line = 0; line < PROBE_LINES; line++) {
        /* Steps of the golden angle keep out of step with the modules. */
        struct trk_helix helix =
            trk_helix_from((double[]){beam_cm[0], beam_cm[1], beam_cm[2]}, 1, eta, 2.4 * line, 0);
        uint64_t layers = 0;
        for (struct trk_intersection at;
             __builtin_popcountll(layers) < WANTED_LAYERS && trk_propagate(propagator, &helix, &at);)
            layers |= 1ULL << propagator->conditions->modules[at.module].layer;
        for (int count = __builtin_popcountll(layers); count > 0; count--)
            lines_with[count]++;
    }
    int usual = WANTED_LAYERS;
    while (usual > 0 && lines_with[usual] <= PROBE_LINES / 2)
        usual--;
    return usual;
}

double trk_covered_eta(const struct trk_propagator *propagator)
{
    double covered = MAX_COVERED_ETA;
    int most = 0;
    for (int steps = (int)(MAX_COVERED_ETA / ETA_STEP); steps > 0 && most < WANTED_LAYERS; steps--)
        for (int sign = -1; sign <= 1; sign += 2) {
            const int layers = usual_layers(propagator, sign * steps * ETA_STEP);
            covered = layers > most ? steps * ETA_STEP : covered;
            most = layers > most ? layers : most;
        }
    return covered;
}
