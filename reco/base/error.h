/* Why a call failed, in words for the user. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct trk_error {
    char text[1024];
};

/* Stores the message and returns false, for `return trk_fail(error, ...)`. An argument may be error->text. */
bool trk_fail(struct trk_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns zeroed memory, or NULL with the error "no memory for WHAT". */
void *trk_allocate(size_t bytes, const char *what, struct trk_error *error);
