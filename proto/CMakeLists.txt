file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(trackd_proto STATIC ${sources})
target_include_directories(trackd_proto PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
