# Language standards and flags for C and, where nvcc is found, CUDA.

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_FLAGS_RELEASE "-O3 -g1") # assertions stay on
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TRACKD_WERROR})
add_compile_definitions(_GNU_SOURCE TRACKD_VERSION="${PROJECT_VERSION}")

# A fused multiply-add rounds differently, so contraction would break "the same bytes on CPU and GPU".
set(c_flags -ffp-contract=off -fno-math-errno -fno-trapping-math -Wall -Wextra -Wshadow -Wstrict-prototypes
            -Wmissing-prototypes -Wformat=2 -Wvla)
if(TRACKD_SANITIZE)
    list(APPEND c_flags -fsanitize=${TRACKD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${TRACKD_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>")

set(TRACKD_HAS_CUDA OFF)
if(TRACKD_CUDA)
    include(CheckLanguage)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
        set(TRACKD_HAS_CUDA ON)
    endif()
endif()
if(TRACKD_HAS_CUDA)
    # Code for 8.6 also runs on 8.9; the PTX of 9.0 serves later cards.
    set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;86-real;90" CACHE STRING "GPU architectures")
    set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
    set(CMAKE_CUDA_STANDARD 17)
    enable_language(CXX CUDA)
    set(CMAKE_CUDA_FLAGS_RELEASE "-O3 -lineinfo")
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-fmad=false;-Xcompiler=-ffp-contract=off,-Wall>")
else()
    message(STATUS "Building without the CUDA back end (nvcc not found, or TRACKD_CUDA is off)")
endif()
