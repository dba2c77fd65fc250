# Not part of the quick suite: run build/bin/soak SECONDS cpu|cuda.
add_executable(soak main.c soak.c)
target_link_libraries(soak PRIVATE test_rig)
