#pragma once

#include "reco/base/buffer.h"

/* Appends the bytes of tests/proto/golden/NAME.hex. */
void append_golden(struct trk_buffer *buffer, const char *name);
