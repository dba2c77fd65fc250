# A project of its own, built against the installed libraries.
cmake_minimum_required(VERSION 3.16)
project(trackd_examples C)

find_package(trackd-proto REQUIRED)

foreach(example displaced_trigger publisher subscriber)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} trackd::client m)
endforeach()
