# Each c/test_NAME.c is a program. The other files there are what those programs share.
file(GLOB support CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} c/*.c)
set(names ${support})
list(FILTER support EXCLUDE REGEX "^c/(test_.*|device.*|header_alone)\\.c$")
list(FILTER names INCLUDE REGEX "^c/test_")
list(TRANSFORM names REPLACE "^c/test_(.*)\\.c$" "\\1")
set(cuda_names ${names})
list(FILTER cuda_names INCLUDE REGEX "^cuda")
list(REMOVE_ITEM names api ${cuda_names})

add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC backsweep::backsweep_static Threads::Threads m)
if(BACKSWEEP_SANITIZE)
  # Watching the reference would take most of the time. Its arrays still get their red zones.
  target_compile_options(test_support PRIVATE -fno-sanitize=all -O2)
endif()

if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF") # other linkers lack --wrap
  list(REMOVE_ITEM names threads)
endif()
if(WIN32) # no timer there interrupts a thread
  list(REMOVE_ITEM names races)
endif()

foreach(name IN LISTS names)
  add_executable(test_${name} c/test_${name}.c)
  target_link_libraries(test_${name} PRIVATE test_support)
  if(name STREQUAL "threads")
    target_link_options(test_threads PRIVATE LINKER:--wrap=pthread_create)
  endif()
  # These have no kernels of their own. Only the audit's allowance depends on how a kernel rounds.
  if(name MATCHES "^(mdp|sampling)$" OR (name STREQUAL "audit" AND BACKSWEEP_SANITIZE))
    add_test(NAME ${name} COMMAND test_${name})
    continue()
  endif()
  foreach(isa IN LISTS instruction_sets)
    add_test(NAME ${name}.${isa} COMMAND test_${name})
    set_tests_properties(${name}.${isa} PROPERTIES ENVIRONMENT BACKSWEEP_ISA=${isa}
                                                   SKIP_RETURN_CODE 77)
    # Slow builds share out the large problems, which test the drivers. A CPU may lack a fourth set.
    if(BACKSWEEP_SANITIZE OR CMAKE_CROSSCOMPILING_EMULATOR)
      list(FIND instruction_sets ${isa} place)
      math(EXPR third "${place} % 3")
      set_property(TEST ${name}.${isa} APPEND PROPERTY ENVIRONMENT BACKSWEEP_TEST_THIRD=${third})
    endif()
  endforeach()
endforeach()

file(GLOB device_support CONFIGURE_DEPENDS c/device*.c)
if(BACKSWEEP_CUDA)
  find_package(CUDAToolkit REQUIRED)
  foreach(name IN LISTS cuda_names)
    add_executable(test_${name} c/test_${name}.c ${device_support})
    target_link_libraries(test_${name} PRIVATE test_support backsweep_settings CUDA::cudart_static)
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
  add_test(NAME cuda.without_device COMMAND test_cuda without-device)
  set_tests_properties(cuda.without_device PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)
endif()
option(BACKSWEEP_EMULATE_CUDA "Also build the CUDA tests to run on the CPU" OFF)
if(BACKSWEEP_EMULATE_CUDA)
  add_subdirectory(emulator)
endif()

# The longest tests start first, so that no core waits for them at the end.
if("threads" IN_LIST names)
  list(TRANSFORM instruction_sets PREPEND threads. OUTPUT_VARIABLE longest)
  set_tests_properties(${longest} PROPERTIES COST 1)
endif()

add_executable(test_api c/test_api.c c/header_alone.c)
target_link_libraries(test_api PRIVATE test_support)
target_compile_definitions(test_api PRIVATE PROJECT_VERSION="${PROJECT_VERSION}"
                                            BUILT_WITH_CUDA=$<BOOL:${BACKSWEEP_CUDA}>)
set_source_files_properties(c/header_alone.c PROPERTIES COMPILE_OPTIONS -pedantic-errors)
add_test(NAME api COMMAND test_api)

if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND NOT BACKSWEEP_SANITIZE)
  add_test(NAME exports
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:backsweep::backsweep>
                   -DHEADERS=${PROJECT_SOURCE_DIR}/include/backsweep
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/c/exports.cmake)
endif()

add_executable(example_returns ${PROJECT_SOURCE_DIR}/examples/returns.c)
target_link_libraries(example_returns PRIVATE backsweep::backsweep)
add_test(NAME example COMMAND example_returns)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "returns: 18.91 9.9 11 10")
