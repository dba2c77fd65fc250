/* What the two forms of a description share: each lists layers and modules, which are then completed. */
#pragma once

#include "reco/api/settings.h"
#include "reco/pixel/detector/conditions.h"

#define TRK_MAX_POSITION_CM 1000
#define TRK_MAX_SENSOR_CM 200
#define TRK_LEAST_PITCH_CM 1e-4
#define TRK_LEAST_THICKNESS_CM 1e-4
#define TRK_MAX_THICKNESS_CM 1

/* Zero in a layer's own sensor stands for the value of the whole detector. */
struct trk_planned_sensor {
    uint32_t pixels_u, pixels_v;
    float pitch_u_cm, pitch_v_cm, thickness_cm;
    float shift_u_cm, radiation_lengths;
};

struct trk_planned_barrel {
    char name[TRK_LAYER_NAME_BYTES];
    float radius_cm, half_length_cm;
    struct trk_planned_sensor sensor;
};

struct trk_planned_disk {
    char name[TRK_LAYER_NAME_BYTES - 1]; /* leaves room for the end's sign */
    float z_cm, inner_radius_cm, outer_radius_cm;
    bool both_ends;
    struct trk_planned_sensor sensor;
};

/* The short form. */
struct trk_detector_plan {
    struct trk_planned_sensor sensor;
    uint32_t barrel_count, disk_count;
    struct trk_planned_barrel barrels[TRK_MAX_LAYERS];
    struct trk_planned_disk disks[TRK_MAX_LAYERS];
};

/* Each adds layers, in any order, and modules with their centre, u, v, sensor, thickness, shift and material.
 */
bool trk_read_module_table(struct trk_conditions *conditions, const char *path, struct trk_error *error);
bool trk_lay_out_barrels(struct trk_conditions *conditions, const struct trk_detector_plan *plan,
                         struct trk_error *error);
bool trk_lay_out_disks(struct trk_conditions *conditions, const struct trk_detector_plan *plan,
                       struct trk_error *error);

/* Appends a layer whose name is new. */
bool trk_add_layer(struct trk_conditions *conditions, const char *name, bool is_barrel,
                   struct trk_error *error);

/* Puts the layers in order, and fills in the rest of each module. */
void trk_complete_description(struct trk_conditions *conditions);
