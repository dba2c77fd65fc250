/* The types of error record, as metrics and messages name them. */
#pragma once

#include "reco/base/portable.h"
#include "trackd/pixel.h"

#define TRK_PIXEL_ERROR_TYPES(X)                                                                             \
    X(CHANNEL_DISABLED, "channel_disabled")                                                                  \
    X(FIFO_NEARLY_FULL, "fifo_nearly_full")                                                                  \
    X(TIMEOUT, "timeout")                                                                                    \
    X(TBM_TRAILER, "tbm_trailer")                                                                            \
    X(EVENT_NUMBER, "event_number")                                                                          \
    X(HEADER, "header")                                                                                      \
    X(TRAILER, "trailer")                                                                                    \
    X(LENGTH, "length")                                                                                      \
    X(LINK, "link")                                                                                          \
    X(ROC, "roc")                                                                                            \
    X(PIXEL_ADDRESS, "pixel_address")                                                                        \
    X(CRC, "crc")                                                                                            \
    X(OVERFLOW, "overflow")                                                                                  \
    X(FRAMING, "framing")                                                                                    \
    X(REPEATED_FED, "repeated_fed")                                                                          \
    X(OUT_OF_STEP, "out_of_step")                                                                            \
    X(UNKNOWN_MODULE, "unknown_module")                                                                      \
    X(OFF_SENSOR, "off_sensor") X(BAD_VALUE, "bad_value") X(NOISY_MODULE, "noisy_module")

/* NULL if there is no such type. */
static inline const char *trk_pixel_error_name(uint32_t type)
{
#define TRK_ERROR_NAME(number, name) [TRK_FED_ERROR_##number] = (name),
    static const char *const names[] = {TRK_PIXEL_ERROR_TYPES(TRK_ERROR_NAME)};
#undef TRK_ERROR_NAME
    return type < TRK_COUNT_OF(names) ? names[type] : NULL;
}
