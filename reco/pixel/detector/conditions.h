/* The description of a detector: its layers and modules, the field and the beam. Every detector becomes one,
 * whatever files it comes from. The struct holds no pointer, so one copy takes it to the GPU. It is too large
 * for the stack. */
#pragma once

#include "reco/base/error.h"
#include "reco/pixel/detector/fed_readout.h"

#define TRK_MAX_LAYERS 64
#define TRK_MAX_MODULES 65535
#define TRK_MAX_PIXELS_PER_AXIS 65535
#define TRK_MAX_FIELD_TESLA 20
#define TRK_LAYER_NAME_BYTES 32

struct trk_layer {
    char name[TRK_LAYER_NAME_BYTES];
    bool is_barrel; /* else a disk */
};

/* Here and below, a pair of values is for the sensor's two axes: u, also called local x or the row, and v,
 * also called local y or the column. */
struct trk_sensor {
    float pitch_cm[2];
    uint16_t pixels[2];
    int32_t
        has_big_pixels; /* 1 with those of sensor.h, else 0; a bool would keep the CPU from using vectors */
};

struct trk_module {
    /* The fit reads these first 64 bytes, in four loads. */
    float axes[3][3]; /* u, v and their cross product, as global unit vectors */
    float thickness_cm;
    float radiation_lengths; /* of a crossing at right angles; 0 leaves it to the settings */
    float lorentz_width_cm[2];
    struct trk_sensor sensor;
    uint32_t layer;
    float centre_cm[3];
    float origin_cm[3]; /* the detector's origin in the module's frame */
    float lorentz_shift_cm[2];
    float error_cm[2][3]; /* for several pixels, one normal pixel, one big pixel */
    uint32_t det_id;      /* CMS's; for other detectors, the module's number */
    uint32_t trackml_id;  /* by which TrackML's files name it, or 0; no result depends on it */
    /* These follow from the above and the settings. */
    uint32_t least_hit_electrons;
    float log_hit_share; /* of the hits that it should get, against others in its layer */
    bool is_masked;
    bool joins_gaps; /* its clusters reach over a gap of one column */
} __attribute__((aligned(16)));

struct trk_beam_spot {
    float position_cm[3];
    float sigma_z_cm;
    float width_cm[2];
};

/* The layers are the barrels from the inside out, then the disks at z > 0 and those at z < 0, each from the
 * centre outwards. The modules may be in any order. */
struct trk_conditions {
    char name[64];
    float field_tesla; /* uniform, along +z */
    struct trk_beam_spot beam;
    uint32_t layer_count, module_count;
    struct trk_layer layers[TRK_MAX_LAYERS];
    bool has_feds;                 /* only CMS Phase-1 has; otherwise the next two are zero */
    struct trk_fed feds[TRK_FEDS]; /* by FED id - TRK_FIRST_FED */
    struct trk_gains gains;
    struct trk_module modules[TRK_MAX_MODULES];
};

#define TRK_GEV_PER_TESLA_CM 0.00299792458

/* A track's pT over its radius of curvature. It has the sign of the field, and is 0 without one. */
TRK_INLINE float trk_gev_per_cm(const struct trk_conditions *conditions)
{
    return (float)(conditions->field_tesla * TRK_GEV_PER_TESLA_CM);
}

/* The layer of this name in any letter case, or layer_count if there is none. */
uint32_t trk_layer_named(const struct trk_conditions *conditions, const char *name);

/* Depends on the values alone, not on the struct's layout. */
uint64_t trk_conditions_hash(const struct trk_conditions *conditions);
