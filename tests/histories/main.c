/* histories FIRST_SEED [COUNT]. Without a count, it plays one history and tells what happens in it. */
#include <unistd.h>

#include "tests/histories/world.h"

struct trk_repeats *readers_memory;
bool is_verbose;

void fail(const char *condition)
{
    printf("\nexpected: %s\n`histories %" PRIu64 "` plays it again\n", condition, world.seed);
    (void)fflush(stdout);
    _exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    struct trk_error error = {"usage: histories FIRST_SEED [COUNT]"};
    readers_memory = argc == 2 || argc == 3 ? trk_repeats_open(NULL, &error) : NULL;
    if (!readers_memory) {
        (void)fprintf(stderr, "%s\n", error.text);
        return EXIT_FAILURE;
    }
    trk_keep_freed_memory();
    is_verbose = argc == 2;
    const uint64_t first = strtoull(argv[1], NULL, 10);
    const uint64_t count = is_verbose ? 1 : strtoull(argv[2], NULL, 10);
    for (uint64_t seed = first; seed < first + count; seed++)
        run_history(seed);
    printf("%" PRIu64 " histories passed\n", count);
    trk_repeats_close(readers_memory);
    return EXIT_SUCCESS;
}
