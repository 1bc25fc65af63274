cmake_minimum_required(VERSION 3.22)
project(capplan VERSION 2.0.0 DESCRIPTION "Capacity planner for LLM inference" LANGUAGES CXX)

option(CAPPLAN_TESTS "Build the tests" ON)
option(CAPPLAN_WERROR "Treat compiler warnings as errors" OFF)
option(CAPPLAN_UNITY "Compile each folder as one unit" ON)
option(CAPPLAN_FUZZ "Build the libFuzzer targets (needs clang)" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

# What every source file is compiled and linked with.
add_library(capplan_options INTERFACE)
target_include_directories(capplan_options INTERFACE include src)
target_link_libraries(capplan_options INTERFACE Boost::boost CLI11::CLI11 CURL::libcurl fmt::fmt ICU::uc
  nlohmann_json::nlohmann_json simdjson::simdjson Threads::Threads yaml-cpp::yaml-cpp capplan_cctz capplan_isal capplan_zstd)

# Each folder of src/ is compiled as one unit, with its subfolders, because headers take most of the time to build and
# to lint. tests/system/layers_test.sh says which folders may use which.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/*)
list(FILTER folders EXCLUDE REGEX "\\.")

# Adds the object library `name`, which compiles one folder of src/.
function(add_source_folder name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PRIVATE capplan_options)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${CAPPLAN_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  if(folder STREQUAL "cli")
    target_compile_definitions(${name} PRIVATE CAPPLAN_VERSION="${PROJECT_VERSION}")
  endif()
endfunction()

add_library(capplan_library STATIC)
target_link_libraries(capplan_library PUBLIC capplan_options)
foreach(folder ${folders})
  add_source_folder(capplan_${folder} ${folder})
  target_sources(capplan_library PRIVATE $<TARGET_OBJECTS:capplan_${folder}>)
endforeach()
# Only the loops over a log's rows gain from -O3, and everything else builds sooner without it.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
if(NOT CAPPLAN_FUZZ)
  target_compile_options(capplan_logs PRIVATE $<$<CONFIG:Release>:-O3>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # In a unit this large GCC would stop inlining before it reaches the loops over rows.
  target_compile_options(capplan_logs PRIVATE --param=inline-unit-growth=200)
endif()

add_executable(capplan src/main.cpp)
target_link_libraries(capplan PRIVATE capplan_library)

if(CAPPLAN_FUZZ)
  add_executable(capplan_fuzz tests/fuzz/readers.cpp)
  target_compile_definitions(capplan_fuzz PRIVATE CAPPLAN_SOURCE="${PROJECT_SOURCE_DIR}")
  target_link_libraries(capplan_fuzz PRIVATE capplan_library -fsanitize=fuzzer)
  add_executable(capplan_fuzz_logs tests/fuzz/log_parsers.cpp)
  target_link_libraries(capplan_fuzz_logs PRIVATE capplan_library -fsanitize=fuzzer)
  add_executable(capplan_fuzz_stream tests/fuzz/stream.cpp)
  target_link_libraries(capplan_fuzz_stream PRIVATE capplan_library -fsanitize=fuzzer)
endif()
if(CAPPLAN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(cmake/Install.cmake)
