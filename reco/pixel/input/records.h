/* Checks the records of an event that comes as digis or space points. Both back ends then sort the good ones
 * by module, with a pass that counts them and a pass that places them. */
#pragma once

#include "reco/pixel/detector/sensor.h"
#include "reco/pixel/event/digi.h"
#include "reco/pixel/event/input_index.h"

#define TRK_MAX_DIGI_ELECTRONS 1e6F
/* How far from its sensor a point may lie, beyond what the sensor's pitch, error and thickness explain. */
#define TRK_POINT_TOLERANCE_CM 0.2F

struct trk_checked_record {
    uint32_t module;
    uint32_t fault;  /* a type of error, or 0 */
    uint32_t detail; /* the low half of the error's word */
    union trk_sorted_record sorted;
};

TRK_INLINE struct trk_checked_record trk_check_digi(const struct trk_pixel_parameters *params,
                                                    const uint32_t *words)
{
    struct trk_digi_record digi;
    memcpy(&digi, __builtin_assume_aligned(words, sizeof *words), sizeof digi);
    struct trk_checked_record record = {digi.module, 0, (uint32_t)digi.u << 16 | digi.v, {{0, 0}}};
    if (digi.module >= params->conditions.module_count) {
        record.fault = TRK_FED_ERROR_UNKNOWN_MODULE;
        return record;
    }
    const struct trk_sensor *sensor = &params->conditions.modules[digi.module].sensor;
    if (digi.u >= sensor->pixels[0] || digi.v >= sensor->pixels[1]) {
        record.fault = TRK_FED_ERROR_OFF_SENSOR;
    } else if (digi.charge_electrons >= 0 && digi.charge_electrons <= FLT_MAX) {
        record.sorted.digi.key = trk_key_of(params->key_layout, digi.module, digi.v, digi.u);
        record.sorted.digi.charge_electrons =
            (uint32_t)(int32_t)(trk_clamp(digi.charge_electrons, 1, TRK_MAX_DIGI_ELECTRONS) + 0.5F);
    } else {
        record.fault = TRK_FED_ERROR_BAD_VALUE;
    }
    return record;
}

TRK_INLINE bool trk_is_near_sensor(const struct trk_module *module, const float at_cm[3])
{
    bool is_near = fabsf(trk_local_cm(module, 2, at_cm)) <= TRK_POINT_TOLERANCE_CM + module->thickness_cm;
    TRK_UNROLL
    for (int axis = 0; axis < 2; axis++)
        is_near &= fabsf(trk_local_cm(module, axis, at_cm)) <= trk_half_size_cm(&module->sensor, axis) +
                                                                   TRK_POINT_TOLERANCE_CM +
                                                                   5 * module->error_cm[axis][0];
    return is_near;
}

TRK_INLINE struct trk_checked_record trk_check_point(const struct trk_pixel_parameters *params,
                                                     const uint32_t *batch_words, uint32_t offset)
{
    const struct trk_space_point_record point = trk_point_record_at(batch_words, offset);
    const float at_cm[3] = {point.x_cm, point.y_cm, point.z_cm};
    struct trk_checked_record record = {point.module, 0, point.hit, {{0, 0}}};
    record.sorted.point.number = point.hit;
    record.sorted.point.offset = offset;
    if (point.module >= params->conditions.module_count)
        record.fault = TRK_FED_ERROR_UNKNOWN_MODULE;
    else if (!(fabsf(point.x_cm) <= FLT_MAX && fabsf(point.y_cm) <= FLT_MAX &&
               fabsf(point.z_cm) <= FLT_MAX) ||
             point.hit == TRK_NO_HIT)
        record.fault = TRK_FED_ERROR_BAD_VALUE;
    else if (!trk_is_near_sensor(&params->conditions.modules[point.module], at_cm))
        record.fault = TRK_FED_ERROR_OFF_SENSOR;
    return record;
}

/* Returns the module of a good record, or TRK_NONE. Only the pass that counts reports the others. */
TRK_BLOCK_INLINE uint32_t trk_read_record(const struct trk_event_view *view, uint32_t kind,
                                          const uint32_t *batch_words, uint32_t offset, bool report,
                                          union trk_sorted_record *sorted)
{
    const struct trk_checked_record record = kind == TRK_INPUT_DIGIS
                                                 ? trk_check_digi(view->params, batch_words + offset)
                                                 : trk_check_point(view->params, batch_words, offset);
    const bool is_masked = record.fault != TRK_FED_ERROR_UNKNOWN_MODULE &&
                           view->params->conditions.modules[record.module].is_masked;
    *sorted = record.sorted;
    if (!is_masked && record.fault == 0)
        return record.module;
    if (report && is_masked)
        trk_fetch_add(&view->state->counts.masked_pixels, 1);
    else if (report)
        trk_record_module_error(view, record.fault, record.module, record.detail);
    return TRK_NONE;
}
