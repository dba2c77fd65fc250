#include "tests/support/backends.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/base/device.h"

void require_gpu(void)
{
    struct trk_device device;
    struct trk_error error;
    if (trk_device_open(&device, NULL, &error))
        return;
    const char *required = getenv("TRACKD_REQUIRE_GPU");
    cr_assert(!required || strcmp(required, "1") != 0, "TRACKD_REQUIRE_GPU is set, but: %s", error.text);
    cr_skip_test("%s", error.text);
}

const char *require_test_data(const char *name)
{
    static char path[PATH_MAX];
    const char *folder = getenv("TRACKD_TEST_DATA");
    if (!folder || !*folder)
        cr_skip_test("set TRACKD_TEST_DATA to the folder that holds %s", name);
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    cr_assert(access(path, R_OK) == 0, "TRACKD_TEST_DATA is set, but %s cannot be read", path);
    return path;
}
