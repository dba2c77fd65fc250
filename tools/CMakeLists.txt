pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# What the subcommands share: options, files, and each pipeline's simulator and writers.
file(GLOB sources CONFIGURE_DEPENDS frame/*.c pixel/*.c tpc/*.c)
add_library(trackd_tools STATIC ${sources})
target_include_directories(trackd_tools PUBLIC .)
target_link_libraries(trackd_tools PUBLIC trackd_engine trackd_reco trackd_config PRIVATE PkgConfig::XXHASH)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS trackctl/*.c)
add_executable(trackctl ${sources})
target_link_libraries(trackctl PRIVATE trackd_tools trackd_control)
