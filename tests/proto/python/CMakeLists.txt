if(TRACKD_SANITIZE)
    return()
endif()

function(has_test_modules result python)
    execute_process(COMMAND ${python} -c "import numpy, pytest, zmq" RESULT_VARIABLE failed ERROR_QUIET)
    if(failed)
        set(${result} FALSE PARENT_SCOPE)
    endif()
endfunction()

find_program(TEST_PYTHON python3 VALIDATOR has_test_modules)
if(TEST_PYTHON)
    add_executable(displaced_trigger ${PROJECT_SOURCE_DIR}/client/examples/displaced_trigger.c)
    target_link_libraries(displaced_trigger trackd_client m)
    add_test(NAME python COMMAND ${TEST_PYTHON} -m pytest -q tests/proto/python tests/client
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    add_test(NAME physics COMMAND ${TEST_PYTHON} -m pytest -q tests/tools/validation WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    add_test(NAME farm COMMAND ${TEST_PYTHON} -m pytest -q -rs tests/farm tests/daemon WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(python physics farm PROPERTIES ENVIRONMENT_MODIFICATION
        "PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PYTHONPATH=set:${PROJECT_SOURCE_DIR}/proto/python")
else()
    message(STATUS "Leaving out the Python tests (no python3 has numpy, pytest and zmq)")
endif()
