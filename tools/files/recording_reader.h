/* The raw events of a recording, read from the front with bounded memory. A capture may hold an event in
 * several messages, from several sources or in parts; those are joined if they lie near each other. */
#pragma once

#include "tools/api/file_format.h"

/* Opening sets the header's pipeline, unless the recording has no message. An event's header is that of its
 * first message. A fault is reported after the events that precede it. */
extern const struct trk_file_format trk_recording_format;

#define TRK_HOLDS_RESULTS "this recording holds results, and no raw event; 'trackctl tail' reads it"
