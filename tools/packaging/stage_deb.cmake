# Run by CPack on the staged files: what a Debian package has beyond `cmake --install`.
set(root ${CPACK_TEMPORARY_DIRECTORY})
configure_file(${root}/usr/share/trackd/examples/gpu0.yaml ${root}/etc/trackd/gpu0.yaml COPYONLY)
file(GLOB pages ${root}/usr/share/man/man*/*)
if(NOT pages)
    message(FATAL_ERROR "The package needs its man pages: install help2man and build again")
endif()
execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
