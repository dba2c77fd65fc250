/* Runs the real trackctl in the test's scratch folder, and reads what it wrote. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/scratch.h"

struct run {
    int exit_code;
    const char *out, *err;
};

/* The arguments are split at spaces. */
struct run trackctl(const char *arguments);
/* Expects the exit code 0. */
struct run trackctl_ok(const char *arguments);
void expect_failure(const char *arguments, int exit_code, const char *message);

size_t count_of(const char *text, const char *piece);
/* One field of a CSV file, by its column's name and its row from 0; valid until the next call. */
const char *csv_field(const char *csv, const char *column, size_t row);

#define expect_text(text, piece) cr_assert_not_null(strstr(text, piece), "no '%s' in:\n%.600s", piece, text)
