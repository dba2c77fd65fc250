#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

enum {
    LEAST_SECONDS = 60,
    MOST_SECONDS = 86400,
};

/* Criterion runs the test in another process, which the arguments reach through the environment. */
int main(int argc, char **argv)
{
    long seconds = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (seconds < LEAST_SECONDS || seconds > MOST_SECONDS ||
        (strcmp(argv[2], "cpu") != 0 && strcmp(argv[2], "cuda") != 0)) {
        fprintf(stderr, "Usage: soak SECONDS cpu|cuda, for %d to %d seconds\n", LEAST_SECONDS, MOST_SECONDS);
        return EX_USAGE;
    }
    setenv("SOAK_SECONDS", argv[1], 1);
    setenv("SOAK_BACKEND", argv[2], 1);
    struct criterion_test_set *tests = criterion_initialize();
    bool passed = criterion_run_all_tests(tests);
    criterion_finalize(tests);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
