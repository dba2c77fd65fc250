trackd_test_suite(process test_rig)
