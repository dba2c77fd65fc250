/* Runs one test body on both back ends. */
#pragma once

#include <criterion/criterion.h>

#include "daemon/engine/engine.h"

/* Skips the test where there is no GPU, or fails it if TRACKD_REQUIRE_GPU is 1. */
void require_gpu(void);

/* The path of `name` under TRACKD_TEST_DATA, valid until the next call. Skips the test without it. */
const char *require_test_data(const char *name);

/* Declares the tests NAME_cpu and NAME_cuda; the body that follows sees `backend`. */
#define TestOnBothBackends(suite, name)                                                                      \
    static void suite##_##name##_body(enum trk_backend_kind backend);                                        \
    Test(suite, name##_cpu)                                                                                  \
    {                                                                                                        \
        suite##_##name##_body(TRK_BACKEND_CPU);                                                              \
    }                                                                                                        \
    Test(suite, name##_cuda)                                                                                 \
    {                                                                                                        \
        require_gpu();                                                                                       \
        suite##_##name##_body(TRK_BACKEND_CUDA);                                                             \
    }                                                                                                        \
    static void suite##_##name##_body(enum trk_backend_kind backend)
