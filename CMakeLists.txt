cmake_minimum_required(VERSION 3.22)
project(capplan VERSION 1.0.0 DESCRIPTION "Capacity planner for LLM inference" LANGUAGES CXX)

option(CAPPLAN_TESTS "Build the tests" ON)
option(CAPPLAN_WERROR "Treat compiler warnings as errors" OFF)
option(CAPPLAN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CAPPLAN_FUZZ "Build the libFuzzer targets (needs clang)" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

# One library and one unity unit a folder: headers dominate the time to build and to lint.
# A library links only the layers below it; see docs/architecture.md.
function(capplan_layer name folder)
  file(GLOB sources CONFIGURE_DEPENDS src/${folder}/*.cpp)
  add_library(capplan_${name} STATIC ${sources})
  target_include_directories(capplan_${name} PUBLIC include PRIVATE src)
  target_link_libraries(capplan_${name} PUBLIC ${ARGN})
  set_target_properties(capplan_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

capplan_layer(core core fmt::fmt)
capplan_layer(stages stages capplan_core)
capplan_layer(evidence evidence capplan_core nlohmann_json::nlohmann_json ZLIB::ZLIB capplan_zstd)
capplan_layer(traffic evidence/traffic capplan_evidence simdjson::simdjson Threads::Threads)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # In a unit this large GCC would stop inlining before it reaches the loops over rows.
  target_compile_options(capplan_traffic PRIVATE --param=inline-unit-growth=200)
endif()
capplan_layer(benchmark evidence/benchmark capplan_evidence)
capplan_layer(model evidence/model capplan_evidence)
capplan_layer(prometheus evidence/prometheus capplan_evidence CURL::libcurl)
capplan_layer(plan plan capplan_stages capplan_traffic capplan_benchmark capplan_model capplan_prometheus yaml-cpp::yaml-cpp)
capplan_layer(analysis analysis capplan_plan)
capplan_layer(report report capplan_analysis)
capplan_layer(plan_report report/plan capplan_report)
capplan_layer(export report/export capplan_report)
capplan_layer(cli cli capplan_plan_report capplan_export CLI11::CLI11)
target_compile_definitions(capplan_cli PRIVATE CAPPLAN_VERSION="${PROJECT_VERSION}")

add_executable(capplan src/main.cpp)
target_link_libraries(capplan PRIVATE capplan_cli)

include(cmake/Install.cmake)
