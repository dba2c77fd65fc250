#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tools/files/output_file.h"

static const char *folder;

static void write_seed(struct trk_bytes seed)
{
    static int count;
    char name[32];
    struct trk_output_file file = {0};
    struct trk_error error;
    (void)snprintf(name, sizeof name, "seed-%d", count++);
    if (!trk_output_open(&file, folder, name, &error) ||
        fwrite(seed.data, 1, seed.size, file.stream) != seed.size || !trk_output_close(&file, &error))
        abort();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is libFuzzer's */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    if (*argc != 3 || strcmp((*argv)[1], "--seeds") != 0)
        return 0;
    folder = (*argv)[2];
    fuzz_seeds(write_seed);
    exit(EXIT_SUCCESS);
}
