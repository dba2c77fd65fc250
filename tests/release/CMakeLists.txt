# TEST_PYTHON comes from proto/python. A sanitized library cannot be loaded by the release's plain programs.
if(TEST_PYTHON AND NOT TRACKD_SANITIZE)
    add_test(NAME release WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER} PYTHONPATH=${PROJECT_SOURCE_DIR}/proto/python
                     TRACKD_LIBRARY_DIR=$<TARGET_FILE_DIR:trackd_proto_shared>
                     ${TEST_PYTHON} -m pytest -q -rs tests/release)
    set_tests_properties(release PROPERTIES ENVIRONMENT_MODIFICATION
                         "PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()
