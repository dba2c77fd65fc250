# Makes a library of the files in one folder: trackd_reco_pixel_hits of reco/pixel/hits.
#   USES   the other folders whose headers these files may include, beside proto/ and reco/base/
#   LINKS  further libraries
# Any other include stops the build. Using a folder gives no right to the folders that it uses.
function(trackd_folder folder)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS")
    list(APPEND arg_USES reco/base)
    list(REMOVE_ITEM arg_USES ${folder})
    string(REPLACE / _ target trackd_${folder})
    string(REPLACE / _ used "${arg_USES}")
    list(TRANSFORM used PREPEND trackd_)

    set(root ${PROJECT_SOURCE_DIR})
    file(GLOB files CONFIGURE_DEPENDS ${root}/${folder}/*.[ch] ${root}/${folder}/*.cu ${root}/${folder}/*.cuh)
    set(check ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake)
    add_custom_command(OUTPUT ${target}.checked DEPENDS ${files} ${check}
        COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" "-DALLOWED=${folder};trackd;${arg_USES}"
                -DRULES=${CMAKE_CURRENT_LIST_FILE} -P ${check}
        COMMAND ${CMAKE_COMMAND} -E touch ${target}.checked
        COMMENT "Checking the includes of ${folder}" VERBATIM)

    list(FILTER files INCLUDE REGEX "\\.cu?$")
    list(FILTER files EXCLUDE REGEX /main.c$)
    if(NOT TRACKD_HAS_CUDA)
        list(FILTER files EXCLUDE REGEX "\\.cu$")
    endif()
    add_library(${target} STATIC ${files} ${target}.checked)
    set_target_properties(${target} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
    if(NOT files)
        set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
    endif()
    target_include_directories(${target} PUBLIC ${root})
    target_link_libraries(${target} PUBLIC trackd_proto ${used} ${arg_LINKS})
endfunction()
