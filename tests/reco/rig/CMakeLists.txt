add_library(pixel_rig STATIC rig.c)
target_include_directories(pixel_rig PUBLIC .)
target_link_libraries(pixel_rig PUBLIC test_support trackd_tools)
