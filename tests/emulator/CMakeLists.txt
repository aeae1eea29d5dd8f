# src/cuda and the tests of it, compiled for the CPU. The headers here stand in for the toolkit's and
# for cuda/hardware.cuh.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_FLAGS_RELEASE "")
set(CMAKE_C_FLAGS_RELEASE "")
include_directories(BEFORE .)
link_libraries(backsweep_settings)

# The sanitizers know nothing of the switches between stacks, which take most of the time.
add_library(emulator OBJECT fiber.cpp runtime.cpp schedule.cpp)
target_compile_options(emulator PRIVATE -O2 -g1 -fno-sanitize=all -fcf-protection=none)

# Kernels compute the addresses of runs that do not exist, and then read nothing there.
add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
                    -fno-sanitize=pointer-overflow)
add_link_options(-fsanitize=address,undefined)
add_compile_definitions(BSW_NO_INSTANCES BSW_SMALL_CODE= BSW_CUDA_EMULATED)

file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cuda/*.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
add_library(emulated_kernels OBJECT ${kernels})
# Their warnings are nvcc's business.
target_compile_options(emulated_kernels PRIVATE
  -include cuda_runtime.h -w -ffp-contract=off -fno-exceptions -fno-strict-aliasing)

# These come before the library's own entry points, which were built to refuse a GPU.
file(GLOB entry_points CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/api/*.c)
add_library(emulated_calls OBJECT ${entry_points} ${device_support})
target_compile_definitions(emulated_calls PRIVATE BSW_HAS_CUDA BSW_VERSION="${PROJECT_VERSION}")

# Each program has the driver's name, so that dlopen finds the stand-in and never a real one.
add_link_options(LINKER:-soname=libcuda.so.1,--export-dynamic)
link_libraries(${CMAKE_DL_LIBS})

add_custom_target(emulated_tests)
foreach(name IN LISTS cuda_names)
  add_executable(emulated_${name} ../c/test_${name}.c)
  target_link_libraries(emulated_${name} PRIVATE
    emulator emulated_kernels emulated_calls test_support)
  add_dependencies(emulated_tests emulated_${name})
  add_test(NAME emulated_${name} COMMAND emulated_${name} 10) # percent of the trials
endforeach()
