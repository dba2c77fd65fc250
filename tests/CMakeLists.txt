if(NOT CMAKE_DISABLE_FIND_PACKAGE_Criterion)
    pkg_check_modules(CRITERION IMPORTED_TARGET criterion)
endif()
if(NOT CRITERION_FOUND)
    message(STATUS "Building without the tests (Criterion not found)")
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${sources})
target_link_libraries(test_support PUBLIC trackd_tools_trackctl PkgConfig::CRITERION)

# Starts the real programs and talks to them over real sockets.
file(GLOB sources CONFIGURE_DEPENDS daemon/service/fixture/*.c)
list(FILTER sources EXCLUDE REGEX faulty_engine)
add_library(service_fixture STATIC ${sources})
target_link_libraries(service_fixture PUBLIC test_support)
add_dependencies(service_fixture trackd trackctl faulty_trackd)

# The daemon with an engine that can be made to fail, since no input makes the real one do so.
add_executable(faulty_trackd daemon/service/fixture/faulty_engine.c ../daemon/service/main.c)
target_link_libraries(faulty_trackd PRIVATE trackd_daemon_service)
target_link_options(faulty_trackd PRIVATE -Wl,--wrap=trk_engine_run)

# Instrumented, the physics would make these tests ten times slower, and its threads share only constants.
if(TRACKD_SANITIZE STREQUAL "thread")
    get_directory_property(reco_targets DIRECTORY ../reco BUILDSYSTEM_TARGETS)
    set_property(TARGET ${reco_targets} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=thread)
    target_link_options(trackd_daemon_net INTERFACE -Wl,--export-dynamic-symbol=__tsan_default_suppressions)
endif()

file(GLOB sources CONFIGURE_DEPENDS reco/pixel/fixture/*.c)
add_library(pixel_fixture STATIC ${sources})
target_link_libraries(pixel_fixture PUBLIC test_support)

# Makes the program test_NAME from the C files under FOLDERS, except those whose path matches EXCEPT.
function(trackd_test_suite name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" EXCEPT "FOLDERS;LINKS")
    list(TRANSFORM arg_FOLDERS APPEND /*.c)
    file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${arg_FOLDERS})
    if(arg_EXCEPT)
        list(FILTER sources EXCLUDE REGEX ${arg_EXCEPT})
    endif()
    add_executable(test_${name} ${sources} support/suite/leaks.c)
    target_link_libraries(test_${name} PRIVATE test_support ${arg_LINKS})
    add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

trackd_test_suite(proto FOLDERS proto)
trackd_test_suite(pixel FOLDERS reco/base reco/pixel EXCEPT /fixture/ LINKS pixel_fixture)
trackd_test_suite(tpc FOLDERS reco/tpc)
trackd_test_suite(reference FOLDERS reference)
trackd_test_suite(daemon FOLDERS daemon EXCEPT ^daemon/service/ LINKS pixel_fixture trackd_daemon_service)
trackd_test_suite(process FOLDERS daemon/service EXCEPT /fixture/ LINKS service_fixture)
trackd_test_suite(tools FOLDERS tools)
add_dependencies(test_tools trackctl trackd)

# Not part of the quick suite: run build/bin/soak SECONDS cpu|cuda.
add_executable(soak soak/main.c soak/soak.c)
target_link_libraries(soak PRIVATE service_fixture)

add_subdirectory(fuzz)
add_subdirectory(histories)
add_subdirectory(proto/python)
add_subdirectory(release)
