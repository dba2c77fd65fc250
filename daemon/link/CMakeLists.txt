pkg_check_modules(ZMQ REQUIRED IMPORTED_TARGET libzmq)

# ZeroMQ sockets, for the daemon and the tools alike.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(trackd_link STATIC ${sources})
target_link_libraries(trackd_link PUBLIC trackd_daemon_settings PkgConfig::ZMQ)
