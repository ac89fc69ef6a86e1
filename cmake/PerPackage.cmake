# CPack reads this once for each kind of package.
set(CPACK_INSTALL_CMAKE_PROJECTS "${CPACK_CLSAN_BINARY_DIR};clsan;runtime;/")
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS "${CPACK_CLSAN_BINARY_DIR};clsan;bundle;/")
endif()
