trackd_test_suite(engine pixel_rig)
