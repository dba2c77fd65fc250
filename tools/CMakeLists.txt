# Each folder uses only those above it.
trackd_folder(tools/cli USES daemon/base daemon/config daemon/engine daemon/net client)
trackd_folder(tools/api USES reco/api tools/cli)
trackd_folder(tools/files USES tools/api LINKS PkgConfig::JANSSON PkgConfig::XXHASH)
trackd_folder(tools/validation USES tools/cli tools/files)
set(shared reco/api tools/api tools/files)

# Each pipeline's simulator, and its file readers and writers.
trackd_folder(tools/pixel USES ${shared} tools/validation reco/pixel/detector reco/pixel/cms reco/pixel/description
              reco/pixel/simulation reco/pixel/output)
trackd_folder(tools/tpc USES ${shared} reco/tpc/detector reco/tpc/input reco/tpc/output reco/tpc/simulation)
trackd_folder(tools/detector USES tools/cli tools/files tools/pixel reco/pixel/description
              reco/pixel/detector reco/pixel/simulation)
trackd_folder(tools/pipelines USES ${shared} tools/pixel tools/tpc)
trackd_folder(tools/tune USES reco/api reco/pixel reco/pixel/detector reco/pixel/description reco/pixel/event reco/pixel/fit
              daemon/config daemon/engine tools/cli tools/files tools/validation tools/pixel tools/pipelines)

set(shared tools/cli tools/files tools/pipelines daemon/base daemon/net client)
trackd_folder(tools/trackctl/replay USES ${shared})
trackd_folder(tools/trackctl/tail USES ${shared} daemon/accounting daemon/delivery)
trackd_folder(tools/trackctl/bench USES ${shared} daemon/config gpu/base tools/trackctl/replay)
trackd_folder(tools/trackctl/farm USES tools/cli daemon/base daemon/config daemon/farm)
trackd_folder(tools/trackctl USES ${shared} daemon/config daemon/control daemon/dump
              LINKS trackd_tools_trackctl_replay trackd_tools_trackctl_tail trackd_tools_trackctl_bench
                    trackd_tools_trackctl_farm trackd_tools_validation trackd_tools_detector trackd_tools_tune)
add_executable(trackctl trackctl/main.c)
target_link_libraries(trackctl PRIVATE trackd_tools_trackctl)
