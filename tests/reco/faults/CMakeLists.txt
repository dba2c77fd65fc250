trackd_test_suite(faults pixel_rig)
