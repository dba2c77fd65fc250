#include "reco/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool trk_fail(struct trk_error *error, const char *format, ...)
{
    struct trk_error message;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    *error = message;
    return false;
}

void *trk_allocate(size_t bytes, const char *what, struct trk_error *error)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        trk_fail(error, "no memory for %s", what);
    return memory;
}
