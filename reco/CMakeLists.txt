pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# The physics and the CPU back ends. Whoever links this may include a detector's headers.
file(GLOB sources CONFIGURE_DEPENDS *.c pixel/*.c pixel/cpu/*.c tpc/*.c)
add_library(trackd_reco STATIC ${sources})
target_include_directories(trackd_reco PUBLIC include .)
target_link_libraries(trackd_reco PUBLIC trackd_proto m PRIVATE PkgConfig::XXHASH)

# The engine interface over both back ends. Whoever links only this sees no detector.
file(GLOB sources CONFIGURE_DEPENDS engine/*.c)
add_library(trackd_engine STATIC ${sources})
target_include_directories(trackd_engine PUBLIC include)
target_link_libraries(trackd_engine PUBLIC trackd_proto Threads::Threads PRIVATE trackd_reco trackd_gpu)
