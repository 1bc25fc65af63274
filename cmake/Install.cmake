include(GNUInstallDirs)

set(schemas ${CMAKE_BINARY_DIR}/plan.schema.json ${CMAKE_BINARY_DIR}/artifact.schema.json
  ${CMAKE_BINARY_DIR}/profile.schema.json)
add_custom_command(OUTPUT ${schemas} DEPENDS capplan VERBATIM
  COMMAND capplan schema plan -o ${CMAKE_BINARY_DIR}/plan.schema.json
  COMMAND capplan schema artifact -o ${CMAKE_BINARY_DIR}/artifact.schema.json
  COMMAND capplan schema profile -o ${CMAKE_BINARY_DIR}/profile.schema.json)
add_custom_target(capplan_schemas ALL DEPENDS ${schemas})

# Libraries outside the system's folders, as from conda or Homebrew, are still found after installing.
set_target_properties(capplan PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS capplan)
install(FILES ${schemas} DESTINATION ${CMAKE_INSTALL_DATADIR}/capplan)
install(FILES packaging/capplan.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/capplan.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME capplan)
install(FILES packaging/capplan.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
# Debian's zsh looks in the first for packages, and any zsh in the second under /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES packaging/capplan.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder} RENAME _capplan)
endforeach()
# Not under share/doc, which container images leave out.
install(DIRECTORY docs examples plans DESTINATION ${CMAKE_INSTALL_DATADIR}/capplan USE_SOURCE_PERMISSIONS)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION ${CMAKE_INSTALL_DATADIR}/capplan)

set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "capplan maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Turns measured traffic and benchmarks into the plan that a GPU order is signed on.")
set(CPACK_PACKAGE_FILE_NAME capplan-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
include(CPack)
