trackd_folder(gpu/base USES reco/api LINKS ${CMAKE_DL_LIBS})

# Each stage's kernels call the arithmetic in the reco/ folder of the same name.
set(pixel_shared gpu/base gpu/pixel/event reco/api reco/pixel/detector reco/pixel/event)
trackd_folder(gpu/pixel/event USES ${pixel_shared})
trackd_folder(gpu/pixel/input USES ${pixel_shared})
# One kernel unpacks and clusters, so that digis never leave shared memory.
trackd_folder(gpu/pixel/hits USES ${pixel_shared} reco/pixel/hits gpu/pixel/input reco/pixel/input)
foreach(stage seeding fit selection output)
    trackd_folder(gpu/pixel/${stage} USES ${pixel_shared} reco/pixel/${stage})
endforeach()
trackd_folder(gpu/pixel USES ${pixel_shared} reco/pixel reco/pixel/input reco/pixel/output gpu/pixel/hits
              gpu/pixel/seeding gpu/pixel/fit gpu/pixel/selection gpu/pixel/output)

trackd_folder(gpu/tpc USES gpu/base reco/tpc reco/tpc/input reco/tpc/clusters reco/tpc/output)

trackd_folder(gpu USES reco/api gpu/pixel gpu/tpc)
target_compile_definitions(trackd_gpu PRIVATE TRACKD_HAS_CUDA=$<BOOL:${TRACKD_HAS_CUDA}>)
set_source_files_properties(base/absent.c PROPERTIES HEADER_FILE_ONLY ${TRACKD_HAS_CUDA})
