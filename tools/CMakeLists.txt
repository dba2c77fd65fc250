trackd_folder(tools/cli USES reco/api daemon/config daemon/engine daemon/net tools/files)
trackd_folder(tools/files USES reco/api tools/cli LINKS trackd_tools PkgConfig::JANSSON PkgConfig::XXHASH)
set(shared reco/api tools/cli tools/files)

# Each pipeline's simulator, and its file readers and writers.
trackd_folder(tools/pixel USES ${shared} reco/pixel/detector reco/pixel/simulation)
trackd_folder(tools/tpc USES ${shared} reco/tpc/detector reco/tpc/output reco/tpc/simulation)
trackd_folder(tools USES tools/files tools/pixel tools/tpc)

set(shared ${shared} daemon/base daemon/net daemon/engine daemon/config)
trackd_folder(tools/trackctl/replay USES ${shared})
trackd_folder(tools/trackctl/tail USES ${shared} daemon/accounting)
trackd_folder(tools/trackctl/bench USES ${shared} gpu/base tools/trackctl/replay)
trackd_folder(tools/trackctl USES ${shared} daemon/control
              LINKS trackd_tools_trackctl_replay trackd_tools_trackctl_tail trackd_tools_trackctl_bench)
add_executable(trackctl trackctl/main.c)
target_link_libraries(trackctl PRIVATE trackd_tools_trackctl)
