/* Stands in for libFuzzer in ordinary builds, so that the targets keep working. */
#include <stdlib.h>
#include <string.h>

#include "reco/base/random.h"
#include "tests/fuzz/fuzz.h"

enum {
    MUTATIONS = 12
};

static int inputs;

static void try_seed(struct trk_bytes seed)
{
    struct trk_random random = trk_random_start(1, (uint64_t)inputs);
    for (int i = 0; i <= MUTATIONS; i++, inputs++) {
        const size_t size = i % 4 == 3 ? 1 + trk_random_below(&random, (uint32_t)seed.size) : seed.size;
        uint8_t *data = malloc(size);
        if (!data)
            abort();
        memcpy(data, seed.data, size);
        for (int change = 0; change < (i + 3) / 4; change++)
            data[trk_random_below(&random, (uint32_t)size)] ^= 1U << trk_random_below(&random, 8);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
}

int main(void)
{
    fuzz_seeds(try_seed);
    printf("%d inputs tried\n", inputs);
    return inputs > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
