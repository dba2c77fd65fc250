trackd_test_suite(daemon trackd_control)
target_sources(test_daemon PRIVATE ${PROJECT_SOURCE_DIR}/tools/trackctl/stream/latencies.c)
target_include_directories(test_daemon PRIVATE ${PROJECT_SOURCE_DIR}/tools)
