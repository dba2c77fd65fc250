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
    add_test(NAME python COMMAND ${TEST_PYTHON} -m pytest -q tests/python WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(python PROPERTIES ENVIRONMENT_MODIFICATION
        "PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PYTHONPATH=set:${PROJECT_SOURCE_DIR}/proto/python")
else()
    message(STATUS "Leaving out the Python tests (no python3 has numpy, pytest and zmq)")
endif()
