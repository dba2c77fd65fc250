# The data path: inputs, event building, batches, lanes, outputs, and the ledger that counts it all.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(trackd_flow STATIC ${sources})
target_link_libraries(trackd_flow PUBLIC trackd_link)
