cmake_minimum_required(VERSION 3.21)
project(backsweep VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Returns and advantages for reinforcement learning")

option(BACKSWEEP_COMMAND "Build the backsweep command" ${PROJECT_IS_TOP_LEVEL})
option(BACKSWEEP_TESTS "Build the C tests and examples" OFF)
option(BACKSWEEP_PYTHON "Build the Python extension" OFF)
option(BACKSWEEP_SIMD "Build the vector kernels beside the portable scalar ones" ON)
option(BACKSWEEP_FAST_SSE2 "Build the kernels for CPUs without AVX2 for speed, not size" ON)
option(BACKSWEEP_CHARCONV "Convert numbers with C++17 where a compiler for it exists" ON)
option(BACKSWEEP_WERROR "Treat compiler warnings as errors" OFF)
set(BACKSWEEP_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>")
if(BACKSWEEP_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>")
endif()
if(BACKSWEEP_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${BACKSWEEP_SANITIZE};-fno-sanitize-recover=all;-g1>")
  # Instrumenting every instance of the kernels would take a quarter of an hour.
  add_compile_definitions(BSW_NO_INSTANCES BSW_SMALL_CODE=)
  add_link_options(-fsanitize=${BACKSWEEP_SANITIZE})
endif()

set(os posix) # chooses the files of src/core/os
if(WIN32)
  set(os windows)
  # MSVC lacks vector types, and GCC puts AVX registers on a stack that it has not aligned.
  if(NOT (MINGW AND CMAKE_C_COMPILER_ID STREQUAL "Clang"))
    message(FATAL_ERROR "On Windows the compiler must be Clang for MinGW, such as Zig's: "
                        "pip install ziglang, and add -G Ninja --toolchain cmake/windows.cmake")
  endif()
  if(PROJECT_IS_TOP_LEVEL) # a program finds the DLL beside it
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)

include(cmake/cuda.cmake)
add_subdirectory(src)
if(BACKSWEEP_COMMAND OR BACKSWEEP_PYTHON)
  # A language must be enabled in the highest folder that links it. When cross-compiling, the C++
  # compiler that CMake finds by itself would be the host's.
  if(BACKSWEEP_CHARCONV AND NOT CMAKE_CROSSCOMPILING)
    include(CheckLanguage)
    check_language(CXX)
    if(CMAKE_CXX_COMPILER)
      enable_language(CXX)
    endif()
  endif()
  add_subdirectory(src/text)
  add_subdirectory(src/steps)
  add_subdirectory(src/files)
endif()
if(BACKSWEEP_COMMAND)
  add_subdirectory(cli)
endif()
if(BACKSWEEP_PYTHON)
  add_subdirectory(python)
endif()
if(BACKSWEEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
