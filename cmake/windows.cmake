# Builds for x86-64 Windows, on Windows or elsewhere, with the Clang in PyPI's ziglang package.
if(NOT CMAKE_HOST_WIN32)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_SYSTEM_PROCESSOR AMD64)
endif()

# CMake reads this file again for each trial compilation, with none of the cache.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES BACKSWEEP_ZIG)
if(NOT BACKSWEEP_ZIG)
  find_program(Python_EXECUTABLE NAMES python python3 REQUIRED)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import ziglang; print(ziglang.__path__[0])"
    OUTPUT_VARIABLE zig_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(TO_CMAKE_PATH "${zig_dir}" zig_dir)
  find_program(BACKSWEEP_ZIG zig PATHS "${zig_dir}" NO_DEFAULT_PATH REQUIRED)
endif()

set(BACKSWEEP_CHARCONV OFF CACHE BOOL "No other C++ compiler goes with this one")

# Naming the target also keeps Zig from compiling for this machine's CPU.
set(CMAKE_C_COMPILER "${BACKSWEEP_ZIG}" cc -target x86_64-windows-gnu)
set(CMAKE_RC_COMPILER "${BACKSWEEP_ZIG}")
set(CMAKE_AR "${BACKSWEEP_ZIG}" CACHE FILEPATH "The archiver")
set(CMAKE_C_CREATE_STATIC_LIBRARY
    "<CMAKE_COMMAND> -E rm -f <TARGET>" "<CMAKE_AR> ar qcs <TARGET> <OBJECTS>")
