# The tables that the daemon, its configuration reader and its monitor share.
add_library(trackd_daemon_settings STATIC endpoint.c settings.c stats.c)
target_include_directories(trackd_daemon_settings PUBLIC .)
target_link_libraries(trackd_daemon_settings PUBLIC trackd_engine)

# Each subfolder is a library.
file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
    cmake_path(GET part PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
