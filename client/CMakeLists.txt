# The project's own programs link the static library; the shared one is installed for others.
trackd_folder(client USES daemon/base daemon/delivery daemon/net)
target_include_directories(trackd_client PUBLIC include)

set(parts trackd_daemon_net trackd_daemon_delivery trackd_daemon_base trackd_reco_base)
set_target_properties(trackd_client ${parts} PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(trackd_client_shared SHARED $<TARGET_OBJECTS:trackd_client>)
list(TRANSFORM parts REPLACE .+ $<TARGET_FILE:\\0> OUTPUT_VARIABLE part_files)
target_link_libraries(trackd_client_shared PRIVATE ${part_files} PkgConfig::ZMQ Threads::Threads
                      PUBLIC trackd_proto_shared)
add_dependencies(trackd_client_shared ${parts})
target_link_options(trackd_client_shared PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(trackd_client_shared PROPERTIES OUTPUT_NAME trackd-client EXPORT_NAME client
                      VERSION 1.${PROJECT_VERSION_MINOR} SOVERSION 1 INSTALL_RPATH $ORIGIN)

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(trackd-client.pc.in trackd-client.pc @ONLY)
install(TARGETS trackd_client_shared EXPORT trackd-proto-config INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/trackd-client.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
