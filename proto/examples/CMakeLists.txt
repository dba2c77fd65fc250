# A project of its own, built against the installed library.
cmake_minimum_required(VERSION 3.16)
project(trackd_examples C)

find_package(trackd-proto REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ZMQ REQUIRED IMPORTED_TARGET libzmq)

foreach(example publisher subscriber)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} trackd::proto PkgConfig::ZMQ)
endforeach()
