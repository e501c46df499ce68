# What `cmake --install` gives: the libraries, headers, programs, notices and a
# CMake package. The tree can be moved afterwards.

include(CMakePackageConfigHelpers)

set(_package "${CMAKE_INSTALL_LIBDIR}/cmake/Tilewright")
set(_targets tilewright_rt tilewright_rt_static)
if(TILEWRIGHT_COMPILER)
  list(APPEND _targets tilewright tw)
  install(TARGETS tw-lsp)
endif()

install(TARGETS ${_targets} EXPORT Tilewright)
install(DIRECTORY runtime/include/tilewright TYPE INCLUDE)
install(DIRECTORY "${TILEWRIGHT_NOTICES}/" DESTINATION share/licenses/tilewright)
install(EXPORT Tilewright NAMESPACE Tilewright:: FILE TilewrightTargets.cmake
        DESTINATION "${_package}")

write_basic_package_version_file(TilewrightConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES cmake/TilewrightConfig.cmake
              "${PROJECT_BINARY_DIR}/TilewrightConfigVersion.cmake"
        DESTINATION "${_package}")
