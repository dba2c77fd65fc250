pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(trackd_monitor STATIC ${sources})
target_link_libraries(trackd_monitor PUBLIC trackd_daemon_settings PRIVATE PkgConfig::MICROHTTPD)

file(GLOB page_files CONFIGURE_DEPENDS page/*)
set_source_files_properties(monitor.c PROPERTIES OBJECT_DEPENDS "${page_files}"
                            COMPILE_DEFINITIONS TRACKD_PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/page")
