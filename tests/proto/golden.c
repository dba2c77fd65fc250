#include "tests/proto/golden.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

void append_golden(struct trk_buffer *buffer, const char *name)
{
    char line[256];
    snprintf(line, sizeof line, "tests/proto/golden/%s.hex", name);
    FILE *file = fopen(line, "r");
    cr_assert_not_null(file, "cannot open %s; run the tests from the top of the source tree", line);
    while (fgets(line, sizeof line, file)) {
        char *end;
        for (char *next = line;; next = end) {
            uint8_t byte = (uint8_t)strtoul(next, &end, 16);
            if (end == next)
                break;
            cr_assert(trk_buffer_append(buffer, &byte, 1));
        }
    }
    fclose(file);
}
