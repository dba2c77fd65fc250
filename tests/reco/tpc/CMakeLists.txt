trackd_test_suite(tpc trackd_tools)
