/* The helix is walked in short steps through a grid of cells. A cell lists the modules that a step with its
 * middle in that cell can touch; where a step's ends lie on both sides of such a module's plane, Newton's
 * method finds the point. */
#include "reco/pixel/simulation/propagator.h"

#include <math.h>
#include <stdlib.h>

#include "reco/pixel/detector/sensor.h"

#define STEP_CM 2.0
#define CELL_CM 2.0
#define LEAVING_CM 1e-3 /* gets a particle off the plane that it has just crossed */

enum {
    CELLS_ACROSS = 20,
    CELLS_ALONG = 60,
    CELLS = CELLS_ACROSS * CELLS_ACROSS * CELLS_ALONG,
    MAX_STEPS = 50,
    NEWTON_ROUNDS = 4,
};

static const int cells_on_axis[3] = {CELLS_ACROSS, CELLS_ACROSS, CELLS_ALONG};

struct trk_propagator {
    const struct trk_conditions *conditions;
    uint32_t first[CELLS + 1]; /* where each cell's modules start */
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

struct trk_helix trk_helix_moved(const struct trk_helix *helix, double path_cm)
{
    /* The chord points halfway between the two directions. Positive charges turn clockwise. */
    const double half_rad = -0.5 * path_cm * TRK_FIELD_GEV_PER_CM * helix->q_over_p_per_gev;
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

static int cell_on_axis(int axis, double position_cm)
{
    return (int)floor(position_cm / CELL_CM + cells_on_axis[axis] / 2.0);
}

static int cell_number(int x, int y, int z)
{
    return (z * CELLS_ACROSS + y) * CELLS_ACROSS + x;
}

/* Counts the module in each cell near it or, once there is room for the lists, enters it from their ends. */
static void enter_module(struct trk_propagator *propagator, uint32_t index)
{
    const struct trk_module *module = &propagator->conditions->modules[index];
    int low[3];
    int high[3];
    for (int i = 0; i < 3; i++) {
        double reach_cm = STEP_CM / 2 + fabsf(module->axes[0][i]) * half_size_cm(module, 0) +
                          fabsf(module->axes[1][i]) * half_size_cm(module, 1);
        low[i] = (int)fmax(cell_on_axis(i, module->centre_cm[i] - reach_cm), 0);
        high[i] = (int)fmin(cell_on_axis(i, module->centre_cm[i] + reach_cm), cells_on_axis[i] - 1);
    }
    for (int z = low[2]; z <= high[2]; z++)
        for (int y = low[1]; y <= high[1]; y++)
            for (int x = low[0]; x <= high[0]; x++) {
                uint32_t *first = &propagator->first[cell_number(x, y, z)];
                if (propagator->modules)
                    propagator->modules[--*first] = (uint16_t)index;
                else
                    ++*first;
            }
}

struct trk_propagator *trk_propagator_create(const struct trk_conditions *conditions)
{
    struct trk_propagator *propagator = calloc(1, sizeof *propagator);
    if (!propagator)
        return NULL;
    propagator->conditions = conditions;
    for (uint32_t module = 0; module < conditions->module_count; module++)
        enter_module(propagator, module);
    for (int cell = 1; cell <= CELLS; cell++)
        propagator->first[cell] += propagator->first[cell - 1];
    propagator->modules = calloc(propagator->first[CELLS] + 1, sizeof *propagator->modules);
    if (!propagator->modules) {
        free(propagator);
        return NULL;
    }
    for (uint32_t module = 0; module < conditions->module_count; module++)
        enter_module(propagator, module);
    return propagator;
}

void trk_propagator_destroy(struct trk_propagator *propagator)
{
    if (propagator)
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
static double path_to_sensor(const struct trk_module *module, const struct trk_helix *start,
                             const struct trk_helix *end)
{
    const double before_cm = local_position(module, 2, start->position_cm);
    const double after_cm = local_position(module, 2, end->position_cm);
    if ((before_cm < 0) == (after_cm < 0))
        return INFINITY;
    double path_cm = STEP_CM * before_cm / (before_cm - after_cm);
    for (int round = 0; round < NEWTON_ROUNDS; round++) {
        const struct trk_helix at = trk_helix_moved(start, path_cm);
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

/* -1 outside the grid. */
static int cell_at(const double position_cm[3])
{
    int index[3];
    for (int i = 0; i < 3; i++) {
        index[i] = cell_on_axis(i, position_cm[i]);
        if (index[i] < 0 || index[i] >= cells_on_axis[i])
            return -1;
    }
    return cell_number(index[0], index[1], index[2]);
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
    struct trk_helix start = trk_helix_moved(helix, LEAVING_CM);
    for (int step = 0; step < MAX_STEPS; step++) {
        const struct trk_helix middle = trk_helix_moved(&start, STEP_CM / 2);
        const struct trk_helix end = trk_helix_moved(&start, STEP_CM);
        const int cell = cell_at(middle.position_cm);
        if (cell < 0)
            return false;
        double nearest_cm = INFINITY;
        for (uint32_t i = propagator->first[cell]; i < propagator->first[cell + 1]; i++) {
            double path_cm = path_to_sensor(&modules[propagator->modules[i]], &start, &end);
            if (path_cm < nearest_cm) {
                nearest_cm = path_cm;
                intersection->module = propagator->modules[i];
            }
        }
        if (nearest_cm < INFINITY) {
            *helix = trk_helix_moved(&start, nearest_cm);
            describe(&modules[intersection->module], helix, intersection);
            return true;
        }
        start = end;
    }
    return false;
}
