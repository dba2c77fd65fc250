trackd_test_suite(tools trackd_tools)
add_dependencies(test_tools trackctl trackd)
