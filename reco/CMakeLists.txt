trackd_folder(reco/base LINKS m ${CSV_LIBRARY} PkgConfig::ZLIB)
trackd_folder(reco/api LINKS PkgConfig::XXHASH)

trackd_folder(reco/pixel/detector USES reco/api LINKS PkgConfig::XXHASH)
trackd_folder(reco/pixel/cms USES reco/pixel/detector)
trackd_folder(reco/pixel/event USES reco/api reco/pixel/detector)
trackd_folder(reco/pixel/simulation USES reco/pixel/detector reco/pixel/cms)
# The stages, in the order in which an event meets them. None includes another.
set(pixel_shared reco/api reco/pixel/detector reco/pixel/event)
trackd_folder(reco/pixel/input USES ${pixel_shared} reco/pixel/cms)
trackd_folder(reco/pixel/hits USES ${pixel_shared})
trackd_folder(reco/pixel/seeding USES ${pixel_shared})
trackd_folder(reco/pixel/fit USES ${pixel_shared})
trackd_folder(reco/pixel/selection USES ${pixel_shared})
trackd_folder(reco/pixel/output USES ${pixel_shared})
trackd_folder(reco/pixel USES ${pixel_shared} reco/pixel/cms reco/pixel/simulation reco/pixel/input reco/pixel/hits
              reco/pixel/seeding reco/pixel/fit reco/pixel/selection reco/pixel/output)

trackd_folder(reco/tpc/detector USES reco/api)
trackd_folder(reco/tpc/event USES reco/api reco/tpc/detector)
set(tpc_shared reco/api reco/tpc/detector reco/tpc/event)
trackd_folder(reco/tpc/input USES ${tpc_shared})
trackd_folder(reco/tpc/clusters USES ${tpc_shared})
trackd_folder(reco/tpc/output USES ${tpc_shared})
trackd_folder(reco/tpc/simulation USES reco/tpc/detector reco/tpc/input)
trackd_folder(reco/tpc USES ${tpc_shared} reco/tpc/simulation reco/tpc/input reco/tpc/clusters reco/tpc/output)

trackd_folder(reco USES reco/pixel reco/tpc)
