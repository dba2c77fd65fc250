# Fails if one of FILES includes a project header from outside the ALLOWED folders. RULES is the file that lists them.
cmake_minimum_required(VERSION 3.25)

foreach(file ${FILES})
    file(STRINGS ${file} lines REGEX "^ *# *include *(\"|<(reco|gpu|daemon|tools|tests)/)")
    foreach(line ${lines})
        string(REGEX REPLACE "^[^\"<]*.([^\">]*).*" "\\1" header "${line}")
        cmake_path(GET header PARENT_PATH folder)
        if(NOT folder IN_LIST ALLOWED)
            list(JOIN ALLOWED " " allowed)
            message(FATAL_ERROR "${file} may not include ${header}. ${RULES} allows these folders: ${allowed}")
        endif()
    endforeach()
endforeach()
