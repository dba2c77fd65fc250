pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

# The program: start, reload, stop, and the service manager.
add_library(trackd_service OBJECT check.c main.c service.c setups.c)
target_link_libraries(trackd_service PUBLIC trackd_config trackd_control trackd_flow trackd_monitor PkgConfig::SYSTEMD)

add_executable(trackd)
target_link_libraries(trackd PRIVATE trackd_service)
