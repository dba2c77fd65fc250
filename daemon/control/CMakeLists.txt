pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# Both ends of the control socket.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(trackd_control STATIC ${sources})
target_link_libraries(trackd_control PUBLIC trackd_flow PRIVATE PkgConfig::XXHASH)
