# Starts the real programs and talks to them over real sockets, for the process tests and the soak test.
add_library(test_rig STATIC daemon.c peers.c programs.c)
target_link_libraries(test_rig PUBLIC test_support trackd_control)
add_dependencies(test_rig trackd trackctl faulty_trackd)

# The daemon with an engine that can be made to fail, since no input makes the real one do so.
add_executable(faulty_trackd faulty_engine.c)
target_link_libraries(faulty_trackd PRIVATE trackd_service)
target_link_options(faulty_trackd PRIVATE -Wl,--wrap=trk_engine_run)

# A lane's physics shares nothing but constants, and instrumented it would make these tests ten times slower.
if(TRACKD_SANITIZE STREQUAL "thread")
    target_compile_options(trackd_reco PRIVATE -fno-sanitize=thread)
    target_link_options(trackd_link INTERFACE -Wl,--export-dynamic-symbol=__tsan_default_suppressions)
endif()
