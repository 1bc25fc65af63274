find_package(Catch2 REQUIRED)
find_package(ZLIB REQUIRED) # to write gzip with another library than the one that reads it
include(${Catch2_DIR}/Catch.cmake)

# The tests spend their time in the libraries, so they are not worth optimizing.
add_library(capplan_test_options INTERFACE)
target_compile_options(capplan_test_options INTERFACE -O0)
target_include_directories(capplan_test_options INTERFACE .)
target_compile_definitions(capplan_test_options INTERFACE CAPPLAN_SOURCE="${PROJECT_SOURCE_DIR}")
target_link_libraries(capplan_test_options INTERFACE capplan_options Catch2::Catch2 ZLIB::ZLIB)

# Every test includes support.h, and Catch2 with it, so that header is compiled once.
add_library(capplan_test_support OBJECT support.cpp random_plan.cpp)
target_link_libraries(capplan_test_support PRIVATE capplan_test_options)
target_precompile_headers(capplan_test_support PRIVATE support.h)

# The plain engine that the tests and the benchmarks take for the truth. It runs millions of steps, so it is optimized.
file(GLOB reference_sources CONFIGURE_DEPENDS reference/*.cpp)
add_library(capplan_reference OBJECT ${reference_sources})
target_include_directories(capplan_reference PUBLIC .)
target_link_libraries(capplan_reference PUBLIC capplan_options)
set_target_properties(capplan_reference PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

set(test_libraries capplan_test_options capplan_test_support capplan_reference)
if(Catch2_VERSION VERSION_LESS 3)
  add_library(capplan_test_main OBJECT catch_main.cpp)
  target_link_libraries(capplan_test_main PRIVATE capplan_test_options)
  list(APPEND test_libraries capplan_test_main)
else()
  list(APPEND test_libraries Catch2::Catch2WithMain)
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
  list(APPEND test_libraries capplan_${folder}_tests)
endforeach()

add_executable(capplan_tests)
target_link_libraries(capplan_tests PRIVATE ${test_libraries} capplan_library)
# Each text case is a test of its own, so the tests are listed again when a file of cases changes.
file(GLOB cases CONFIGURE_DEPENDS cases/*.txt)
set_target_properties(capplan_tests PROPERTIES LINK_DEPENDS "${cases}")
catch_discover_tests(capplan_tests)

# `scripts/test sanitize` links the same compiled tests to a copy of the source that has ASan, UBSan and assertions. Its
# objects come first, so that the linker keeps their copies of inline functions.
add_executable(capplan_sanitized_tests EXCLUDE_FROM_ALL)
foreach(folder ${folders})
  add_source_folder(sanitized_${folder} ${folder})
  set_target_properties(sanitized_${folder} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(sanitized_${folder} PRIVATE -O0 -g1 -UNDEBUG ${sanitizer_flags})
  target_link_libraries(capplan_sanitized_tests PRIVATE sanitized_${folder})
endforeach()
target_link_libraries(capplan_sanitized_tests PRIVATE ${test_libraries} ${sanitizer_flags})
# It takes a third of a second to start, so it runs in two halves and not once for each test.
add_test(NAME sanitized.first_half COMMAND capplan_sanitized_tests "~[slow]~[.]a*" CONFIGURATIONS sanitized)
add_test(NAME sanitized.second_half COMMAND capplan_sanitized_tests "~[slow]~[.]~a*" CONFIGURATIONS sanitized)
set_tests_properties(sanitized.first_half sanitized.second_half PROPERTIES LABELS sanitized)

# Compiled here so that they are linted and kept in step; the fuzz preset links them.
add_library(capplan_fuzz_check OBJECT fuzz/log_parsers.cpp fuzz/readers.cpp fuzz/stream.cpp)
target_link_libraries(capplan_fuzz_check PRIVATE capplan_test_options)

# The two programs of bench/client.sh.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_executable(capplan_stream_server bench/stream_server.cpp)
  target_link_libraries(capplan_stream_server PRIVATE fmt::fmt)
  add_executable(capplan_one_run bench/one_run.cpp)
  target_link_libraries(capplan_one_run PRIVATE capplan_library)
endif()

# The accuracy and the speed of the simulator, which docs/explanation/accuracy-and-speed.md quotes.
file(GLOB bench_sources CONFIGURE_DEPENDS bench/fleet/*.cpp)
add_executable(capplan_fleet_bench ${bench_sources})
set_target_properties(capplan_fleet_bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(capplan_fleet_bench PRIVATE capplan_reference capplan_library ZLIB::ZLIB)

# These drive the real program, most of them beside another one, and skip where that is not installed.
file(GLOB scripts CONFIGURE_DEPENDS system/*_test.sh)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME system.${name} COMMAND bash ${script} $<TARGET_FILE:capplan>)
  set_tests_properties(system.${name} PROPERTIES LABELS tools SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
set_tests_properties(system.llama_test PROPERTIES RUN_SERIAL ON)
