# The daemon knows a detector through reco/api alone.
trackd_folder(daemon/base USES reco/api LINKS trackd_reco Threads::Threads)
set(base reco/api daemon/base)
trackd_folder(daemon/delivery USES ${base})
trackd_folder(daemon/net USES ${base} daemon/delivery LINKS PkgConfig::ZMQ)
trackd_folder(daemon/engine USES reco/api gpu gpu/base LINKS Threads::Threads)
trackd_folder(daemon/accounting USES ${base} daemon/engine LINKS PkgConfig::JANSSON)
trackd_folder(daemon/dump USES ${base} daemon/engine daemon/accounting)

# An event goes from input/ through batch/ to output/. Each stage includes only the next.
set(stage ${base} daemon/delivery daemon/accounting)
trackd_folder(daemon/input USES ${stage} daemon/net daemon/engine daemon/dump daemon/batch)
trackd_folder(daemon/batch USES ${stage} daemon/engine daemon/dump daemon/output)
trackd_folder(daemon/output USES ${stage} daemon/engine daemon/net)

trackd_folder(daemon/config USES ${base} reco/yaml)
trackd_folder(daemon/control USES ${base} daemon/net daemon/accounting LINKS PkgConfig::XXHASH)
trackd_folder(daemon/farm USES ${base} LINKS PkgConfig::CURL PkgConfig::JANSSON resolv)
trackd_folder(daemon/monitor USES ${base} daemon/engine LINKS PkgConfig::MICROHTTPD PkgConfig::JANSSON)
file(GLOB page_files CONFIGURE_DEPENDS monitor/page/*)
set_source_files_properties(monitor/monitor.c PROPERTIES OBJECT_DEPENDS "${page_files}"
                            COMPILE_DEFINITIONS TRACKD_PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/monitor/page")

trackd_folder(daemon/service USES ${stage} daemon/net daemon/engine daemon/input daemon/batch daemon/output
              daemon/config daemon/control daemon/farm daemon/monitor LINKS PkgConfig::SYSTEMD)
add_executable(trackd service/main.c)
target_link_libraries(trackd PRIVATE trackd_daemon_service)
