#include "reco/base/error.h"

#include <stdarg.h>
#include <stdio.h>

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
