pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(trackd_config STATIC ${sources})
target_include_directories(trackd_config PUBLIC ..)
target_link_libraries(trackd_config PUBLIC trackd_daemon_settings trackd_engine PkgConfig::YAML)
