# What `cmake --install` and the Debian package hold, apart from libtrackd-proto.

set(root ${PROJECT_SOURCE_DIR})
set(completions ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(TARGETS trackd trackctl)
install(FILES ${root}/systemd/trackd@.service DESTINATION lib/systemd/system)
install(FILES ${root}/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME trackd.conf)
install(FILES completion.bash DESTINATION ${completions} RENAME trackd)
install(FILES completion.bash DESTINATION ${completions} RENAME trackctl)
install(DIRECTORY ${root}/config/ ${root}/proto/examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/trackd/examples
        PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${root}/docs TYPE DOC)
install(FILES ${root}/README.md TYPE DOC OPTIONAL)
install(FILES ${root}/LICENSE TYPE DOC RENAME copyright)

find_program(HELP2MAN help2man)
if(NOT HELP2MAN)
    message(STATUS "Building without man pages (help2man not found)")
elseif(NOT TRACKD_SANITIZE)
    set(pages ${CMAKE_CURRENT_BINARY_DIR}/man)
    add_custom_command(OUTPUT ${pages}/man1/trackctl.1
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make_man_pages ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${pages}
                ${PROJECT_VERSION}
        DEPENDS trackd trackctl make_man_pages trackd.h2m trackctl.h2m
        COMMENT "Writing the man pages" VERBATIM)
    add_custom_target(man_pages ALL DEPENDS ${pages}/man1/trackctl.1)
    install(DIRECTORY ${pages}/ TYPE MAN)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The trackd project")
set(CPACK_PACKAGE_DESCRIPTION
    "trackd receives raw detector data over ZeroMQ, reconstructs it on a GPU or\non the CPU, and publishes the results. The package has the daemon, trackctl,\nand libtrackd-proto with its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/stage_deb.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd | systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
