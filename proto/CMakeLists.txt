# The project's own programs link the static library; the shared one is installed for others.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(trackd_proto STATIC ${sources})
target_include_directories(trackd_proto PUBLIC include)

add_library(trackd_proto_shared SHARED ${sources})
target_include_directories(trackd_proto_shared PRIVATE include)
set_target_properties(trackd_proto_shared PROPERTIES OUTPUT_NAME trackd-proto EXPORT_NAME proto
                      VERSION 1.${PROJECT_VERSION_MINOR} SOVERSION 1)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/trackd-proto)
write_basic_package_version_file(trackd-proto-config-version.cmake COMPATIBILITY AnyNewerVersion)
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(trackd-proto.pc.in trackd-proto.pc @ONLY)

install(TARGETS trackd_proto_shared EXPORT trackd-proto-config INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT trackd-proto-config NAMESPACE trackd:: DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/trackd-proto-config-version.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/trackd-proto.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
