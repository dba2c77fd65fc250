# What `cmake --install` and the two packages hold, apart from libtrackd-proto.

set(root ${PROJECT_SOURCE_DIR})
set(completions ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(TARGETS trackd trackctl)
install(FILES ${root}/systemd/trackd@.service DESTINATION lib/systemd/system)
install(FILES ${root}/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME trackd.conf)
install(FILES completion.bash DESTINATION ${completions} RENAME trackd)
install(FILES completion.bash DESTINATION ${completions} RENAME trackctl)
install(DIRECTORY ${root}/config/ ${root}/client/examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/trackd/examples
        PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${root}/docs TYPE DOC)
install(FILES ${root}/README.md TYPE DOC OPTIONAL)
install(FILES ${root}/LICENSE TYPE DOC)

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

# CPack makes each kind of package whose tools are there.
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
find_program(RPMBUILD rpmbuild)
set(CPACK_GENERATOR "")
if(DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
endif()
if(RPMBUILD)
    list(APPEND CPACK_GENERATOR RPM)
endif()
set(TRACKD_MAINTAINER "The trackd project <trackd@example.org>" CACHE STRING "Who answers for the packages")
set(CPACK_PACKAGE_CONTACT ${TRACKD_MAINTAINER})
set(CPACK_PACKAGE_VENDOR ${TRACKD_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION
    "trackd receives raw detector data over ZeroMQ, reconstructs it on a GPU or\non the CPU, and publishes the results. The package has the daemon, trackctl,\nand the libraries for sources and readers with their headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/stage_package.cmake)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd | systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/control/*)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE Apache-2.0)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_REQUIRES systemd)
set(CPACK_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_USER_FILELIST "%config(noreplace) /etc/trackd/gpu0.yaml")
set(CPACK_RPM_POST_INSTALL_SCRIPT_FILE ${CMAKE_CURRENT_SOURCE_DIR}/rpm/post)
set(CPACK_RPM_PRE_UNINSTALL_SCRIPT_FILE ${CMAKE_CURRENT_SOURCE_DIR}/rpm/preun)
set(CPACK_RPM_POST_UNINSTALL_SCRIPT_FILE ${CMAKE_CURRENT_SOURCE_DIR}/rpm/postun)
# Other packages own these folders, and rpm refuses a second owner with other permissions.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/lib/systemd /usr/lib/systemd/system /usr/lib/sysusers.d
    /usr/${CMAKE_INSTALL_LIBDIR}/cmake /usr/${CMAKE_INSTALL_LIBDIR}/pkgconfig /usr/share/man /usr/share/man/man1
    /usr/share/man/man8 /usr/share/bash-completion /usr/${completions})
include(CPack)
