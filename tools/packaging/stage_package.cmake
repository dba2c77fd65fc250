# Run by CPack on the staged files: what a package has beyond `cmake --install`.
set(root ${CPACK_TEMPORARY_DIRECTORY})
configure_file(${root}/usr/share/trackd/examples/gpu0.yaml ${root}/etc/trackd/gpu0.yaml COPYONLY)
file(GLOB to_compress ${root}/usr/share/man/man*/*)
if(NOT to_compress)
    message(FATAL_ERROR "The package needs its man pages: install help2man and build again")
endif()

# Debian wants a changelog, and a pointer to its own copy of the licence.
if(CPACK_GENERATOR STREQUAL DEB)
    set(docs ${root}/usr/share/doc/trackd)
    file(REMOVE ${docs}/LICENSE)
    file(COPY ${CMAKE_CURRENT_LIST_DIR}/debian/copyright DESTINATION ${docs})
    string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
    configure_file(${CMAKE_CURRENT_LIST_DIR}/debian/changelog.in ${docs}/changelog)
    list(APPEND to_compress ${docs}/changelog)
endif()
execute_process(COMMAND gzip -9n ${to_compress} COMMAND_ERROR_IS_FATAL ANY)
