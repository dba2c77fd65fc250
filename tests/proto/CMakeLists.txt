trackd_test_suite(proto)
