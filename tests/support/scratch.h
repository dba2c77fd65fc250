/* Files in a folder that belongs to one test and goes when the test ends. Failures fail the test. */
#pragma once

#include <stddef.h>

#include "trackd/codec.h"

/* What these return stays valid until the test ends. */
const char *scratch_folder(void);
const char *scratch_path(const char *name);
/* Returns the file's path. */
const char *scratch_write(const char *name, const void *data, size_t bytes);
/* A zero follows the bytes. */
struct trk_bytes scratch_read(const char *name);
const char *scratch_text(const char *name);
