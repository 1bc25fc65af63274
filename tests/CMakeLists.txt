find_package(Catch2 REQUIRED)
find_package(ZLIB REQUIRED) # to write gzip with another library than the one that reads it
include(${Catch2_DIR}/Catch.cmake)

# The tests spend their time in the libraries, so they are not worth optimizing.
add_library(capplan_test_options INTERFACE)
target_compile_options(capplan_test_options INTERFACE -O0)
target_include_directories(capplan_test_options INTERFACE .)
target_compile_definitions(capplan_test_options INTERFACE CAPPLAN_SOURCE="${PROJECT_SOURCE_DIR}")
target_link_libraries(capplan_test_options INTERFACE capplan_library Catch2::Catch2 ZLIB::ZLIB)

# Every test includes support.h, and Catch2 with it, so that header is compiled once.
add_library(capplan_test_support OBJECT support.cpp random_plan.cpp)
target_link_libraries(capplan_test_support PRIVATE capplan_test_options)
target_precompile_headers(capplan_test_support PRIVATE support.h)

add_executable(capplan_tests)
target_link_libraries(capplan_tests PRIVATE capplan_test_options capplan_test_support)
if(Catch2_VERSION VERSION_LESS 3)
  target_sources(capplan_tests PRIVATE catch_main.cpp)
else()
  target_link_libraries(capplan_tests PRIVATE Catch2::Catch2WithMain)
endif()

# The folders of tests have the names of those in src/.
foreach(folder ${folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_library(capplan_${folder}_tests OBJECT ${sources})
  target_link_libraries(capplan_${folder}_tests PRIVATE capplan_test_options)
  set_target_properties(capplan_${folder}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_precompile_headers(capplan_${folder}_tests REUSE_FROM capplan_test_support)
  target_link_libraries(capplan_tests PRIVATE capplan_${folder}_tests)
endforeach()
# Each text case is a test of its own, so the tests are listed again when a file of cases changes.
file(GLOB cases CONFIGURE_DEPENDS cases/*.txt)
set_target_properties(capplan_tests PROPERTIES LINK_DEPENDS "${cases}")
catch_discover_tests(capplan_tests)

# Compiled here so that they are linted and kept in step; the fuzz preset links them.
add_library(capplan_fuzz_check OBJECT fuzz/readers.cpp fuzz/stream.cpp)
target_link_libraries(capplan_fuzz_check PRIVATE capplan_test_options)

# The two programs of bench/client.sh.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CAPPLAN_SANITIZE)
  add_executable(capplan_stream_server bench/stream_server.cpp)
  target_link_libraries(capplan_stream_server PRIVATE fmt::fmt)
  add_executable(capplan_one_run bench/one_run.cpp)
  target_link_libraries(capplan_one_run PRIVATE capplan_library)
endif()

# These drive the real program, most of them beside another one, and skip where that is not installed.
file(GLOB scripts CONFIGURE_DEPENDS system/*_test.sh)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME system.${name} COMMAND bash ${script} $<TARGET_FILE:capplan>)
  set_tests_properties(system.${name} PROPERTIES LABELS tools SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
set_tests_properties(system.llama_test PROPERTIES RUN_SERIAL ON)
