trackd_test_suite(pixel pixel_rig)
