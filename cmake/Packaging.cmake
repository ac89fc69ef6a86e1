# `cmake --install` and the .deb hold the component "runtime". The tarball and the wheel add "bundle",
# the shared libraries that another machine may lack.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
set(documents share/doc/clsan)

# An RPATH, unlike a RUNPATH, also serves the bundled libraries' own needs.
set_target_properties(clsan PROPERTIES INSTALL_RPATH "$ORIGIN/clsan/bundled")
set_target_properties(clsan-analyzer PROPERTIES INSTALL_RPATH "$ORIGIN/bundled")
target_link_options(clsan PRIVATE LINKER:--disable-new-dtags)
install(TARGETS clsan-launcher clsan-selftest DESTINATION bin)
install(TARGETS clsan DESTINATION lib)
install(TARGETS clsan-analyzer clsan-audit clsan-builder clsan-heap clsan-rehearsal DESTINATION lib/clsan)
install(DIRECTORY include/ DESTINATION include)
install(FILES LICENSE NOTICE README.md CHANGELOG.md DESTINATION ${documents})
install(DIRECTORY docs DESTINATION ${documents})

write_basic_package_version_file(clsanConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/clsanConfig.cmake ${PROJECT_BINARY_DIR}/clsanConfigVersion.cmake DESTINATION lib/cmake/clsan)

function(clsan_install_notices)
  cmake_parse_arguments(arg "" "" "OF;AS" ${ARGN})
  foreach(package IN LISTS arg_OF)
    file(GLOB notices /usr/share/doc/${package}/copyright)
    if(notices)
      list(GET notices 0 notice)
      file(REAL_PATH ${notice} notice)
      string(REPLACE "*" "" name ${package})
      install(FILES ${notice} DESTINATION ${documents}/licenses RENAME ${name}.txt ${arg_AS})
    endif()
  endforeach()
endfunction()
set(bundle COMPONENT bundle EXCLUDE_FROM_ALL)
clsan_install_notices(OF libclang-19-dev opencl-c-headers libabsl-dev libfmt-dev nlohmann-json3-dev libcli11-dev libxxhash-dev libstdc++6)
clsan_install_notices(OF libdw1* libunwind8 ocl-icd-libopencl1 liblzma5 libbz2-1.0 libzstd1 AS ${bundle})
install(FILES /usr/share/common-licenses/LGPL-3 /usr/share/common-licenses/GPL-3 DESTINATION ${documents}/licenses OPTIONAL ${bundle})

# Under the names that they are loaded by, and as files, since a wheel holds no links.
find_file(CLSAN_BUNDLED_LOADER libOpenCL.so.1 PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64 NO_DEFAULT_PATH REQUIRED)
file(REAL_PATH ${CLSAN_BUNDLED_LOADER} loader)
install(FILES ${loader} DESTINATION lib/clsan/loader RENAME libOpenCL.so.1 ${bundle})
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR libraries
    MODULES "$<TARGET_FILE:clsan>" EXECUTABLES "$<TARGET_FILE:clsan-analyzer>"
    PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|z)\\.so)")
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH "${library}" library)
    file(INSTALL "${library}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/clsan/bundled" RENAME "${name}")
  endforeach()
]] ${bundle})

set(CPACK_GENERATOR TXZ DEB)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/PerPackage.cmake)
set(CPACK_CLSAN_BINARY_DIR ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_FILE_NAME clsan-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The clsan maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Explains bad OpenCL calls, and bad accesses inside kernels, in unmodified programs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_THREADS 0)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
include(CPack)
